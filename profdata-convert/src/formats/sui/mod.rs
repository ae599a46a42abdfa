//! The report that sui-eval prints under `SUI_EVAL_PERF=1`.
//!
//! A thread's counters run on from one evaluation to the next, and only its timer starts again.

mod block;

use std::io::Read;

use self::block::{ELAPSED, TITLE, elapsed_metric};
use crate::format::Codec;
use crate::reader::{Fault, Reader, Reading};
use crate::text::Lines;
use crate::text::capture::{CounterNames, Counters, lines_with, no_report, warn_of_cumulative};

pub const CODEC: Codec = Codec { reader: Reader::text("sui", recognises, read), writer: None };

fn recognises(head: &[u8]) -> bool {
    // A long evaluation prints pages of progress first, which could pass for folded stacks.
    let is_progress = |line: &[u8]| line.starts_with(b"[perf] ");
    lines_with(head, TITLE).any(|line| line == TITLE.as_bytes())
        || lines_with(head, "s | eval:").any(is_progress)
}

/// A counter that falls shows that `later` is from another thread or process.
fn continues(earlier: &Counters, later: &Counters) -> bool {
    let mut cumulative = earlier.iter().filter(|(metric, _)| metric.name() != ELAPSED);
    cumulative.all(|(metric, value)| later.get(metric.name()).unwrap_or(0) >= *value)
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let (mut lines, mut names) = (Lines::new(text), CounterNames::default());
    let (mut last, mut elapsed, mut first_continued) = (None::<Counters>, 0, None);
    let add_run = |mut counters: Counters, elapsed: i128, reading: &mut Reading| {
        counters.set(elapsed_metric(), elapsed);
        counters.add_run(reading)
    };
    while let Some((number, line)) = lines.next_filled()? {
        if line.trim_ascii_start() != TITLE.as_bytes() {
            continue;
        }
        let margin = line.len() - TITLE.len();
        let counters = block::read(&mut lines, number, margin, &mut names, reading)?;
        let is_repeated = last.as_ref() == Some(&counters);
        match last.take() {
            Some(earlier) if continues(&earlier, &counters) => {
                first_continued.get_or_insert(number);
            }
            Some(earlier) => add_run(earlier, std::mem::take(&mut elapsed), reading)?,
            None => {}
        }
        if !is_repeated {
            elapsed += counters.get(ELAPSED).unwrap_or(0);
        }
        last = Some(counters);
    }
    warn_of_cumulative(reading, first_continued);
    add_run(last.ok_or_else(|| no_report(TITLE))?, elapsed, reading)
}
