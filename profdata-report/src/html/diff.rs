//! One mode of a diff.

use hashbrown::{HashMap, HashSet};
use profdata_core::printable;

use super::data::{Bar, Budget, Column, Comparison, Names, PageMetric, Section, Table};
use super::flame::Stacks;
use super::places;
use super::tables::{MOST_CELLS, key_columns, rule_remark};
use crate::compare::diff::{Basis, ModeDiff, Pair};
use crate::coverage::lines::spell;
use crate::quantity::counted;
use crate::{Diff, DiffRow};

pub fn section(whole: &Diff, diff: &ModeDiff, names: &mut Names) -> Section {
    let mode = diff.sides.mode();
    let mut section = Section::new(mode, vec![diff.heading()]);
    section.notes = whole.filters(mode).iter().map(|text| printable(text).into_owned()).collect();
    let measured = (diff.basis == Basis::Shares).then(|| measured_total(diff));
    section.comparison = Some(Comparison {
        base_scale: measured.as_ref().map(|total| {
            let [base, head] = total.values.map(|value| value.abs().max(1.0));
            head / base
        }),
        is_per_run: diff.basis == Basis::PerRun,
    });
    if let Some([base, head, delta, relative]) =
        measured.as_ref().or(diff.total.as_ref()).map(Pair::readable)
    {
        section.totals = vec![
            ("base".into(), base),
            ("head".into(), head),
            ("change".into(), format!("{delta} ({relative})")),
        ];
    }
    let shares = diff.coverage_changes().into_iter().map(|(kind, text)| (kind.to_string(), text));
    section.totals.splice(..0, shares);
    section.tables = tables(diff, names);
    if let Some(joint) = diff.sides.profiles[0].as_tree().and_then(|_| diff.joint().ok()) {
        let column =
            |value: fn([f64; 2]) -> f64| joint.cells.iter().map(|cell| value(cell.1)).collect();
        let stacks = Stacks {
            groups: &diff.groups,
            tree: &joint.tree,
            nodes: joint.cells.iter().map(|cell| cell.0).collect(),
            columns: vec![
                column(|[base, head]| base.abs().max(head.abs())),
                column(|each| each[1]),
                column(|each| each[0]),
            ],
            views: vec![Some((0, 1, Some(2)))],
        };
        section.flame = Some(stacks.flame(Budget::WHOLE, names));
        section.metrics = vec![PageMetric::of(&diff.sides.metrics[0].metric)];
    }
    section.places = places::of(&diff.groups, names);
    section
}

fn measured_total(diff: &ModeDiff) -> Pair {
    let shared = &diff.sides.metrics[0];
    Pair::new(shared.metric.unit(), diff.totals(shared), None)
}

/// The changes, with those of value types in a table of their own.
fn tables(diff: &ModeDiff, names: &mut Names) -> Vec<Table> {
    let types = (0..diff.groups.count() as u32).filter(|&id| diff.groups.is_value_type(id));
    let types: HashSet<String> = types.map(|id| diff.groups.label(id).into_owned()).collect();
    let (of_types, others): (Vec<_>, Vec<_>) = diff.rows.iter().partition(|row| {
        row.label.as_deref().or(row.key().first().copied()).is_some_and(|it| types.contains(it))
    });
    let mut tables = vec![table(diff, "Changes", diff.key_columns(), &others, names)];
    if !of_types.is_empty() {
        tables.push(table(diff, "Types", &["type"], &of_types, names));
    }
    tables
}

fn table(
    diff: &ModeDiff,
    title: &str,
    headings: &[&str],
    all_rows: &[&DiffRow],
    names: &mut Names,
) -> Table {
    let rows = &all_rows[..all_rows.len().min(MOST_CELLS / 8)];
    let mut columns =
        columns_of("", rows.iter().map(|row| row.own()).collect(), diff.metric.is_some());
    let inclusive = Vec::from_iter(rows.iter().flat_map(|row| row.with_callees()));
    if !inclusive.is_empty() {
        columns.extend(columns_of("inclusive ", inclusive, true));
    }
    let mut keys = key_columns(headings, rows.iter().map(|row| (row.key(), &row.label)), names);
    if diff.sides.mode().metrics_are_rows() {
        let metrics = diff.sides.metrics.iter().map(|shared| &shared.metric);
        let remarks: HashMap<_, _> = metrics.map(|it| (it.name(), rule_remark(it))).collect();
        let named = |name: &str| format!("{name}{}", remarks.get(name).unwrap_or(&""));
        keys[0].1 = rows.iter().map(|row| names.id(&named(row.key()[0]))).collect();
    }
    keys.retain(|(_, ids)| ids.is_empty() || ids.iter().any(|&id| id != names.id("")));
    let lines = Vec::from_iter(rows.iter().flat_map(|row| &row.lines));
    if !lines.is_empty() {
        let all = Vec::from_iter(
            lines.iter().map(|it| [&it.newly_covered, &it.no_longer_covered, &it.newly_missed]),
        );
        for (at, heading) in
            ["newly covered", "no longer covered", "new and missed"].iter().enumerate()
        {
            keys.push((
                heading.to_string(),
                all.iter().map(|it| names.id_of_whole(&spell(it[at]))).collect(),
            ));
        }
    }
    let left_out = all_rows.len() - rows.len();
    let note = (left_out > 0)
        .then(|| format!("Left out: the {} that changed least.", counted(left_out, "row")));
    Table { title: title.to_owned(), keys, columns, note }
}

/// Base, head and change. Counters have different units, so their bars show relative change.
fn columns_of(prefix: &str, pairs: Vec<Pair>, share_a_unit: bool) -> Vec<Column> {
    let texts = Vec::from_iter(pairs.iter().map(Pair::readable));
    let side = |at: usize, name: &str| Column {
        heading: format!("{prefix}{name}"),
        values: pairs.iter().map(|pair| pair.values[at]).collect(),
        texts: texts.iter().map(|each| each[at].clone()).collect(),
        ..Column::default()
    };
    let size = |pair: &Pair| {
        pair.delta()
            / if share_a_unit {
                1.0
            } else {
                pair.values[0].abs().max(pair.values[1].abs()).max(1.0)
            }
    };
    let change = Column {
        heading: format!("{prefix}change"),
        metric: None,
        values: pairs.iter().map(size).collect(),
        texts: texts.iter().map(|[.., delta, relative]| format!("{delta} {relative:>7}")).collect(),
        bar: Bar::Change,
        whole: pairs.iter().map(size).fold(0.0, |largest, each| each.abs().max(largest)),
    };
    vec![side(0, "base"), side(1, "head"), change]
}
