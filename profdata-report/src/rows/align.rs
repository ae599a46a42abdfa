//! Matches the lines of two versions of a file, by sequence alignment.

use hashbrown::HashMap;

/// The penalty for a change of line offset. One match of weight 1 outweighs one change.
const SHIFT_COST: f64 = 0.75;
/// Longer lists are aligned in overlapping blocks, which keeps the time linear.
const BLOCK: usize = 128;

/// For each new line, the position of the old line that it continues. Both lists ascend, and
/// `weight` is what matching an old and a new position is worth.
pub(crate) fn align(
    old: &[u32],
    new: &[u32],
    weight: impl Fn(usize, usize) -> f64,
) -> Vec<Option<usize>> {
    let (mut matches, mut from, mut shift) = (Vec::with_capacity(new.len()), 0, 0);
    while matches.len() < new.len() {
        let done = matches.len();
        let block = [(old, from), (new, done)].map(|(all, at)| &all[at..all.len().min(at + BLOCK)]);
        let mut found = align_block(block, shift, |o, n| weight(from + o, done + n));
        // The end of a block lacks the context of what follows.
        if done + BLOCK < new.len() || from + BLOCK < old.len() {
            found.truncate(BLOCK / 2);
        }
        matches.extend(found.iter().map(|at| at.map(|at| from + at)));
        if let Some((n, o)) = (done..matches.len()).rev().find_map(|n| Some((n, matches[n]?))) {
            (from, shift) = (o + 1, i64::from(new[n]) - i64::from(old[o]));
        }
        // Old lines that are gone must not hold the next block back.
        let next = new.get(matches.len()).map_or(0, |&line| i64::from(line) - shift);
        let expected = old.partition_point(|&line| i64::from(line) < next);
        from = from.max(expected.saturating_sub(BLOCK / 4));
    }
    matches
}

/// Dynamic programming that keeps the lines' order and changes the offset as seldom as it can.
fn align_block(
    [old, new]: [&[u32]; 2],
    first_shift: i64,
    weight: impl Fn(usize, usize) -> f64,
) -> Vec<Option<usize>> {
    // A chain of matches is its score and its last match. `before` holds the back pointers.
    type Chain = (f64, Option<(usize, usize)>);
    let better = |a: Chain, b: Chain| if b.0 > a.0 { b } else { a };
    let mut before = vec![None; old.len() * new.len()];
    let mut by_shift: HashMap<i64, Chain> = HashMap::from_iter([(first_shift, (0.0, None))]);
    // The best chain within the new lines so far, and the first `at` old ones.
    let mut best: Vec<Chain> = vec![(0.0, None); old.len() + 1];
    for (n, &new_line) in new.iter().enumerate() {
        let previous = best.clone();
        for (o, &old_line) in old.iter().enumerate() {
            let shift = i64::from(new_line) - i64::from(old_line);
            // Among equal choices, the shorter move wins.
            let distance = (shift - first_shift).abs() as f64;
            let cost = SHIFT_COST + 0.2 * distance / (distance + 100.0);
            let moved = (previous[o].0 - cost, previous[o].1);
            let is_earlier = |chain: &Chain| chain.1.is_none_or(|last| last.0 < n && last.1 < o);
            let from = by_shift.get(&shift).copied().filter(is_earlier);
            let from = from.map_or(moved, |kept| better(kept, moved));
            before[n * old.len() + o] = from.1;
            let chain = (from.0 + weight(o, n), Some((n, o)));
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

/// [`align`] for lines with their costs. Lines of like cost match best, and hot ones count most.
pub(crate) fn align_costs(old: &[(u32, f64)], new: &[(u32, f64)]) -> Vec<Option<usize>> {
    const HOT: f64 = 10.0;
    let whole = old.iter().map(|line| line.1.abs()).sum::<f64>().max(f64::MIN_POSITIVE);
    let weight = |o: usize, n: usize| {
        let (a, b) = (old[o].1.abs(), new[n].1.abs());
        let likeness = a.min(b) / a.max(b).max(f64::MIN_POSITIVE);
        0.5 + 0.5 * likeness + HOT * likeness * a.min(b) / whole
    };
    let [old, new] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(|line| line.0)));
    align(&old, &new, weight)
}
