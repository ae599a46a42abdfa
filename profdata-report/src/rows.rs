//! The rows that every report of a profile shows, so that they all give the same numbers.

use std::borrow::Cow;
use std::cmp::Reverse;

use profdata_core::raw::{NodeId, sums_by_group};
use profdata_core::{Mode, ProfileData};

use crate::Error;
use crate::coverage::share::Shares;
use crate::group::{GroupBy, Groups, Level, NO_GROUP, Place, levels};
use crate::text::key_text;

/// The order of a report's rows, largest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortBy {
    /// By self value.
    #[default]
    Own,
    /// By the value with all that it calls, where the mode knows that.
    Inclusive,
}

/// A table's row, a call tree's function, or a source file.
#[derive(Clone, Debug, Default)]
pub struct Row<'a> {
    /// Its id in [`Groups`], or `NO_GROUP` for a covered file.
    pub group: u32,
    pub key: Vec<&'a str>,
    pub place: Place<'a>,
    /// If the key alone does not tell the row from the others.
    pub label: Option<String>,
    /// By metric.
    pub values: Vec<i128>,
    /// By metric, for a function.
    pub inclusive: Option<Vec<i128>>,
    pub coverage: Option<Shares>,
    /// A heap summary's row by type alone, which repeats what the rows by function hold.
    pub is_second_view: bool,
}

impl Row<'_> {
    /// The row's name for people.
    pub fn name(&self, mode: Mode) -> Cow<'_, str> {
        self.label.as_deref().map_or_else(|| key_text(mode, &self.key).into(), Cow::from)
    }
}

/// The groups of each of some profiles of different modes.
pub fn groups_of_each<'a>(
    profiles: impl IntoIterator<Item = &'a ProfileData>,
    by: &GroupBy,
) -> Result<Vec<Groups<'a>>, Error> {
    let profiles = Vec::from_iter(profiles.into_iter().map(|profile| [profile]));
    let each = levels(by, &profiles)?.into_iter().zip(profiles);
    Ok(each.map(|(level, profile)| Groups::new(profile, level)).collect())
}

/// The groups of one profile.
pub fn groups_of<'a>(profile: &'a ProfileData, by: &GroupBy) -> Result<Groups<'a>, Error> {
    Ok(groups_of_each([profile], by)?.remove(0))
}

/// A profile's rows as they are stored, or by function name.
pub fn by_name(profile: &ProfileData) -> Vec<Row<'_>> {
    sorted(&Groups::new([profile], Level::Name), SortBy::Own)
}

/// The rows that one side has, in order of key.
pub fn of_side<'a>(groups: &Groups<'a>, side: usize) -> Vec<Row<'a>> {
    of_side_where(groups, side, |_| true)
}

/// Like [`of_side`], for the groups that are wanted.
pub fn of_side_where<'a>(
    groups: &Groups<'a>,
    side: usize,
    is_wanted: impl Fn(u32) -> bool,
) -> Vec<Row<'a>> {
    let (profile, raw) = (groups.profile(side), groups.profile(side).raw());
    if let Some(coverage) = profile.as_coverage() {
        return Vec::from_iter(coverage.files().map(|file| Row {
            group: NO_GROUP,
            key: vec![file.path()],
            values: vec![file.executions().cast_signed()],
            coverage: Some(Shares::of_file(&file)),
            ..Row::default()
        }));
    }
    if groups.is_tree() {
        let sums = sums_by_group(raw, groups.count(), |node| groups.of_node(side, node));
        return Vec::from_iter(sums.into_iter().filter(|each| is_wanted(each.0)).map(
            |(group, [values, inclusive])| {
                let (key, label) = (groups.key(group), groups.label(group));
                let label = (label != key[0]).then(|| label.into_owned());
                let (place, inclusive) = (groups.place(group), Some(inclusive));
                Row { group, key, place, label, values, inclusive, ..Row::default() }
            },
        ));
    }
    let stored = (0..raw.keys.rows.len()).map(|row| (groups.of_row(side, row), row));
    let mut stored = Vec::from_iter(stored.filter(|each| each.0 != NO_GROUP && is_wanted(each.0)));
    stored.sort();
    Vec::from_iter(stored.chunk_by(|a, b| a.0 == b.0).map(|same| {
        let totals = raw.metrics.iter().zip(&raw.columns).map(|(metric, column)| {
            metric.rule().total(same.iter().map(|&(_, row)| column[row].into()))
        });
        let (group, is_second_view) = (same[0].0, !groups.counts(side, same[0].1));
        Row {
            group,
            key: groups.key(group),
            values: totals.collect(),
            is_second_view,
            ..Row::default()
        }
    }))
}

/// Visits each group that one side has, with its self and its inclusive value of one metric. The
/// latter is 0 in a table.
pub fn values_of_side(
    groups: &Groups,
    side: usize,
    metric: usize,
    mut visit: impl FnMut(u32, [i128; 2]),
) {
    if !groups.is_tree() {
        let rows = of_side(groups, side).into_iter();
        return rows.for_each(|row| visit(row.group, [row.values[metric], 0]));
    }
    let raw = groups.profile(side).raw();
    for (group, sums) in sums_by_group(raw, groups.count(), |node| groups.of_node(side, node)) {
        visit(group, sums.map(|values| values[metric]));
    }
}

/// The first side's rows, largest first by the default metric, except that source files are in
/// order of path. Ties go by the other value or the other metrics, and then stay in order of key.
pub fn sorted<'a>(groups: &Groups<'a>, by: SortBy) -> Vec<Row<'a>> {
    let (profile, mut rows) = (groups.profile(0), of_side(groups, 0));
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

/// A heap summary by function and by type, as far as it knows them.
pub fn heap_views(profile: &ProfileData, by: SortBy) -> Vec<(&'static str, Vec<Row<'_>>)> {
    let view = |column: usize| {
        let groups = Groups::new([profile], Level::Column(column));
        let mut rows = sorted(&groups, by);
        rows.retain(|row| column == 0 || !row.key.is_empty());
        rows.iter().any(|row| !row.key.is_empty()).then(|| (groups.noun(), rows))
    };
    (0..2).filter_map(view).collect()
}

/// The values of a call tree's samples that have no stack, and so belong to no function.
pub fn without_stack(profile: &ProfileData) -> Option<Vec<i128>> {
    let raw = profile.raw();
    let count = raw.keys.rows.tree.partition_point(|row| row.0 == NodeId::ROOT);
    let sum = |column: &Vec<i64>| column[..count].iter().copied().map(i128::from).sum();
    (count > 0).then(|| raw.columns.iter().map(sum).collect())
}
