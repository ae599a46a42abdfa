//! Sorts ids by what they stand for, without moving or copying that.

use std::ops::Range;

use super::{StrId, Strings};

/// How many bytes of a string one pass sorts by.
const STEP: usize = 11;
/// For each length up to [`STEP`], a mask of that many leading bytes.
const MASKS: [u128; STEP + 1] = {
    let (mut masks, mut length) = ([0; STEP + 1], 0);
    while length <= STEP {
        masks[length] = !(u128::MAX >> (8 * length));
        length += 1;
    }
    masks
};

/// The inverse permutation: for each id below `count`, its position in `order`.
pub fn places(order: Vec<u32>, count: usize) -> Vec<u32> {
    let mut places = vec![0; count];
    for (place, id) in (0..).zip(order) {
        places[id as usize] = place;
    }
    places
}

/// A stable counting sort of the ids by `group`, which is below `groups`. Also returns where each
/// group ends.
pub fn by_group(
    ids: impl Iterator<Item = u32>,
    groups: usize,
    group: impl Fn(u32) -> u32,
) -> (Vec<u32>, Vec<u32>) {
    // Each loop reads one table, so that its cache misses overlap.
    let mut entries: Vec<(u32, u32)> = ids.map(|id| (id, group(id))).collect();
    let mut ends = vec![0u32; groups];
    entries.iter().for_each(|entry| ends[entry.1 as usize] += 1);
    ends.iter_mut().fold(0, |before, size| before + std::mem::replace(size, before));
    for (_, group_then_place) in &mut entries {
        let end = &mut ends[*group_then_place as usize];
        *group_then_place = std::mem::replace(end, *end + 1);
    }
    let mut order = vec![0; entries.len()];
    entries.into_iter().for_each(|(id, place)| order[place as usize] = id);
    (order, ends)
}

/// Sorts the ids by `group` in a third of the steps. It fails if two share a group.
pub fn by_distinct_group(
    ids: impl Iterator<Item = u32>,
    groups: usize,
    group: impl Fn(u32) -> u32,
) -> Option<Vec<u32>> {
    let mut ids_plus_one = vec![0u32; groups];
    for id in ids {
        if std::mem::replace(&mut ids_plus_one[group(id) as usize], id + 1) != 0 {
            return None;
        }
    }
    Some(ids_plus_one.into_iter().filter_map(|id| id.checked_sub(1)).collect())
}

/// Sorts the ids by `key`, whose first part is `group`. Groups are small, so there are few
/// comparisons.
pub fn by_key<K: Ord>(
    ids: impl Iterator<Item = u32> + Clone,
    groups: usize,
    group: impl Fn(u32) -> u32,
    key: impl Fn(u32) -> K,
) -> Vec<u32> {
    if let Some(order) = by_distinct_group(ids.clone(), groups, &group) {
        return order;
    }
    let (mut order, ends) = by_group(ids, groups, group);
    let (mut keyed, mut start) = (Vec::new(), 0);
    for end in ends {
        let ids = &mut order[std::mem::replace(&mut start, end) as usize..end as usize];
        if ids.len() > 1 {
            keyed.extend(ids.iter().map(|&id| (key(id), id)));
            keyed.sort_by(|a, b| a.0.cmp(&b.0));
            ids.iter_mut().zip(keyed.drain(..)).for_each(|(id, entry)| *id = entry.1);
        }
    }
    order
}

/// Sorts the ids of distinct strings by their text. Each pass breaks the ties of the one before by
/// the next few bytes, packed in an integer, so that comparing follows no pointer.
pub fn by_text(ids: impl Iterator<Item = u32>, strings: &Strings) -> Vec<u32> {
    const TEXT_BITS: u128 = !(u32::MAX as u128);
    let mut entries: Vec<u128> = ids.map(u128::from).collect();
    let mut ties = vec![(0..entries.len(), 0)];
    while let Some((range, offset)) = ties.pop() {
        let mut start = range.start;
        let tied = &mut entries[range];
        // The first loop finds each string's bytes and the second loads them, so that the cache
        // misses of each overlap. An entry's low bits hold the length and the id.
        for entry in &mut *tied {
            let Range { start, end } = strings.range(StrId(*entry as u32));
            let length = (end - start - offset).min(STEP);
            *entry =
                ((start + offset) as u128) << 64 | (length as u128) << 32 | *entry & !TEXT_BITS;
        }
        for entry in &mut *tied {
            let rest = &strings.joined().as_bytes()[(*entry >> 64) as usize..];
            let digits = match rest.first_chunk() {
                Some(digits) => u128::from_be_bytes(*digits),
                None => padded(rest),
            };
            *entry = digits & MASKS[usize::from((*entry >> 32) as u8)] | *entry & ((1 << 40) - 1);
        }
        tied.sort_unstable();
        for same in tied.chunk_by(|a, b| (a ^ b) & TEXT_BITS == 0) {
            ties.extend((same.len() > 1).then_some((start..start + same.len(), offset + STEP)));
            start += same.len();
        }
    }
    entries.iter().map(|&entry| entry as u32).collect()
}

#[cold]
fn padded(bytes: &[u8]) -> u128 {
    u128::from_be_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
}
