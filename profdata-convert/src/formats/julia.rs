//! The two tables that a timing-counts build of Julia prints: cycles by event, then counters.

use std::collections::BTreeMap;
use std::io::Read;

use profdata_core::{MergeRule, Metric, Mode, Unit};

use crate::format::Codec;
use crate::reader::{Counted, Fault, Reader, Reading};
use crate::text::capture::{
    Counters, cut_short, lines_with, no_report, not_like, plain, warn_of_cumulative,
};
use crate::text::{Lines, quote, whole_number};

pub const CODEC: Codec = Codec { reader: Reader::text("julia", recognises, read), writer: None };

const TITLE: &str = "JULIA TIMINGS";
const ROOT: &str = "ROOT";
const COUNTERS: [&str; 6] =
    ["Invalidations", "HeapSize", "JITSize", "JITCodeSize", "JITDataSize", "ImageSize"];
/// Julia pads a counter's name to 25 columns, and after `, ` its value to 20.
const NAME_WIDTH: usize = 25;
const COUNTER_WIDTH: usize = NAME_WIDTH + 2 + 20;

fn recognises(head: &[u8]) -> bool {
    let mut lines = ["ycles (%", "YCLES (%"].into_iter().flat_map(|each| lines_with(head, each));
    lines.any(|line| is_timings_header(&plain(line)))
        || lines_with(head, TITLE).any(|line| plain(line) == TITLE)
}

/// Spreadsheets save the tables again with other separators, and with quotes.
const SEPARATORS: [char; 3] = [',', ';', '\t'];

fn bare(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || c == '"' || SEPARATORS.contains(&c))
}

fn has_cells(line: &str, names: &[&str]) -> bool {
    let mut cells = bare(line).split(SEPARATORS).map(bare);
    names.iter().all(|name| cells.next().is_some_and(|cell| cell.eq_ignore_ascii_case(name)))
        && cells.next().is_none()
}

fn is_timings_header(line: &str) -> bool {
    has_cells(line, &["Event", "Self Cycles (% of Total)", "Total Cycles (% of Total)"])
}

/// The text before a last cell such as `120 ( 0.50 %)`, and that cell's cycles.
fn split_cycles(line: &str) -> Option<(&str, u64)> {
    let (rest, _share) = bare(line).strip_suffix("%)")?.rsplit_once('(')?;
    let (rest, cycles) = rest.rsplit_once(SEPARATORS)?;
    Some((rest, whole_number(bare(cycles).as_bytes())?))
}

/// An event's name may hold commas, so the row is read from the right.
fn split_event(line: &str) -> Option<(&str, u64, u64)> {
    let (rest, inclusive) = split_cycles(line)?;
    let (name, own) = split_cycles(rest)?;
    Some((bare(name), own, inclusive)).filter(|row| !row.0.is_empty())
}

#[derive(Default)]
struct Report {
    line: u64,
    /// Self and inclusive cycles.
    events: Counted<BTreeMap<Counted<String>, [i128; 2]>>,
    counters: Counters,
}

impl Report {
    fn add_event(&mut self, number: u64, line: &str, reading: &mut Reading) -> Result<(), Fault> {
        let (name, own, inclusive) = split_event(line)
            .ok_or_else(|| not_like(number, line, "GC, 120 ( 0.50 %), 240 ( 1.00 %)"))?;
        let mut own = i128::from(own);
        if name == ROOT && own > i64::MAX.into() {
            own -= 1 << 64;
            reading.warn(format_args!(
                "line {number}: the self time of ROOT wrapped around, as it does when several \
                 threads are busy; it is read as {own}"
            ));
        }
        let cycles = self.events.entry(name.to_owned().into()).or_default();
        *cycles = [cycles[0] + own, cycles[1] + i128::from(inclusive)];
        Ok(())
    }

    /// False if the line is not a counter's, which ends the table.
    fn add_counter(&mut self, number: u64, line: &str) -> Result<bool, Fault> {
        let (name, cell) = line.split_once(SEPARATORS).unwrap_or((line, ""));
        let is_padded = name.len() == NAME_WIDTH && cell.starts_with("  ");
        let (name, value) = (bare(name), bare(cell).parse::<i64>());
        let is_new_kind = is_padded && value.is_ok() && !name.is_empty();
        if !COUNTERS.contains(&name) && !is_new_kind {
            return Ok(false);
        }
        let value = value.map_err(|_| not_like(number, line, "HeapSize, 4096"))?;
        if is_padded && line.len() < COUNTER_WIDTH {
            return Err(Fault::at_line(number, format!("the value of {name} is cut short")));
        }
        // A size is a level at the time of printing, so a merge keeps the largest.
        let metric = if name.ends_with("Size") {
            Metric::new(name, Unit::BYTES).with_rule(MergeRule::Max).with_group("sizes")
        } else {
            Metric::new(name, Unit::COUNT)
        };
        match self.counters.set(metric, value) {
            Some(_) => Err(Fault::at_line(number, format!("{name} is listed twice"))),
            None => Ok(true),
        }
    }

    fn check(&self, reading: &mut Reading) -> Result<(), Fault> {
        let line = self.line;
        let [_, total] = self.events.get(ROOT).ok_or_else(|| cut_short(line, "row for ROOT"))?;
        let sum: i128 = self.events.values().map(|cycles| cycles[0]).sum();
        let mismatch = format!(
            "line {line}: the self times add up to {sum}, but the total of ROOT is {total}"
        );
        // ImageSize comes last, and is left out only in a process without a system image.
        match (sum == *total, self.counters.get("ImageSize")) {
            (true, Some(_)) => {}
            (false, Some(_)) => reading.warn(mismatch),
            (false, None) => reading.cut_short(mismatch)?,
            (true, None) => reading.warn(format_args!("line {line}: the report has no ImageSize")),
        }
        Ok(())
    }

    /// A process never resets its timings, so a time that falls shows another process.
    fn continues(&self, earlier: &Report) -> bool {
        let has_grown = |name: &str, before: &[i128; 2]| {
            let now = self.events.get(name);
            now.is_some_and(|now| now[1] >= before[1] && (now[0] >= before[0] || name == ROOT))
        };
        earlier.events.iter().all(|(name, before)| has_grown(name, before))
    }

    fn add_run(&self, reading: &mut Reading) -> Result<(), Fault> {
        let mut run = reading.run(Mode::TimeSummary);
        for name in ["time", "inclusive_time"] {
            run.metric(&Metric::new(name, Unit::new("cycles")));
        }
        for (name, cycles) in &*self.events {
            let row = run.table_row(&**name, "");
            run.add_all(row, *cycles);
        }
        reading.end_run(Mode::TimeSummary)?;
        self.counters.add_run(reading)
    }
}

#[derive(Clone, Copy)]
enum Within {
    Timings,
    Counters,
    /// Other output, since this line.
    Other(u64),
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mut lines = Lines::new(text);
    let (mut reports, mut within) = (Counted::<Vec<Report>>::default(), Within::Other(1));
    while let Some((number, line)) = lines.next_filled()? {
        let line = &*plain(line);
        if is_timings_header(line) {
            reports.push(Report { line: number, ..Report::default() });
            within = Within::Timings;
            continue;
        }
        let Some(report) = reports.last_mut().filter(|_| !bare(line).is_empty()) else { continue };
        match within {
            Within::Timings if has_cells(line, &["JULIA COUNTERS"]) => {}
            Within::Timings if has_cells(line, &["Counter", "Value"]) => within = Within::Counters,
            Within::Timings => report.add_event(number, line, reading)?,
            Within::Counters if report.add_counter(number, line)? => {}
            Within::Counters => within = Within::Other(number),
            Within::Other(since) => {
                let name = line.split_once(SEPARATORS).map_or("", |(name, _)| bare(name));
                if COUNTERS.contains(&name) || split_event(line).is_some() {
                    let row = quote(line.as_bytes());
                    let reason = format!("this line ends the report, yet the row {row} follows");
                    return Err(Fault::at_line(since, reason));
                }
            }
        }
    }
    if reports.is_empty() {
        return Err(no_report("Event, Self Cycles (% of Total), Total Cycles (% of Total)"));
    }
    let mut first_continued = None;
    for (at, report) in reports.iter().enumerate() {
        report.check(reading)?;
        match reports.get(at + 1).filter(|next| next.continues(report)) {
            Some(next) => first_continued = first_continued.or(Some(next.line)),
            None => report.add_run(reading)?,
        }
    }
    warn_of_cumulative(reading, first_continued);
    Ok(())
}
