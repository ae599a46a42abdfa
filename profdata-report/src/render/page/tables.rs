//! The tables of a profile, as the terminal has them.

use std::cmp::Reverse;

use profdata_core::Mode;

use super::data::{Bar, Budget, Column, Names, Table};
use crate::answers::Summary;
use crate::quantity::{self, counted, grouped, heading, share};
use crate::render::show::counter_name;
use crate::rows::{Row, key_text};

/// The most values in one table.
pub(super) const MOST_CELLS: usize = 80_000;

pub(super) fn of(summary: &Summary, budget: Budget, names: &mut Names) -> Vec<Table> {
    let mode = summary.profile.mode();
    let table = |(noun, rows): (&str, _)| {
        let title = match mode {
            _ if mode.is_heap_summary() => format!("By {noun}"),
            _ if mode.is_call_tree() => format!("{}{}s", noun[..1].to_uppercase(), &noun[1..]),
            _ => "Table".to_owned(),
        };
        keyed(summary, &title, (noun, rows), budget, names)
    };
    match mode {
        Mode::None | Mode::Coverage => vec![],
        _ if mode.metrics_are_rows() => counters(summary, budget, names),
        _ => summary.tables().into_iter().map(table).collect(),
    }
}

pub(super) fn key_columns<'a>(
    headings: &[&str],
    keys: impl Iterator<Item = (&'a [&'a str], &'a Option<String>)> + Clone,
    names: &mut Names,
) -> Vec<(String, Vec<u32>)> {
    let mut part = |at: usize| {
        let texts = keys.clone().map(|(key, label)| label.as_deref().or(key.get(at).copied()));
        texts.map(|text| names.id(text.unwrap_or_default())).collect()
    };
    headings.iter().enumerate().map(|(at, &heading)| (heading.to_owned(), part(at))).collect()
}

pub(super) fn keyed(
    summary: &Summary,
    title: &str,
    (noun, rows): (&str, &[Row]),
    budget: Budget,
    names: &mut Names,
) -> Table {
    let (profile, metrics) = (summary.profile, summary.profile.metrics());
    let (leading, is_tree) =
        (profile.default_metric_index().unwrap_or(0), profile.mode().is_call_tree());
    let has_value = |row: &&Row| row.self_and_inclusive().into_iter().flatten().any(|&it| it != 0);
    let mut shown = Vec::from_iter(rows.iter().filter(|row| !budget.is_slice || has_value(row)));
    // Truncate by inclusive value, so that a function such as `main`, with no self value, is kept.
    let (all, kinds) = (shown.len(), 1 + usize::from(is_tree));
    let most = budget.part_of(MOST_CELLS) / (metrics.len() * kinds).max(1);
    if all > most {
        shown.sort_by_key(|row| Reverse(row.self_and_inclusive()[1][leading].abs()));
        shown.truncate(most);
    }

    let mut columns = Vec::new();
    for (at, metric) in metrics.iter().enumerate() {
        // Inclusive times overlap, so they are shares of the self times.
        let of = profile.metric_index("time").filter(|_| metric.name() == "inclusive_time");
        let own = format!("{}{}", if is_tree { "self " } else { "" }, heading(metric));
        for (kind, heading) in [own, "inclusive".to_owned()].into_iter().take(kinds).enumerate() {
            let values = || shown.iter().map(|row| row.self_and_inclusive()[kind][at]);
            columns.push(Column {
                heading,
                metric: Some(at),
                values: values().map(|value| value as f64).collect(),
                texts: values().map(|value| quantity::value(metric.unit(), value)).collect(),
                bar: Bar::Share,
                whole: summary.whole(rows, of.unwrap_or(at)) as f64,
            });
        }
    }
    let note = (shown.len() < all).then(|| {
        let held: i128 = shown.iter().map(|row| row.values[leading].abs()).sum();
        let (whole, left_out) = (summary.whole(rows, leading), counted(all - shown.len(), "row"));
        let (metric, part) = (heading(&metrics[leading]), share(whole - held, whole));
        format!("Left out: the {left_out} with the least {metric}, which hold {part} of it.")
    });
    let keys = shown.iter().map(|row| (&row.key[..], &row.label));
    let keys = key_columns(&summary.key_headings(noun, rows), keys, names);
    Table {
        note,
        separator: key_text(profile.mode(), &["", ""]),
        ..Table::new(title, keys, columns)
    }
}

fn counters(summary: &Summary, budget: Budget, names: &mut Names) -> Vec<Table> {
    let (mut budget, mut tables) = (budget.part_of(MOST_CELLS), Vec::new());
    if let ratios @ [_, ..] = summary.profile.ratios() {
        let column = Column {
            heading: "value".to_owned(),
            values: ratios
                .iter()
                .map(|it| summary.profile.ratio_value(it).unwrap_or(0.0))
                .collect(),
            texts: ratios.iter().map(|ratio| summary.ratio_text(ratio)).collect(),
            ..Column::default()
        };
        let ids = ratios.iter().map(|ratio| names.id(ratio.name())).collect();
        tables.push(Table::new("ratios", vec![("ratio".to_owned(), ids)], vec![column]));
    }
    for mut group in summary.counter_groups() {
        let (title, whole) = (group[0].group.unwrap_or("counters"), group[0].group_total);
        let whole = whole.filter(|_| group.iter().all(|counter| counter.group_total == whole));
        let note = (group.len() > budget)
            .then(|| format!("Left out: {} more counters.", grouped(group.len() - budget)));
        group.truncate(budget);
        budget -= group.len();
        let column = Column {
            heading: "value".to_owned(),
            metric: None,
            values: group.iter().map(|counter| counter.total.steps()).collect(),
            texts: group.iter().map(|counter| counter.total.to_string()).collect(),
            bar: if whole.is_some() { Bar::Share } else { Bar::None },
            whole: whole.map_or(0.0, |whole| whole.steps()),
        };
        let ids = group.iter().map(|counter| names.id(&counter_name(counter.metric))).collect();
        tables
            .push(Table { note, ..Table::new(title, vec![("counter".into(), ids)], vec![column]) });
    }
    tables
}
