use std::collections::BTreeMap;

use hashbrown::HashMap;
use profdata_core::{FilterEffect, MergeRule, Metric, ProfileData, Unit};
use serde::Serialize;

use super::Labels;
use super::pairs::{Advice, advice};
use crate::Error;
use crate::coverage::Shares;
use crate::notes::{doubts, doubts_about_paths, filters_of};
use crate::quantity::{Amount, ByMetric};
use crate::rows::{GroupBy, Groups, Level, Row, SortBy, idle, without_function};

/// The totals and the rows of profiles: what `profdata show` prints.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Show<'a> {
    /// One for each mode.
    pub profiles: Vec<Summary<'a>>,
}

/// One profile of a [`Show`].
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Summary<'a> {
    pub mode: &'a str,
    pub runs: u64,
    pub default_metric: Option<&'a str>,
    /// The labels that all runs share.
    pub labels: Labels<'a>,
    pub producers: Vec<&'a str>,
    /// What --focus and --hide removed, in words.
    pub filters: Vec<String>,
    /// Why a figure is an estimate or a bound, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    pub metrics: Vec<Total<'a>>,
    /// Figures derived from counters; null where the denominator is zero.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ratios: BTreeMap<&'a str, Option<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Shares>,
    /// For opcode pairs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<Advice<'a>>,
    /// The names of the parts of a row's key.
    pub key_columns: &'a [&'a str],
    /// A table's rows or a call tree's functions, largest first; or the source files.
    pub rows: Vec<Row<'a>>,
    /// A heap summary's rows, added up by function.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<Row<'a>>,
    /// A heap's value types. Their cost is also the self cost of the functions that allocated them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<Row<'a>>,
    /// The samples of a call tree that belong to no function.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub without_function: Option<ByMetric<'a>>,
    /// The part of each total in which a thread was idle. The rest is work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle: Option<ByMetric<'a>>,
    #[serde(skip)]
    pub(crate) profile: &'a ProfileData,
    #[serde(skip)]
    pub(crate) level: Level,
    /// What one row is, in a word.
    #[serde(skip)]
    pub(crate) noun: &'static str,
}

/// A metric, or a counter, with its total.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Total<'a> {
    pub name: &'a str,
    pub unit: &'a str,
    pub total: Amount<'a>,
    /// How values merge: sum, max or min.
    pub rule: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<&'a str>,
    /// For a counter: the sum of the magnitudes of those in its group that have its unit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_total: Option<Amount<'a>>,
    #[serde(skip)]
    pub(crate) metric: &'a Metric,
}

impl<'a> Show<'a> {
    /// Adds up each profile's rows. `filters` are what was done to the profiles.
    ///
    /// # Errors
    ///
    /// [`Error::CannotGroup`] if no profile has the data for the grouping.
    pub fn new(
        profiles: impl IntoIterator<Item = &'a ProfileData>,
        by: &GroupBy,
        sort: SortBy,
        filters: &[FilterEffect],
    ) -> Result<Show<'a>, Error> {
        let groups = Groups::of_each(&Vec::from_iter(profiles), by)?;
        Ok(Show { profiles: groups.iter().map(|it| Summary::new(it, sort, filters)).collect() })
    }
}

impl<'a> Summary<'a> {
    pub(crate) fn new(groups: &Groups<'a>, sort: SortBy, filters: &[FilterEffect]) -> Summary<'a> {
        let (profile, columns) = (groups.profile(0), groups.key_columns());
        let mut summary = Summary::without_rows(groups, filters);
        (summary.rows, summary.types) = (groups.rows(sort), groups.types(sort));
        (summary.advice, summary.without_function) = (advice(profile), without_function(groups));
        if profile.mode().is_heap_summary() {
            [summary.functions, summary.types] = [0, 1].map(|column| {
                let mut rows = Groups::new([profile], Level::Column(column)).rows(sort);
                rows.retain(|row| column == 0 || !row.key.is_empty());
                let is_known = rows.iter().any(|row| !row.key.is_empty());
                rows.retain(|_| {
                    is_known && columns.contains(&profile.mode().key_columns()[column])
                });
                rows
            });
        }
        summary
    }

    pub(crate) fn without_rows(groups: &Groups<'a>, filters: &[FilterEffect]) -> Summary<'a> {
        let (profile, metadata) = (groups.profile(0), groups.profile(0).metadata());
        let ratios = profile.ratios().iter().map(|it| (it.name(), profile.ratio_value(it)));
        Summary {
            mode: profile.mode().name(),
            runs: metadata.runs(),
            default_metric: profile.default_metric_index().map(|at| profile.metrics()[at].name()),
            labels: Labels(metadata),
            producers: metadata.producers().collect(),
            filters: filters_of(profile, filters),
            notes: match groups.level() {
                Level::Function => doubts([profile]),
                _ => doubts_about_paths([profile]),
            },
            metrics: totals(profile),
            ratios: ratios.collect(),
            coverage: profile.as_coverage().map(Shares::total),
            advice: None,
            key_columns: groups.key_columns(),
            rows: Vec::new(),
            functions: Vec::new(),
            types: Vec::new(),
            without_function: None,
            idle: idle(profile),
            profile,
            level: groups.level(),
            noun: groups.noun(),
        }
    }

    /// The tables to show, each with the word for one of its rows.
    pub(crate) fn tables(&self) -> Vec<(&'static str, &[Row<'a>])> {
        let mut tables = vec![(self.noun, &self.rows[..]), ("type", &self.types)];
        if self.profile.mode().is_heap_summary() {
            tables[0] = ("function", &self.functions);
        }
        // An empty profile still gets its first table.
        let is_empty = tables.iter().all(|table| table.1.is_empty());
        tables.retain(|(noun, rows)| !rows.is_empty() || is_empty && *noun != "type");
        tables
    }

    /// What the shares in one of the tables are of. With negative values the net total may be tiny,
    /// so it is the sum of magnitudes.
    pub(crate) fn whole(&self, table: &[Row], metric: usize) -> i128 {
        let rows = if self.profile.mode().is_call_tree() { &self.rows } else { table };
        let values = rows.iter().map(|row| &row.values).chain(&self.without_function);
        values.map(|values| values[metric].abs()).sum()
    }

    /// The counters by group, in order of first mention.
    pub(crate) fn counter_groups(&self) -> Vec<Vec<&Total<'a>>> {
        let (mut positions, mut groups) = (HashMap::new(), Vec::<Vec<_>>::new());
        for counter in &self.metrics {
            let position = *positions.entry(counter.group).or_insert(groups.len());
            groups.resize_with(groups.len().max(position + 1), Vec::new);
            groups[position].push(counter);
        }
        groups
    }
}

fn totals(profile: &ProfileData) -> Vec<Total<'_>> {
    // Counters that are in no group have nothing in common.
    fn kind(metric: &Metric) -> Option<(&str, &Unit)> {
        let is_part = metric.rule() == MergeRule::Sum && !metric.group().is_empty();
        is_part.then(|| (metric.group(), metric.unit()))
    }
    let all = || profile.metrics().iter().zip((0..).map(|at| profile.raw().total(at)));
    let mut wholes = HashMap::<_, (usize, i128)>::new();
    for (kind, total) in all().filter_map(|(metric, total)| Some((kind(metric)?, total))) {
        let (count, sum) = wholes.entry(kind).or_default();
        (*count, *sum) = (*count + 1, *sum + total.abs());
    }
    let whole = |metric| wholes.get(&kind(metric)?).filter(|it| it.0 > 1).map(|it| it.1);
    Vec::from_iter(all().map(|(metric, total)| Total {
        name: metric.name(),
        unit: metric.unit().name(),
        total: Amount::new(metric, total),
        rule: metric.rule().name(),
        group: Some(metric.group()).filter(|group| !group.is_empty()),
        group_total: whole(metric).map(|sum| Amount::new(metric, sum)),
        metric,
    }))
}
