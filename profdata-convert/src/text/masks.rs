//! Classifies a block of bytes at once with SIMD, into one bit for each byte.

use wide::u8x16;

/// How many bytes a mask describes.
pub const MASK_BYTES: usize = 64;

/// The high bit of each byte of what `test` makes of the block.
#[inline(always)]
fn high_bits(block: &[u8; MASK_BYTES], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let parts = block.as_chunks::<16>().0.iter().rev();
    parts.fold(0, |mask, &part| mask << 16 | u64::from(test(u8x16::from(part)).to_bitmask()))
}

/// Which bytes equal `byte`.
#[inline(always)]
pub fn equal_to(block: &[u8; MASK_BYTES], byte: u8) -> u64 {
    high_bits(block, |part| part.simd_eq(u8x16::splat(byte)))
}

/// Which bytes are decimal digits.
#[inline(always)]
pub fn digits(block: &[u8; MASK_BYTES]) -> u64 {
    high_bits(block, |part| {
        let values = part - u8x16::splat(b'0');
        values.min(u8x16::splat(9)).simd_eq(values)
    })
}

/// Which bytes are not ASCII. In a varint these are all but the last.
#[inline(always)]
pub fn not_ascii(block: &[u8; MASK_BYTES]) -> u64 {
    high_bits(block, |part| part)
}

/// How many bytes come before the first quote, backslash or control character.
#[inline(always)]
pub fn plain_string_length(text: &[u8]) -> usize {
    let mut length = 0;
    while let Some(&part) = text[length..].first_chunk() {
        let (part, all) = (u8x16::from(part), u8x16::splat);
        let controls = part.min(all(b' ' - 1)).simd_eq(part);
        match (controls | part.simd_eq(all(b'"')) | part.simd_eq(all(b'\\'))).to_bitmask() {
            0 => length += 16,
            stops => return length + stops.trailing_zeros() as usize,
        }
    }
    length + text[length..].iter().take_while(|byte| !matches!(byte, ..b' ' | b'"' | b'\\')).count()
}

/// Removes the lowest set bit of a mask, and returns its position.
#[inline(always)]
pub fn pop_lowest(mask: &mut u64) -> usize {
    let at = mask.trailing_zeros() as usize % MASK_BYTES;
    *mask &= mask.wrapping_sub(1);
    at
}

/// Visits the offset of each `byte`, which is not 0, from `start` on. Where they are close together,
/// this is quicker than a search for each.
#[inline(always)]
pub fn each_offset(text: &[u8], mut start: usize, byte: u8, mut visit: impl FnMut(usize)) {
    while start < text.len() {
        let rest = &text[start..];
        let mut mask = match (rest.first_chunk(), text.last_chunk()) {
            (Some(block), _) => equal_to(block, byte),
            (None, Some(last)) => equal_to(last, byte) >> (MASK_BYTES - rest.len()),
            (None, None) => {
                let mut padded = [0; MASK_BYTES];
                padded[..rest.len()].copy_from_slice(rest);
                equal_to(&padded, byte)
            }
        };
        while mask != 0 {
            visit(start + pop_lowest(&mut mask));
        }
        start += MASK_BYTES;
    }
}

/// How many bytes two texts have in common at their start.
#[inline(always)]
pub fn shared_prefix(a: &[u8], b: &[u8]) -> usize {
    let same = |a: &[u8; 16], b: &[u8; 16]| u8x16::from(*a).simd_eq(u8x16::from(*b));
    let mut shared = 0;
    for (a, b) in a.as_chunks::<MASK_BYTES>().0.iter().zip(b.as_chunks::<MASK_BYTES>().0) {
        let parts = [0, 1, 2, 3].map(|at| same(&a.as_chunks().0[at], &b.as_chunks().0[at]));
        if (parts[0] & parts[1] & parts[2] & parts[3]).to_bitmask() != 0xffff {
            let mask = parts.iter().rfold(0, |mask, it| mask << 16 | u64::from(it.to_bitmask()));
            return shared + mask.trailing_ones() as usize;
        }
        shared += MASK_BYTES;
    }
    for (a, b) in a[shared..].as_chunks::<8>().0.iter().zip(b[shared..].as_chunks::<8>().0) {
        match u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b) {
            0 => shared += 8,
            differences => return shared + differences.trailing_zeros() as usize / 8,
        }
    }
    shared + a[shared..].iter().zip(&b[shared..]).take_while(|(a, b)| a == b).count()
}
