//! What the readers of runtimes' reports share: finding a report in a capture, and its counters.

use std::borrow::Cow;
use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};
use memchr::{memchr2, memmem, memrchr2};
use profdata_core::limits::MAX_COUNTERS;
use profdata_core::{Metric, Mode, Ratio};

use crate::error::Place;
use crate::reader::{Counted, Fault, Reading};
use crate::text::{Decimal, quote};

/// The lines that hold `marker`, without white space around them.
pub fn lines_with<'a>(head: &'a [u8], marker: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let (finder, mut rest) = (memmem::Finder::new(marker), head);
    std::iter::from_fn(move || {
        let at = finder.find(rest)?;
        let start = memrchr2(b'\n', b'\r', &rest[..at]).map_or(0, |end| end + 1);
        let end = memchr2(b'\n', b'\r', &rest[at..]).map_or(rest.len(), |length| at + length);
        let line = &rest[start..end];
        rest = &rest[end..];
        Some(line.trim_ascii())
    })
}

/// A line without its indent, a terminal's colour codes or a web page's no-break spaces.
pub fn plain(line: &[u8]) -> Cow<'_, str> {
    let line = String::from_utf8_lossy(line.trim_ascii());
    if !line.contains(['\x1b', '\u{a0}']) {
        return line;
    }
    let mut parts = line.split("\x1b[");
    let mut text = parts.next().unwrap_or("").to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        text += rest.strip_prefix(['m', 'K']).unwrap_or(part);
    }
    text.replace('\u{a0}', " ").trim().to_owned().into()
}

pub fn not_like(number: u64, line: impl AsRef<[u8]>, example: &str) -> Fault {
    Fault::at_line(number, format!("{} is not like {example:?}", quote(line.as_ref())))
}

pub fn cut_short(start: u64, missing: &str) -> Fault {
    Fault::at_line(start, format!("the report that starts here is cut short: it has no {missing}"))
}

pub fn no_report(marker: &str) -> Fault {
    Fault::Invalid(Place::End, format!("there is no report: no line is like {marker:?}"))
}

/// A decimal number times 1000, as for seconds in milliseconds.
pub fn thousandths(text: &str) -> Option<i64> {
    Decimal::parse(text.as_bytes())?.shifted(3).rounded()?.try_into().ok()
}

/// The names of the counters in all of an input's reports.
#[derive(Default)]
pub struct CounterNames(Counted<HashSet<Counted<String>>>);

impl CounterNames {
    pub fn admit(&mut self, line: u64, name: &str) -> Result<(), Fault> {
        self.0.get_or_insert_with(name, |name| name.to_owned().into());
        if self.0.len() > MAX_COUNTERS {
            let reason = format!("it is past the limit of {MAX_COUNTERS} counters");
            return Err(Fault::at_line(line, reason));
        }
        Ok(())
    }
}

/// One run's counters, in the order in which they were printed.
#[derive(Default, PartialEq)]
pub struct Counters {
    values: Counted<Vec<(Metric, i128)>>,
    by_name: Counted<HashMap<Counted<String>, usize>>,
    pub ratios: BTreeSet<Ratio>,
}

impl Counters {
    pub fn get(&self, name: &str) -> Option<i128> {
        self.by_name.get(name).map(|&at| self.values[at].1)
    }

    /// Returns the value that it replaces.
    pub fn set(&mut self, metric: Metric, value: impl Into<i128>) -> Option<i128> {
        if let Some(&at) = self.by_name.get(metric.name()) {
            return Some(std::mem::replace(&mut self.values[at].1, value.into()));
        }
        self.by_name.insert(metric.name().to_owned().into(), self.values.len());
        self.values.push((metric, value.into()));
        None
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Metric, i128)> {
        self.values.iter()
    }

    pub fn add_run(&self, reading: &mut Reading) -> Result<(), Fault> {
        let mut run = reading.run(Mode::Counters);
        let row = run.table_row("", "");
        for (metric, value) in &*self.values {
            let column = run.metric(metric);
            run.add(row, column, *value);
        }
        self.ratios.iter().for_each(|ratio| run.add_ratio(ratio.clone()));
        reading.end_run(Mode::Counters)
    }
}

/// The text cannot prove that a report continues the one before, so the user is told.
pub fn warn_of_cumulative(reading: &mut Reading, first_line: Option<u64>) {
    if let Some(line) = first_line {
        reading.warn(format_args!(
            "line {line}: this report is taken to include the one before it, which is not added; \
             keep separate processes in separate files"
        ));
    }
}
