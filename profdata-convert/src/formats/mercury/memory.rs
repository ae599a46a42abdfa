//! The tables by procedure and by type, which split the same allocations in two ways.

use std::collections::BTreeMap;

use profdata_core::{Metric, Mode, Unit};

use crate::reader::{Counted, Fault, Reading};
use crate::text::capture::{cut_short, not_like, plain};
use crate::text::{Decimal, Lines};

pub const BY_PROCEDURE: &str = "Memory profile by procedure";
pub const BY_TYPE: &str = "Memory profile by type";
const OVERALL: &str = "Overall memory usage:";

/// Words, then cells.
type Amounts = [i128; 2];
type View = Counted<BTreeMap<Counted<String>, Amounts>>;

#[derive(Default)]
pub struct Tables {
    line: u64,
    /// By procedure, then by type.
    views: [View; 2],
    /// Since the process started.
    pub overall: Amounts,
}

fn amount(text: &str) -> Option<i128> {
    let value = Decimal::parse(text.trim().as_bytes())?.rounded()?;
    (0..=i64::MAX.into()).contains(&value).then_some(value)
}

/// Reads `cells/share% words/share%  name`, where the name holds slashes too.
fn split_row(line: &str) -> Option<(&str, Amounts)> {
    let (cells, rest) = line.split_once('%')?;
    let (words, name) = rest.split_once('%')?;
    let amounts = [amount(words.split_once('/')?.0)?, amount(cells.split_once('/')?.0)?];
    Some((name.trim(), amounts)).filter(|row| !row.0.is_empty())
}

/// In a standard report, each total comes after its change.
fn split_overall(text: &str) -> Option<Amounts> {
    let (cells, words) = text.strip_suffix(" words")?.split_once(" cells,")?;
    let last = |text: &str| amount(text.split_whitespace().next_back()?);
    Some([last(words)?, last(cells)?])
}

fn add(view: &mut View, name: Counted<String>, [words, cells]: Amounts) {
    let sums = view.entry(name).or_default();
    *sums = [sums[0] + words, sums[1] + cells];
}

/// Numbers are printed with eight digits, so large ones agree only that far.
fn differs(a: i128, b: i128) -> bool {
    let larger = a.max(b);
    (a - b).abs() > if larger < 100_000_000 { 0 } else { larger / 10_000_000 }
}

impl Tables {
    /// Reads the lines after the first title, which is at line `start`.
    pub fn read(start: u64, lines: &mut Lines) -> Result<Tables, Fault> {
        let (mut views, mut view) = (<[View; 2]>::default(), 0);
        while let Some((number, line)) = lines.next_filled()? {
            let line = &*plain(line);
            let is_header = line.split_whitespace().take(2).eq(["Cells", "Words"]);
            if let Some(rest) = line.strip_prefix(OVERALL) {
                let example = "Overall memory usage: 10 cells, 30 words";
                let overall = split_overall(rest).ok_or_else(|| not_like(number, line, example))?;
                return Ok(Tables { line: start, views, overall });
            } else if line == BY_TYPE {
                view = 1;
            } else if !is_header && line != "no allocations to report" {
                let example = "10/ 5.0% 30/ 7.5%  list.map/3-0";
                let (name, row) = split_row(line).ok_or_else(|| not_like(number, line, example))?;
                add(&mut views[view], name.to_owned().into(), row);
            }
        }
        Err(cut_short(start, "line with the overall memory usage"))
    }

    /// How the first table that misses the overall usage does so.
    fn mismatch(&self) -> Option<String> {
        for (view, title) in self.views.iter().zip(["procedure", "type"]) {
            for (at, unit) in ["words", "cells"].into_iter().enumerate() {
                let (sum, total) = (view.values().map(|row| row[at]).sum(), self.overall[at]);
                if differs(sum, total) {
                    return Some(format!(
                        "the rows by {title} add up to {sum} {unit}, but the overall usage is {total}"
                    ));
                }
            }
        }
        None
    }
}

/// What one process allocated.
#[derive(Default)]
pub struct Heap {
    tables: Tables,
    /// Whether some of it is from standard reports, which list only the largest rows.
    is_partial: bool,
}

impl Heap {
    pub fn complete(tables: Tables) -> Heap {
        Heap { tables, is_partial: false }
    }

    /// Adds a standard report, whose rows count from the last report of either kind.
    pub fn add_period(&mut self, period: Tables) {
        for (view, rows) in self.tables.views.iter_mut().zip(period.views) {
            rows.into_iter().for_each(|(name, row)| add(view, name, row));
        }
        (self.tables.line, self.tables.overall) = (period.line, period.overall);
        self.is_partial = true;
    }

    /// Whether a full report can be a later one of the same process.
    pub fn leads_to(&self, later: &Tables) -> bool {
        let has_grown = |before: &Amounts, now: &Amounts| {
            before.iter().zip(now).all(|(&before, &now)| now >= before || !differs(before, now))
        };
        let is_within = |(before, now): (&View, &View)| {
            before.iter().all(|(name, row)| now.get(name).is_some_and(|now| has_grown(row, now)))
        };
        has_grown(&self.tables.overall, &later.overall)
            && self.tables.views.iter().zip(&later.views).all(is_within)
    }

    pub fn add_run(&self, reading: &mut Reading) -> Result<(), Fault> {
        let (mode, tables) = (Mode::HeapSummaryAllocated, &self.tables);
        if !reading.wants(mode) {
            return Ok(());
        }
        if let Some(mismatch) = tables.mismatch() {
            let cause = if self.is_partial { "; report_stats lists only the top ten" } else { "" };
            reading.warn(format_args!("line {}: {mismatch}{cause}", tables.line));
        }
        let mut run = reading.run(mode);
        run.metric(&Metric::new("space", Unit::new("words")));
        run.metric(&Metric::new("objects", Unit::COUNT));
        let [procedures, types] = &tables.views;
        for (name, values) in procedures.iter() {
            let row = run.table_row(&**name, "");
            run.add_all(row, *values);
        }
        for (name, values) in types.iter() {
            let row = run.table_row("", &**name);
            run.add_all(row, *values);
        }
        reading.end_run(mode)
    }
}
