//! Splits text into numbered lines.

use std::fmt;
use std::io::Read;
use std::ops::Range;

use profdata_core::limits::MAX_LINE_BYTES;

use super::masks::shared_prefix;
use super::read_some;
use crate::reader::Fault;

/// Small enough to stay in the processor's cache between being read and being parsed.
const CHUNK: usize = 64 << 10;
/// The buffer starts small, so that many tiny files do not each zero a whole chunk.
const FIRST_CHUNK: usize = 4 << 10;

/// How many lines make a batch.
const FEW: usize = 64;

/// A line that is not blank.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: u64,
    /// Without white space at its end.
    pub text: &'a [u8],
    /// At least this many bytes at its start are those of the line before it in its batch.
    pub shared: usize,
}

/// The lines of a stream, borrowed from one buffer. LF, CRLF and CR each end a line.
pub struct Lines<'a> {
    /// `None` if the buffer holds all the text.
    reader: Option<&'a mut dyn Read>,
    buffer: Vec<u8>,
    /// `buffer[start..end]` is read and not yet handed out.
    start: usize,
    end: usize,
    /// Whether the last line ended in CR, so that an LF which follows ends no line.
    after_cr: bool,
    number: u64,
}

impl fmt::Debug for Lines<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lines").field("number", &self.number).finish_non_exhaustive()
    }
}

impl<'a> Lines<'a> {
    /// The lines from where `reader` stands.
    pub fn new(reader: &'a mut dyn Read) -> Lines<'a> {
        let buffer = vec![0; FIRST_CHUNK];
        Lines { reader: Some(reader), buffer, start: 0, end: 0, after_cr: false, number: 0 }
    }

    /// The lines of a part of an input, numbered from `lines_before + 1`.
    pub(super) fn in_memory(text: Vec<u8>, lines_before: u64) -> Lines<'a> {
        let end = text.len();
        Lines { reader: None, buffer: text, start: 0, end, after_cr: false, number: lines_before }
    }

    /// The next line that is not blank, with its number and without white space at its end.
    ///
    /// # Errors
    /// If the stream fails, or the line is longer than 64 MiB.
    #[inline]
    pub fn next_filled(&mut self) -> Result<Option<(u64, &[u8])>, Fault> {
        while let Some(line) = self.advance()? {
            let length = self.buffer[line.clone()].trim_ascii_end().len();
            if length > 0 {
                return Ok(Some((self.number, &self.buffer[line.start..line.start + length])));
            }
        }
        Ok(None)
    }

    /// The next batch of lines. It is empty if all of them were blank, and `None` at the end.
    pub(crate) fn next_few(&mut self) -> Result<Option<Vec<Line<'_>>>, Fault> {
        let Some(first) = self.advance()? else { return Ok(None) };
        let mut few = Vec::with_capacity(FEW);
        few.push((self.number, first, 0));
        while let Some((_, last, _)) = few.last().filter(|_| few.len() < FEW) {
            if self.after_cr && self.buffer[self.start..self.end].starts_with(b"\n") {
                (self.start, self.after_cr) = (self.start + 1, false);
            }
            // Sorted lines mostly repeat the one before, and that part holds no line end.
            let rest = &self.buffer[self.start..self.end];
            let shared = shared_prefix(rest, self.buffer[last.clone()].trim_ascii_end());
            let Some(line) = self.advance_in_buffer(shared) else { break };
            few.push((self.number, line, shared));
        }
        let lines = few.into_iter().map(|(number, line, shared)| {
            let text = self.buffer[line].trim_ascii_end();
            Line { number, text, shared: shared.min(text.len()) }
        });
        Ok(Some(lines.filter(|line| !line.text.is_empty()).collect()))
    }

    /// A fast path: `take` parses lines straight from the buffer, with no search for their ends.
    /// The lines that it consumes are skipped.
    #[inline(always)]
    pub(crate) fn take_plain<'s>(&'s mut self, take: impl FnOnce(&mut PlainLines<'s>)) {
        let mut rest = &self.buffer[self.start..self.end];
        if self.after_cr {
            let Some(after) = rest.strip_prefix(b"\n") else { return };
            (rest, self.after_cr) = (after, false);
        }
        let mut plain = PlainLines { rest, number: self.number };
        take(&mut plain);
        (self.start, self.number) = (self.end - plain.rest.len(), plain.number);
    }

    /// Appends the next few whole lines, of which the last then ends in a line feed, so that no
    /// CRLF is cut in two. Appends nothing at the end of the stream.
    pub(super) fn append_some(&mut self, block: &mut Vec<u8>) -> Result<(), Fault> {
        let Some(first) = self.advance()? else { return Ok(()) };
        let later =
            memchr::memrchr(b'\n', &self.buffer[self.start..self.end]).map_or(0, |at| at + 1);
        self.start += later;
        self.after_cr &= later == 0;
        let lines = &self.buffer[first.start..self.start];
        block.extend_from_slice(lines);
        if later == 0 {
            block.extend((!lines.ends_with(b"\n")).then_some(b'\n'));
        } else {
            self.number += count_line_ends(lines) - 1;
        }
        Ok(())
    }

    /// The number of the last line that was read.
    pub fn number(&self) -> u64 {
        self.number
    }

    #[inline]
    fn advance(&mut self) -> Result<Option<Range<usize>>, Fault> {
        let mut searched = 0;
        loop {
            if let Some(line) = self.advance_in_buffer(searched) {
                return Ok(Some(line));
            }
            searched = self.end - self.start;
            if !self.fill()? {
                let last = std::mem::replace(&mut self.start, self.end)..self.end;
                self.number += u64::from(!last.is_empty());
                return Ok(Some(last).filter(|last| !last.is_empty()));
            }
        }
    }

    /// The next line if it is all there. Its first `searched` bytes are known not to end it.
    #[inline(always)]
    fn advance_in_buffer(&mut self, searched: usize) -> Option<Range<usize>> {
        loop {
            let from = self.start + searched;
            let at = memchr::memchr2(b'\n', b'\r', &self.buffer[from..self.end])?;
            let line = self.start..from + at;
            let is_cr = self.buffer[line.end] == b'\r';
            self.start = line.end + 1;
            if !(std::mem::replace(&mut self.after_cr, is_cr) && line.is_empty() && !is_cr) {
                self.number += 1;
                return Some(line);
            }
        }
    }

    /// False at the end of the stream.
    fn fill(&mut self) -> Result<bool, Fault> {
        let Some(reader) = &mut self.reader else { return Ok(false) };
        let held = self.end - self.start;
        if held > MAX_LINE_BYTES {
            let reason = format!("the line is past the limit of {MAX_LINE_BYTES} bytes");
            return Err(Fault::at_line(self.number + 1, reason));
        }
        let was_full = self.end == self.buffer.len();
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, held);
        }
        if was_full && (self.buffer.len() < CHUNK || held * 2 > self.buffer.len()) {
            self.buffer.resize(CHUNK.max(self.buffer.len() * 2), 0);
        }
        let read = read_some(reader, &mut self.buffer[self.end..])?;
        self.end += read;
        Ok(read > 0)
    }
}

/// What is read of a stream and not yet handed out, for [`Lines::take_plain`].
pub(crate) struct PlainLines<'t> {
    rest: &'t [u8],
    number: u64,
}

impl<'t> PlainLines<'t> {
    /// Takes the next line if `parse` accepts it, and what that leaves begins with LF or CRLF.
    #[inline(always)]
    pub fn take<T>(&mut self, parse: impl FnOnce(&'t [u8]) -> Option<(T, &'t [u8])>) -> Option<T> {
        let (value, [b'\n', after @ ..] | [b'\r', b'\n', after @ ..]) = parse(self.rest)? else {
            return None;
        };
        (self.rest, self.number) = (after, self.number + 1);
        Some(value)
    }
}

pub(super) fn count_line_ends(text: &[u8]) -> u64 {
    let lone_crs = memchr::memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', text).count() + lone_crs.count()) as u64
}

/// The lines at the start of an input that are not blank, without white space at their ends.
pub fn head_lines(head: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr::memchr2_iter(b'\n', b'\r', head).chain([head.len()]);
    let lines = ends.map(move |end| &head[std::mem::replace(&mut start, end + 1)..end]);
    lines.map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty())
}
