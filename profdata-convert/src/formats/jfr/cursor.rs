//! The numbers and strings that a chunk is made of.

use std::borrow::Cow;

use crate::formats::varint::short_varint;
use crate::reader::Fault;

/// What is wrong with a chunk, and how far into it.
#[derive(Clone, Copy, Debug)]
pub struct ChunkFault(pub usize, pub &'static str);

impl ChunkFault {
    pub fn in_chunk_at(self, start: u64) -> Fault {
        Fault::at_byte(start + self.0 as u64, self.1)
    }
}

/// A string as it is stored.
#[derive(Clone, Copy)]
pub enum Text<'a> {
    Utf8(&'a [u8]),
    Latin1(&'a [u8]),
    /// A varint for each UTF-16 unit.
    Chars(&'a [u8]),
    /// A key of the pool of strings.
    Pooled(u64),
}

impl<'a> Text<'a> {
    /// Empty for a string that is stored elsewhere.
    pub fn decode(self) -> Cow<'a, str> {
        match self {
            Text::Utf8(bytes) => String::from_utf8_lossy(bytes),
            Text::Latin1(bytes) => bytes.iter().copied().map(char::from).collect(),
            Text::Chars(bytes) => {
                let mut cursor = Cursor::new(bytes, 0);
                let units = std::iter::from_fn(|| cursor.number().ok().map(|unit| unit as u16));
                char::decode_utf16(units).map(|each| each.unwrap_or('\u{fffd}')).collect()
            }
            Text::Pooled(_) => Cow::Borrowed(""),
        }
    }
}

/// A place in a chunk. The bytes begin with the chunk, and may end with one event.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], at: usize) -> Cursor<'a> {
        Cursor { bytes, at }
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.bytes.len()
    }

    #[cold]
    pub fn damage(&self, reason: &'static str) -> ChunkFault {
        ChunkFault(self.at, reason)
    }

    #[cold]
    fn overrun(&self) -> ChunkFault {
        self.damage("a value runs past the end of its event")
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8, ChunkFault> {
        let byte = *self.bytes.get(self.at).ok_or_else(|| self.overrun())?;
        self.at += 1;
        Ok(byte)
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], ChunkFault> {
        let taken = self.bytes.get(self.at..).and_then(|rest| rest.get(..length));
        let taken = taken.ok_or_else(|| self.overrun())?;
        self.at += length;
        Ok(taken)
    }

    /// LEB128, except that a ninth byte has eight bits and is the last.
    #[inline(always)]
    pub fn number(&mut self) -> Result<u64, ChunkFault> {
        let word = self.bytes.get(self.at..).and_then(<[u8]>::first_chunk);
        let word = word.map_or(u32::MAX, |four| u32::from_le_bytes(*four));
        let Some((number, length)) = short_varint(word) else { return self.long_number() };
        self.at += length;
        Ok(number.into())
    }

    /// Passes numbers, as many at a time as end within eight bytes.
    pub fn skip_numbers(&mut self, mut count: usize) -> Result<(), ChunkFault> {
        while count > 0 {
            let word =
                self.bytes.get(self.at..).and_then(<[u8]>::first_chunk).filter(|_| count >= 8);
            match word.map_or(0, |eight| !u64::from_le_bytes(*eight) & 0x8080_8080_8080_8080) {
                0 => count -= self.number().map(|_| 1)?,
                last_bytes => {
                    self.at += 8 - last_bytes.leading_zeros() as usize / 8;
                    count -= last_bytes.count_ones() as usize;
                }
            }
        }
        Ok(())
    }

    fn long_number(&mut self) -> Result<u64, ChunkFault> {
        let mut number = 0;
        for shift in 0..8 {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << (7 * shift);
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Ok(number | u64::from(self.byte()?) << 56)
    }

    /// How many things follow, each of at least one byte.
    #[inline]
    pub fn count(&mut self) -> Result<usize, ChunkFault> {
        let count = usize::try_from(self.number()?).ok();
        count.filter(|count| *count <= self.bytes.len() - self.at).ok_or_else(|| self.overrun())
    }

    pub fn text(&mut self) -> Result<Text<'a>, ChunkFault> {
        Ok(match self.byte()? {
            // Null, and the empty string.
            0 | 1 => Text::Utf8(b""),
            2 => Text::Pooled(self.number()?),
            3 => Text::Utf8(self.count().and_then(|length| self.take(length))?),
            4 => {
                let (units, start) = (self.count()?, self.at);
                self.skip_numbers(units)?;
                Text::Chars(&self.bytes[start..self.at])
            }
            5 => Text::Latin1(self.count().and_then(|length| self.take(length))?),
            _ => return Err(self.damage("a string has an unknown encoding")),
        })
    }

    /// Passes one event, and gives its type's id and its fields.
    #[inline(always)]
    pub fn event(&mut self) -> Result<(u64, Cursor<'a>), ChunkFault> {
        let start = self.at;
        let end = usize::try_from(self.number()?).ok().and_then(|size| start.checked_add(size));
        let Some(end) = end.filter(|end| self.at < *end && *end <= self.bytes.len()) else {
            return Err(ChunkFault(start, "an event's size does not fit its chunk"));
        };
        let mut fields = Cursor::new(&self.bytes[..end], self.at);
        self.at = end;
        Ok((fields.number()?, fields))
    }
}
