//! The events of one dump, and the check of its costs against the totals that it states.

use hashbrown::{HashMap, HashSet};
use profdata_core::{Metric, Unit};

use super::graph::Graph;
use super::{fields, number};
use crate::reader::{Counted, MetricId, RunBuilder};
use crate::text::quote;

pub struct Event {
    name: String,
    pub metric: MetricId,
    /// In the graph.
    pub column: usize,
    pub sum: i128,
}

#[derive(Default)]
pub struct Part {
    pub events: Vec<Event>,
    pub summary: Option<Vec<i128>>,
    pub totals: Option<Vec<i128>>,
    /// How many events have had a cost, so that closing a part takes no longer than reading it.
    pub used: usize,
    /// From `event: name : description`.
    units: Counted<HashMap<Counted<String>, Unit>>,
}

impl Part {
    pub fn describe_event(&mut self, text: &[u8]) {
        if let Some((name, description)) = String::from_utf8_lossy(text).split_once(':') {
            let Some(unit) = unit_in(description) else { return };
            self.units.insert(name.trim().to_owned().into(), unit);
        }
    }

    pub fn set_events(
        &mut self,
        names: &[u8],
        is_xdebug: bool,
        run: &mut RunBuilder,
        graph: &mut Graph,
    ) -> Result<(), String> {
        self.events.clear();
        let mut columns = HashSet::new();
        for text in fields(names) {
            let name = String::from_utf8_lossy(text).into_owned();
            let unit = match &*name {
                "Time" if is_xdebug => Some(Unit::MICROSECONDS),
                "Memory" if is_xdebug => Some(Unit::BYTES),
                _ => self.units.get(&*name).cloned().or_else(|| unit_in(&name)),
            };
            let metric = run.metric(&Metric::new(&*name, unit.unwrap_or(Unit::COUNT)));
            let column = graph.column(metric);
            if !columns.insert(column) {
                return Err(format!("the event {} is listed twice", quote(text)));
            }
            self.events.push(Event { name, metric, column, sum: 0 });
        }
        if self.events.is_empty() { Err("events: names no event".to_owned()) } else { Ok(()) }
    }

    /// Starts the sums over, and describes the first that is not as stated, and whether it is less.
    pub fn close(&mut self) -> Option<(String, bool)> {
        // Callgrind's summary may include cost that no line has; its totals do not.
        let summary = self.summary.take().map(|values| ("summary", values));
        let stated = self.totals.take().map(|values| ("totals", values)).or(summary);
        let used = std::mem::take(&mut self.used).max(stated.as_ref().map_or(0, |it| it.1.len()));
        let mut mismatch = None;
        for (at, event) in self.events.iter_mut().take(used).enumerate() {
            let sum = std::mem::take(&mut event.sum);
            let Some((key, values)) = &stated else { continue };
            let value = values.get(at).copied().unwrap_or(0);
            if value != sum && mismatch.is_none() {
                let name = quote(event.name.as_bytes());
                let text = format!("the costs of {name} add up to {sum}, but {key}: says {value}");
                mismatch = Some((text, sum < value));
            }
        }
        mismatch
    }
}

/// Cachegrind may write zero as `.`, and Xdebug's memory falls as well as rises.
#[inline]
pub fn cost(text: &[u8]) -> Result<i128, String> {
    let value = match text {
        b"." => Some(0),
        [b'-', digits @ ..] => number(digits).map(|value| -i128::from(value)),
        _ => number(text).map(i128::from),
    };
    value.ok_or_else(|| format!("a cost must be a whole number of 64 bits, not {}", quote(text)))
}

/// The unit that ends text such as `Time_(10ns)`, `cpu(ms)` or `sysTime (elapsed ns)`, or the
/// unit of time that is all of it, as `Nanoseconds` is.
fn unit_in(text: &str) -> Option<Unit> {
    let Some(text) = text.strip_suffix(')') else {
        return Some(Unit::new(&text.trim().to_lowercase())).filter(Unit::is_time);
    };
    match text.rsplit(['(', ' ']).next()? {
        "10ns" => Unit::SECONDS.with_decimals(8),
        "µs" => Some(Unit::MICROSECONDS),
        name => Some(Unit::new(name)).filter(|unit| unit.is_time() || *unit == Unit::BYTES),
    }
}
