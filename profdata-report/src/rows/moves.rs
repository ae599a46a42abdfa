//! Matches functions with the same name and file, such as closures, across builds in which edits
//! have shifted their start lines.

use super::align::align;
use super::sightings::{Sighting, any_together};

/// A start line on one side.
pub(super) struct Start<'s> {
    pub side: u32,
    pub line: u32,
    pub seen: &'s Sighting,
}

/// One function over several builds.
struct Track {
    first_line: u32,
    line: u32,
    last_run: u32,
    starts: Vec<usize>,
}

/// For each start, the number of its function. The starts are in order of side and line.
pub(super) fn functions(starts: &[Start]) -> Vec<u32> {
    let mut numbers = vec![0; starts.len()];
    if !any_together(starts.iter().map(|start| start.seen)) {
        return numbers;
    }
    let (mut tracks, all) = (Vec::new(), Vec::from_iter(0..starts.len()));
    for side in all.chunk_by(|&a, &b| starts[a].side == starts[b].side) {
        let first_run = |&at: &usize| starts[at].seen.runs.first().copied().unwrap_or(0);
        let (mut side, mut in_side) = (side.to_vec(), Vec::new());
        side.sort_by_key(first_run);
        for born in side.chunk_by(|a, b| first_run(a) == first_run(b)) {
            let new = born.iter().map(|&at| {
                let Start { line, seen, .. } = starts[at];
                Track { first_line: line, line, last_run: seen.last, starts: vec![at] }
            });
            extend(&mut in_side, new.collect(), first_run(&born[0]));
        }
        extend(&mut tracks, in_side, u32::MAX);
    }
    tracks.sort_by_key(|track| track.line);
    for (track, number) in tracks.iter().zip(0..) {
        track.starts.iter().for_each(|&at| numbers[at] = number);
    }
    numbers
}

/// Lets `new` continue the tracks that ended before `run`, and adds those that continue none.
fn extend(tracks: &mut Vec<Track>, mut new: Vec<Track>, run: u32) {
    let mut ended = Vec::from_iter((0..tracks.len()).filter(|&at| tracks[at].last_run < run));
    ended.sort_by_key(|&at| tracks[at].line);
    new.sort_by_key(|track| track.first_line);
    let old_lines = Vec::from_iter(ended.iter().map(|&at| tracks[at].line));
    let new_lines = Vec::from_iter(new.iter().map(|track| track.first_line));
    let matches = align(&old_lines, &new_lines, |_, _| 1.0);
    for (track, old) in new.into_iter().zip(matches) {
        match old.map(|old| &mut tracks[ended[old]]) {
            Some(old) => {
                (old.line, old.last_run) = (track.line, track.last_run);
                old.starts.extend(track.starts);
            }
            None => tracks.push(track),
        }
    }
}
