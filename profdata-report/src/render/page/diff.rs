//! One mode of a diff.

use hashbrown::HashMap;

use super::data::{Bar, Budget, Column, Comparison, Names, PageMetric, Section, Table};
use super::flame::Stacks;
use super::places;
use super::tables::{MOST_CELLS, key_columns};
use crate::answers::{Basis, Delta, DiffRow, ModeDiff, Status};
use crate::coverage::lines::spell;
use crate::notes::{add, doubts_about_paths};
use crate::quantity::counted;
use crate::render::flame::joint;
use crate::render::show::counter_name;

pub(super) fn section(diff: &ModeDiff, names: &mut Names) -> Section {
    let mut notes = diff.filters.clone();
    add(&mut notes, doubts_about_paths(diff.sides.profiles));
    let mut section = Section::new(diff.sides.mode(), &[diff.heading()], &notes);
    let shares = diff.total.filter(|_| diff.basis == Basis::Shares);
    section.comparison = Some(Comparison {
        base_scale: shares.map(|total| total.divisors[1] / total.divisors[0]),
        is_per_run: diff.basis == Basis::PerRun,
    });
    section.totals.extend(diff.coverage_changes().into_iter().map(|it| (it.0.to_string(), it.1)));
    if let Some([base, head, delta, relative]) = diff.total.map(|it| it.measured().readable()) {
        let totals = [("base", base), ("head", head), ("change", format!("{delta} ({relative})"))];
        section.totals.extend(totals.map(|(name, text)| (name.to_owned(), text)));
    }
    section.tables.push(table(diff, "Changes", diff.key_columns, &diff.rows, names));
    if !diff.types.is_empty() {
        section.tables.push(table(diff, "Types", &["type"], &diff.types, names));
    }
    if let Some(joint) = diff.sides.profiles[0].as_tree().and_then(|_| joint(diff).ok()) {
        let columns: [fn([f64; 2]) -> f64; 3] =
            [|[base, head]| base.abs().max(head.abs()), |each| each[1], |each| each[0]];
        let calls = columns.map(|value| {
            Some(joint.calls.as_ref()?.iter().map(|(&pair, &both)| (pair, value(both))).collect())
        });
        let stacks = Stacks {
            groups: &diff.groups,
            tree: &joint.tree,
            nodes: joint.cells.iter().map(|cell| cell.0).collect(),
            columns: columns.map(|value| joint.cells.iter().map(|it| value(it.1)).collect()).into(),
            stated_calls: calls.into(),
            views: vec![Some((0, 1, Some(2)))],
        };
        section.flame = Some(stacks.flame(Budget::WHOLE, names));
        section.metrics = vec![PageMetric::of(diff.sides.metrics[0].metric)];
    }
    section.places = places::of(&diff.groups, names);
    section
}

fn table(
    diff: &ModeDiff,
    title: &str,
    headings: &[&str],
    all_rows: &[DiffRow],
    names: &mut Names,
) -> Table {
    let rows = &all_rows[..all_rows.len().min(MOST_CELLS / 8)];
    let mut columns =
        columns_of("", rows.iter().map(|row| row.own).collect(), diff.metric.is_some());
    let inclusive = Vec::from_iter(rows.iter().flat_map(|row| row.inclusive));
    if !inclusive.is_empty() {
        columns.extend(columns_of("inclusive ", inclusive, true));
    }
    let mut keys = key_columns(headings, rows.iter().map(|row| (&row.key[..], &row.label)), names);
    if diff.sides.mode().metrics_are_rows() {
        let metrics: HashMap<_, _> =
            diff.sides.metrics.iter().map(|it| (it.metric.name(), it.metric)).collect();
        keys[0].1 = rows.iter().map(|row| names.id(&counter_name(metrics[row.key[0]]))).collect();
    }
    keys.retain(|(_, ids)| ids.is_empty() || ids.iter().any(|&id| id != names.id("")));
    let lists = Vec::from_iter(rows.iter().flat_map(|row| &row.file).map(|file| file.lists()));
    for (at, (heading, _)) in lists.first().into_iter().flatten().enumerate() {
        let texts = lists.iter().map(|list| names.id_of_whole(&spell(list[at].1)));
        keys.push((heading.to_string(), texts.collect()));
    }
    let only = [Status::New, Status::Removed]
        .map(|status| (0..rows.len()).filter(|&at| rows[at].status == Some(status)).collect());
    let left_out = all_rows.len() - rows.len();
    let note = (left_out > 0)
        .then(|| format!("Left out: the {} that changed least.", counted(left_out, "row")));
    Table { only: Some(only), note, ..Table::new(title, keys, columns) }
}

/// Base, head and change. Counters have different units, so their bars show relative change.
fn columns_of(prefix: &str, deltas: Vec<Delta>, share_a_unit: bool) -> Vec<Column> {
    let texts = Vec::from_iter(deltas.iter().map(Delta::readable));
    let side = |at: usize, name: &str| Column {
        heading: format!("{prefix}{name}"),
        values: deltas.iter().map(|delta| delta.steps()[at]).collect(),
        texts: texts.iter().map(|each| each[at].clone()).collect(),
        ..Column::default()
    };
    let size = |delta: &Delta| match delta.steps() {
        [.., change] if share_a_unit => change,
        [base, head, change] => change / base.abs().max(head.abs()).max(1.0),
    };
    let change = Column {
        heading: format!("{prefix}change"),
        metric: None,
        values: deltas.iter().map(size).collect(),
        texts: texts.iter().map(|[.., delta, relative]| format!("{delta} {relative:>7}")).collect(),
        bar: Bar::Change,
        whole: deltas.iter().map(size).fold(0.0, |largest, each| each.abs().max(largest)),
    };
    vec![side(0, "base"), side(1, "head"), change]
}
