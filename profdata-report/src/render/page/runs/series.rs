//! The value of a total, a counter or a row in each run.

use hashbrown::HashMap;
use profdata_core::{Metric, ProfileData, Run};
use serde::Serialize;

use crate::quantity::heading;
use crate::render::page::data::{Names, Numbers, PageMetric};
use crate::rows::{Groups, NO_GROUP, Row, divisor, run_total};

/// A bitset of the series that a stored row counts towards.
type Members = u128;
pub(super) const MOST: usize = Members::BITS as usize;

#[derive(Serialize)]
pub(super) struct ChartSeries {
    /// `None` for the total.
    name: Option<u32>,
    /// For each metric. A counter has only itself.
    metrics: Vec<Values>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Values {
    measure: PageMetric,
    /// For each run.
    values: Numbers,
    /// Whether they include all that a function calls.
    is_inclusive: bool,
    /// Self values beside inclusive ones.
    own: Option<Numbers>,
}

impl ChartSeries {
    pub(super) fn of_total(profile: &ProfileData, runs: &[Run]) -> ChartSeries {
        // Inclusive times overlap, so their total is that of the self times.
        let summed = |at| time_columns(profile).filter(|it| it[1] == at).map_or(at, |it| it[0]);
        let metrics = (0..profile.metrics().len()).map(|at| totals(profile, runs, summed(at)));
        ChartSeries { name: None, metrics: metrics.collect() }
    }

    pub(super) fn of_counter(
        profile: &ProfileData,
        runs: &[Run],
        at: usize,
        names: &mut Names,
    ) -> ChartSeries {
        let name = Some(names.id(&heading(&profile.metrics()[at])));
        ChartSeries { name, metrics: vec![totals(profile, runs, at)] }
    }

    /// Takes at most [`MOST`] rows. With `with_own`, a call tree's functions also get their self
    /// values in the default metric.
    pub(super) fn of_rows(
        groups: &Groups,
        runs: &[Run],
        rows: &[&Row],
        with_own: bool,
        names: &mut Names,
    ) -> Vec<ChartSeries> {
        let profile = groups.profile(0);
        let mut series = Vec::from_iter(rows.iter().map(|row| ChartSeries {
            name: Some(names.id(&row.name(profile.mode()))),
            metrics: Vec::new(),
        }));
        let by_row = |members: &[Members], at| sums(profile, runs, members, rows.len(), at);
        for (at, metric) in profile.metrics().iter().enumerate() {
            let inclusive = members(groups, rows, Some(at));
            let times =
                time_columns(profile).filter(|times| times.contains(&at) && !groups.is_tree());
            let is_leading = Some(at) == profile.default_metric_index();
            let own = match times {
                Some([own, _]) if own == at => by_row(&inclusive, own),
                _ if with_own && is_leading && groups.is_tree() => {
                    by_row(&members(groups, rows, None), at)
                }
                _ => Vec::new(),
            };
            let (mut own, is_inclusive) = (own.into_iter(), groups.is_tree() || times.is_some());
            let values = by_row(&inclusive, times.map_or(at, |times| times[1]));
            for (series, values) in series.iter_mut().zip(values) {
                let measure = PageMetric::of(metric);
                series.metrics.push(Values { measure, values, is_inclusive, own: own.next() });
            }
        }
        series
    }
}

/// A summary's metrics of self and of inclusive time, if it has both in one unit.
fn time_columns(profile: &ProfileData) -> Option<[usize; 2]> {
    let columns = [profile.metric_index("time")?, profile.metric_index("inclusive_time")?];
    let [own, inclusive] = columns.map(|at| profile.metrics()[at].unit());
    (own == inclusive).then_some(columns)
}

fn per_run(metric: &Metric, runs: &[Run], sums: impl Iterator<Item = i128>) -> Numbers {
    sums.zip(runs).map(|(sum, run)| sum as f64 / divisor(run, metric.rule()) as f64).collect()
}

fn totals(profile: &ProfileData, runs: &[Run], at: usize) -> Values {
    let (raw, metric) = (profile.raw(), &profile.metrics()[at]);
    let sums = runs.iter().map(|run| run_total(profile, run, at, |row| raw.counts_in_total(row)));
    let values = per_run(metric, runs, sums);
    Values { measure: PageMetric::of(metric), values, is_inclusive: false, own: None }
}

/// For each of `count` series, one metric's value in each run.
fn sums(
    profile: &ProfileData,
    runs: &[Run],
    members: &[Members],
    count: usize,
    at: usize,
) -> Vec<Numbers> {
    let (raw, metric) = (profile.raw(), &profile.metrics()[at]);
    let mut sums = vec![Vec::with_capacity(runs.len()); count];
    for run in runs {
        let mut of_run: [Option<i128>; MOST] = [None; MOST];
        for (row, value) in run.cells(at) {
            let (mut bits, value) = (members[row], raw.widen(value));
            while bits != 0 {
                let sum = &mut of_run[bits.trailing_zeros() as usize];
                *sum = Some(sum.map_or(value, |sum| metric.rule().total([sum, value].into_iter())));
                bits &= bits - 1;
            }
        }
        sums.iter_mut().zip(of_run).for_each(|(sums, sum)| sums.push(sum.unwrap_or(0)));
    }
    sums.into_iter().map(|sums| per_run(metric, runs, sums.into_iter())).collect()
}

/// For each stored row, the chosen rows that it counts towards: in their self values, or in their
/// inclusive values of a metric.
fn members(groups: &Groups, chosen: &[&Row], inclusive: Option<usize>) -> Vec<Members> {
    let chosen = chosen.iter().zip(0..).map(|(row, at)| (row, 1 << at));
    let stored = groups.profile(0).raw().keys.rows.len();
    if let Some(coverage) = groups.profile(0).as_coverage() {
        let bits: HashMap<&str, Members> = chosen.map(|(row, bit)| (row.key[0], bit)).collect();
        let mut members = vec![0; stored];
        for file in coverage.files() {
            let Some(&bit) = bits.get(file.path()) else { continue };
            file.stored().for_each(|(row, _)| members[row] = bit);
        }
        return members;
    }
    let mut bits = vec![0; groups.count()];
    chosen.for_each(|(row, bit)| bits[row.group as usize] = bit);
    let bit = |group| if group == NO_GROUP { 0 } else { bits[group as usize] };
    if let Some(metric) = inclusive {
        groups.marks_of_rows(0, metric, bit)
    } else {
        (0..stored).map(|row| bit(groups.of_row(0, row))).collect()
    }
}
