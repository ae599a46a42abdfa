use std::io::Read;

use profdata_core::raw::{Dictionary, FrameKey, LabelsId, NodeId, RowId, Tally};
use profdata_core::{Metric, Mode, Unit};

use super::BEFORE_AND_AFTER;
use crate::error::Fault;
use crate::load::Reading;
use crate::text::{Decimal, DecimalColumn, Lines, quote};

const MAX_DECIMALS: u32 = 9;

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
struct Undecided {
    number: u64,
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
    let (dictionary, tally) = reading.input.begin_run(layout.mode);
    let mut stacks = Stacks {
        dictionary,
        leaf_is_type: layout.leaf_is_type,
        previous: Vec::new(),
        path: Vec::new(),
    };
    let mut counts = DecimalColumn::new(tally, &layout.metric, MAX_DECIMALS);
    let mut all_have_two = layout.may_be_differential;
    let mut undecided = Vec::new();

    let mut lines = Lines::new(text);
    while let Some((number, line)) = lines.next_filled()? {
        let (stack, count) = match split_count(line) {
            _ if line.starts_with(b"# ") => continue,
            Some(parts) => parts,
            None if line.starts_with(b"#") => continue,
            None => return Err(no_count(number, line)),
        };
        let (caller, tail) = stacks.callers(stack);
        all_have_two = all_have_two && has_second_count(line, tail);
        if all_have_two {
            undecided.push(Undecided { number, caller, tail: tail.into(), last: count });
        } else {
            add(&mut counts, tally, stacks.row(caller, tail), count, number)?;
        }
    }

    let mut rounded = false;
    if all_have_two && !undecided.is_empty() {
        tally.rename_columns(|_, _| None);
        let [mut before, mut after] = BEFORE_AND_AFTER
            .map(|name| DecimalColumn::new(tally, &Metric::new(name, Unit::COUNT), MAX_DECIMALS));
        for line in undecided {
            let (leaf, first) =
                split_count(&line.tail).ok_or_else(|| no_count(line.number, &line.tail))?;
            let row = stacks.row(line.caller, leaf);
            add(&mut before, tally, row, first, line.number)?;
            add(&mut after, tally, row, line.last, line.number)?;
        }
        rounded = before.rounded || after.rounded;
    } else {
        for line in undecided {
            add(&mut counts, tally, stacks.row(line.caller, &line.tail), line.last, line.number)?;
        }
    }
    if rounded || counts.rounded {
        reading.warn(format_args!("counts are rounded to {MAX_DECIMALS} decimal places"));
    }
    Ok(reading.input.end_run(layout.mode)?)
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

/// Finds the stacks of successive lines, which mostly share their outer frames.
struct Stacks<'a> {
    dictionary: &'a mut Dictionary,
    leaf_is_type: bool,
    /// The previous stack's text, up to its last `;`.
    previous: Vec<u8>,
    /// For each frame in `previous`: the offset after its `;`, and its node.
    path: Vec<(usize, NodeId)>,
}

impl Stacks<'_> {
    /// The node of all frames but the last, and the text of the last.
    #[inline]
    fn callers<'t>(&mut self, stack: &'t [u8]) -> (NodeId, &'t [u8]) {
        let shared = shared_prefix(stack, &self.previous);
        self.path.truncate(self.path.partition_point(|&(end, _)| end <= shared));
        let (from, mut node) = self.path.last().copied().unwrap_or((0, NodeId::ROOT));
        let mut start = from;
        for end in memchr::memchr_iter(b';', &stack[from..]).map(|at| from + at) {
            node = self.dictionary.named_child(node, &stack[start..end]);
            start = end + 1;
            self.path.push((start, node));
        }
        self.previous.truncate(from);
        self.previous.extend_from_slice(&stack[from..start]);
        (node, &stack[start..])
    }

    #[inline]
    fn row(&mut self, caller: NodeId, leaf: &[u8]) -> RowId {
        let node = if caller == NodeId::ROOT && leaf.is_empty() {
            NodeId::ROOT
        } else if self.leaf_is_type {
            let name = self.dictionary.string(leaf);
            let frame =
                self.dictionary.frame(FrameKey { name, value_type: true, ..FrameKey::default() });
            self.dictionary.child(caller, frame)
        } else {
            self.dictionary.named_child(caller, leaf)
        };
        self.dictionary.tree_row(node, LabelsId(0))
    }
}

#[inline]
fn shared_prefix(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0);
    let start = 32 * blocks.take_while(|(a, b)| a == b).count();
    start + a[start..].iter().zip(&b[start..]).take_while(|(a, b)| a == b).count()
}
