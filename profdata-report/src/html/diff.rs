//! One mode of a diff.

use profdata_core::raw::printable;

use super::data::{Bar, Column, Measure, Names, Section, Table};
use super::flame::Stacks;
use super::tables::{MOST_CELLS, key_columns};
use crate::Diff;
use crate::compare::diff::{Basis, ModeDiff, Pair};
use crate::coverage::lines::spell;
use crate::quantity::counted;

pub fn section(whole: &Diff, diff: &ModeDiff, names: &mut Names) -> Section {
    let mode = diff.sides.mode();
    let mut section = Section::new(mode, vec![diff.heading()]);
    section.notes = whole.filters(mode).iter().map(|text| printable(text).into_owned()).collect();
    if let Some([base, head, delta, relative]) =
        diff.total.as_ref().filter(|_| diff.basis != Basis::Shares).map(Pair::readable)
    {
        section.totals = vec![
            ("base".into(), base),
            ("head".into(), head),
            ("change".into(), format!("{delta} ({relative})")),
        ];
    }
    let shares = diff.coverage_changes().into_iter().map(|(kind, text)| (kind.to_string(), text));
    section.totals.splice(..0, shares);
    section.tables = vec![table(diff, names)];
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
        section.flame = Some(stacks.flame(names));
        section.metrics = vec![Measure::of(&diff.sides.metrics[0].metric)];
    }
    section
}

fn table(diff: &ModeDiff, names: &mut Names) -> Table {
    let rows = &diff.rows[..diff.rows.len().min(MOST_CELLS / 8)];
    let mut columns =
        columns_of("", rows.iter().map(|row| &row.own).collect(), diff.metric.is_some());
    let inclusive = Vec::from_iter(rows.iter().flat_map(|row| &row.inclusive));
    if !inclusive.is_empty() {
        columns.extend(columns_of("inclusive ", inclusive, true));
    }
    let mut keys =
        key_columns(diff.key_columns(), rows.iter().map(|row| (row.key(), &row.label)), names);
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
                all.iter().map(|it| names.id(&spell(it[at]))).collect(),
            ));
        }
    }
    let left_out = diff.rows.len() - rows.len();
    let note = (left_out > 0)
        .then(|| format!("Left out: the {} that changed least.", counted(left_out, "row")));
    Table { title: "Changes".to_owned(), keys, columns, note }
}

/// Base, head and change. Counters have different units, so their bars show relative change.
fn columns_of(prefix: &str, pairs: Vec<&Pair>, share_a_unit: bool) -> Vec<Column> {
    let texts = Vec::from_iter(pairs.iter().map(|pair| pair.readable()));
    let side = |at: usize, name: &str| Column {
        heading: format!("{prefix}{name}"),
        values: pairs.iter().map(|pair| pair.values[at]).collect(),
        texts: texts.iter().map(|each| each[at].clone()).collect(),
        ..Column::default()
    };
    let size = |pair: &&Pair| {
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
