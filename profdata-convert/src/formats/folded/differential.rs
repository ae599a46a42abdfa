//! In a differential file every line has two counts. In any other, a name may end in a number.

use hashbrown::HashMap;
use profdata_core::{Metric, Unit};

use super::BEFORE_AND_AFTER;
use super::read::{MAX_DECIMALS, add, split_count};
use super::stacks::Stacks;
use crate::reader::{Counted, DecimalMetric, Fault, StackId};
use crate::text::Decimal;

#[derive(PartialEq, Eq, Hash)]
struct Line {
    caller: StackId,
    /// The last frame and the first number.
    tail: Counted<Vec<u8>>,
    name_length: usize,
    counts: [Decimal; 2],
}

/// Lines that end in two numbers, buffered until it is known whether all do. Each distinct line is
/// kept once, with its first line number and its count of repeats.
#[derive(Default)]
pub struct Undecided(Counted<HashMap<Line, (u64, u64)>>);

impl Undecided {
    /// Takes a line, if there is a number before its `last`.
    pub fn take(
        &mut self,
        number: u64,
        line: &[u8],
        (caller, tail): (StackId, &[u8]),
        last: Decimal,
    ) -> bool {
        // A frame that is only a number is a name, unless a space before it marks an empty stack.
        let split = split_count(tail).filter(|(name, _)| !name.is_empty() || line[0] == b' ');
        let Some((name, first)) = split else { return false };
        let line = Line {
            caller,
            tail: tail.to_vec().into(),
            name_length: name.len(),
            counts: [first, last],
        };
        self.0.entry(line).or_insert((number, 0)).1 += 1;
        true
    }

    pub fn add_as_plain(
        self,
        stacks: &mut Stacks,
        counts: &mut DecimalMetric,
    ) -> Result<(), Fault> {
        self.0.into_iter().try_for_each(|(line, (number, times))| {
            let row = stacks.row(line.caller, &line.tail);
            add(counts, &mut stacks.run, row, (line.counts[1], times), number)
        })
    }

    /// Gives the run two metrics in place of its one. True if a count was rounded.
    pub fn add_as_differential(self, stacks: &mut Stacks) -> Result<bool, Fault> {
        if self.0.is_empty() {
            return Ok(false);
        }
        stacks.run.keep_metrics(&[]);
        let mut columns = BEFORE_AND_AFTER
            .map(|name| stacks.run.decimal_metric(&Metric::new(name, Unit::COUNT), MAX_DECIMALS));
        for (line, (number, times)) in self.0 {
            let row = stacks.row(line.caller, &line.tail.trim_ascii_start()[..line.name_length]);
            for (column, count) in columns.iter_mut().zip(line.counts) {
                add(column, &mut stacks.run, row, (count, times), number)?;
            }
        }
        Ok(columns.iter().any(|column| column.rounded))
    }
}
