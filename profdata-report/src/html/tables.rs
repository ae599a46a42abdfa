//! The tables of a profile, from the same rows as the terminal's.

use profdata_core::{MergeRule, Metric, Mode, ProfileData, printable};

use super::data::{Bar, Budget, Column, Names, Table};
use crate::SortBy;
use crate::group::Groups;
use crate::quantity::{self, counted, grouped, heading, share};
use crate::rows::{Row, heap_views, sorted, without_stack};
use crate::text::{counter_groups, ratio_text, wholes};

/// The most values in one table.
pub const MOST_CELLS: usize = 80_000;

pub fn of(groups: &Groups, budget: Budget, names: &mut Names) -> Vec<Table> {
    let (profile, columns) = (groups.profile(0), groups.key_columns());
    let mut table = |title: &str, keys: &[&str], mut rows: Vec<Row>| {
        let has_value =
            |row: &Row| row.inclusive.iter().flatten().chain(&row.values).any(|&it| it != 0);
        rows.retain(|row| !budget.is_slice || has_value(row));
        keyed_within(budget, profile, title, keys, &rows, names)
    };
    match profile.mode() {
        Mode::None | Mode::Coverage => vec![],
        mode if mode.metrics_are_rows() => counters(profile, budget, names),
        mode if mode.is_heap_summary() => {
            let views = heap_views(profile, SortBy::Own).into_iter();
            views
                .filter(|(noun, _)| columns.contains(noun))
                .map(|(noun, rows)| table(&format!("By {noun}"), &[noun], rows))
                .collect()
        }
        _ if groups.is_tree() => {
            let noun = groups.noun();
            let title = format!("{}{}s", noun[..1].to_uppercase(), &noun[1..]);
            let (types, mut functions): (Vec<_>, Vec<_>) = sorted(groups, SortBy::Own)
                .into_iter()
                .partition(|row| groups.is_value_type(row.group));
            if types.is_empty() {
                return vec![table(&title, &[noun], functions)];
            }
            functions = sorted(&groups.with_types_in_callers(), SortBy::Own);
            functions.retain(|row| !groups.is_value_type(row.group));
            let mut tables =
                vec![table(&title, &[noun], functions), table("Types", &["type"], types)];
            // Some stacks have no type and some no function, so neither table has the whole.
            for column in tables.iter_mut().flat_map(|table| &mut table.columns) {
                let values = column.metric.iter().flat_map(|&at| &profile.raw().columns[at]);
                column.whole = values.map(|&value| (value as f64).abs()).sum();
            }
            tables
        }
        _ => {
            let rows = sorted(groups, SortBy::Own);
            let parts = rows.iter().map(|row| row.key.len()).max().unwrap_or(1).max(1);
            vec![table("Table", &columns[..parts], rows)]
        }
    }
}

pub fn key_columns<'a>(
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

pub fn keyed(
    profile: &ProfileData,
    title: &str,
    keys: &[&str],
    rows: &[Row],
    names: &mut Names,
) -> Table {
    keyed_within(Budget::WHOLE, profile, title, keys, rows, names)
}

fn keyed_within(
    budget: Budget,
    profile: &ProfileData,
    title: &str,
    keys: &[&str],
    rows: &[Row],
    names: &mut Names,
) -> Table {
    let (metrics, is_tree) = (profile.metrics(), profile.as_tree().is_some());
    let leading = profile.default_metric_index().unwrap_or(0);
    // Truncate by inclusive value, so that a function such as `main`, with no self value, is kept.
    let mut shown = Vec::from_iter(rows);
    let most = budget.part_of(MOST_CELLS) / (metrics.len() * if is_tree { 2 } else { 1 }).max(1);
    if shown.len() > most {
        shown.sort_by_key(|row| {
            std::cmp::Reverse(row.inclusive.as_ref().unwrap_or(&row.values)[leading].abs())
        });
        shown.truncate(most);
    }

    let nameless = without_stack(profile);
    let whole = |at: usize| {
        rows.iter().map(|row| row.values[at].abs()).sum::<i128>()
            + nameless.as_ref().map_or(0, |values| values[at].abs())
    };
    let mut columns = Vec::new();
    for (at, metric) in metrics.iter().enumerate() {
        // Inclusive times overlap, so they are shares of the self times.
        let of = profile
            .metric_index("time")
            .filter(|_| metric.name() == "inclusive_time")
            .unwrap_or(at);
        let mut push = |heading: String, values: Vec<i128>| {
            let texts = values.iter().map(|&value| quantity::value(metric.unit(), value)).collect();
            let values = values.into_iter().map(|value| value as f64).collect();
            columns.push(Column {
                heading,
                metric: Some(at),
                values,
                texts,
                bar: Bar::Share,
                whole: whole(of) as f64,
            });
        };
        let own = shown.iter().map(|row| row.values[at]).collect();
        if is_tree {
            push(format!("self {}", heading(metric)), own);
            push(
                "inclusive".to_owned(),
                shown.iter().flat_map(|row| &row.inclusive).map(|values| values[at]).collect(),
            );
        } else {
            push(heading(metric), own);
        }
    }
    let note = (shown.len() < rows.len()).then(|| {
        let part = share(
            whole(leading) - shown.iter().map(|row| row.values[leading].abs()).sum::<i128>(),
            whole(leading),
        );
        let left_out = counted(rows.len() - shown.len(), "row");
        format!(
            "Left out: the {left_out} with the least {}, which hold {part} of it.",
            heading(&metrics[leading])
        )
    });
    Table {
        title: title.to_owned(),
        keys: key_columns(keys, shown.iter().map(|row| (&row.key[..], &row.label)), names),
        columns,
        note,
    }
}

/// What follows the name of a counter that is not a sum.
pub fn rule_remark(metric: &Metric) -> &'static str {
    match metric.rule() {
        MergeRule::Max => " (max)",
        MergeRule::Min => " (min)",
        _ => "",
    }
}

fn counters(profile: &ProfileData, budget: Budget, names: &mut Names) -> Vec<Table> {
    let mut budget = budget.part_of(MOST_CELLS);
    let mut tables = Vec::new();
    for mut group in counter_groups(profile) {
        let title = Some(group[0].0.group()).filter(|name| !name.is_empty()).unwrap_or("counters");
        let wholes = Vec::from_iter(wholes(&group));
        let is_one_whole = |(unit, _): &&(_, i128)| {
            group.iter().all(|(each, _)| each.unit() == *unit && each.rule() == Default::default())
        };
        let whole = wholes.first().filter(is_one_whole).map(|each| each.1 as f64);
        let note = (group.len() > budget)
            .then(|| format!("Left out: {} more counters.", grouped(group.len() - budget)));
        group.truncate(budget);
        budget -= group.len();
        let column = Column {
            heading: "value".to_owned(),
            metric: None,
            values: group.iter().map(|each| each.1 as f64).collect(),
            texts: group
                .iter()
                .map(|(metric, value)| quantity::value(metric.unit(), *value))
                .collect(),
            bar: if whole.is_some() { Bar::Share } else { Bar::None },
            whole: whole.unwrap_or(0.0),
        };
        let keys = vec![(
            "counter".to_owned(),
            group.iter().map(|each| names.id(&(heading(each.0) + rule_remark(each.0)))).collect(),
        )];
        tables.push(Table {
            title: printable(title).into_owned(),
            keys,
            columns: vec![column],
            note,
        });
    }
    if let ratios @ [_, ..] = profile.ratios() {
        let column = Column {
            heading: "value".to_owned(),
            values: ratios.iter().map(|ratio| profile.ratio_value(ratio).unwrap_or(0.0)).collect(),
            texts: ratios.iter().map(|ratio| ratio_text(profile, ratio)).collect(),
            ..Column::default()
        };
        let keys =
            vec![("ratio".to_owned(), ratios.iter().map(|ratio| names.id(ratio.name())).collect())];
        tables.insert(
            0,
            Table { title: "ratios".to_owned(), keys, columns: vec![column], note: None },
        );
    }
    tables
}
