use std::io::Read;

use hashbrown::HashMap;
use profdata_core::limits::MAX_STACK_DEPTH;
use profdata_core::raw::{Dictionary, NodeId, RowId, Tally};
use profdata_core::{Metric, Mode, Unit};

use super::BEFORE_AND_AFTER;
use super::stacks::Stacks;
use crate::error::Fault;
use crate::load::{Reading, too_deep};
use crate::text::{Decimal, DecimalColumn, Lines, SharedLines, quote};

const MAX_DECIMALS: u32 = 9;
/// Past this, an input is worth the cost of joining what several threads make of it.
const MOST_BYTES_ALONE: usize = 4 << 20;

/// What folded text means, which it does not say itself.
pub struct Layout {
    pub mode: Mode,
    pub metric: Metric,
    pub may_be_differential: bool,
    pub leaf_is_type: bool,
}

/// A line as its stack and its last field, if that is a number.
#[inline]
pub fn split_count(line: &[u8]) -> Option<(&[u8], Decimal)> {
    let start = line.iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
    Some((line[..start].trim_ascii(), Decimal::parse(&line[start..])?))
}

/// A line that ends in two numbers, while it is not yet known whether all lines do.
#[derive(PartialEq, Eq, Hash)]
struct Undecided {
    caller: NodeId,
    /// The last frame and the first number.
    tail: Box<[u8]>,
    last: Decimal,
}

pub fn read_stacks(
    text: &mut dyn Read,
    layout: &Layout,
    reading: &mut Reading,
) -> Result<(), Fault> {
    let threads = reading.threads;
    let (dictionary, tally) = reading.input.begin_run(layout.mode);
    let mut stacks = Stacks::new(dictionary, layout.leaf_is_type);
    let mut counts = DecimalColumn::new(tally, &layout.metric, MAX_DECIMALS);
    let mut all_have_two = layout.may_be_differential;
    // Each with its first line and how often it came, so that repeats take no memory.
    let mut undecided: HashMap<Undecided, (u64, u64)> = HashMap::new();

    let mut lines = Lines::new(text);
    let mut bytes_alone = 0;
    while all_have_two || threads == 1 || bytes_alone < MOST_BYTES_ALONE {
        let Some((number, line)) = lines.next_filled()? else { break };
        bytes_alone += line.len();
        let Some((stack, count)) = parse(number, line)? else { continue };
        let (caller, tail) = stacks.callers(stack);
        all_have_two = all_have_two && has_second_count(line, tail);
        if all_have_two {
            undecided
                .entry(Undecided { caller, tail: tail.into(), last: count })
                .or_insert((number, 0))
                .1 += 1;
        } else {
            add(&mut counts, tally, stacks.row(caller, tail), count, number)?;
        }
    }

    let mut rounded = false;
    if all_have_two && !undecided.is_empty() {
        tally.rename_columns(|_, _| None);
        let [mut before, mut after] = BEFORE_AND_AFTER
            .map(|name| DecimalColumn::new(tally, &Metric::new(name, Unit::COUNT), MAX_DECIMALS));
        for (line, (number, times)) in undecided {
            let (leaf, first) =
                split_count(&line.tail).ok_or_else(|| no_count(number, &line.tail))?;
            let row = stacks.row(line.caller, leaf);
            add_times(&mut before, tally, row, (first, times), number)?;
            add_times(&mut after, tally, row, (line.last, times), number)?;
        }
        rounded = before.rounded || after.rounded;
    } else {
        for (line, (number, times)) in undecided {
            add_times(
                &mut counts,
                tally,
                stacks.row(line.caller, &line.tail),
                (line.last, times),
                number,
            )?;
        }
    }
    if threads > 1 && !all_have_two && bytes_alone >= MOST_BYTES_ALONE {
        let ours = |blocks: &SharedLines| add_blocks(blocks, &mut stacks, &mut counts, tally);
        let theirs = |blocks: &SharedLines| {
            let (mut dictionary, mut tally) = (Dictionary::default(), Tally::default());
            let mut counts = DecimalColumn::new(&mut tally, &layout.metric, MAX_DECIMALS);
            add_blocks(
                blocks,
                &mut Stacks::new(&mut dictionary, layout.leaf_is_type),
                &mut counts,
                &mut tally,
            )?;
            Ok((dictionary.into_keys(), tally, counts.rounded))
        };
        for (keys, part, was_rounded) in SharedLines::share(lines, threads, ours, theirs)? {
            let rows = stacks.dictionary.import(&keys);
            tally.add_values(&part, |row| Some(rows[row.index()]));
            rounded |= was_rounded;
        }
    }
    if rounded || counts.rounded {
        reading.warn(format_args!("counts are rounded to {MAX_DECIMALS} decimal places"));
    }
    Ok(reading.input.end_run(layout.mode)?)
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

fn add_blocks(
    blocks: &SharedLines,
    stacks: &mut Stacks,
    counts: &mut DecimalColumn,
    tally: &mut Tally,
) -> Result<(), Fault> {
    blocks.for_each(|number, line| {
        let Some((stack, count)) = parse(number, line)? else { return Ok(()) };
        let (caller, leaf) = stacks.callers(stack);
        add(counts, tally, stacks.row(caller, leaf), count, number)
    })
}

/// A frame that is only a number is a name, unless a space before it marks an empty stack.
fn has_second_count(line: &[u8], tail: &[u8]) -> bool {
    split_count(tail).is_some_and(|(name, _)| !name.is_empty() || line[0] == b' ')
}

fn no_count(number: u64, line: &[u8]) -> Fault {
    let last = line.rsplit(u8::is_ascii_whitespace).next().unwrap_or(line);
    Fault::at_line(
        number,
        format!("a stack must end in a count such as 12 or 0.5, not {}", quote(last)),
    )
}

#[inline]
fn add(
    column: &mut DecimalColumn,
    tally: &mut Tally,
    row: RowId,
    count: Decimal,
    line: u64,
) -> Result<(), Fault> {
    column.add(tally, row, count).ok_or_else(|| Fault::at_line(line, "the count is too large"))
}

fn add_times(
    column: &mut DecimalColumn,
    tally: &mut Tally,
    row: RowId,
    (count, times): (Decimal, u64),
    line: u64,
) -> Result<(), Fault> {
    (0..times).try_for_each(|_| add(column, tally, row, count, line))
}
