//! The rows of a profile with their sums, which every answer about it shows.

use std::borrow::Cow;
use std::cmp::Reverse;

use profdata_core::raw::{NodeId, sums_by_group};
use profdata_core::{MergeRule, Mode, ProfileData, Run};
use serde::{Deserialize, Serialize};

use super::{Groups, Level, NO_GROUP, Place, key_text};
use crate::coverage::Shares;
use crate::quantity::ByMetric;

/// The order of a report's rows, largest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SortBy {
    /// By self value.
    #[default]
    #[serde(rename = "self")]
    Own,
    /// By the value with all that it calls, where the mode knows that.
    Inclusive,
}

/// A table's row, a call tree's function, or a source file.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Row<'a> {
    pub key: Vec<&'a str>,
    #[serde(flatten)]
    pub place: Place<&'a str>,
    /// A function's are its self values.
    pub values: ByMetric<'a>,
    /// For a function: the stacks that hold it, each counted once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inclusive: Option<ByMetric<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Box<Shares>>,
    /// Its id in [`Groups`], or `NO_GROUP` for a covered file.
    #[serde(skip)]
    pub(crate) group: u32,
    /// If the key alone does not tell the row from the others.
    #[serde(skip)]
    pub(crate) label: Option<String>,
    /// A heap summary's row by type alone, which repeats what the rows by function hold.
    #[serde(skip)]
    is_second_view: bool,
}

impl Row<'_> {
    /// The row's name for people.
    pub(crate) fn name(&self, mode: Mode) -> Cow<'_, str> {
        self.label.as_deref().map_or_else(|| key_text(mode, &self.key).into(), Cow::from)
    }

    /// A table's row calls nothing, so its inclusive values are its own.
    pub(crate) fn self_and_inclusive(&self) -> [&[i128]; 2] {
        [&self.values, self.inclusive.as_ref().unwrap_or(&self.values)]
    }
}

/// Adds each file to every folder around it. A file that is in none is in `.`.
fn by_folder<'a>(
    files: impl Iterator<Item = (&'a str, (u128, Shares))>,
) -> Vec<(&'a str, (u128, Shares))> {
    let mut folders = std::collections::BTreeMap::<_, (u128, Shares)>::new();
    for (path, (executions, shares)) in files {
        let around =
            path.match_indices(['/', '\\']).map(|(at, _)| &path[..at]).filter(|it| !it.is_empty());
        for folder in around.clone().chain(around.count().eq(&0).then_some(".")) {
            let sum = folders.entry(folder).or_default();
            *sum = (sum.0 + executions, [sum.1, shares].into_iter().sum());
        }
    }
    folders.into_iter().collect()
}

impl<'a> Groups<'a> {
    fn tree_sums(&self, side: usize) -> Vec<(u32, [Vec<i128>; 2])> {
        let (of_node, stated) = (|it| self.of_node(side, it), |it| self.function_of(side, it));
        sums_by_group(self.profile(side).raw(), self.count(), of_node, stated)
    }

    /// The rows that one side has and that are wanted, in order of key.
    pub(crate) fn rows_where(&self, side: usize, is_wanted: impl Fn(u32) -> bool) -> Vec<Row<'a>> {
        let (profile, raw) = (self.profile(side), self.profile(side).raw());
        let by_metric = |values| ByMetric(profile.metrics(), values);
        if let Some(coverage) = profile.as_coverage() {
            let files =
                coverage.files().map(|it| (it.path(), (it.executions(), Shares::of_file(&it))));
            let sums = if self.level == Level::Folder { by_folder(files) } else { files.collect() };
            return Vec::from_iter(sums.into_iter().map(|(path, (executions, shares))| Row {
                group: NO_GROUP,
                key: vec![path],
                values: by_metric(vec![executions.cast_signed()]),
                coverage: Some(Box::new(shares)),
                ..Row::default()
            }));
        }
        if self.is_tree() {
            let sums = self.tree_sums(side);
            let wanted = sums.into_iter().filter(|each| is_wanted(each.0));
            return Vec::from_iter(wanted.map(|(group, sums)| {
                let (key, place, label) = (self.key(group), self.place(group), self.label(group));
                let label = (label != key[0]).then(|| label.into_owned());
                let [values, inclusive] = sums.map(by_metric);
                Row {
                    group,
                    key,
                    place,
                    label,
                    values,
                    inclusive: Some(inclusive),
                    ..Row::default()
                }
            }));
        }
        let stored = (0..raw.keys.rows.len()).map(|row| (self.of_row(side, row), row));
        let mut stored = Vec::from_iter(stored.filter(|it| it.0 != NO_GROUP && is_wanted(it.0)));
        stored.sort();
        Vec::from_iter(stored.chunk_by(|a, b| a.0 == b.0).map(|same| {
            let totals = raw.metrics.iter().zip(&raw.columns).map(|(metric, column)| {
                metric.rule().total(same.iter().map(|&(_, row)| column[row].into()))
            });
            let (group, is_second_view) = (same[0].0, !self.counts(side, same[0].1));
            let (key, values) = (self.key(group), by_metric(totals.collect()));
            Row { group, key, values, is_second_view, ..Row::default() }
        }))
    }

    /// The first side's rows other than value types, largest first.
    pub(crate) fn rows(&self, by: SortBy) -> Vec<Row<'a>> {
        self.sorted(self.rows_where(0, |group| !self.is_value_type(group)), by)
    }

    /// The first side's value types, largest first.
    pub(crate) fn types(&self, by: SortBy) -> Vec<Row<'a>> {
        let types =
            self.with_types_apart().map(|all| all.rows_where(0, |it| all.is_value_type(it)));
        self.sorted(types.unwrap_or_default(), by)
    }

    /// Sorts by the default metric, but leaves source files in order of path. Ties go by the other
    /// value or the other metrics, and then stay in order of key.
    fn sorted(&self, mut rows: Vec<Row<'a>>, by: SortBy) -> Vec<Row<'a>> {
        let profile = self.profile(0);
        let metric = profile.default_metric_index().filter(|_| profile.mode() != Mode::Coverage);
        let Some(metric) = metric else { return rows };
        let stored_inclusive = profile.metric_index("inclusive_time").unwrap_or(metric);
        rows.sort_by_cached_key(|row| {
            let own = row.values[metric];
            let sizes = match (&row.inclusive, by) {
                (Some(inclusive), SortBy::Own) => [own, inclusive[metric]],
                (Some(inclusive), SortBy::Inclusive) => [inclusive[metric], own],
                (None, SortBy::Own) => [own, *row.values.iter().find(|&&it| it != 0).unwrap_or(&0)],
                (None, SortBy::Inclusive) => [row.values[stored_inclusive], own],
            };
            (row.is_second_view, Reverse(sizes.map(i128::abs)))
        });
        rows
    }
}

/// Each group that one side has, with its self and its inclusive value of one metric.
pub(crate) fn self_and_inclusive(
    groups: &Groups,
    side: usize,
    metric: usize,
) -> Vec<(u32, [i128; 2])> {
    if !groups.is_tree() {
        let rows = groups.rows_where(side, |_| true).into_iter();
        return rows.map(|row| (row.group, [row.values[metric]; 2])).collect();
    }
    let sums = groups.tree_sums(side);
    sums.into_iter().map(|(group, sums)| (group, sums.map(|values| values[metric]))).collect()
}

/// The values of a call tree's samples that belong to no function: those whose stack is empty, or
/// only a value type.
pub(crate) fn without_function<'a>(groups: &Groups<'a>) -> Option<ByMetric<'a>> {
    let raw = groups.profile(0).raw();
    let is_outside = |&row: &usize| match raw.keys.rows.tree[row].0 {
        NodeId::ROOT => true,
        node => {
            raw.keys.nodes[node.index()].parent == NodeId::ROOT
                && groups.is_value_type(groups.of_node(0, node))
        }
    };
    let rows = Vec::from_iter((0..raw.keys.rows.tree.len()).filter(is_outside));
    let sum = |column: &Vec<i64>| rows.iter().map(|&row| i128::from(column[row])).sum();
    (!rows.is_empty()).then(|| ByMetric(&raw.metrics, raw.columns.iter().map(sum).collect()))
}

/// The values of a call tree's idle samples, if it has any.
pub(crate) fn idle(profile: &ProfileData) -> Option<ByMetric<'_>> {
    let (raw, rows) = (profile.raw(), profile.raw().keys.idle_rows());
    let sum = |column: &Vec<i64>| {
        column.iter().zip(&rows).filter(|it| *it.1).map(|it| i128::from(*it.0)).sum()
    };
    rows.contains(&true).then(|| ByMetric(&raw.metrics, raw.columns.iter().map(sum).collect()))
}

/// A run's total of one metric over the stored rows for which `counts` is true.
pub(crate) fn run_total(
    merged: &ProfileData,
    run: &Run,
    metric: usize,
    counts: impl Fn(usize) -> bool,
) -> i128 {
    let raw = merged.raw();
    let cells = run.cells(metric).filter(|&(row, _)| counts(row));
    raw.metrics[metric].rule().total(cells.map(|(_, value)| raw.widen(value)))
}

/// What to divide by for a value per run: the number of runs merged into this one, or 1 for a
/// maximum or minimum.
pub(crate) fn divisor(run: &Run, rule: MergeRule) -> u64 {
    if rule == MergeRule::Sum { run.metadata().runs().max(1) } else { 1 }
}
