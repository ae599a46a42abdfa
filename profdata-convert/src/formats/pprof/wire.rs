//! Protocol buffer fields as borrowed slices. A generated decoder would allocate for each sample
//! and location, which costs more than the rest of the merge.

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
    /// pprof has no field of fixed width, but a later version may.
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

/// Like [`varint`], without branching on the length, which in a list of ids cannot be foreseen.
#[inline(always)]
fn listed_varint(bytes: &mut &[u8]) -> Option<u64> {
    let word = bytes.first_chunk().map_or(u32::MAX, |four| u32::from_le_bytes(*four));
    let last_bits = !word & 0x8080_8080;
    if last_bits == 0 {
        return varint(bytes);
    }
    let digits = word & (last_bits ^ (last_bits - 1));
    *bytes = &bytes[last_bits.trailing_zeros() as usize / 8 + 1..];
    Some(
        (digits & 0x7f | digits >> 1 & 0x3f80 | digits >> 2 & 0x1f_c000 | digits >> 3 & 0xfe0_0000)
            .into(),
    )
}

/// Takes one field, with its number, off the front of `bytes`.
#[inline(always)]
pub fn field<'a>(bytes: &mut &'a [u8]) -> Option<(u64, Value<'a>)> {
    let key = varint(bytes)?;
    let value = match key & 7 {
        0 => Value::Number(varint(bytes)?),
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
        let place = message;
        let Some((number, value)) = field(&mut message) else {
            return Err(Broken::at(place, "a field is damaged or cut short"));
        };
        visit(number, value)?;
    }
    Ok(())
}

/// Fields 1 to `N` of a message that holds only numbers. An absent one is 0.
#[inline(always)]
pub fn numbers<const N: usize>(message: &[u8]) -> Result<[u64; N], Broken<'_>> {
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
                visit(listed_varint(&mut packed).ok_or_else(damaged)?)?;
            }
            Ok(())
        }
        Value::Fixed => Err(damaged()),
    }
}
