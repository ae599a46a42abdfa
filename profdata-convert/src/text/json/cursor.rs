//! The tokens of JSON, checked and borrowed from bytes in memory.

use std::borrow::Cow;

use crate::text::digits::{digits, short_items_length, short_whole};
use crate::text::masks::plain_string_length;
use crate::text::quote;

/// Python writes these bare, which is not JSON. They are read as strings, so that they can be
/// skipped, and are named in the error where a number is needed.
const NON_FINITE: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

/// Why a value was refused. The cursor is left at the place.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(Box<Reason>);

/// Boxed behind a thin pointer, so that results fit in registers.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Reason(String);

impl serde::de::Error for Error {
    #[cold]
    fn custom<T: std::fmt::Display>(reason: T) -> Error {
        Error(Box::new(Reason(reason.to_string())))
    }
}

/// Which strings may hold control characters, as some producers' names do.
#[derive(Clone, Copy, PartialEq)]
enum Controls {
    Nowhere,
    InDecoded,
    Anywhere,
}

/// A position in bytes that begin with a value.
#[derive(Clone)]
pub struct Cursor<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) at: usize,
    /// How many line ends have been passed.
    pub(super) lines: u64,
    /// How many objects and arrays are being decoded.
    pub(super) depth: u8,
    controls: Controls,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Cursor<'a> {
        Cursor { bytes, at: 0, lines: 0, depth: 0, controls: Controls::InDecoded }
    }

    /// What follows the value in `bytes`, or the first fault that any reading of it would meet.
    pub(super) fn after_value(bytes: &'a [u8]) -> &'a [u8] {
        let mut cursor = Cursor { controls: Controls::Anywhere, ..Cursor::new(bytes) };
        let _ = cursor.skip();
        cursor.rest()
    }

    pub fn lines(&self) -> u64 {
        self.lines
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                byte if byte > b' ' => return Some(byte),
                b' ' | b'\t' | b'\r' => {}
                b'\n' => self.lines += 1,
                byte => return Some(byte),
            }
            self.at += 1;
        }
    }

    #[inline(always)]
    pub(super) fn take(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        self.at += usize::from(found);
        found
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, mark: u8, wanted: &str) -> Result<(), Error> {
        if self.peek() != Some(mark) {
            return Err(self.unexpected(wanted));
        }
        self.at += 1;
        Ok(())
    }

    /// Passes the comma after an item or a member, or else `close`, which gives false.
    #[inline(always)]
    pub(super) fn goes_on(&mut self, close: u8) -> Result<bool, Error> {
        if self.peek() == Some(b',') {
            self.at += 1;
            return Ok(true);
        }
        self.expect(close, if close == b']' { "`,` or `]`" } else { "`,` or `}`" }).map(|()| false)
    }

    #[cold]
    pub(super) fn unexpected(&self, wanted: &str) -> Error {
        serde::de::Error::custom(match self.rest() {
            [] => "the text ends in the middle of a value".to_owned(),
            rest => format!("expected {wanted}, not {}", quote(rest)),
        })
    }

    /// Calls `read` with each key of the object that comes next, at that key's value.
    #[inline(always)]
    pub fn members(
        &mut self,
        mut read: impl FnMut(&mut Self, &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.expect(b'{', "an object")?;
        let mut goes_on = !self.take(b'}');
        while goes_on {
            let key = self.key()?;
            read(self, &key)?;
            goes_on = self.goes_on(b'}')?;
        }
        Ok(())
    }

    /// A key, and the colon after it.
    #[inline(always)]
    pub(super) fn key(&mut self) -> Result<Cow<'a, [u8]>, Error> {
        let key = self.string_with(false)?;
        self.expect(b':', "`:`").map(|()| key)
    }

    /// A string's content. It is not checked to be UTF-8, and may hold half of a surrogate pair.
    #[inline(always)]
    pub(super) fn string(&mut self) -> Result<Cow<'a, [u8]>, Error> {
        self.string_with(self.controls != Controls::Nowhere)
    }

    #[inline(always)]
    fn string_with(&mut self, allows_controls: bool) -> Result<Cow<'a, [u8]>, Error> {
        self.expect(b'"', "a string")?;
        let text = self.unescaped();
        if self.bytes.get(self.at) == Some(&b'"') {
            self.at += 1;
            return Ok(text.into());
        }
        self.escaped(text.to_vec(), allows_controls).map(Cow::Owned)
    }

    /// Passes bytes up to a quote, a backslash or a control character.
    #[inline(always)]
    fn unescaped(&mut self) -> &'a [u8] {
        let text = &self.rest()[..plain_string_length(self.rest())];
        self.at += text.len();
        text
    }

    #[cold]
    fn escaped(&mut self, mut text: Vec<u8>, allows_controls: bool) -> Result<Vec<u8>, Error> {
        loop {
            match *self.rest() {
                [b'"', ..] => {
                    self.at += 1;
                    return Ok(text);
                }
                [b'\\', b'u', ..] => self.code_point(&mut text)?,
                [b'\\', letter, ..] => {
                    let at = b"\"\\/bfnrt".iter().position(|&known| known == letter);
                    let at = at.ok_or_else(|| self.unexpected("an escape"))?;
                    text.push(b"\"\\/\x08\x0c\n\r\t"[at]);
                    self.at += 2;
                }
                [control @ ..b' ', ..] if allows_controls => {
                    text.push(control);
                    self.lines += u64::from(control == b'\n');
                    self.at += 1;
                }
                _ => return Err(self.unexpected("a string with no control character")),
            }
            text.extend_from_slice(self.unescaped());
        }
    }

    /// Reads `\uXXXX`, or two that are a surrogate pair. Half a pair is encoded as in WTF-8.
    fn code_point(&mut self, text: &mut Vec<u8>) -> Result<(), Error> {
        let unit = |rest: &[u8]| {
            let digits = rest.strip_prefix(b"\\u")?.first_chunk::<4>()?;
            digits
                .iter()
                .try_fold(0, |all, &digit| Some(all << 4 | char::from(digit).to_digit(16)?))
        };
        let mut code = unit(self.rest()).ok_or_else(|| self.unexpected("an escape"))?;
        self.at += 6;
        if let (0xd800..0xdc00, Some(low @ 0xdc00..0xe000)) = (code, unit(self.rest())) {
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
            self.at += 6;
        }
        match char::from_u32(code) {
            Some(whole) => text.extend_from_slice(whole.encode_utf8(&mut [0; 4]).as_bytes()),
            None => {
                text.extend([0xed, 0x80 | (code >> 6 & 0x3f) as u8, 0x80 | (code & 0x3f) as u8])
            }
        }
        Ok(())
    }

    /// Passes a short whole number, if one comes next.
    #[inline(always)]
    pub(super) fn short_whole(&mut self) -> Option<i64> {
        self.peek();
        let (whole, length, after) = short_whole(self.rest())?;
        if matches!(after, b'.' | b'e' | b'E') {
            return None;
        }
        self.at += length;
        Some(whole)
    }

    /// The text of the number, `true`, `false`, `null` or non-finite word that comes next.
    #[inline(always)]
    pub(super) fn scalar(&mut self) -> Result<&'a [u8], Error> {
        let rest = self.rest();
        let sign = usize::from(rest.first() == Some(&b'-'));
        let mut length = match digits(&rest[sign..]) {
            0 => return self.bare_word(),
            _ if rest[sign] == b'0' => sign + 1,
            count => sign + count,
        };
        let some_digits = |from: usize| match digits(&rest[from..]) {
            0 => Err(from),
            count => Ok(from + count),
        };
        if rest.get(length) == Some(&b'.') {
            length = some_digits(length + 1).map_err(|at| self.no_digit(at))?;
        }
        if let Some(b'e' | b'E') = rest.get(length) {
            let sign = usize::from(matches!(rest.get(length + 1), Some(b'+' | b'-')));
            length = some_digits(length + 1 + sign).map_err(|at| self.no_digit(at))?;
        }
        self.at += length;
        Ok(&rest[..length])
    }

    #[cold]
    fn no_digit(&mut self, offset: usize) -> Error {
        self.at += offset;
        self.unexpected("a digit")
    }

    fn bare_word(&mut self) -> Result<&'a [u8], Error> {
        let mut words = [&b"null"[..], b"true", b"false"].into_iter().chain(NON_FINITE);
        let word = words.find(|word| self.rest().starts_with(word));
        let word = word.ok_or_else(|| self.unexpected("a value"))?;
        self.at += word.len();
        Ok(word)
    }

    /// Checks and passes the next value, and gives its text.
    #[inline(always)]
    pub fn skip(&mut self) -> Result<&'a [u8], Error> {
        let (first, start) = (self.peek(), self.at);
        match first {
            Some(b'"') => drop(self.string_with(self.controls == Controls::Anywhere)?),
            Some(b'{' | b'[') => self.skip_nested()?,
            _ => return self.scalar(),
        }
        Ok(&self.bytes[start..self.at])
    }

    fn skip_nested(&mut self) -> Result<(), Error> {
        // A bit stack of the open brackets, below a sentinel 1: 1 for an object, 0 for an array.
        // Full words spill to `outer`.
        let (mut open, mut outer) = (1u64, Vec::new());
        loop {
            let mut has_begun = false;
            match self.peek() {
                Some(b'"') => drop(self.string_with(self.controls == Controls::Anywhere)?),
                Some(mark @ (b'{' | b'[')) => {
                    self.at += 1;
                    has_begun = !self.take(if mark == b'{' { b'}' } else { b']' });
                    if has_begun {
                        if open.leading_zeros() == 0 {
                            outer.push(std::mem::replace(&mut open, 1));
                        }
                        open = open << 1 | u64::from(mark == b'{');
                    }
                }
                _ => drop(self.scalar()?),
            }
            while !has_begun {
                if open == 1 {
                    let Some(full) = outer.pop() else { return Ok(()) };
                    open = full;
                }
                has_begun = self.goes_on(if open & 1 == 1 { b'}' } else { b']' })?;
                open >>= u32::from(!has_begun);
            }
            if open & 1 == 1 {
                self.key()?;
            } else {
                self.at += short_items_length(self.rest());
            }
        }
    }

    /// Decodes a value that is also wanted as text. If `read` refuses it, nothing is passed.
    pub fn attempt<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Option<(T, &'a [u8])> {
        let mut trial = Cursor { controls: Controls::Nowhere, ..self.clone() };
        let value = read(&mut trial).ok()?;
        let text = &self.bytes[self.at..trial.at];
        (self.at, self.lines) = (trial.at, trial.lines);
        Some((value, text))
    }

    /// The text of an array that holds only numbers. The caller must check it.
    #[inline]
    pub fn flat_array(&mut self) -> Result<&'a [u8], Error> {
        let start = self.at;
        self.expect(b'[', "an array")?;
        while let Some(length) = memchr::memchr2(b']', b'\n', self.rest()) {
            self.at += length + 1;
            if self.bytes[self.at - 1] == b']' {
                return Ok(&self.bytes[start..self.at]);
            }
            self.lines += 1;
        }
        self.at = self.bytes.len();
        Err(self.unexpected("`]`"))
    }
}
