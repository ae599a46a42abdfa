//! One metric for each event.

use hashbrown::HashMap;
use profdata_core::{Metric, Mode, Unit};

use super::heading::without_modifiers;
use super::words::hex;
use crate::reader::{Counted, Fault, MetricId, Reading, RowId, RunBuilder, check_size};
use crate::text::quote;

const SAMPLES: &str = "samples";
/// The terms of an event that say how it is recorded, and not what it counts.
const SETTINGS: [&str; 10] = [
    "period",
    "freq",
    "time",
    "call-graph",
    "stack-size",
    "max-stack",
    "inherit",
    "no-inherit",
    "overwrite",
    "no-overwrite",
];

/// How the event sources of a hybrid CPU's kinds of core begin.
const CORE_KINDS: [&str; 6] =
    ["cpu_core", "cpu_atom", "cpu_lowpower", "armv8_", "armv9_", "apple_"];
/// The events that tell where the time goes, the best first.
const CLOCKS: [&str; 5] = ["cycles", "cpu-cycles", "cpu/cycles/", "cpu-clock", "task-clock"];

#[derive(Clone, Copy)]
pub struct Event {
    metric: MetricId,
    has_period: bool,
    pub first_line: u64,
}

#[derive(Clone, Default)]
pub struct Events {
    by_text: Counted<HashMap<Counted<Vec<u8>>, Event>>,
    /// The metrics of the events, in the order in which those first came.
    order: Vec<MetricId>,
    /// Whether each metric sums periods.
    has_period: HashMap<MetricId, bool>,
    /// The metric `samples`, which is dropped at the end if there are several events.
    samples: MetricId,
    /// A metric that adds up events which differ only in their modifiers or kind of core.
    combined: Option<String>,
}

impl Events {
    /// The events of all parts of an input, declared in `run` in the input's order.
    pub fn joined<'p>(
        parts: impl IntoIterator<Item = &'p Events>,
        run: &mut RunBuilder,
    ) -> Result<Events, Fault> {
        let mut firsts = Vec::from_iter(parts.into_iter().flat_map(|part| &*part.by_text));
        firsts.sort_by_key(|(_, event)| event.first_line);
        let mut all = Events::default();
        for (text, &Event { has_period, first_line, .. }) in firsts {
            let declared = all.get(text, has_period, first_line, run);
            declared.map_err(|reason| Fault::at_line(first_line, reason))?;
        }
        Ok(all)
    }

    #[inline]
    pub fn get(
        &mut self,
        text: &[u8],
        has_period: bool,
        line: u64,
        run: &mut RunBuilder,
    ) -> Result<Event, String> {
        match self.by_text.get(text) {
            Some(&event) if event.has_period == has_period => Ok(event),
            Some(_) => Err(mixed_periods(text)),
            None => self.declare(text, has_period, line, run),
        }
    }

    fn declare(
        &mut self,
        text: &[u8],
        has_period: bool,
        first_line: u64,
        run: &mut RunBuilder,
    ) -> Result<Event, String> {
        let name = match text {
            b"" if has_period => "period".into(),
            b"" => SAMPLES.into(),
            _ => metric_name(text),
        };
        let is_clock = matches!(name.split('/').next(), Some("cpu-clock" | "task-clock"));
        let unit = if is_clock && has_period { Unit::NANOSECONDS } else { Unit::COUNT };
        check_size(run.row_count(), run.metrics().len())?;
        let event =
            Event { metric: run.metric(&Metric::new(&*name, unit)), has_period, first_line };
        match self.has_period.insert(event.metric, has_period) {
            Some(earlier) if earlier != has_period => return Err(mixed_periods(text)),
            Some(_) => {
                let mut same = self.by_text.iter().filter(|other| other.1.metric == event.metric);
                if let Some((other, _)) = same.find(|other| overlap(other.0, text)) {
                    let (first, second) = (quote(other), quote(text));
                    return Err(format!(
                        "the events {first} and {second} count some of the same work, so they \
                         cannot be added; record one, or give each a name, as in cycles/name=user/u"
                    ));
                }
                self.combined = Some(name);
            }
            None => self.order.push(event.metric),
        }
        self.samples = run.metric(&Metric::new(SAMPLES, Unit::COUNT));
        self.by_text.insert(text.to_vec().into(), event);
        Ok(event)
    }

    #[inline]
    pub fn add(
        &self,
        event: Event,
        row: RowId,
        period: u64,
        run: &mut RunBuilder,
    ) -> Result<(), String> {
        run.add(row, event.metric, period);
        if event.metric != self.samples {
            run.add(row, self.samples, 1);
        }
        check_size(run.row_count(), run.metrics().len())
    }

    /// Puts the metrics in the order of the input, with `samples` second. Samples of different
    /// events do not add up to anything, so they are then dropped.
    pub fn finish(&self, mode: Mode, reading: &mut Reading) {
        if let Some(name) = &self.combined {
            let events = "events that differ only in modifiers or in the kind of core";
            reading.warn(format_args!("{events} are added up as {name:?}"));
        }
        let run = &mut reading.run(mode);
        let samples = run.metric(&Metric::new(SAMPLES, Unit::COUNT));
        let mut order = Vec::from_iter(self.order.iter().copied().filter(|&it| it != samples));
        if order.len() < 2 || self.has_period.contains_key(&samples) {
            order.insert(usize::from(self.order.first().is_some_and(|&it| it != samples)), samples);
        } else if let Some(clock) =
            CLOCKS.into_iter().find(|&name| run.metrics().any(|it| it.name() == name))
        {
            // The default metric is a clock, since which event fired first is chance.
            run.metadata().set_default_metric(clock);
        }
        run.keep_metrics(&order);
    }
}

/// `cpu-clock` for `cpu-clock/freq=99/u`, `cpu/cycles/` for `cpu/cycles:P,period=1000/`, and
/// `cycles` for `cpu_atom/cycles/`.
fn metric_name(event: &[u8]) -> String {
    let name = String::from_utf8_lossy(without_modifiers(event));
    let Some((source, terms)) = name.strip_suffix('/').and_then(|name| name.split_once('/')) else {
        return name.into_owned();
    };
    let is_setting = |term: &str| term.split('=').next().is_some_and(|key| SETTINGS.contains(&key));
    let kept = terms.split(',').filter(|term| !term.is_empty() && !is_setting(term));
    let kept: Vec<_> =
        kept.map(|term| String::from_utf8_lossy(without_modifiers(term.as_bytes()))).collect();
    let is_core = CORE_KINDS.iter().any(|kind| source.starts_with(kind));
    // A raw code means something else on each kind of core.
    let is_raw = |term: &str| {
        let code = term.strip_prefix("r0x").or(term.strip_prefix('r'));
        term.contains('=') || code.is_some_and(|code| hex(code.as_bytes()).is_some())
    };
    match &kept[..] {
        [] => source.to_owned(),
        [name] if is_core && !is_raw(name) => name.to_string(),
        _ => format!("{source}/{}/", kept.join(",")),
    }
}

/// Whether one event counts a part of what another does, as `cycles:u` and `cycles` do.
fn overlap(a: &[u8], b: &[u8]) -> bool {
    let privilege_levels = |event: &[u8]| {
        let modifiers = &event[without_modifiers(event).len()..];
        let named = [b'u', b'k', b'h'].map(|level| modifiers.contains(&level));
        if named.contains(&true) { named } else { [true; 3] }
    };
    let (a, b) = (privilege_levels(a), privilege_levels(b));
    a != b && a.into_iter().zip(b).any(|(a, b)| a && b)
}

fn mixed_periods(event: &[u8]) -> String {
    format!("only some samples of the event {} have a period", quote(event))
}
