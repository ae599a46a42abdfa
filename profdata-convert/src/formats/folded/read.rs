use std::io::Read;

use profdata_core::limits::MAX_STACK_DEPTH;
use profdata_core::{Metric, Mode};

use super::differential::Undecided;
use super::stacks::Stacks;
use crate::reader::{
    DecimalMetric, Draft, Fault, MemoryBudget, Reading, RowId, RunBuilder, too_deep,
};
use crate::text::parallel::{self, Growth, Share};
use crate::text::{Decimal, Line, Lines, quote};

pub(super) const MAX_DECIMALS: u32 = 9;

/// What folded text means, which it does not say itself.
pub struct Meaning {
    pub mode: Mode,
    pub metric: Metric,
    pub may_be_differential: bool,
    pub leaf_is_type: bool,
    /// Whether a frame's text may hold its file and line.
    pub has_places: bool,
}

/// A line as its stack and its last field, if that is a number.
#[inline]
pub fn split_count(line: &[u8]) -> Option<(&[u8], Decimal)> {
    let start = line.iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
    Some((line[..start].trim_ascii(), Decimal::parse(&line[start..])?))
}

pub fn read_stacks(
    text: &mut dyn Read,
    meaning: &Meaning,
    reading: &mut Reading,
) -> Result<(), Fault> {
    let (threads, budget) = (reading.threads(), reading.budget());
    let mut parser = Parser::new(reading.run(meaning.mode), meaning);
    let mut lines = Lines::new(text);
    if !(meaning.may_be_differential && parser.read_differential(&mut lines)?) {
        parser.read_plain(lines, threads, budget, meaning)?;
    }
    if parser.counts.rounded {
        reading.warn(format_args!("counts are rounded to {MAX_DECIMALS} decimal places"));
    }
    Ok(())
}

/// One thread's parser, with the tables that it fills.
struct Parser<'a> {
    stacks: Stacks<'a>,
    counts: DecimalMetric,
}

impl<'a> Parser<'a> {
    fn new(mut run: RunBuilder<'a>, meaning: &Meaning) -> Parser<'a> {
        let counts = run.decimal_metric(&meaning.metric, MAX_DECIMALS);
        Parser { stacks: Stacks::new(run, meaning), counts }
    }

    /// Reads up to the first line that has only one count. True if there is no such line.
    fn read_differential(&mut self, lines: &mut Lines) -> Result<bool, Fault> {
        let mut undecided = Undecided::default();
        while let Some((number, line)) = lines.next_filled()? {
            let Some((stack, count)) = parse(number, line)? else { continue };
            let (caller, tail) = self.stacks.callers(stack);
            if !undecided.take(number, line, (caller, tail), count) {
                let row = self.stacks.row(caller, tail);
                add(&mut self.counts, &mut self.stacks.run, row, (count, 1), number)?;
                undecided.add_as_plain(&mut self.stacks, &mut self.counts)?;
                return Ok(false);
            }
        }
        self.counts.rounded = undecided.add_as_differential(&mut self.stacks)?;
        Ok(true)
    }

    fn read_plain(
        &mut self,
        mut lines: Lines,
        threads: usize,
        budget: &MemoryBudget,
        meaning: &Meaning,
    ) -> Result<(), Fault> {
        let mut growth = Growth::default();
        while threads == 1 || !growth.allows_threads() {
            let Some(few) = lines.next_few()? else { return Ok(()) };
            growth.add(few.iter().map(|line| line.text.len()).sum());
            self.add_lines(&few)?;
        }

        let ours = |share: &mut dyn Share| self.add_share(share);
        let theirs = |share: &mut dyn Share| {
            let mut part = Draft::new(meaning.mode);
            let mut parser = Parser::new(part.run(), meaning);
            parser.add_share(share)?;
            Ok((parser.counts.rounded, part))
        };
        for (rounded, part) in parallel::read(lines, threads, budget, |_| true, ours, theirs)? {
            self.stacks.run.absorb(&part);
            self.counts.rounded |= rounded;
        }
        Ok(())
    }

    fn add_share(&mut self, share: &mut dyn Share) -> Result<(), Fault> {
        while let Some(mut lines) = share.next_block()? {
            while let Some(few) = lines.next_few()? {
                self.add_lines(&few)?;
            }
        }
        Ok(())
    }

    fn add_lines(&mut self, lines: &[Line]) -> Result<(), Fault> {
        let (mut texts, mut shared, mut counts) = (
            Vec::with_capacity(lines.len()),
            Vec::with_capacity(lines.len()),
            Vec::with_capacity(lines.len()),
        );
        // How much of the line before is the start of the last stack.
        let mut comparable = 0;
        // A fault is returned only after the lines before it are added, since they may have one
        // too.
        let outcome = lines.iter().try_for_each(|line| {
            let before = std::mem::take(&mut comparable);
            let Some((stack, count)) = parse(line.number, line.text)? else { return Ok(()) };
            if !line.text[0].is_ascii_whitespace() {
                comparable = stack.len();
            }
            texts.push(stack);
            shared.push(line.shared.min(before).min(comparable));
            counts.push((line.number, count));
            Ok(())
        });
        let rows = self.stacks.rows(&texts, &mut shared);
        for (row, (number, count)) in rows.into_iter().zip(counts) {
            add(&mut self.counts, &mut self.stacks.run, row, (count, 1), number)?;
        }
        outcome
    }
}

/// `None` for a comment.
#[inline]
fn parse(number: u64, line: &[u8]) -> Result<Option<(&[u8], Decimal)>, Fault> {
    if line.len() >= MAX_STACK_DEPTH && memchr::memchr_iter(b';', line).count() >= MAX_STACK_DEPTH {
        return Err(Fault::at_line(number, too_deep()));
    }
    match split_count(line) {
        _ if line.starts_with(b"# ") => Ok(None),
        None if !line.starts_with(b"#") => Err(no_count(number, line)),
        parts => Ok(parts),
    }
}

fn no_count(number: u64, line: &[u8]) -> Fault {
    let last = line.rsplit(u8::is_ascii_whitespace).next().unwrap_or(line);
    Fault::at_line(
        number,
        format!("a stack must end in a count such as 12 or 0.5, not {}", quote(last)),
    )
}

/// Adds a count that came some number of times.
#[inline(always)]
pub(super) fn add(
    column: &mut DecimalMetric,
    run: &mut RunBuilder,
    row: RowId,
    (count, times): (Decimal, u64),
    line: u64,
) -> Result<(), Fault> {
    let added = run.add_decimal(row, column, count, times);
    added.ok_or_else(|| Fault::at_line(line, "the count is too large"))
}
