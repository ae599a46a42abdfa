//! Go's coverage profiles: `mode: count`, then `file.go:3.14,5.2 statements count` for each block.

mod write;

use std::io::Read;

use hashbrown::HashSet;
use profdata_core::limits::ALWAYS_CLAIMED_LINES;
use profdata_core::{Mode, Span};

use super::coverage::Sites;
use crate::format::{Codec, Writer};
use crate::reader::{Fact, Fault, Item, Reader, Reading, StrId};
use crate::text::{Lines, head_lines, quote, whole_number};

pub const CODEC: Codec = Codec {
    reader: Reader::text("go-cover", recognises, read),
    writer: Some(Writer { holds: |mode| mode == Mode::Coverage, write: write::write }),
};

/// Scripts that join profiles often drop the mode lines.
fn recognises(head: &[u8]) -> bool {
    head_lines(head).next().is_some_and(|line| mode(line).is_some() || split_block(line).is_some())
}

/// `atomic` counts as `count` does.
fn mode(line: &[u8]) -> Option<&'static str> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let mode = line.trim_ascii_start().strip_prefix(b"mode:").map(<[u8]>::trim_ascii_start);
    match mode? {
        b"set" => Some(Fact::SET),
        b"count" | b"atomic" => Some("count"),
        _ => None,
    }
}

/// The file, the block and the text of its count. A path may hold anything, so it is read last.
fn split_block(line: &[u8]) -> Option<(&[u8], Span, &[u8])> {
    let mut rest = line.trim_ascii_start();
    let mut field_after = |separator| {
        let at = rest.iter().rposition(|&byte| byte == separator)?;
        let field = &rest[at + 1..];
        rest = &rest[..at];
        Some(field)
    };
    let count = field_after(b' ')?;
    let [statements, end_column, end_line, column, line] =
        b" .,.:".map(|separator| field_after(separator).and_then(whole_number));
    let span = Span::new((line?, column?), (end_line?, end_column?));
    Some((rest, span.with_statements(statements?).covering_lines(), count))
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    Sites::read(reading, |sites| {
        let (mut lines, mut budget) = (Lines::new(text), LineBudget::default());
        let (mut counting, mut last_file) = ("count", None);
        while let Some((number, line)) = lines.next_filled()? {
            if let Some(mode) = mode(line) {
                (counting, last_file) = (mode, None);
                continue;
            }
            let file =
                add_block(sites, &mut budget, line).map_err(|why| Fault::at_line(number, why))?;
            if last_file.replace(file) != Some(file) {
                sites.add_fact(file, Fact::CounterMode, 0, counting.as_bytes());
            }
        }
        Ok(())
    })
}

fn add_block(sites: &mut Sites, budget: &mut LineBudget, record: &[u8]) -> Result<StrId, String> {
    let (file, span, count) = split_block(record)
        .ok_or_else(|| format!("{} is not like file.go:3.14,5.2 2 1", quote(record)))?;
    let (file, count) = (sites.string(file), sites.count(count)?);
    budget.charge(file, span, record.len() as u64)?;
    sites.add(file, Item::Span(span), count);
    Ok(file)
}

/// Other formats spell out each line of a block, so a few bytes must not claim billions.
#[derive(Default)]
struct LineBudget {
    bytes: u64,
    lines: u64,
    /// The blocks with more lines than their record has bytes. Joined profiles repeat them.
    long_blocks: HashSet<(StrId, Span)>,
}

impl LineBudget {
    fn charge(&mut self, file: StrId, span: Span, bytes: u64) -> Result<(), String> {
        let lines = u64::from(span.end().0.saturating_sub(span.start().0)) + 1;
        self.bytes += bytes;
        if lines > bytes && self.long_blocks.insert((file, span)) {
            self.lines += lines;
        }
        if self.lines > ALWAYS_CLAIMED_LINES + self.bytes {
            return Err(format!(
                "the blocks are past the limit of {ALWAYS_CLAIMED_LINES} lines and one for each byte"
            ));
        }
        Ok(())
    }
}
