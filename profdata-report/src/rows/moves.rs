//! Matches functions with the same name and file, such as closures, across builds in which edits
//! have shifted their start lines.

use hashbrown::HashMap;

use super::sightings::{Sighting, any_together};

/// The alignment's penalty for a change of line offset. A match scores 1, so one match outweighs
/// one change.
const SHIFT_COST: f64 = 0.75;
/// With more pairs of lines than this, only equal lines match.
const MOST_PAIRS: usize = 1 << 18;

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
    let matches = align(&old_lines, &Vec::from_iter(new.iter().map(|track| track.first_line)));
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

/// Matches new lines to old ones by dynamic programming, keeping their order and changing the
/// offset as seldom as possible.
fn align(old: &[u32], new: &[u32]) -> Vec<Option<usize>> {
    if old.len() * new.len() > MOST_PAIRS {
        return new.iter().map(|line| old.binary_search(line).ok()).collect();
    }
    // A chain of matches is its score and its last match. `before` holds the back pointers.
    type Chain = (f64, Option<(usize, usize)>);
    let better = |a: Chain, b: Chain| if b.0 > a.0 { b } else { a };
    let mut before = vec![None; old.len() * new.len()];
    let mut by_shift: HashMap<i64, Chain> = HashMap::from_iter([(0, (0.0, None))]);
    // The best chain within the new lines so far, and the first `at` old ones.
    let mut best: Vec<Chain> = vec![(0.0, None); old.len() + 1];
    for (n, &new_line) in new.iter().enumerate() {
        let previous = best.clone();
        for (o, &old_line) in old.iter().enumerate() {
            let shift = i64::from(new_line) - i64::from(old_line);
            // Among equal choices, the shorter move wins.
            let cost = SHIFT_COST + 0.2 * shift.abs() as f64 / (shift.abs() as f64 + 100.0);
            let moved = (previous[o].0 - cost, previous[o].1);
            let is_earlier = |chain: &Chain| chain.1.is_none_or(|last| last.0 < n && last.1 < o);
            let from = by_shift.get(&shift).copied().filter(is_earlier);
            let from = from.map_or(moved, |kept| better(kept, moved));
            before[n * old.len() + o] = from.1;
            let chain = (from.0 + 1.0, Some((n, o)));
            by_shift.insert(shift, chain);
            best[o + 1] = better(better(previous[o + 1], best[o]), chain);
        }
    }
    let mut matches = vec![None; new.len()];
    for (n, o) in std::iter::successors(best[old.len()].1, |(n, o)| before[n * old.len() + o]) {
        matches[n] = Some(o);
    }
    matches
}
