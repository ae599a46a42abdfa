//! Cuts a text into blocks of lines that can be parsed on different threads.

use super::Lines;
use super::lines::count_line_ends;
use crate::reader::Fault;

/// Whole lines, each with its line ending.
pub struct Block {
    text: Vec<u8>,
    lines_before: u64,
    /// False if it may start or end in the middle of a record, such as a sample of `perf script`.
    pub has_whole_records: bool,
}

impl Block {
    pub fn into_lines(self) -> Lines<'static> {
        Lines::in_memory(self.text, self.lines_before)
    }
}

/// Cuts an input into blocks, if possible just before a line that begins a record.
pub struct Blocks<'a> {
    lines: Lines<'a>,
    begins_record: fn(&[u8]) -> bool,
    /// What was cut off the last block. If there is nothing, that block ended within a record.
    rest: Vec<u8>,
}

impl<'a> Blocks<'a> {
    pub fn new(lines: Lines<'a>, begins_record: fn(&[u8]) -> bool) -> Blocks<'a> {
        Blocks { lines, begins_record, rest: Vec::new() }
    }

    pub fn next(&mut self) -> Result<Option<Block>, Fault> {
        let mut text = std::mem::take(&mut self.rest);
        let starts_at_record = !text.is_empty();
        let lines_before = self.lines.number() - count_line_ends(&text);
        self.lines.append_some(&mut text)?;
        if text.is_empty() {
            return Ok(None);
        }
        let cut = self.last_record_start(&text);
        self.rest = text.split_off(cut.unwrap_or(text.len()));
        let has_whole_records = starts_at_record && cut.is_some();
        Ok(Some(Block { text, lines_before, has_whole_records }))
    }

    /// The offset of the last line that begins a record, unless that is the first line.
    fn last_record_start(&self, text: &[u8]) -> Option<usize> {
        let mut end = text.len();
        memchr::memrchr_iter(b'\n', text).map(|at| at + 1).find(|&start| {
            let lines = &text[start..std::mem::replace(&mut end, start)];
            let line = lines[..memchr::memchr2(b'\n', b'\r', lines).unwrap_or(0)].trim_ascii_end();
            !line.is_empty() && (self.begins_record)(line)
        })
    }
}
