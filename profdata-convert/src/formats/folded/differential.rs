//! In a differential file every line has two counts. In any other, a name may end in a number.

use hashbrown::HashMap;
use profdata_core::raw::{Held, NodeId, Tally};
use profdata_core::{Metric, Unit};

use super::BEFORE_AND_AFTER;
use super::read::{MAX_DECIMALS, add, split_count};
use super::stacks::Stacks;
use crate::reader::Fault;
use crate::text::{Decimal, DecimalColumn};

#[derive(PartialEq, Eq, Hash)]
struct Line {
    caller: NodeId,
    /// The last frame and the first number.
    tail: Box<[u8]>,
    name_length: usize,
    counts: [Decimal; 2],
}

/// Lines that end in two numbers, buffered until it is known whether all do. Each distinct line is
/// kept once, with its first line number and its count of repeats.
#[derive(Default)]
pub struct Undecided(HashMap<Line, (u64, u64)>, Held);

impl Undecided {
    /// Takes a line, if there is a number before its `last`.
    pub fn take(
        &mut self,
        number: u64,
        line: &[u8],
        (caller, tail): (NodeId, &[u8]),
        last: Decimal,
    ) -> bool {
        // A frame that is only a number is a name, unless a space before it marks an empty stack.
        let split = split_count(tail).filter(|(name, _)| !name.is_empty() || line[0] == b' ');
        let Some((name, first)) = split else { return false };
        let line =
            Line { caller, tail: tail.into(), name_length: name.len(), counts: [first, last] };
        let (_, times) = self.0.entry(line).or_insert_with(|| {
            // The hash table is up to half empty, and the line will add a name, a node and a row.
            self.1.add(2 * (size_of::<(Line, (u64, u64))>() + tail.len()));
            (number, 0)
        });
        *times += 1;
        true
    }

    pub fn add_as_plain(
        self,
        stacks: &mut Stacks,
        tally: &mut Tally,
        counts: &mut DecimalColumn,
    ) -> Result<(), Fault> {
        self.0.into_iter().try_for_each(|(line, (number, times))| {
            add(counts, tally, stacks.row(line.caller, &line.tail), (line.counts[1], times), number)
        })
    }

    /// Gives the tally two columns in place of its one. True if a count was rounded.
    pub fn add_as_differential(
        self,
        stacks: &mut Stacks,
        tally: &mut Tally,
    ) -> Result<bool, Fault> {
        if self.0.is_empty() {
            return Ok(false);
        }
        tally.rename_columns(|_, _| None);
        let mut columns = BEFORE_AND_AFTER
            .map(|name| DecimalColumn::new(tally, &Metric::new(name, Unit::COUNT), MAX_DECIMALS));
        for (line, (number, times)) in self.0 {
            let row = stacks.row(line.caller, &line.tail.trim_ascii_start()[..line.name_length]);
            for (column, count) in columns.iter_mut().zip(line.counts) {
                add(column, tally, row, (count, times), number)?;
            }
        }
        Ok(columns.iter().any(|column| column.rounded))
    }
}
