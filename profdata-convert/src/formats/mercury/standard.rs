//! One `[User time: …]` block. Which fields it has depends on the grade of the build.

use profdata_core::{MergeRule, Metric, Unit};

use super::memory::{BY_PROCEDURE, Tables};
use crate::reader::Fault;
use crate::text::capture::{Counters, cut_short, not_like, plain, thousandths};
use crate::text::{Lines, whole_number};

pub const OPENING: &str = "[User time: +";
const TIMES: [&str; 2] = ["user_time", "real_time"];

#[derive(Default)]
pub struct Block {
    /// Totals since the process started, and levels.
    counters: Counters,
    /// Whether the times since the last block are the totals, as in a process's first block.
    is_first: bool,
    pub tables: Option<Tables>,
}

/// The counter of each label that the runtime prints.
fn counter_name(label: &str) -> Option<&'static str> {
    Some(match label {
        "User time" => "user_time",
        "Real time" => "real_time",
        "D Stack" => "det_stack",
        "ND Stack" => "nondet_stack",
        "C Stack" => "c_stack",
        "Trail" => "trail",
        "#GCs" => "collections",
        "total GC time" => "gc_time",
        "Heap used since last GC" => "heap_used_since_last_gc",
        "Total used" => "heap_size",
        "Heap" => "heap",
        _ => return None,
    })
}

impl Block {
    pub fn read(mut line: String, start: u64, lines: &mut Lines) -> Result<Block, Fault> {
        let (mut block, mut number) = (Block { is_first: true, ..Block::default() }, start);
        loop {
            if line == BY_PROCEDURE && block.tables.is_none() {
                block.tables = Some(Tables::read(number, lines)?);
            } else if block.add_fields(line.trim_end_matches(']')).is_none() {
                return Err(not_like(number, line, "#GCs: 3, Total used: 512.000k]"));
            } else if line.ends_with(']') {
                return Ok(block);
            }
            let next = lines.next_filled()?.ok_or_else(|| cut_short(start, "closing ]"))?;
            (number, line) = (next.0, plain(next.1).into_owned());
        }
    }

    fn add_fields(&mut self, line: &str) -> Option<()> {
        let line = line.replace("Cannot locate C stack base.", ",");
        let mut fields = line.split(',').map(str::trim).filter(|field| !field.is_empty());
        while let Some(field) = fields.next() {
            let (label, mut value) = field.split_once(": ")?;
            if value.starts_with('+') {
                let total = fields.next()?;
                self.is_first &= &value[1..] == total;
                value = total;
            }
            let name = counter_name(label)?;
            let (metric, value) = if let Some(seconds) = value.strip_suffix('s') {
                (Metric::new(name, Unit::MILLISECONDS).with_group("time"), thousandths(seconds)?)
            } else if let Some(kibibytes) = value.strip_suffix('k') {
                let level = Metric::new(name, Unit::BYTES).with_rule(MergeRule::Max);
                (
                    level.with_group("memory"),
                    thousandths(kibibytes)?.checked_mul(1024)?.checked_add(500)? / 1000,
                )
            } else if label == "#GCs" {
                let count = whole_number(value.as_bytes())?;
                (Metric::new(name, Unit::COUNT).with_group("memory"), count)
            } else {
                return None;
            };
            if self.counters.set(metric, value).is_some() {
                return None;
            }
        }
        Some(())
    }

    pub fn continues(&self, earlier: &Counters) -> bool {
        let had_started = TIMES.iter().any(|name| earlier.get(name) > Some(0));
        let has_grown = TIMES.iter().all(|name| self.counters.get(name) >= earlier.get(name));
        has_grown && !(self.is_first && had_started)
    }

    /// Totals replace the earlier ones, and a level keeps its peak.
    pub fn update(&self, counters: &mut Counters) {
        for (metric, value) in self.counters.iter() {
            let peak = counters.get(metric.name()).filter(|_| metric.rule() == MergeRule::Max);
            counters.set(metric.clone(), peak.map_or(*value, |peak| peak.max(*value)));
        }
        if let Some(Tables { overall: [words, cells], .. }) = self.tables {
            let metric = |name, unit| Metric::new(name, unit).with_group("memory");
            counters.set(metric("allocated_words", Unit::new("words")), words);
            counters.set(metric("allocated_cells", Unit::COUNT), cells);
        }
    }
}
