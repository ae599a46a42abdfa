//! One metric for each event.

use hashbrown::HashMap;
use profdata_core::raw::{RowId, Tally};
use profdata_core::{Metric, Unit};

use super::heading::without_modifiers;
use crate::text::quote;

const SAMPLES: &str = "samples";
/// Up to this many events, any number of rows is read.
const FEW_EVENTS: usize = 64;
const MAX_CELLS: usize = 1 << 25;

/// Every row has a cell for every event, so a small file with many of both could fill the memory.
#[inline]
pub fn check_size(rows: usize, events: usize) -> Result<(), String> {
    if events > FEW_EVENTS && rows.saturating_mul(events) > MAX_CELLS {
        return Err(format!(
            "{events} events in {rows} rows are past the limit of {MAX_CELLS} values"
        ));
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub struct Event {
    column: usize,
    has_period: bool,
}

#[derive(Default)]
pub struct Events {
    by_text: HashMap<Box<[u8]>, Event>,
    /// The column of `samples`, which is dropped at the end if there are several events.
    samples: usize,
    rows: usize,
    /// A metric that adds up events which differ only in their modifiers.
    pub combined: Option<String>,
}

impl Events {
    #[inline]
    pub fn get(
        &mut self,
        text: &[u8],
        has_period: bool,
        tally: &mut Tally,
    ) -> Result<Event, String> {
        match self.by_text.get(text) {
            Some(&event) if event.has_period == has_period => Ok(event),
            Some(_) => Err(mixed_periods(text)),
            None => self.declare(text, has_period, tally),
        }
    }

    fn declare(
        &mut self,
        text: &[u8],
        has_period: bool,
        tally: &mut Tally,
    ) -> Result<Event, String> {
        let name = match text {
            b"" if has_period => "period".into(),
            b"" => SAMPLES.into(),
            _ => String::from_utf8_lossy(without_modifiers(text)),
        };
        let is_clock = matches!(name.split('/').next(), Some("cpu-clock" | "task-clock"));
        let unit = if is_clock && has_period { Unit::NANOSECONDS } else { Unit::COUNT };
        if let Some(column) = tally.find_column(&name) {
            if tally.metrics().nth(column).is_some_and(|metric| *metric.unit() != unit) {
                return Err(mixed_periods(text));
            }
            self.combined = Some(name.to_string());
        }
        check_size(self.rows, tally.metrics().len())?;
        let event = Event { column: tally.column(&Metric::new(&*name, unit)), has_period };
        self.samples = tally.column(&Metric::new(SAMPLES, Unit::COUNT));
        self.by_text.insert(text.into(), event);
        Ok(event)
    }

    #[inline]
    pub fn add(
        &mut self,
        event: Event,
        row: RowId,
        period: u64,
        tally: &mut Tally,
    ) -> Result<(), String> {
        self.rows = self.rows.max(tally.touch(row) + 1);
        tally.add(row, event.column, period);
        if event.column != self.samples {
            tally.add(row, self.samples, 1);
        }
        check_size(self.rows, tally.metrics().len())
    }

    /// Samples of different events do not add up to anything.
    pub fn finish(&self, tally: &mut Tally) {
        let samples = tally.column(&Metric::new(SAMPLES, Unit::COUNT));
        if tally.metrics().len() > 2 && self.by_text.values().all(|event| event.column != samples) {
            tally.rename_columns(|at, metric| (at != samples).then(|| metric.clone()));
        }
    }
}

fn mixed_periods(event: &[u8]) -> String {
    format!("only some samples of the event {} have a period", quote(event))
}
