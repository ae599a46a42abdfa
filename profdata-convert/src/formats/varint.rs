//! Varints (LEB128), as in protocol buffers and JFR.

/// The number that four little-endian bytes begin with, and its length, unless it is longer. There
/// is no branch on the length, which for ids and lines is unpredictable.
#[inline(always)]
pub fn short_varint(word: u32) -> Option<(u32, usize)> {
    let last_bits = !word & 0x8080_8080;
    let digits = word & (last_bits ^ last_bits.checked_sub(1)?);
    let number =
        digits & 0x7f | digits >> 1 & 0x3f80 | digits >> 2 & 0x1f_c000 | digits >> 3 & 0xfe0_0000;
    Some((number, last_bits.trailing_zeros() as usize / 8 + 1))
}
