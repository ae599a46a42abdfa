//! Tells which paths are one file in different checkouts, and how much of a path to show.

use hashbrown::HashMap;
use profdata_core::raw::{Keys, SEPARATORS, StrId};

use super::sightings::{self, any_together};
use super::{NO_GROUP, Side};

/// Paths that agree in more parts than this are not looked at any further.
const MOST_PARTS: usize = 64;

/// The parts of a path, last first.
fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit(SEPARATORS)
}

/// The last `count` parts of a path.
pub(crate) fn ending(path: &str, count: usize) -> &str {
    let before = path.rmatch_indices(SEPARATORS).nth(count.saturating_sub(1));
    before.map_or(path, |(at, _)| &path[at + 1..])
}

/// Whether `end` is the last parts of `path`.
pub(super) fn ends_with_path(path: &str, end: &str) -> bool {
    let mut ours = parts(path);
    !end.is_empty() && parts(end).all(|part| ours.next() == Some(part))
}

/// For each of some paths, how many last parts tell it from the others that differ from it.
pub(super) fn parts_to_show(paths: &[&str]) -> Vec<usize> {
    let mut sorted = paths.to_vec();
    let order = |a: &&str, b: &&str| parts(a).cmp(parts(b));
    sorted.sort_unstable_by(order);
    sorted.dedup_by(|a, b| order(a, b).is_eq());
    let needed = |path: &&str| {
        let at = sorted.partition_point(|each| order(each, path).is_lt());
        let neighbours = [at.wrapping_sub(1), at + 1].into_iter().filter_map(|at| sorted.get(at));
        let shared =
            |other: &&str| parts(path).zip(parts(other)).take_while(|(a, b)| a == b).count();
        1 + neighbours.map(shared).max().unwrap_or(0)
    };
    paths.iter().map(needed).collect()
}

/// For each side and member, a number for its file: 0 for none, and else in order of path.
///
/// Paths with a common suffix are one file in different checkouts, unless some run holds two of
/// them.
pub(super) fn files(sides: &[Side], path_of: impl Fn(&Keys, usize) -> StrId) -> Vec<Vec<u32>> {
    let ids = Vec::from_iter(sides.iter().map(|side| {
        Vec::from_iter((0..side.members()).map(|member| path_of(side.keys(), member)))
    }));
    let mut numbers: Vec<HashMap<StrId, u32>> = ids
        .iter()
        .map(|ids| ids.chunk_by(|a, b| a == b).map(|same| (same[0], 0)).collect())
        .collect();
    let mut paths = vec![""];
    for (side, numbers) in sides.iter().zip(&numbers) {
        paths.extend(numbers.keys().map(|&id| &side.keys().strings[id]));
    }
    paths.sort_unstable();
    paths.dedup();
    for (side, numbers) in sides.iter().zip(&mut numbers) {
        for (&id, number) in numbers {
            *number = paths.partition_point(|path| *path < &side.keys().strings[id]) as u32;
        }
    }
    let renumbered =
        |new: &[u32]| {
            let each = ids.iter().zip(&numbers);
            Vec::from_iter(each.map(|(ids, numbers)| {
                Vec::from_iter(ids.iter().map(|id| new[numbers[id] as usize]))
            }))
        };

    let split = |mut bucket: Vec<u32>, depth: usize| {
        let part = |path: &u32| parts(paths[*path as usize]).nth(depth);
        bucket.sort_by_key(part);
        Vec::from_iter(bucket.chunk_by(|a, b| part(a) == part(b)).map(<[u32]>::to_vec))
    };
    let mut waiting = Vec::from_iter(
        split((1..paths.len() as u32).collect(), 0).into_iter().map(|bucket| (bucket, 1)),
    );
    waiting.retain(|(bucket, _)| bucket.len() > 1);
    let mut doubtful = vec![NO_GROUP; paths.len()];
    waiting.iter().flat_map(|(bucket, _)| bucket).for_each(|&path| doubtful[path as usize] = path);
    let seen = sightings::of(sides, &renumbered(&doubtful), paths.len());

    let mut files = Vec::from_iter(0..paths.len() as u32);
    while let Some((bucket, depth)) = waiting.pop() {
        if !any_together(bucket.iter().map(|&path| &seen[path as usize])) {
            bucket.iter().for_each(|&path| files[path as usize] = bucket[0]);
        } else if depth < MOST_PARTS {
            let (alone, shared): (Vec<_>, Vec<_>) =
                split(bucket, depth).into_iter().partition(|each| each.len() == 1);
            waiting.extend(shared.into_iter().map(|bucket| (bucket, depth + 1)));
            // The remaining paths may still be one file at the top of checkouts with different
            // names.
            waiting.push((alone.concat(), MOST_PARTS));
        }
    }
    renumbered(&files)
}
