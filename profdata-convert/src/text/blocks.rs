use super::Lines;
use super::lines::count_line_ends;
use crate::reader::Fault;

/// Whole lines, each with its end.
#[derive(Default)]
pub struct Block {
    /// The number of the line before them.
    pub before: u64,
    pub text: Vec<u8>,
}

/// Cuts an input into blocks, where it can just before a line that begins a record.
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

    /// The next block, and whether it holds only whole records.
    pub fn next(&mut self) -> Result<Option<(Block, bool)>, Fault> {
        let mut text = std::mem::take(&mut self.rest);
        let (before, starts_whole) =
            (self.lines.number() - count_line_ends(&text), !text.is_empty());
        self.lines.append_some(&mut text)?;
        if text.is_empty() {
            return Ok(None);
        }
        let mut end = text.len();
        let cut = memchr::memrchr_iter(b'\n', &text).map(|at| at + 1).find(|&start| {
            let lines = &text[start..std::mem::replace(&mut end, start)];
            let line = lines[..memchr::memchr2(b'\n', b'\r', lines).unwrap_or(0)].trim_ascii_end();
            !line.is_empty() && (self.begins_record)(line)
        });
        self.rest = text.split_off(cut.unwrap_or(text.len()));
        Ok(Some((Block { before, text }, starts_whole && cut.is_some())))
    }
}
