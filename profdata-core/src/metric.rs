use std::fmt;

use crate::limits::MAX_METRIC_TEXT_BYTES;
use crate::{Mode, Unit};

/// How two values of a metric become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MergeRule {
    /// They are added.
    #[default]
    Sum,
    /// The larger stays, as for a peak.
    Max,
    /// The smaller stays.
    Min,
}

impl MergeRule {
    /// `sum`, `max` or `min`.
    pub fn name(self) -> &'static str {
        ["sum", "max", "min"][self as usize]
    }

    /// The value that changes nothing when combined with another.
    #[inline]
    pub(crate) fn identity(self) -> i128 {
        match self {
            MergeRule::Sum => 0,
            MergeRule::Max => i128::MIN,
            MergeRule::Min => i128::MAX,
        }
    }

    /// `None` if a sum leaves 128 bits.
    #[inline]
    pub(crate) fn combine(self, a: i128, b: i128) -> Option<i128> {
        match self {
            MergeRule::Sum => a.checked_add(b),
            MergeRule::Max => Some(a.max(b)),
            MergeRule::Min => Some(a.min(b)),
        }
    }

    /// Combines stored values, or gives 0 for none.
    #[doc(hidden)]
    pub fn total(self, values: impl Iterator<Item = i128>) -> i128 {
        match self {
            MergeRule::Sum => values.sum(),
            MergeRule::Max => values.max().unwrap_or(0),
            MergeRule::Min => values.min().unwrap_or(0),
        }
    }
}

/// One measured quantity: a column of a profile, or one counter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Metric {
    pub(crate) name: String,
    pub(crate) unit: Unit,
    pub(crate) rule: MergeRule,
    pub(crate) group: String,
}

impl Metric {
    /// A metric whose values are added on merging.
    pub fn new(name: impl Into<String>, unit: Unit) -> Metric {
        Metric { name: name.into(), unit, rule: MergeRule::Sum, group: String::new() }
    }

    /// Sets how values merge.
    #[must_use]
    pub fn with_rule(mut self, rule: MergeRule) -> Metric {
        self.rule = rule;
        self
    }

    /// Sets the heading under which reports list this counter.
    #[must_use]
    pub fn with_group(mut self, group: impl Into<String>) -> Metric {
        self.group = group.into();
        self
    }

    /// The name, by which metrics of different profiles are matched.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The unit of the stored values.
    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// How values merge.
    pub fn rule(&self) -> MergeRule {
        self.rule
    }

    /// The heading in reports, or `""`.
    pub fn group(&self) -> &str {
        &self.group
    }

    pub(crate) fn is_too_long(&self) -> bool {
        [&self.name, &*self.unit.base, &self.group]
            .iter()
            .any(|text| text.len() > MAX_METRIC_TEXT_BYTES)
    }

    /// `==`, without comparing empty groups: on some processors `memcmp` takes a slow path for
    /// the dangling pointer of an empty string.
    pub(crate) fn is_same(&self, other: &Metric) -> bool {
        let has_group = !(self.group.is_empty() && other.group.is_empty());
        (&self.name, &self.unit, self.rule) == (&other.name, &other.unit, other.rule)
            && (!has_group || self.group == other.group)
    }

    pub(crate) fn merges_with(&self, other: &Metric) -> bool {
        self.unit.base == other.unit.base && self.rule == other.rule
    }
}

/// The metrics of each side that keep two profiles of a mode from merging, if any do. `find` looks
/// up one of `ours` by name.
pub(crate) fn clash<'a>(
    mode: Mode,
    ours: impl ExactSizeIterator<Item = &'a Metric>,
    find: impl Fn(&str) -> Option<&'a Metric>,
    theirs: impl ExactSizeIterator<Item = &'a Metric> + Clone,
) -> Option<[Vec<Metric>; 2]> {
    let mut shared = theirs.clone().filter_map(|theirs| Some([find(&theirs.name)?, theirs]));
    if mode.metrics_are_rows() {
        return shared.find(|[a, b]| !a.merges_with(b)).map(|pair| pair.map(|it| vec![it.clone()]));
    }
    let counts = [ours.len(), theirs.len()];
    if counts == [shared.clone().filter(|[a, b]| a.merges_with(b)).count(); 2] {
        return None;
    }
    let ours = Vec::from_iter(ours);
    let is_mixed = mode == Mode::TimeFlame
        && shared.all(|[a, b]| a.merges_with(b))
        && is_timed_or_sampled(ours.iter().copied())
        && is_timed_or_sampled(theirs.clone());
    (!is_mixed).then(|| [ours.into_iter().cloned().collect(), theirs.cloned().collect()])
}

/// Whether these are `time` with `count`, `samples` or both. Such flames take the union.
fn is_timed_or_sampled<'a>(metrics: impl Iterator<Item = &'a Metric>) -> bool {
    let mut names = Vec::from_iter(metrics.map(|metric| &*metric.name));
    names.sort_unstable();
    matches!(names[..], ["count" | "samples", "time"] | ["count", "samples", "time"])
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rule = (self.rule != MergeRule::Sum).then(|| format!(", {}", self.rule.name()));
        write!(f, "{} ({}{})", self.name, self.unit, rule.unwrap_or_default())
    }
}

/// A figure derived from counters, such as a hit rate: one sum of metrics over another.
///
/// A profile stores the definition, so the figure is right after any merge.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ratio {
    pub(crate) name: String,
    pub(crate) numerator: Vec<String>,
    pub(crate) denominator: Vec<String>,
    pub(crate) percent: bool,
}

impl Ratio {
    /// The sum of the metrics named in `numerator` over the sum of those in `denominator`.
    pub fn new(
        name: impl Into<String>,
        numerator: impl IntoIterator<Item: Into<String>>,
        denominator: impl IntoIterator<Item: Into<String>>,
    ) -> Ratio {
        Ratio {
            name: name.into(),
            numerator: numerator.into_iter().map(Into::into).collect(),
            denominator: denominator.into_iter().map(Into::into).collect(),
            percent: false,
        }
    }

    /// Makes reports show the figure as a percentage.
    #[must_use]
    pub fn in_percent(mut self) -> Ratio {
        self.percent = true;
        self
    }

    /// The name in reports.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The names of the metrics whose sum is divided.
    pub fn numerator(&self) -> &[String] {
        &self.numerator
    }

    /// The names of the metrics whose sum is the divisor.
    pub fn denominator(&self) -> &[String] {
        &self.denominator
    }

    /// Whether reports show a percentage.
    pub fn is_percent(&self) -> bool {
        self.percent
    }
}
