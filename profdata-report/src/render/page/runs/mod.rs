//! How the total and the largest functions or rows spread over a pack's runs.

mod history;
mod series;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use hashbrown::HashSet;
use profdata_core::raw::RunNames;
use profdata_core::{Pack, Run, printable};
use serde::Serialize;
use series::ChartSeries;

use super::data::Names;
use crate::answers::{History, Labels};
use crate::quantity::{grouped, heading};
use crate::rows::{Groups, Row};

const MOST_RUNS: usize = 20_000;
const MOST_LABELS: usize = 12;
/// The most charted values per metric. With more than two metrics, they share twice this.
const MOST_VALUES: usize = 100_000;

#[derive(Serialize)]
pub(super) struct Runs {
    titles: Vec<String>,
    /// The total if there is one, what changed in the history, and the largest functions or rows.
    series: Vec<ChartSeries>,
    history: Option<history::HistoryChart>,
    /// Each key in which the runs differ, with each run's value, or the empty name.
    labels: Vec<(String, Vec<u32>)>,
    note: Option<String>,
}

pub(super) fn of(
    groups: &Groups,
    pack: &Pack,
    rows: &[Row],
    history: Option<&History>,
    names: &mut Names,
) -> Option<Runs> {
    let (all_runs, profile) = (pack.runs(), groups.profile(0));
    let leading = profile.default_metric_index().filter(|_| all_runs.len() > 1)?;
    let runs = &all_runs[all_runs.len().saturating_sub(MOST_RUNS)..];
    let steps = history.and_then(|history| history.steps_of(pack));
    let changed: HashSet<&str> = steps
        .iter()
        .flatten()
        .filter(|it| !it.change.key.is_empty())
        .map(|it| &*it.change.label)
        .collect();

    let metrics = profile.metrics();
    let (series, left_out) = if profile.mode().metrics_are_rows() {
        let mut counters = Vec::from_iter(0..metrics.len());
        counters
            .sort_by_cached_key(|&at| (at != leading, !changed.contains(&*heading(&metrics[at]))));
        counters.truncate((MOST_VALUES / runs.len()).min(series::MOST));
        let series = counters.iter().map(|&at| ChartSeries::of_counter(profile, runs, at, names));
        (series.collect(), metrics.len() - counters.len())
    } else {
        let most = (2 * MOST_VALUES / (runs.len() * metrics.len().max(2))).min(series::MOST);
        let mut series = vec![ChartSeries::of_total(profile, runs)];
        if !changed.is_empty() {
            // A history follows a function that moved in its file, so it has groups of its own.
            let groups = Groups::new([pack], groups.level());
            let rows = groups.rows_where(0, |group| changed.contains(&*groups.label(group)));
            let chosen = largest(rows.iter().collect(), leading, most);
            series.extend(ChartSeries::of_rows(&groups, runs, &chosen, true, names));
        }
        let others = rows.iter().filter(|row| !changed.contains(&*row.name(profile.mode())));
        let chosen = largest(others.collect(), leading, most + 1 - series.len());
        series.extend(ChartSeries::of_rows(groups, runs, &chosen, false, names));
        let left_out = rows.len().saturating_sub(series.len() - 1);
        (series, left_out)
    };

    let mut notes = Vec::new();
    if runs.len() < all_runs.len() {
        notes.push(format!("Only the last {} runs are here.", grouped(runs.len())));
    }
    if left_out > 0 {
        notes.push(format!(
            "{} more cannot be chosen; `profdata blame` takes any.",
            grouped(left_out)
        ));
    }
    let sources = RunNames::new(runs.iter().map(|run| run.source()));
    let titles = runs.iter().map(|run| Labels(run.metadata()).after(&sources.short(run.source())));
    Some(Runs {
        titles: titles.map(|title| printable(&title).into_owned()).collect(),
        series,
        history: steps.and_then(|steps| history::of(history?, steps.len(), runs)),
        labels: labels(runs, names),
        note: (!notes.is_empty()).then(|| notes.join(" ")),
    })
}

fn labels(runs: &[Run], names: &mut Names) -> Vec<(String, Vec<u32>)> {
    let keys =
        BTreeSet::from_iter(runs.iter().flat_map(|run| run.metadata().labels()).map(|it| it.0));
    let values = |key| runs.iter().map(move |run| run.metadata().label(key).unwrap_or_default());
    let telling = keys.into_iter().filter(|key| values(key).min() != values(key).max());
    let each = telling
        .take(MOST_LABELS)
        .map(|key| (printable(key).into(), values(key).map(|it| names.id(it)).collect()));
    each.collect()
}

/// Picks `most` rows: half by self value, in which `rows` is sorted, and the rest by inclusive
/// value.
fn largest<'r, 'a>(mut rows: Vec<&'r Row<'a>>, metric: usize, most: usize) -> Vec<&'r Row<'a>> {
    let first = rows.len().min(most / 2);
    rows[first..].sort_by_key(|row| Reverse(row.self_and_inclusive()[1][metric].abs()));
    rows.truncate(most);
    rows
}
