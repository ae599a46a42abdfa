//! JSON as a stream. A reader walks the outer objects and arrays with [`Json`], and serde_json
//! decodes each record in them. Only one record is held at a time, and the walk does not recurse,
//! as serde's visitors would on a deep call tree.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;

use profdata_core::limits::MAX_WHOLE_INPUT_BYTES;
use profdata_core::raw::Held;
use serde::de::{self, Deserialize, Deserializer, IgnoredAny};
use serde_json::value::RawValue;

use super::{Decimal, quote, whole_number};
use crate::reader::Fault;

const CHUNK: usize = 64 << 10;
/// What a byte of a value costs in the buffer and decoded: `0,` may become eight bytes.
const COST_OF_A_BYTE: usize = 5;
/// How deep a large value that is skipped is taken apart. What lies deeper is buffered.
const SKIPPED_LEVELS: usize = 8;

/// How far a value reaches.
struct Extent {
    length: usize,
    /// Whether it may hold a bare `NaN` or `Infinity`.
    has_words: bool,
}

/// A position in a JSON text.
pub struct Json<'a> {
    reader: &'a mut dyn Read,
    buffer: Vec<u8>,
    /// `buffer[start..]` is read and not yet handed out.
    start: usize,
    line: u64,
    /// Whether an object or array has just begun, so that no comma is due.
    at_first: bool,
    /// The current record, if it had bytes that are not UTF-8, or a bare `NaN`.
    repaired: String,
    held: Held,
}

impl<'a> Json<'a> {
    pub fn new(reader: &'a mut dyn Read) -> Json<'a> {
        let (buffer, repaired, held) = Default::default();
        Json { reader, buffer, start: 0, line: 1, at_first: false, repaired, held }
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
        self.plain_item().map_or_else(|| Ok(self.value::<Whole<i64>>()?.0), Ok)
    }

    /// Passes a few digits before a comma, which is most of a long list, without serde_json.
    #[inline]
    pub fn plain_item(&mut self) -> Option<i64> {
        let ahead: &[u8; 16] = self.buffer[self.start..].first_chunk()?;
        let length = ahead.iter().position(|byte| !byte.is_ascii_digit())?;
        let is_plain = ahead[length] == b',' && (length == 1 || ahead[0] != b'0');
        let whole = whole_number(&ahead[..length]).filter(|_| is_plain)?;
        (self.start, self.at_first) = (self.start + length, false);
        Some(whole)
    }

    /// Decodes the next value.
    pub fn value<'s, T: Deserialize<'s>>(&'s mut self) -> Result<T, Fault> {
        let extent = self.extent(MAX_WHOLE_INPUT_BYTES)?.ok_or_else(|| {
            self.fault(format!("a value is past the limit of {MAX_WHOLE_INPUT_BYTES} bytes"))
        })?;
        self.decode(extent)
    }

    fn decode<'s, T: Deserialize<'s>>(&'s mut self, extent: Extent) -> Result<T, Fault> {
        let Extent { length, has_words } = extent;
        if length == 0 {
            return Err(self.unexpected("a value"));
        }
        let (bytes, first_line) = (&self.buffer[self.start..][..length], self.line);
        self.start += length;
        self.line += bytes.iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.at_first = false;
        let text = match std::str::from_utf8(bytes) {
            Ok(text) if !has_words => text,
            _ => {
                self.repaired = quote_non_finite(&String::from_utf8_lossy(bytes));
                &self.repaired
            }
        };
        serde_json::from_str(text).map_err(|error| {
            // serde_json counts from the start of the record, so its own place would mislead.
            let message = error.to_string();
            let reason = match message.rsplit_once(" at line ") {
                _ if error.is_eof() => "the text ends in the middle of a value",
                Some((reason, _)) => reason,
                None => &message,
            };
            Fault::at_line(first_line + error.line().saturating_sub(1) as u64, reason)
        })
    }

    /// Checks and passes the next value. A large one is passed in parts.
    pub fn skip(&mut self) -> Result<(), Fault> {
        self.skip_levels(SKIPPED_LEVELS)
    }

    fn skip_levels(&mut self, levels: usize) -> Result<(), Fault> {
        if let Some(extent) = self.extent(CHUNK as u64)? {
            return self.decode::<IgnoredAny>(extent).map(drop);
        }
        match self.peek()? {
            Some(b'[') if levels > 0 => self.each(|json| json.skip_levels(levels - 1)),
            Some(b'{') if levels > 0 => self.members(|json, _| json.skip_levels(levels - 1)),
            _ => self.value::<IgnoredAny>().map(drop),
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

    /// Brings the next value into the buffer, unless it goes on past about `most` bytes.
    /// Checking it is left to serde_json.
    fn extent(&mut self, most: u64) -> Result<Option<Extent>, Fault> {
        self.peek()?;
        let (mut length, mut depth, mut in_string, mut has_words) = (0, 0usize, false, false);
        let length = 'scan: loop {
            let rest = &self.buffer[self.start..];
            while let Some(&byte) = rest.get(length) {
                match (in_string, byte) {
                    (true, b'\\') => length += 1,
                    (true, b'"') if depth == 0 => break 'scan length + 1,
                    (_, b'"') => in_string = !in_string,
                    (false, b'{' | b'[') => depth += 1,
                    (false, b'}' | b']' | b',' | b'\n') if depth == 0 => break 'scan length,
                    (false, b'}' | b']') if depth == 1 => break 'scan length + 1,
                    (false, b'}' | b']') => depth -= 1,
                    (false, b'N' | b'I') => has_words = true,
                    _ => {}
                }
                length += 1;
            }
            if length as u64 > most {
                return Ok(None);
            }
            if !self.fill()? {
                break self.buffer.len();
            }
        };
        Ok(Some(Extent { length, has_words }))
    }

    /// False at the end of the stream.
    fn fill(&mut self) -> Result<bool, Fault> {
        self.buffer.drain(..std::mem::take(&mut self.start));
        self.held.set(COST_OF_A_BYTE * self.buffer.len());
        self.buffer.reserve(CHUNK);
        Ok((&mut self.reader).take(CHUNK as u64).read_to_end(&mut self.buffer)? > 0)
    }

    fn unexpected(&self, wanted: &str) -> Fault {
        self.fault(match &self.buffer[self.start..] {
            [] => format!("expected {wanted}, but the text ends"),
            rest => format!("expected {wanted}, not {}", quote(rest)),
        })
    }
}

/// Python writes `NaN` and `Infinity` bare, which is not JSON. As strings they can be skipped, and
/// are named in the error where a number is needed.
fn quote_non_finite(mut text: &str) -> String {
    let (mut quoted, mut in_string, mut is_escaped) = (String::new(), false, false);
    while let Some(next) = text.chars().next() {
        let mut words = ["NaN", "Infinity", "-Infinity"].into_iter();
        if let Some(word) = words.find(|word| !in_string && text.starts_with(word)) {
            quoted.extend(["\"", word, "\""]);
            text = &text[word.len()..];
            continue;
        }
        in_string ^= next == '"' && !is_escaped;
        is_escaped = next == '\\' && !is_escaped;
        quoted.push(next);
        text = &text[next.len_utf8()..];
    }
    quoted
}

/// A number with no rounding. Some producers put it in quotes, to keep it from being a double.
#[derive(Clone, Copy)]
pub struct Number(pub Decimal);

impl Number {
    pub fn parse(raw: &RawValue) -> Result<Number, String> {
        let text = raw.get().trim_matches('"').as_bytes();
        let number = Decimal::parse(text).map(Number);
        number.ok_or_else(|| format!("expected a number, not {}", quote(text)))
    }

    /// This number of microseconds in nanoseconds.
    pub fn micros_as_nanos(self) -> Result<i64, String> {
        let nanos = self.0.shifted(3).rounded().and_then(|nanos| nanos.try_into().ok());
        nanos.ok_or_else(|| "the time is too large".to_owned())
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Number, D::Error> {
        Number::parse(Deserialize::deserialize(from)?).map_err(de::Error::custom)
    }
}

/// An id or a count. JSON has one kind of number, so `7.0` is 7.
#[derive(Clone, Copy)]
pub struct Whole<T>(pub T);

impl<'de, T: TryFrom<i64>> Deserialize<'de> for Whole<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Whole<T>, D::Error> {
        const LARGEST_EXACT: f64 = (1u64 << 53) as f64;
        let number = serde_json::Number::deserialize(from)?;
        let is_whole = |float: &f64| float.fract() == 0.0 && float.abs() <= LARGEST_EXACT;
        let whole = number.as_i64().or_else(|| Some(number.as_f64().filter(is_whole)? as i64));
        let fitted = whole.and_then(|whole| whole.try_into().ok()).map(Whole);
        fitted.ok_or_else(|| de::Error::custom(format!("{number} is not a whole number in range")))
    }
}

/// A string that may hold half of a surrogate pair, as JavaScript's do.
#[derive(Default)]
pub struct Text<'a>(pub Cow<'a, [u8]>);

impl Text<'_> {
    pub fn lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Text<'a>, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Text<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Text<'de>, E> {
                Ok(Text(bytes.into()))
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text<'de>, E> {
                Ok(Text(bytes.to_vec().into()))
            }
        }
        from.deserialize_bytes(Visitor)
    }
}

/// An id as text, so that `7` and `"7"` are one.
pub fn unquoted(id: &RawValue) -> &str {
    id.get().trim_matches('"')
}

/// A key near the start of an input.
pub struct HeadKey<'a> {
    /// The key in the outermost object that this one is or is under. Empty in an outermost array.
    pub top: &'a [u8],
    /// The number of objects and arrays around it.
    pub depth: usize,
    pub name: &'a [u8],
}

/// The keys at the start of an input, if it begins like JSON.
pub fn head_keys(head: &[u8]) -> impl Iterator<Item = HeadKey<'_>> {
    let head = head.trim_ascii_start();
    let opens = |mark: &[u8], then: &[u8]| {
        head.strip_prefix(mark).is_some_and(|rest| rest.trim_ascii_start().starts_with(then))
    };
    let head = if opens(b"{", b"\"") || opens(b"[", b"{") { head } else { &[] };
    let (mut at, mut depth) = (0, 0usize);
    let (mut top, mut name): (&[u8], &[u8]) = (&[], &[]);
    std::iter::from_fn(move || {
        loop {
            at += 1;
            match head.get(at - 1)? {
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.saturating_sub(1),
                b'"' => {
                    let start = at;
                    while *head.get(at)? != b'"' {
                        at += if head[at] == b'\\' { 2 } else { 1 };
                    }
                    name = &head[start..at];
                    at += 1;
                }
                b':' => {
                    top = if depth == 1 { name } else { top };
                    return Some(HeadKey { top, depth, name });
                }
                _ => {}
            }
        }
    })
}
