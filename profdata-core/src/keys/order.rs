//! Sorts ids by what they stand for, without moving or copying that.

use super::{StrId, Strings};

/// The ids by `group`, which is below `groups`, and in their given order within one; and where
/// each group ends.
pub fn by_group(
    ids: impl Iterator<Item = u32>,
    groups: usize,
    group: impl Fn(u32) -> u32,
) -> (Vec<u32>, Vec<u32>) {
    // Each loop waits for one table, so that many of its waits overlap.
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

/// The ids by `key`, of which `group` is the first part. Groups are small, so little is compared.
pub fn by_key<K: Ord>(
    ids: impl Iterator<Item = u32>,
    groups: usize,
    group: impl Fn(u32) -> u32,
    key: impl Fn(u32) -> K,
) -> Vec<u32> {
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

/// The ids of distinct strings by their text. Each pass sorts the ties of the one before by a few
/// more bytes, as a number, so that comparing follows no pointer.
pub fn by_text(ids: impl Iterator<Item = u32>, strings: &Strings) -> Vec<u32> {
    const STEP: usize = 11;
    const TEXT_BITS: u128 = !(u32::MAX as u128);
    // The bytes, then how many there are, then the id.
    let entry = |id: u32, offset: usize| {
        let text = &strings.bytes(StrId(id))[offset..];
        let (mut digits, length) = ([0; 16], text.len().min(STEP));
        digits[..length].copy_from_slice(&text[..length]);
        digits[STEP] = length as u8;
        u128::from_be_bytes(digits) | u128::from(id)
    };
    let mut entries: Vec<u128> = ids.map(u128::from).collect();
    let mut ties = vec![(0..entries.len(), 0)];
    while let Some((range, offset)) = ties.pop() {
        let mut start = range.start;
        let tied = &mut entries[range];
        tied.iter_mut().for_each(|each| *each = entry(*each as u32, offset));
        tied.sort_unstable();
        for same in tied.chunk_by(|a, b| (a ^ b) & TEXT_BITS == 0) {
            ties.extend((same.len() > 1).then_some((start..start + same.len(), offset + STEP)));
            start += same.len();
        }
    }
    entries.iter().map(|&entry| entry as u32).collect()
}
