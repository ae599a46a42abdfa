//! The rows that every report of a profile shows, so that they all give the same numbers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use profdata_core::raw::{NodeId, Shape};
use profdata_core::{CoverageSummary, FoundAndHit, Mode, ProfileData};

/// A table's row, a call tree's function, or a source file.
#[derive(Clone, Debug, Default)]
pub struct Row<'a> {
    pub key: Vec<&'a str>,
    /// By metric.
    pub values: Vec<i128>,
    /// By metric, for a function.
    pub inclusive: Option<Vec<i128>>,
    pub coverage: Option<CoverageSummary>,
    /// A heap summary's row by type alone, which repeats what the rows by function hold.
    pub is_second_view: bool,
}

/// Largest first by the default metric, except that source files are in order of path.
pub fn rows(profile: &ProfileData) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    if let Some(coverage) = profile.as_coverage() {
        let raw = profile.raw();
        let mut counts = raw.columns[0].iter().map(|&count| raw.widen(count));
        let sites = raw.keys.rows.coverage.by_file();
        rows.extend(coverage.files().zip(sites).map(|(file, sites)| Row {
            key: vec![file.path()],
            values: vec![counts.by_ref().take(sites.len()).sum()],
            coverage: Some(file.summary()),
            ..Row::default()
        }));
        return rows;
    }
    if let Some(table) = profile.as_table() {
        rows.extend(table.rows().map(|row| Row {
            key: row.key(),
            values: row.values().map(i128::from).collect(),
            is_second_view: !row.counts_in_total(),
            ..Row::default()
        }));
    }
    if let Some(tree) = profile.as_tree() {
        rows.extend(tree.functions().into_iter().map(|function| Row {
            key: vec![function.name()],
            values: function.self_values().to_vec(),
            inclusive: Some(function.inclusive_values().to_vec()),
            ..Row::default()
        }));
    }
    sort(profile, &mut rows);
    rows
}

/// The names of the parts of a row's key.
pub fn key_columns(mode: Mode) -> &'static [&'static str] {
    match mode.shape() {
        Shape::Table => mode.key_columns(),
        Shape::Tree => &["function"],
        Shape::Coverage => &["file"],
    }
}

/// Ties go by inclusive value or the other metrics, and then stay in order of key.
fn sort(profile: &ProfileData, rows: &mut [Row]) {
    let Some(metric) = profile.default_metric_index() else { return };
    rows.sort_by_cached_key(|row| {
        let second = match &row.inclusive {
            Some(inclusive) => inclusive[metric],
            None => row.values.iter().copied().find(|&value| value != 0).unwrap_or(0),
        };
        (row.is_second_view, Reverse((row.values[metric].abs(), second.abs())))
    });
}

/// Adds up the rows that agree in one part of their key.
pub fn by_part<'r, 'a: 'r>(
    profile: &ProfileData,
    rows: impl Iterator<Item = &'r Row<'a>>,
    part: usize,
) -> Vec<Row<'a>> {
    let metrics = profile.metrics();
    let mut groups: BTreeMap<&str, Vec<&Row>> = BTreeMap::new();
    for row in rows {
        groups.entry(row.key.get(part).unwrap_or(&"")).or_default().push(row);
    }
    let sums = groups.into_iter().map(|(name, rows)| {
        let total = |at: usize| metrics[at].rule().total(rows.iter().map(|row| row.values[at]));
        Row { key: vec![name], values: (0..metrics.len()).map(total).collect(), ..Row::default() }
    });
    let mut sums = Vec::from_iter(sums);
    sort(profile, &mut sums);
    sums
}

/// A heap summary by function and by type, as far as it knows them.
pub fn heap_views<'a>(
    profile: &ProfileData,
    rows: &[Row<'a>],
) -> Vec<(&'static str, Vec<Row<'a>>)> {
    let has_second_view = rows.iter().any(|row| row.is_second_view);
    let counted = rows.iter().filter(|row| !row.is_second_view);
    let typed =
        rows.iter().filter(|row| row.is_second_view == has_second_view && row.key.len() == 2);
    let mut views =
        vec![("function", by_part(profile, counted, 0)), ("type", by_part(profile, typed, 1))];
    views.retain(|(_, rows)| rows.iter().any(|row| !row.key[0].is_empty()));
    views
}

/// The values of a call tree's samples that have no stack, and so belong to no function.
pub fn without_stack(profile: &ProfileData) -> Option<Vec<i128>> {
    let raw = profile.raw();
    let count = raw.keys.rows.tree.partition_point(|row| row.0 == NodeId::ROOT);
    let sum = |column: &Vec<i64>| column[..count].iter().copied().map(i128::from).sum();
    (count > 0).then(|| raw.columns.iter().map(sum).collect())
}

/// The kinds of thing that coverage counts, by name.
pub fn coverage_kinds(summary: &CoverageSummary) -> [(&'static str, FoundAndHit); 4] {
    [
        ("lines", summary.lines()),
        ("functions", summary.functions()),
        ("branches", summary.branches()),
        ("statements", summary.statements()),
    ]
}
