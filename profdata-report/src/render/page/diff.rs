//! One mode of a diff.

use hashbrown::HashMap;
use profdata_core::Metric;

use super::data::{Bar, Budget, Column, Comparison, Names, Numbers, PageMetric, Section, Table};
use super::flame::Stacks;
use super::tables::{MOST_CELLS, key_columns};
use super::{Context, files, places};
use crate::answers::{Basis, Delta, DiffRow, ModeDiff, Status};
use crate::coverage::lines::spell;
use crate::coverage::{CoverageKind, Share, Shares};
use crate::notes::{add, doubts_about_paths};
use crate::quantity::{counted, in_unit};
use crate::render::flame::joint;
use crate::render::show::counter_name;
use crate::rows::key_text;

/// The costs of lines are those of `by_line`, whose sides are one version of the source each.
pub(super) fn section(
    diff: &ModeDiff,
    by_line: &ModeDiff,
    budget: Budget,
    Context { names, texts }: &mut Context,
) -> Section {
    let mut notes = diff.filters.clone();
    add(&mut notes, doubts_about_paths(diff.sides.profiles));
    let mut section = Section::new(diff.sides.mode(), &[diff.heading()], &notes);
    let shares = diff.total.filter(|_| diff.basis == Basis::Shares);
    section.comparison = Some(Comparison {
        base_scale: shares.map(|total| total.divisors[1] / total.divisors[0]),
        is_per_run: diff.basis == Basis::PerRun,
        is_of_change: false,
    });
    section.totals.extend(diff.coverage_changes().into_iter().map(|it| (it.0.to_string(), it.1)));
    if let Some([base, head, delta, relative]) =
        diff.total.filter(|_| diff.coverage.is_none()).map(|it| it.measured().readable())
    {
        let totals =
            [("before", base), ("after", head), ("change", format!("{delta} ({relative})"))];
        section.totals.extend(totals.map(|(name, text)| (name.to_owned(), text)));
    }
    section.tables.push(table(diff, "Changes", diff.key_columns, &diff.rows, budget, names));
    if !diff.types.is_empty() {
        section.tables.push(table(diff, "Types", &["type"], &diff.types, budget, names));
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
        section.flame = Some(stacks.flame(budget, names));
    }
    if diff.total.is_some() && diff.coverage.is_none() {
        section.metrics = vec![PageMetric::of(diff.sides.metrics[0].metric)];
    }
    section.files = files::of_diff(by_line, budget, texts, names);
    section.places = places::of(&diff.groups, texts.sources(), names);
    section
}

/// A row's name as the terminal prints it.
pub(super) fn name_of(diff: &ModeDiff, row: &DiffRow) -> String {
    let mut counters = diff.sides.metrics.iter().filter(|_| diff.sides.mode().metrics_are_rows());
    let counter =
        counters.find(|it| it.metric.name() == row.key[0]).map(|it| counter_name(it.metric));
    counter.or(row.label.clone()).unwrap_or_else(|| key_text(diff.sides.mode(), &row.key))
}

fn table(
    diff: &ModeDiff,
    title: &str,
    headings: &[&str],
    all_rows: &[DiffRow],
    budget: Budget,
    names: &mut Names,
) -> Table {
    let (mode, mut rows) = (diff.sides.mode(), Vec::from_iter(all_rows));
    if mode.metrics_are_rows() {
        let size = |row: &DiffRow| in_unit(row.own.unit, row.own.steps()[2]).abs();
        rows.sort_by(|a, b| size(b).total_cmp(&size(a)));
    }
    rows.truncate(budget.part_of(MOST_CELLS / 8));
    let own = Vec::from_iter(rows.iter().map(|row| row.own));
    let inclusive = Vec::from_iter(rows.iter().flat_map(|row| row.inclusive));
    let columns = match diff.coverage {
        Some(totals) => {
            coverage_columns(&rows, totals.sides().into_iter().sum::<Shares>().main_kind())
        }
        None if mode.metrics_are_rows() => counter_columns(&own),
        None if inclusive.is_empty() => columns_of("", &own),
        None => columns_of("self ", &own)
            .into_iter()
            .chain(columns_of("inclusive ", &inclusive))
            .collect(),
    };
    let mut keys = key_columns(headings, rows.iter().map(|row| (&row.key[..], &row.label)), names);
    if mode.metrics_are_rows() {
        let metrics: HashMap<_, &Metric> =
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
    // The further keys of coverage are lists of lines, and no part of a name.
    let separator = if diff.coverage.is_some() { String::new() } else { key_text(mode, &["", ""]) };
    Table { only: Some(only), note, separator, ..Table::new(title, keys, columns) }
}

fn change_column(heading: &str, values: impl Iterator<Item = f64>, texts: Vec<String>) -> Column {
    let values: Numbers = values.collect();
    let whole = values.0.iter().fold(0.0, |largest, each| each.abs().max(largest));
    Column { heading: heading.to_owned(), metric: None, values, texts, bar: Bar::Change, whole }
}

/// Before, after and change.
fn columns_of(prefix: &str, deltas: &[Delta]) -> Vec<Column> {
    let texts = Vec::from_iter(deltas.iter().map(Delta::readable));
    let side = |at: usize, name: &str| Column {
        heading: format!("{prefix}{name}"),
        values: deltas.iter().map(|delta| delta.steps()[at]).collect(),
        texts: texts.iter().map(|each| each[at].clone()).collect(),
        ..Column::default()
    };
    let changes = texts.iter().map(|[.., delta, relative]| format!("{delta} {relative:>7}"));
    let sizes = deltas.iter().map(|delta| delta.steps()[2]);
    let change = change_column(&format!("{prefix}change"), sizes, changes.collect());
    vec![side(0, "before"), side(1, "after"), change]
}

/// Counters have different units, so the relative change is a column of its own, with the bars.
fn counter_columns(deltas: &[Delta]) -> Vec<Column> {
    let texts = |at: usize| deltas.iter().map(|delta| delta.readable()[at].clone()).collect();
    let mut columns =
        Vec::from_iter(["before", "after", "change"].into_iter().enumerate().map(|(at, name)| {
            Column {
                heading: name.to_owned(),
                values: deltas.iter().map(|delta| in_unit(delta.unit, delta.steps()[at])).collect(),
                texts: texts(at),
                ..Column::default()
            }
        }));
    let steps = deltas.iter().map(Delta::steps);
    let sizes = steps.map(|[base, head, change]| change / base.abs().max(head.abs()).max(1.0));
    columns.push(change_column("relative", sizes, texts(3)));
    columns
}

/// The share that ran on each side, and its change in percentage points.
fn coverage_columns(rows: &[&DiffRow], kind: CoverageKind) -> Vec<Column> {
    let files = rows.iter().filter_map(|row| row.file.as_deref());
    let shares = Vec::from_iter(files.map(|file| file.coverage.sides().map(|side| side.get(kind))));
    let ratio = |share: Share| Some(share.hit as f64 / share.whole().filter(|&it| it > 0)? as f64);
    let side = |at: usize, name: &str| Column {
        heading: format!("{kind} {name}"),
        values: shares.iter().map(|both| ratio(both[at]).unwrap_or(-1.0)).collect(),
        texts: Vec::from_iter(shares.iter().map(|both| match both[at].whole() {
            Some(0) => "-".to_owned(),
            _ => Share::spell_both(*both)[at].clone(),
        })),
        ..Column::default()
    };
    let points = shares.iter().map(|both| Some(100.0 * (ratio(both[1])? - ratio(both[0])?)));
    let texts = points.clone().zip(rows).map(|(points, row)| match (row.status, points) {
        (Some(Status::New), _) => "new".to_owned(),
        (Some(Status::Removed), _) => "gone".to_owned(),
        (_, Some(points)) if points != 0.0 => format!("{points:+.1} points"),
        (_, Some(_)) => "0".to_owned(),
        (_, None) => "-".to_owned(),
    });
    let change =
        change_column("change", points.clone().map(Option::unwrap_or_default), texts.collect());
    vec![side(0, "before"), side(1, "after"), Column { bar: Bar::Gain, ..change }]
}
