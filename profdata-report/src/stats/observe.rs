//! Turns runs into a matrix: a value for each measure, series and observation.

use std::ops::Range;

use profdata_core::{MergeRule, Run};

use super::Subject;
use crate::rows::NO_GROUP;

/// The position of the total among the series.
pub(crate) const TOTAL: usize = 0;
/// Small rows are pooled into buckets of this share, so that each bucket has enough samples.
const BUCKET_SHARE: f64 = 1.0 / 32.0;
const NONE: u32 = u32::MAX;

/// Runs of one pack whose mean is one observation. It is a single run unless there are very many.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'r> {
    pub side: usize,
    pub runs: &'r [&'r Run],
}

impl<'r> Batch<'r> {
    /// At most `most` batches of neighbouring runs.
    pub(crate) fn split(
        side: usize,
        runs: &'r [&'r Run],
        most: usize,
    ) -> impl Iterator<Item = Batch<'r>> {
        let count = runs.len().min(most);
        (0..count).map(move |at| Batch {
            side,
            runs: &runs[at * runs.len() / count..(at + 1) * runs.len() / count],
        })
    }
}

/// A row's self or inclusive value, or the total, which has no row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Series {
    pub row: u32,
    pub is_inclusive: bool,
}

pub(crate) struct Observations<'s, 'a> {
    pub subject: &'s Subject<'a>,
    pub batches: Vec<Batch<'s>>,
    pub series: Vec<Series>,
    /// For each row, the indices of its self and inclusive series, or `NONE`. A leaf has only the
    /// first.
    positions: Vec<[u32; 2]>,
    /// Pools of self values, which follow the series in the matrix.
    pub buckets: Range<usize>,
    /// For each measure, a row-major matrix: a row for each series and bucket, a column for each
    /// observation.
    values: Vec<Vec<f64>>,
    /// For each measure and observation, what one sample adds; 0 if values are not sampled.
    pub quanta: Vec<Vec<f64>>,
    /// The rows that have a value but no series.
    pub too_small: usize,
}

impl<'s, 'a> Observations<'s, 'a> {
    /// Makes a series for each value whose share of the total reaches `least` in any of the
    /// `ranges` of batches.
    pub(crate) fn new(
        subject: &'s Subject<'a>,
        batches: Vec<Batch<'s>>,
        ranges: &[Range<usize>],
        least: f64,
    ) -> Observations<'s, 'a> {
        let mut new = Observations {
            subject,
            batches,
            series: vec![Series { row: NO_GROUP, is_inclusive: true }],
            positions: vec![[NONE; 2]; subject.rows()],
            buckets: 0..0,
            values: Vec::new(),
            quanta: Vec::new(),
            too_small: 0,
        };
        let mut shares = vec![[0.0f64; 2]; subject.rows()];
        for range in ranges {
            let mut cells = new.cells(0, range.clone(), |_| 1.0);
            cells.iter_mut().for_each(|cell| *cell = cell.abs());
            let whole = cells.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            for (shares, sums) in shares.iter_mut().zip(by_row(subject, cells)) {
                (0..2).for_each(|kind| shares[kind] = shares[kind].max(sums[kind] / whole));
            }
        }
        let metrics_are_rows = subject.mode().metrics_are_rows();
        let is_added = subject.measures[0].shared.metric.rule() == MergeRule::Sum;
        for (row, &[own, inclusive]) in shares.iter().enumerate() {
            let is_large = |share: f64| share > 0.0 && share >= least;
            let has_callees = is_added && inclusive > own * (1.0 + 1e-9);
            let wanted = [metrics_are_rows || is_large(own), has_callees && is_large(inclusive)];
            for kind in (0..2).filter(|&kind| wanted[kind]) {
                new.positions[row][kind] = new.series.len() as u32;
                new.series.push(Series { row: row as u32, is_inclusive: kind == 1 });
            }
            new.too_small += usize::from(wanted == [false; 2] && inclusive > 0.0);
        }
        let bucket_of = new.make_buckets(&shares);
        (0..subject.measures.len()).for_each(|measure| new.fill(measure, &bucket_of));
        new
    }

    /// Assigns each row to a bucket. Small rows are pooled in order of name, since sorting by
    /// measured size would bias the buckets' ratios.
    fn make_buckets(&mut self, shares: &[[f64; 2]]) -> Vec<u32> {
        let (mut bucket_of, mut filled) = (vec![NONE; shares.len()], BUCKET_SHARE);
        self.buckets = self.series.len()..self.series.len();
        let is_needed = self.subject.measures[0].follows_machine;
        let mut rows =
            Vec::from_iter((0..shares.len()).filter(|&it| is_needed && shares[it][0] > 0.0));
        rows.sort_by_key(|&row| shares[row][0] < BUCKET_SHARE);
        for row in rows {
            if filled >= BUCKET_SHARE {
                (self.buckets.end, filled) = (self.buckets.end + 1, 0.0);
            }
            (bucket_of[row], filled) = (self.buckets.end as u32 - 1, filled + shares[row][0]);
        }
        bucket_of
    }

    fn fill(&mut self, measure: usize, bucket_of: &[u32]) {
        let (subject, count) = (self.subject, self.batches.len());
        let nodes = &subject.tree.nodes;
        // Each node's nearest caller, or itself, that has an inclusive series.
        let mut nearest = vec![0; nodes.len()];
        for (at, node) in nodes.iter().enumerate().skip(1) {
            let has_series =
                subject.is_outermost[at] && self.positions[node.name as usize][1] != NONE;
            nearest[at] = if has_series { at } else { nearest[node.parent as usize] };
        }
        let rule = subject.measures[measure].shared.metric.rule();
        let (mut values, mut quanta) = (vec![0.0; self.buckets.end * count], vec![0.0; count]);
        let mut of_run: Vec<Option<f64>> = vec![None; self.buckets.end];
        for (at, batch) in self.batches.iter().enumerate() {
            let size = batch.runs.len() as f64;
            for run in batch.runs {
                let quantum = subject.visit((batch.side, run), measure, |node, value, counts| {
                    let mut add = |series: u32| {
                        let Some(sum) = of_run.get_mut(series as usize) else { return };
                        *sum = Some(sum.map_or(value, |sum| match rule {
                            MergeRule::Max => sum.max(value),
                            MergeRule::Min => sum.min(value),
                            _ => sum + value,
                        }));
                    };
                    add(if counts { TOTAL as u32 } else { NONE });
                    if node != 0 {
                        add(self.positions[nodes[node].name as usize][0]);
                        add(bucket_of[nodes[node].name as usize]);
                    }
                    let mut caller = nearest[node];
                    while caller != 0 {
                        add(self.positions[nodes[caller].name as usize][1]);
                        caller = nearest[nodes[caller].parent as usize];
                    }
                });
                quanta[at] += quantum / (size * size);
                for (series, sum) in of_run.iter_mut().enumerate() {
                    values[series * count + at] += sum.take().unwrap_or(0.0) / size;
                }
            }
        }
        self.values.push(values);
        self.quanta.push(quanta);
    }

    /// The observations of a series or a bucket.
    pub(crate) fn of(&self, measure: usize, series: usize) -> &[f64] {
        &self.values[measure][series * self.batches.len()..][..self.batches.len()]
    }

    pub(crate) fn mean(&self, measure: usize, series: usize, range: &Range<usize>) -> f64 {
        self.of(measure, series)[range.clone()].iter().sum::<f64>() / range.len() as f64
    }

    /// Each node's mean self value over some batches, each multiplied by its weight.
    pub(crate) fn cells(
        &self,
        measure: usize,
        range: Range<usize>,
        weight: impl Fn(usize) -> f64,
    ) -> Vec<f64> {
        let mut cells = vec![0.0; self.subject.tree.nodes.len()];
        for at in range.clone() {
            let Batch { side, runs } = self.batches[at];
            let weight = weight(at) / (runs.len() * range.len()) as f64;
            for run in runs {
                self.subject
                    .visit((side, run), measure, |node, value, _| cells[node] += weight * value);
            }
        }
        cells
    }
}

/// Turns self values by node into sums over each node's subtree.
pub(super) fn subtrees(subject: &Subject, mut cells: Vec<f64>) -> Vec<f64> {
    for (at, node) in subject.tree.nodes.iter().enumerate().skip(1).rev() {
        cells[node.parent as usize] += cells[at];
    }
    cells
}

/// Each row's self and inclusive sum of self values by node.
pub(super) fn by_row(subject: &Subject, mut cells: Vec<f64>) -> Vec<[f64; 2]> {
    let (nodes, mut sums) = (&subject.tree.nodes, vec![[0.0; 2]; subject.rows()]);
    (1..nodes.len()).for_each(|at| sums[nodes[at].name as usize][0] += cells[at]);
    cells = subtrees(subject, cells);
    for at in (1..nodes.len()).filter(|&at| subject.is_outermost[at]) {
        sums[nodes[at].name as usize][1] += cells[at];
    }
    sums
}
