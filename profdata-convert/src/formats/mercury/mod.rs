//! What the Mercury runtime prints for `report_stats` and `report_full_memory_stats`.

mod memory;
mod standard;

use std::io::Read;

use self::memory::{BY_PROCEDURE, BY_TYPE, Heap, Tables};
use self::standard::{Block, OPENING};
use crate::format::Codec;
use crate::reader::{Fault, Reader, Reading};
use crate::text::Lines;
use crate::text::capture::{Counters, lines_with, no_report, plain, warn_of_cumulative};

pub const CODEC: Codec = Codec { reader: Reader::text("mercury", recognises, read), writer: None };

const DISABLED: &str = "Memory profiling is not enabled.";
const NO_PROFILE: &str =
    "memory profiling was not enabled; build the program in a .memprof grade to get a profile";

fn recognises(head: &[u8]) -> bool {
    let has_line = |text: &str| lines_with(head, text).any(|line| plain(line) == text);
    let has_times = |line| memchr::memmem::find(line, b"s, Real time: +").is_some();
    lines_with(head, OPENING).any(has_times)
        || [BY_PROCEDURE, BY_TYPE, DISABLED].into_iter().any(has_line)
}

/// All that one process has reported so far.
#[derive(Default)]
struct Process {
    counters: Option<Counters>,
    heap: Option<Heap>,
}

impl Process {
    fn end(&mut self, reading: &mut Reading) -> Result<(), Fault> {
        self.heap.take().map_or(Ok(()), |heap| heap.add_run(reading))?;
        self.counters.take().map_or(Ok(()), |counters| counters.add_run(reading))
    }
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mut lines = Lines::new(text);
    let (mut process, mut disabled, mut first_continued) = (Process::default(), None, None);
    while let Some((number, line)) = lines.next_filled()? {
        let line = plain(line);
        // A progress message may be on the same line, before the bracket.
        if let Some(at) = line.find(OPENING) {
            let first_line = line[at + 1..].to_owned();
            let block = Block::read(first_line, number, &mut lines)?;
            if process.counters.as_ref().is_some_and(|earlier| !block.continues(earlier)) {
                process.end(reading)?;
            }
            block.update(process.counters.get_or_insert_default());
            if let Some(tables) = block.tables {
                process.heap.get_or_insert_default().add_period(tables);
            }
        } else if line == BY_PROCEDURE {
            let tables = Tables::read(number, &mut lines)?;
            match &process.heap {
                Some(earlier) if !earlier.leads_to(&tables) => process.end(reading)?,
                Some(_) if process.counters.is_none() => {
                    first_continued.get_or_insert(number);
                }
                _ => {}
            }
            process.heap = Some(Heap::complete(tables));
        } else if line == DISABLED {
            disabled = Some(number);
        } else if line == BY_TYPE || line.contains("Heap used since last GC: ") {
            let reason = "this line is from a report whose start is missing or damaged";
            return Err(Fault::at_line(number, reason));
        }
    }
    let is_empty = process.counters.is_none() && process.heap.is_none();
    match disabled {
        Some(line) if is_empty => return Err(Fault::at_line(line, NO_PROFILE)),
        Some(line) => reading.warn(format_args!("line {line}: {NO_PROFILE}")),
        None if is_empty => return Err(no_report(BY_PROCEDURE)),
        None => {}
    }
    warn_of_cumulative(reading, first_continued);
    process.end(reading)
}
