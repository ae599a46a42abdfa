//! Parses digits a word at a time, and lists of short whole numbers a block at a time.

use super::masks::{self, MASK_BYTES, pop_lowest};

const ONES: u64 = u64::MAX / 0xff;
/// A block, with room to load a word at any of its bytes.
type Window = [u8; MASK_BYTES + 8];

/// The first eight bytes, with zeros for those that are missing.
#[inline(always)]
fn word(bytes: &[u8]) -> u64 {
    #[cold]
    fn padded(bytes: &[u8]) -> u64 {
        bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    bytes.first_chunk().map_or_else(|| padded(bytes), |&word| u64::from_le_bytes(word))
}

/// How many digits a word begins with.
#[inline(always)]
fn leading_digits(word: u64) -> usize {
    let values = word ^ (u64::from(b'0') * ONES);
    ((values.wrapping_add(0x76 * ONES) | values) & (0x80 * ONES)).trailing_zeros() as usize / 8
}

/// How many digits come first.
#[inline(always)]
pub fn digits(bytes: &[u8]) -> usize {
    let mut length = 0;
    loop {
        let count = leading_digits(word(&bytes[length..]));
        length += count;
        if count < 8 {
            return length;
        }
    }
}

/// The value of the one to eight digits that a word begins with.
#[inline(always)]
fn value(word: u64, length: usize) -> i64 {
    // Each multiplication joins neighbours: digits into pairs, then fours, then all eight.
    let digits = word << (64 - 8 * length) & (0x0f * ONES);
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32).cast_signed()
}

/// One to seven digits with no leading zero: their value, their number, and the byte after them.
#[inline(always)]
pub fn short_whole(bytes: &[u8]) -> Option<(i64, usize, u8)> {
    let word = u64::from_le_bytes(*bytes.first_chunk()?);
    let length = leading_digits(word);
    if !(1..8).contains(&length) || (word as u8 == b'0' && length > 1) {
        return None;
    }
    Some((value(word, length), length, (word >> (8 * length)) as u8))
}

/// Visits each block of the short whole numbers that come first and have a comma after them, with
/// a mask of those commas. Gives the number of bytes passed.
#[inline(always)]
fn short_blocks(bytes: &[u8], mut visit: impl FnMut(&Window, u64)) -> usize {
    if !matches!(short_whole(bytes), Some((.., b','))) {
        return 0;
    }
    let mut passed = 0;
    while let Some(window) = bytes[passed..].first_chunk()
        && let Some(block) = <[u8]>::first_chunk(window)
    {
        let (commas, digits) = (masks::equal_to(block, b','), masks::digits(block));
        let starts = commas << 1 | 1;
        let leading_zeros = starts & masks::equal_to(block, b'0') & digits >> 1;
        let eight_digits = [1, 2, 4].into_iter().fold(digits, |run, length| run & run >> length);
        let stops = !(commas | digits) | starts & commas | leading_zeros | eight_digits;
        let ends = commas & !stops & stops.wrapping_sub(1);
        visit(window, ends);
        passed += MASK_BYTES - ends.leading_zeros() as usize;
        if stops != 0 {
            break;
        }
    }
    passed
}

/// Passes short whole numbers for as long as each has a comma after it, as most of a long list do.
/// Those near the end of `bytes` are left.
#[inline(always)]
pub fn short_items_length(bytes: &[u8]) -> usize {
    short_blocks(bytes, |_, _| {})
}

/// Like [`short_items_length`], and appends what `convert` makes of each number.
#[inline(always)]
pub fn short_items<T>(bytes: &[u8], items: &mut Vec<T>, convert: impl Fn(i64) -> T) -> usize {
    short_blocks(
        bytes,
        #[inline(always)]
        |window, mut ends| {
            let mut start = 0;
            items.extend((0..ends.count_ones()).map(|_| {
                let end = pop_lowest(&mut ends);
                let whole = value(word(&window[start % MASK_BYTES..]), end - start);
                start = end + 1;
                convert(whole)
            }));
        },
    )
}
