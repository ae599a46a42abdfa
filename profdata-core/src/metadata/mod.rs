mod labels;
mod origin;

use std::time::Duration;

use labels::RunLabels;
pub(crate) use origin::{Origin, SharedOrigin};

/// The distance between the samples of a sampling profiler.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Period {
    pub(crate) value: i64,
    pub(crate) kind: String,
    pub(crate) unit: String,
}

impl Period {
    /// A period such as 10,000,000 of `cpu` in `nanoseconds`.
    pub fn new(value: i64, kind: impl Into<String>, unit: impl Into<String>) -> Period {
        Period { value, kind: kind.into(), unit: unit.into() }
    }

    /// The distance, in [`Period::unit`].
    pub fn value(&self) -> i64 {
        self.value
    }

    /// What is counted between samples.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The unit's name.
    pub fn unit(&self) -> &str {
        &self.unit
    }
}

/// Facts about the runs behind a profile. Nothing is filled in unasked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metadata {
    pub(crate) runs: u64,
    pub(crate) labels: RunLabels,
    pub(crate) start: Option<i64>,
    pub(crate) duration: Option<u64>,
    pub(crate) origin: SharedOrigin,
}

impl Default for Metadata {
    fn default() -> Metadata {
        Metadata {
            runs: 1,
            labels: RunLabels::default(),
            start: None,
            duration: None,
            origin: SharedOrigin::default(),
        }
    }
}

impl Metadata {
    /// How many runs were merged. It is 0 for what a running process appends to its own run.
    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// The programs that recorded the runs, sorted.
    pub fn producers(&self) -> impl Iterator<Item = &str> {
        self.origin.producers.iter().map(String::as_str)
    }

    /// The labels that all the runs share, sorted by key.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.labels.iter()
    }

    /// The value of one label.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key)
    }

    /// The earliest start, in nanoseconds since 1970 UTC.
    pub fn start_nanos(&self) -> Option<i64> {
        self.start
    }

    /// The sum of the runs' durations.
    pub fn duration(&self) -> Option<Duration> {
        self.duration.map(Duration::from_nanos)
    }

    /// The largest sampling period.
    pub fn period(&self) -> Option<&Period> {
        self.origin.period.as_ref()
    }

    /// Whether the stacks of any run were estimated from call edges, and not recorded. Self values
    /// and totals are exact even so.
    pub fn has_estimated_paths(&self) -> bool {
        self.origin.has_estimated_paths
    }

    /// The numbers of the modes that lay beside this one in the files, and were skipped because
    /// a later release added them. Writing the profiles back to those files would drop them.
    pub fn unknown_modes(&self) -> impl Iterator<Item = u8> {
        self.origin.unknown_modes.iter().copied()
    }

    /// Sets the number of runs.
    pub fn set_runs(&mut self, runs: u64) -> &mut Self {
        self.runs = runs;
        self
    }

    /// Names a program that recorded the profile, such as `myvm 1.2`.
    pub fn add_producer(&mut self, producer: impl Into<String>) -> &mut Self {
        self.origin.producers.insert(producer.into());
        self
    }

    /// Labels the run, as in `host=a`.
    pub fn set_label(&mut self, key: impl Into<String>, value: impl Into<String>) -> &mut Self {
        self.labels.set([(key.into().as_str(), value.into().as_str())]);
        self
    }

    /// Names the metric that reports use unless told otherwise.
    pub fn set_default_metric(&mut self, name: impl Into<String>) -> &mut Self {
        self.origin.default_metric = Some(name.into());
        self
    }

    /// Sets the start, in nanoseconds since 1970 UTC.
    pub fn set_start_nanos(&mut self, start: i64) -> &mut Self {
        self.start = Some(start);
        self
    }

    /// Sets the duration, which saturates at 584 years.
    pub fn set_duration(&mut self, duration: Duration) -> &mut Self {
        self.duration = Some(u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX));
        self
    }

    /// Sets the sampling period.
    pub fn set_period(&mut self, period: Period) -> &mut Self {
        self.origin.period = Some(period);
        self
    }

    /// Says whether the stacks are estimated from call edges. Reports then say so too.
    pub fn set_estimated_paths(&mut self, are_estimated: bool) -> &mut Self {
        self.origin.has_estimated_paths = are_estimated;
        self
    }

    /// Every rule here is associative and commutative, so no input is special.
    pub(crate) fn absorb(&mut self, other: &Metadata) {
        self.runs = self.runs.saturating_add(other.runs);
        self.labels.intersect(&other.labels);
        join(&mut self.start, &other.start, Ord::min);
        join(&mut self.duration, &other.duration, u64::saturating_add);
        if *self.origin != *other.origin {
            let (ours, theirs) = (&mut *self.origin, &*other.origin);
            ours.producers.extend(theirs.producers.iter().cloned());
            join(&mut ours.default_metric, &theirs.default_metric, Ord::min);
            join(&mut ours.period, &theirs.period, Ord::max);
            ours.has_estimated_paths |= theirs.has_estimated_paths;
            ours.unknown_modes.extend(&theirs.unknown_modes);
        }
    }

    pub(crate) fn repeat(&mut self, times: u64) {
        self.runs = self.runs.saturating_mul(times);
        self.duration = self.duration.map(|duration| duration.saturating_mul(times));
    }
}

fn join<T: Clone>(ours: &mut Option<T>, theirs: &Option<T>, both: fn(T, T) -> T) {
    *ours = ours.take().into_iter().chain(theirs.clone()).reduce(both);
}
