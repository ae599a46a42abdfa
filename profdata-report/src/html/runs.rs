//! How the total and the largest functions or rows spread over a pack's runs.

use std::cmp::Reverse;

use hashbrown::HashMap;
use profdata_core::raw::printable;
use profdata_core::{Mode, Pack};

use serde::Serialize;

use super::HtmlReport;
use super::data::{Measure, Names, Numbers};
use crate::compare::runs::{divisor, title, total};
use crate::group::Groups;
use crate::quantity::{grouped, heading};
use crate::rows::Row;

const MOST_RUNS: usize = 20_000;
const MOST_VALUES: usize = 100_000;

#[derive(Serialize)]
pub struct Runs {
    pub titles: Vec<String>,
    /// The total if there is one, and then the largest functions or rows.
    pub series: Vec<Series>,
    pub note: Option<String>,
}

#[derive(Serialize)]
pub struct Series {
    pub name: u32,
    pub measure: Measure,
    /// For each run.
    pub values: Numbers,
}

#[derive(Clone, Debug, Default)]
pub struct Options {}

pub fn of(
    _report: &HtmlReport,
    groups: &Groups,
    pack: &Pack,
    rows: &[Row],
    names: &mut Names,
) -> Option<Runs> {
    let all_runs = pack.runs();
    let profile = groups.profile(0);
    let leading = profile.default_metric_index().filter(|_| all_runs.len() > 1)?;
    let runs = &all_runs[all_runs.len().saturating_sub(MOST_RUNS)..];
    // A row's membership of the series is a set of bits.
    let most = (MOST_VALUES / runs.len()).min(u128::BITS as usize);
    let (raw, is_counters) = (profile.raw(), profile.mode() == Mode::Counters);
    let mut series_of = |name: &str, at: usize, sums: &mut dyn Iterator<Item = i128>| {
        let metric = &profile.metrics()[at];
        let values = sums
            .zip(runs)
            .map(|(sum, run)| sum as f64 / divisor(run, metric.rule()) as f64)
            .collect();
        Series { name: names.id(name), measure: Measure::of(metric), values }
    };

    let mut series = Vec::new();
    for (at, metric) in profile.metrics().iter().enumerate().take(most) {
        let name = if is_counters { heading(metric) } else { format!("total {}", heading(metric)) };
        let totals =
            &mut runs.iter().map(|run| total(profile, run, at, |row| raw.counts_in_total(row)));
        let place = if at == leading { 0 } else { series.len() };
        series.insert(place, series_of(&name, at, totals));
    }
    let mut largest = Vec::from_iter(rows.iter().filter(|_| !is_counters));
    largest
        .sort_by_key(|row| Reverse(row.inclusive.as_ref().unwrap_or(&row.values)[leading].abs()));
    let available = if is_counters { profile.metrics().len() } else { largest.len() };
    // Half go by self value, in which order the rows already are.
    let mut chosen = Vec::from_iter(rows.iter().filter(|_| !is_counters).take(most / 2));
    for row in largest {
        if chosen.len() < most && !chosen.iter().any(|each| std::ptr::eq(*each, row)) {
            chosen.push(row);
        }
    }

    let members = members(groups, &chosen);
    let mut sums = vec![vec![0; runs.len()]; chosen.len()];
    for (at, run) in runs.iter().enumerate() {
        for (row, value) in run.cells(leading) {
            let mut bits = members[row];
            while bits != 0 {
                sums[bits.trailing_zeros() as usize][at] += raw.widen(value);
                bits &= bits - 1;
            }
        }
    }
    for (row, sums) in chosen.iter().zip(sums) {
        series.push(series_of(&row.name(profile.mode()), leading, &mut sums.into_iter()));
    }

    let mut notes = Vec::new();
    notes.extend(
        (runs.len() < all_runs.len())
            .then(|| format!("Only the last {} runs are here.", grouped(runs.len()))),
    );
    notes.extend((most < available).then(|| {
        format!("{most} of {} can be chosen; `profdata blame` takes any.", grouped(available))
    }));
    let titles = runs.iter().map(|run| printable(&title(run)).into_owned()).collect();
    Some(Runs { titles, series, note: (!notes.is_empty()).then(|| notes.join(" ")) })
}

/// For each stored row, a bit for each of the chosen rows that it counts towards.
fn members(groups: &Groups, chosen: &[&Row]) -> Vec<u128> {
    let chosen = chosen.iter().zip(0..).map(|(row, at)| (row, 1 << at));
    if let Some(coverage) = groups.profile(0).as_coverage() {
        let bits: HashMap<&str, u128> = chosen.map(|(row, bit)| (row.key[0], bit)).collect();
        let mut members = vec![0; groups.profile(0).raw().keys.rows.len()];
        for file in coverage.files() {
            let Some(&bit) = bits.get(file.path()) else { continue };
            file.stored().for_each(|(row, _)| members[row] = bit);
        }
        return members;
    }
    let mut bits = vec![0; groups.count()];
    chosen.for_each(|(row, bit)| bits[row.group as usize] = bit);
    groups.marks_of_rows(0, |group| bits[group as usize])
}
