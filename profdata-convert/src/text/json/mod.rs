//! JSON as a stream. A reader walks the outer objects and arrays with [`Json`], and each record in
//! them is decoded in place, by a [`Cursor`] over the buffer. Only one record is held at a time,
//! and the walk does not recurse, as serde's visitors would on a deep call tree.

mod cursor;
mod decode;
mod head;
mod values;

use std::io::Read;

pub use cursor::{Cursor, Error};
pub use decode::once;
pub use head::head_keys;
use profdata_core::limits::MAX_WHOLE_INPUT_BYTES;
use serde::Deserialize;
pub use values::{Number, Raw, Text, Whole};

use super::digits::{short_items, short_whole};
use super::{quote, read_some};
use crate::reader::{Fault, Reservation};

const CHUNK: usize = 64 << 10;
/// The memory charged for each byte of a value, buffered and decoded: `0,` may become eight bytes.
const COST_OF_A_BYTE: usize = 5;
/// How deep a large value that is skipped is taken apart. What lies deeper is buffered.
const SKIPPED_LEVELS: usize = 8;

/// A token that is cut by the end of the buffer is refused at most this many bytes before it.
const LONGEST_CUT_TOKEN: usize = 16;

/// A position in a JSON text.
pub struct Json<'a> {
    reader: &'a mut dyn Read,
    buffer: Vec<u8>,
    /// `buffer[start..]` is read and not yet handed out.
    start: usize,
    line: u64,
    /// Whether an object or array has just begun, so that no comma is due.
    at_first: bool,
    /// A second buffer, for a value that runs past the end of `buffer`. The borrow checker forbids
    /// refilling `buffer` there. The two are swapped at the next read, which resumes at
    /// `next_start`.
    next: Vec<u8>,
    next_start: Option<usize>,
    reserved: Reservation,
}

impl<'a> Json<'a> {
    pub fn new(reader: &'a mut dyn Read) -> Json<'a> {
        let (buffer, next, reserved) = Default::default();
        Json {
            reader,
            buffer,
            start: 0,
            line: 1,
            at_first: false,
            next,
            next_start: None,
            reserved,
        }
    }

    /// The line reached. After [`Json::next_item`], the item begins on it.
    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn fault(&self, reason: impl Into<String>) -> Fault {
        Fault::at_line(self.line, reason)
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Result<Option<u8>, Fault> {
        loop {
            match self.buffer.get(self.start).copied() {
                Some(b'\n') => self.line += 1,
                Some(b' ' | b'\t' | b'\r') => {}
                Some(byte) => return Ok(Some(byte)),
                None if self.fill()? => continue,
                None => return Ok(None),
            }
            self.start += 1;
        }
    }

    /// Passes `mark` if it comes next.
    #[inline]
    pub fn take(&mut self, mark: u8) -> Result<bool, Fault> {
        let found = self.peek()? == Some(mark);
        if found {
            self.start += 1;
            self.at_first = matches!(mark, b'{' | b'[');
        }
        Ok(found)
    }

    /// Passes `mark`, which must come next.
    #[inline]
    pub fn expect(&mut self, mark: u8) -> Result<(), Fault> {
        if self.take(mark)? {
            return Ok(());
        }
        Err(self.unexpected(&format!("`{}`", char::from(mark))))
    }

    /// Moves to an array's next item, or out of the array.
    #[inline]
    pub fn next_item(&mut self) -> Result<bool, Fault> {
        self.next_until(b']')
    }

    /// Moves to an object's next value and gives its key, or moves out of the object.
    pub fn next_key(&mut self) -> Result<Option<String>, Fault> {
        if !self.next_until(b'}')? {
            return Ok(None);
        }
        let key = self.value::<Text>()?.lossy().into_owned();
        self.expect(b':')?;
        Ok(Some(key))
    }

    #[inline]
    fn next_until(&mut self, close: u8) -> Result<bool, Fault> {
        if self.take(close)? {
            return Ok(false);
        }
        if !std::mem::take(&mut self.at_first) {
            self.expect(b',')?;
        }
        self.peek().map(|_| true)
    }

    /// Calls `read` at each item of the array that comes next.
    pub fn each(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.expect(b'[')?;
        while self.next_item()? {
            read(self)?;
        }
        Ok(())
    }

    /// Calls `read` with each key of the object that comes next, at that key's value.
    pub fn members(
        &mut self,
        mut read: impl FnMut(&mut Self, &str) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.expect(b'{')?;
        while let Some(key) = self.next_key()? {
            read(self, &key)?;
        }
        Ok(())
    }

    /// Reads the array of numbers that comes next into `list`. `extend` gets runs of short whole
    /// numbers, which are most of a long list, and `read` is called at each other item.
    pub fn numbers<L>(
        &mut self,
        list: &mut L,
        extend: impl Fn(&mut L, &[i64]),
        read: impl Fn(&mut L, &mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut run = Vec::new();
        self.each(|json| {
            run.clear();
            json.start += short_items(&json.buffer[json.start..], &mut run, |whole| whole);
            extend(list, &run);
            read(list, json)
        })
    }

    /// Decodes the next value as a [`Number`].
    #[inline]
    pub fn number(&mut self) -> Result<Number, Fault> {
        match self.plain_item() {
            Some(whole) => Ok(Number(i128::from(whole).into())),
            None => self.value(),
        }
    }

    /// Decodes the next value as a [`Whole`].
    #[inline]
    pub fn whole(&mut self) -> Result<i64, Fault> {
        Ok(self.value::<Whole<i64>>()?.0)
    }

    /// Passes a few digits before a comma, if they come next.
    #[inline]
    pub fn plain_item(&mut self) -> Option<i64> {
        let (whole, length, b',') = short_whole(&self.buffer[self.start..])? else { return None };
        (self.start, self.at_first) = (self.start + length, false);
        Some(whole)
    }

    /// Decodes the next value.
    #[inline]
    pub fn value<'s, T: Deserialize<'s>>(&'s mut self) -> Result<T, Fault> {
        self.decode(Cursor::value)
    }

    /// Decodes the next value with `read`, which is called again if the buffer had only a part.
    #[inline]
    pub fn decode<'s, T>(
        &'s mut self,
        read: impl Fn(&mut Cursor<'s>) -> Result<T, Error>,
    ) -> Result<T, Fault> {
        if self.peek()?.is_none() {
            return Err(self.unexpected("a value"));
        }
        self.at_first = false;
        let rest = &self.buffer[self.start..];
        let mut cursor = Cursor::new(rest);
        if let Ok(value) = read(&mut cursor)
            && cursor.at < rest.len()
        {
            self.start += cursor.at;
            self.line += cursor.lines;
            return Ok(value);
        }
        complete(rest, self.reader, (&mut self.next, &mut self.reserved), self.line)?;
        let mut cursor = Cursor::new(&self.next);
        let value = read(&mut cursor);
        (self.start, self.next_start) = (self.buffer.len(), Some(cursor.at));
        self.line += cursor.lines;
        value.map_err(|error| Fault::at_line(self.line, error.to_string()))
    }

    /// Checks and passes the next value. A large one is passed in parts.
    pub fn skip(&mut self) -> Result<(), Fault> {
        self.skip_levels(SKIPPED_LEVELS)
    }

    fn skip_levels(&mut self, levels: usize) -> Result<(), Fault> {
        let first = self.peek()?;
        let mut cursor = Cursor::new(&self.buffer[self.start..]);
        if cursor.skip().is_ok() && !cursor.rest().is_empty() {
            (self.start, self.line) = (self.start + cursor.at, self.line + cursor.lines);
            self.at_first = false;
            return Ok(());
        }
        match first {
            Some(b'[') if levels > 0 => self.each(|json| json.skip_levels(levels - 1)),
            Some(b'{') if levels > 0 => self.members(|json, _| json.skip_levels(levels - 1)),
            _ => self.decode(Cursor::skip).map(drop),
        }
    }

    /// Checks that nothing follows the outermost value.
    pub fn finish(&mut self) -> Result<(), Fault> {
        match self.peek()? {
            Some(_) => Err(self.unexpected("the end of the text")),
            None => Ok(()),
        }
    }

    /// A member of the object just left, which it must have had.
    pub fn required<T>(&self, member: Option<T>, key: &str) -> Result<T, Fault> {
        member.ok_or_else(|| self.fault(format!("missing field `{key}`")))
    }

    /// Replaces the buffer, which is used up. False at the end of the stream.
    fn fill(&mut self) -> Result<bool, Fault> {
        if let Some(start) = self.next_start.take() {
            std::mem::swap(&mut self.buffer, &mut self.next);
            self.start = start;
            return Ok(true);
        }
        self.start = 0;
        self.reserved.set(0);
        read_chunk(self.reader, &mut self.buffer, 0)
    }

    fn unexpected(&self, wanted: &str) -> Fault {
        self.fault(match &self.buffer[self.start..] {
            [] => format!("expected {wanted}, but the text ends"),
            rest => format!("expected {wanted}, not {}", quote(rest)),
        })
    }
}

/// Reads into `buffer` from `at` on, and ends it there. What it held is overwritten, which saves
/// zeroing it. False at the end of the stream.
fn read_chunk(reader: &mut dyn Read, buffer: &mut Vec<u8>, at: usize) -> Result<bool, Fault> {
    buffer.resize(at + CHUNK, 0);
    let read = read_some(reader, &mut buffer[at..]);
    buffer.truncate(at + read.as_ref().unwrap_or(&0));
    Ok(read? > 0)
}

/// Puts into `buffer` the value that begins with `start` on `line`, up to its end or its first fault.
#[cold]
fn complete(
    start: &[u8],
    reader: &mut dyn Read,
    (buffer, reserved): (&mut Vec<u8>, &mut Reservation),
    line: u64,
) -> Result<(), Fault> {
    buffer.resize(buffer.len().max(start.len()), 0);
    buffer[..start.len()].copy_from_slice(start);
    let mut length = start.len();
    while Cursor::after_value(&buffer[..length]).len() <= LONGEST_CUT_TOKEN {
        if length as u64 > MAX_WHOLE_INPUT_BYTES {
            let reason = format!("a value is past the limit of {MAX_WHOLE_INPUT_BYTES} bytes");
            return Err(Fault::at_line(line, reason));
        }
        // Doubling keeps the total time of the rescans linear.
        let wanted = (2 * length as u64).min(MAX_WHOLE_INPUT_BYTES);
        while length as u64 <= wanted {
            reserved.set(COST_OF_A_BYTE * length);
            if !read_chunk(reader, buffer, length)? {
                return Ok(());
            }
            length = buffer.len();
        }
    }
    buffer.truncate(length);
    Ok(())
}
