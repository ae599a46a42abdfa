//! What the tree, the callers and the listing share.

use std::borrow::Cow;
use std::cmp::Reverse;

use profdata_core::{MergeRule, Metric, ProfileData};
use regex::Regex;
use serde::Serialize;

use crate::Error;
use crate::notes::doubts;
use crate::quantity::Amount;
use crate::rows::{Groups, Place, SortBy};

/// A row with its cost in the default metric.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Cost<'a> {
    pub key: [&'a str; 1],
    #[serde(flatten)]
    pub place: Place<&'a str>,
    #[serde(rename = "self")]
    pub own: Amount<'a>,
    /// With all that it calls, counted once under recursion.
    pub inclusive: Amount<'a>,
    /// The name, with as much of the place as tells it from others.
    #[serde(skip)]
    pub label: Cow<'a, str>,
}

/// The metric that a view shows.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ShownMetric<'a> {
    pub mode: &'a str,
    pub metric: &'a str,
    pub unit: &'a str,
    pub total: Amount<'a>,
    /// The sum of absolute values, which shares are of.
    pub magnitude: Amount<'a>,
    /// What was done to the profile, and why a figure is an estimate, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(crate) definition: &'a Metric,
    #[serde(skip)]
    pub(super) at: usize,
}

impl<'a> ShownMetric<'a> {
    pub(super) fn of(profile: &'a ProfileData) -> Result<ShownMetric<'a>, Error> {
        let (mode, raw) = (profile.mode(), profile.raw());
        let is_added = |at: &usize| profile.metrics()[*at].rule() == MergeRule::Sum;
        let at = profile.default_metric_index().filter(is_added);
        let at = at.ok_or(Error::Lacks { mode, what: "default metric whose values are added" })?;
        let counted = raw.columns[at].iter().enumerate().filter(|it| raw.counts_in_total(it.0));
        let magnitude = counted.map(|(_, &value)| raw.widen(value).abs()).sum();
        let definition = &profile.metrics()[at];
        Ok(ShownMetric {
            mode: mode.name(),
            metric: definition.name(),
            unit: definition.unit().name(),
            total: Amount::new(definition, raw.total(at)),
            magnitude: Amount::new(definition, magnitude),
            notes: doubts([profile]),
            definition,
            at,
        })
    }

    pub(super) fn of_stacks(profile: &'a ProfileData) -> Result<ShownMetric<'a>, Error> {
        profile.as_tree().ok_or(Error::Lacks { mode: profile.mode(), what: "call stacks" })?;
        ShownMetric::of(profile)
    }

    pub(super) fn cost(&self, groups: &Groups<'a>, id: u32, values: [i128; 2]) -> Cost<'a> {
        let [own, inclusive] = values.map(|sum| Amount::new(self.definition, sum));
        let key = [groups.key_parts(id).0[0]];
        Cost { key, place: groups.place(id), own, inclusive, label: groups.label(id) }
    }

    /// The rows whose name or label matches, largest first, each with its group.
    ///
    /// A label pasted from a report works too, though its brackets would mean something else.
    pub(super) fn matching(
        &self,
        groups: &Groups<'a>,
        pattern: &str,
    ) -> Result<Vec<(u32, Cost<'a>)>, Error> {
        let (mode, regex) = (groups.mode(), Regex::new(pattern));
        let is_match =
            |text: &str| text == pattern || regex.as_ref().is_ok_and(|it| it.is_match(text));
        let rows = groups.rows_where(0, |group| !groups.is_value_type(group));
        let rows = rows.into_iter().chain(groups.types(SortBy::Own));
        let mut found = Vec::from_iter(rows.filter_map(|row| {
            let values = row.self_and_inclusive().map(|values| values[self.at]);
            (is_match(row.key.first()?) || is_match(&row.name(mode)))
                .then(|| (row.group, self.cost(groups, row.group, values)))
        }));
        found.sort_by_key(|(_, cost)| Reverse(cost.inclusive.sum.abs()));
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
}
