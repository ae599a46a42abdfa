//! Views that lead from a total to a line: the tree, a function's callers, and its source.

mod calls;
mod listing;
mod top_down;

use std::borrow::Cow;
use std::io::{self, Write};

pub(crate) use calls::Edges;
pub use calls::{CallSite, Calls};
pub(crate) use listing::{LineCosts, NO_FILE, costs_by_line, own_and_inclusive};
pub use listing::{ListedFile, ListedLine, Listing};
use profdata_core::{MergeRule, Metric, Mode, ProfileData};
use regex::Regex;
use serde::Serialize;
pub use top_down::TopDown;

use crate::group::Groups;
use crate::json::Exact;
use crate::quantity::{self, heading, share};
use crate::{Error, Place, describe_estimate};

/// A row with its cost in the default metric, in steps of that metric's unit.
#[derive(Clone, Debug)]
pub struct Cost<'a> {
    name: &'a str,
    label: Cow<'a, str>,
    place: Place<'a>,
    own: i128,
    inclusive: i128,
}

impl<'a> Cost<'a> {
    fn new(groups: &Groups<'a>, id: u32, [own, inclusive]: [i128; 2]) -> Cost<'a> {
        let name = groups.key(id).first().copied().unwrap_or_default();
        Cost { name, label: groups.label(id), place: groups.place(id), own, inclusive }
    }

    /// The function's name, or the file's or module's path.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The name, with as much of the place as tells it from others.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Its file, line and module, as far as they are known.
    pub fn place(&self) -> Place<'a> {
        self.place
    }

    /// The self value.
    pub fn own(&self) -> i128 {
        self.own
    }

    /// The value with all that it calls, counted once under recursion.
    pub fn inclusive(&self) -> i128 {
        self.inclusive
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct CostJson<'a> {
    key: [&'a str; 1],
    #[serde(flatten)]
    place: Place<'a>,
    #[serde(rename = "self")]
    own: Exact,
    inclusive: Exact,
}

/// The metric that a view shows.
#[derive(Clone, Copy, Debug)]
struct ShownMetric<'a> {
    mode: Mode,
    at: usize,
    metric: &'a Metric,
    total: i128,
    /// The sum of absolute values, which shares are of, since negative values can make the net
    /// total tiny.
    magnitude: i128,
    estimate: Option<&'static str>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ShownMetricJson<'a> {
    mode: &'a str,
    metric: &'a str,
    unit: &'a str,
    total: Exact,
    /// Why a figure is an estimate, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<&'a str>,
}

impl<'a> ShownMetric<'a> {
    fn of(profile: &'a ProfileData) -> Result<ShownMetric<'a>, Error> {
        let (mode, raw) = (profile.mode(), profile.raw());
        let is_added = |at: &usize| profile.metrics()[*at].rule() == MergeRule::Sum;
        let at = profile.default_metric_index().filter(is_added);
        let at = at.ok_or(Error::Lacks { mode, what: "default metric whose values are added" })?;
        let magnitude = raw.columns[at].iter().map(|&value| raw.widen(value).abs()).sum();
        let (metric, estimate) = (&profile.metrics()[at], describe_estimate([profile]));
        Ok(ShownMetric { mode, at, metric, total: raw.total(at), magnitude, estimate })
    }

    fn of_stacks(profile: &'a ProfileData) -> Result<ShownMetric<'a>, Error> {
        profile.as_tree().ok_or(Error::Lacks { mode: profile.mode(), what: "call stacks" })?;
        ShownMetric::of(profile)
    }

    fn write_heading(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}: total {} {}", self.mode, heading(self.metric), self.text(self.total))?;
        if self.magnitude != self.total.abs() {
            writeln!(out, "shares are of the sum of magnitudes, {}", self.text(self.magnitude))?;
        }
        self.estimate.iter().try_for_each(|note| writeln!(out, "{note}"))
    }

    fn text(&self, value: i128) -> String {
        quantity::value(self.metric.unit(), value)
    }

    /// Blank for zero, so that the other values stand out.
    fn cell(&self, value: i128) -> String {
        if value == 0 { String::new() } else { self.text(value) }
    }

    fn share(&self, value: i128) -> String {
        share(value, self.magnitude)
    }

    fn exact(&self, value: i128) -> Exact {
        Exact::new(self.metric.unit(), value)
    }

    fn json(&self) -> ShownMetricJson<'a> {
        let (metric, unit) = (self.metric.name(), self.metric.unit().name());
        let (total, notes) = (self.exact(self.total), Vec::from_iter(self.estimate));
        ShownMetricJson { mode: self.mode.name(), metric, unit, total, notes }
    }

    fn cost_json(&self, cost: &Cost<'a>) -> CostJson<'a> {
        let (own, inclusive) = (self.exact(cost.own), self.exact(cost.inclusive));
        CostJson { key: [cost.name], place: cost.place, own, inclusive }
    }
}

/// The rows whose name or label matches, largest first, each with its group.
///
/// A label pasted from a report works too, though its brackets would mean something else.
fn matching<'a>(
    groups: &Groups<'a>,
    shown_metric: &ShownMetric,
    pattern: &str,
) -> Result<Vec<(u32, Cost<'a>)>, Error> {
    let rows = crate::rows::of_side(groups, 0);
    let (mode, regex) = (groups.mode(), Regex::new(pattern));
    let is_match = |text: &str| regex.as_ref().is_ok_and(|regex| regex.is_match(text));
    let mut found = Vec::from_iter(rows.iter().filter_map(|row| {
        let (name, label) = (*row.key.first()?, row.name(mode));
        let values = [&row.values, row.inclusive.as_ref().unwrap_or(&row.values)];
        (name == pattern || label == pattern || is_match(name) || is_match(&label)).then(|| {
            (row.group, Cost::new(groups, row.group, values.map(|it| it[shown_metric.at])))
        })
    }));
    found.sort_by_key(|(_, cost)| std::cmp::Reverse(cost.inclusive.abs()));
    let pattern = pattern.to_owned();
    match regex {
        _ if !found.is_empty() => Ok(found),
        Err(error) => {
            let text = error.to_string();
            let reason = text.rsplit("error: ").next().unwrap_or_default().to_owned();
            Err(Error::BadPattern { pattern, reason })
        }
        Ok(_) => {
            let near = crate::names::near([groups.profile(0)].into_iter(), &pattern);
            Err(Error::NoMatch { pattern, noun: groups.noun(), near })
        }
    }
}

/// Says how many of the matches a report leaves out.
fn write_rest(shown: usize, all: usize, out: &mut dyn Write) -> io::Result<()> {
    if shown < all {
        writeln!(out, "\nshowing the largest {shown} of {} that match", quantity::grouped(all))?;
    }
    Ok(())
}
