//! Protocol buffer fields as borrowed slices. A generated decoder would allocate for each sample
//! and location, which costs more than the rest of the merge.

use crate::formats::varint::short_varint;
use crate::text::masks::{MASK_BYTES, not_ascii, pop_lowest};

/// A fault in the message that starts at this slice.
pub struct Broken<'a>(pub &'a [u8], pub String);

impl<'a> Broken<'a> {
    #[cold]
    pub fn at(place: &'a [u8], reason: impl Into<String>) -> Broken<'a> {
        Broken(place, reason.into())
    }
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    /// Of 32 or 64 bits.
    Fixed,
}

#[inline(always)]
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let (value, length) = match **bytes {
        [a @ ..0x80, ..] => (u64::from(a), 1),
        [a, b @ ..0x80, ..] => (u64::from(a & 0x7f) | u64::from(b) << 7, 2),
        _ => {
            let length = bytes.iter().take(10).position(|&byte| byte < 0x80)? + 1;
            let digits = bytes[..length].iter().rev();
            (digits.fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)), length)
        }
    };
    *bytes = &bytes[length..];
    Some(value)
}

/// Like [`varint`], for numbers of which it is unpredictable whether they have one byte or two.
#[inline(always)]
fn branchless_varint(bytes: &mut &[u8]) -> Option<u64> {
    // A last byte stands in for the one after it, so a truncated varint is refused below.
    let (low, high) = (*bytes.first()?, bytes[usize::from(bytes.len() > 1)]);
    let (value, length) = if low & high < 0x80 {
        (two_byte_varint(low, high), 1 + usize::from(low >> 7))
    } else {
        let short = bytes.first_chunk().and_then(|&four| short_varint(u32::from_le_bytes(four)));
        let Some((value, length)) = short else { return varint(bytes) };
        (value.into(), length)
    };
    *bytes = bytes.get(length..)?;
    Some(value)
}

/// The number that begins with `low`, and ends there or with `high`.
#[inline(always)]
fn two_byte_varint(low: u8, high: u8) -> u64 {
    u64::from(low & 0x7f) | u64::from(high & 0u8.wrapping_sub(low >> 7)) << 7
}

/// Takes one field, with its number, off the front of `bytes`.
#[inline(always)]
pub fn field<'a>(bytes: &mut &'a [u8]) -> Option<(u64, Value<'a>)> {
    let key = varint(bytes)?;
    let value = match key & 7 {
        0 => Value::Number(branchless_varint(bytes)?),
        2 => {
            let length = usize::try_from(varint(bytes)?).ok()?;
            Value::Bytes(bytes.split_off(..length)?)
        }
        1 => bytes.split_off(..8).map(|_| Value::Fixed)?,
        5 => bytes.split_off(..4).map(|_| Value::Fixed)?,
        _ => return None,
    };
    (key >> 3 != 0).then_some((key >> 3, value))
}

/// Calls `visit` for each field of a message.
#[inline(always)]
pub fn fields<'a>(
    mut message: &'a [u8],
    mut visit: impl FnMut(u64, Value<'a>) -> Result<(), Broken<'a>>,
) -> Result<(), Broken<'a>> {
    while !message.is_empty() {
        let (number, value) = whole_field(&mut message)?;
        visit(number, value)?;
    }
    Ok(())
}

/// Like [`field`], where one must come next.
#[inline(always)]
pub fn whole_field<'a>(message: &mut &'a [u8]) -> Result<(u64, Value<'a>), Broken<'a>> {
    let place = *message;
    field(message).ok_or_else(|| Broken::at(place, "a field is damaged or cut short"))
}

/// Takes this field if it comes next and holds fewer than 128 bytes.
#[inline(always)]
pub fn leading_bytes<'a>(message: &mut &'a [u8], number: u8) -> Option<&'a [u8]> {
    let &[key, length @ ..0x80, ref rest @ ..] = *message else { return None };
    let (bytes, rest) = rest.split_at_checked(length.into()).filter(|_| key == number << 3 | 2)?;
    *message = rest;
    Some(bytes)
}

/// Takes this field if it comes next and is a number, and otherwise gives 0. Encoders write fields
/// in order, so trying each in turn reads most messages with no dispatch.
#[inline(always)]
pub fn leading_number(message: &mut &[u8], number: u8) -> u64 {
    if let Some(mut rest) = message.strip_prefix(&[number << 3])
        && let Some(value) = branchless_varint(&mut rest)
    {
        *message = rest;
        return value;
    }
    0
}

/// Fields 1 to `N` of a message that holds only numbers. An absent one is 0.
#[inline(always)]
pub fn numbers<const N: usize>(message: &[u8]) -> Result<[u64; N], Broken<'_>> {
    // Unrolled, so that the numbers stay in registers.
    let (mut numbers, mut rest) = ([0; N], message);
    macro_rules! take {
        ($($number:literal)*) => {$(
            if let Some(slot) = numbers.get_mut($number - 1) {
                *slot = leading_number(&mut rest, $number);
            }
        )*};
    }
    take!(1 2 3 4 5);
    if rest.is_empty() { Ok(numbers) } else { numbers_in_any_order(message) }
}

#[inline(never)]
fn numbers_in_any_order<const N: usize>(message: &[u8]) -> Result<[u64; N], Broken<'_>> {
    let mut numbers = [0; N];
    fields(message, |number, value| {
        match (numbers.get_mut(number as usize - 1), value) {
            (Some(slot), Value::Number(value)) => *slot = value,
            (Some(_), _) => return Err(Broken::at(message, "a field is not a number")),
            (None, _) => {}
        }
        Ok(())
    })?;
    Ok(numbers)
}

/// Calls `visit` for each number of a repeated field, which may be packed or not.
#[inline(always)]
pub fn repeated<'a>(
    value: Value<'a>,
    message: &'a [u8],
    mut visit: impl FnMut(u64) -> Result<(), Broken<'a>>,
) -> Result<(), Broken<'a>> {
    let damaged = || Broken::at(message, "a list of numbers is damaged");
    match value {
        Value::Number(only) => visit(only),
        Value::Bytes(mut packed) => {
            while !packed.is_empty() {
                visit(branchless_varint(&mut packed).ok_or_else(damaged)?)?;
            }
            Ok(())
        }
        Value::Fixed => Err(damaged()),
    }
}

/// Like [`repeated`], for a long list in `file`. The ends of its numbers of one or two bytes are
/// found a block at a time, so that decoding one does not wait for the one before.
#[inline(always)]
pub fn long_list<'a>(
    mut value: Value<'a>,
    (message, file): (&'a [u8], &'a [u8]),
    mut visit: impl FnMut(u64) -> Result<(), Broken<'a>>,
) -> Result<(), Broken<'a>> {
    while let Value::Bytes(packed @ [_, ..]) = value
        && let Some(window) = file[offset_in(file, packed)..].first_chunk::<{ MASK_BYTES + 1 }>()
        && let Some(block) = window.first_chunk()
    {
        let goes_on = not_ascii(block);
        let stops = goes_on & goes_on >> 1 | u64::MAX.unbounded_shl(packed.len().min(64) as u32);
        let (mut ends, mut start) = (!goes_on & !stops & stops.wrapping_sub(1), 0);
        if ends == 0 {
            break;
        }
        while ends != 0 {
            let (low, high) = (window[start % MASK_BYTES], window[start % MASK_BYTES + 1]);
            visit(two_byte_varint(low, high))?;
            start = pop_lowest(&mut ends) + 1;
        }
        value = Value::Bytes(&packed[start..]);
    }
    repeated(value, message, visit)
}

/// Where a part of the file begins.
#[inline(always)]
pub fn offset_in(file: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr() - file.as_ptr().addr()
}
