//! Some observations as a matrix: a value for each measure, series and observation.

use std::ops::Range;

use hashbrown::HashMap;
use profdata_core::MergeRule;

use super::observe::combine;
use super::routes::{NONE, Route, routes};
use super::subtrees::Subtrees;
use super::{Observations, Role, Series};
use crate::rows::NO_GROUP;

/// The position of the total among the series.
pub(crate) const TOTAL: usize = 0;
/// Small rows are pooled into buckets of this share, so that each bucket has enough samples.
const BUCKET_SHARE: f64 = 1.0 / 32.0;

pub(crate) struct Matrix<'o, 's, 'a> {
    pub all: &'o Observations<'s, 'a>,
    /// The observation in each column.
    pub columns: Vec<usize>,
    pub series: Vec<Series>,
    /// Also holds the series that equal another, as a leaf's inclusive value does its self value.
    pub(super) positions: HashMap<Series, usize>,
    pub(super) routes: Vec<Route>,
    /// Pools of self values, which follow the series.
    pub(super) buckets: Range<usize>,
    /// By measure: a row for each series and bucket.
    values: Vec<Vec<f64>>,
    /// By measure and column: what one sample adds, or 0 if values are not sampled.
    pub(super) quanta: Vec<Vec<f64>>,
    /// The number of rows that have a value.
    pub rows: usize,
}

impl<'o, 's, 'a> Matrix<'o, 's, 'a> {
    /// Makes the series whose share of the total reaches `least` in any of the `parts` of the
    /// columns. With `inlines`, a row that some part lacks is inlined into its callers.
    pub(crate) fn new(
        all: &'o Observations<'s, 'a>,
        columns: Vec<usize>,
        parts: &[Range<usize>],
        (least, inlines): (f64, bool),
    ) -> Matrix<'o, 's, 'a> {
        let (subject, nodes) = (all.subject, &all.tree.nodes);
        let (mut is_reached, mut subtrees) = (vec![false; nodes.len()], Subtrees::new(nodes.len()));
        let mut seen_in = vec![0u32; all.root() as usize];
        for (part, bit) in parts.iter().zip(0..) {
            let parent = |node: u32| nodes[node as usize].parent;
            let cells = columns[part.clone()].iter().flat_map(|&at| all.cells(at, 0));
            cells.for_each(|(node, _)| subtrees.add(node, 0.0, parent));
            subtrees.drain(parent, |node, _| {
                is_reached[node as usize] = true;
                seen_in[nodes[node as usize].name as usize] |= 1 << bit;
            });
        }
        let inlines = inlines && subject.counters.is_empty();
        let is_shared = |seen: &u32| !inlines || seen.count_ones() as usize == parts.len();
        let (routes, series) =
            routes(all, &is_reached, &Vec::from_iter(seen_in.iter().map(is_shared)));
        let quanta =
            |measure: usize| columns.iter().map(|&at| all.each[at].quanta[measure]).collect();
        let mut matrix = Matrix {
            quanta: (0..subject.measures.len()).map(quanta).collect(),
            rows: seen_in.iter().filter(|&&seen| seen != 0).count(),
            positions: HashMap::new(),
            buckets: 0..0,
            values: Vec::new(),
            all,
            columns,
            series,
            routes,
        };
        let (shares, sums) = matrix.shares(parts);
        let bucket_of = matrix.make_buckets(&shares);
        matrix.keep(|series| shares[series] > 0.0 && shares[series] >= least, &sums);
        matrix.buckets = matrix.series.len()..matrix.series.len() + matrix.buckets.len();
        for measure in 0..subject.measures.len() {
            matrix.values.push(matrix.fill(measure, &bucket_of, &mut subtrees));
        }
        matrix.fill_stated(&is_reached);
        matrix
    }

    /// Each series' largest share of a part, and the sum of its shares.
    fn shares(&self, parts: &[Range<usize>]) -> (Vec<f64>, Vec<f64>) {
        let [mut largest, mut sums] = [(); 2].map(|()| vec![0.0f64; self.series.len()]);
        for part in parts {
            let cells = self.cells(0, part.clone(), |_| 1.0).into_iter().map(f64::abs);
            let sizes = self.by_series(cells.collect());
            for (series, size) in sizes.iter().enumerate() {
                let share = size / sizes[TOTAL].max(f64::MIN_POSITIVE);
                (largest[series], sums[series]) =
                    (largest[series].max(share), sums[series] + share);
            }
        }
        (largest, sums)
    }

    /// Assigns each row to a bucket. Small rows are pooled in order of name, since sorting by
    /// measured size would bias the buckets' ratios.
    fn make_buckets(&mut self, shares: &[f64]) -> Vec<u32> {
        let (mut bucket_of, mut filled) = (vec![NONE; self.all.root() as usize + 1], BUCKET_SHARE);
        let is_needed = self.all.subject.follows_machine();
        let mut rows =
            Vec::from_iter(self.series.iter().zip(shares).filter_map(|each| match each {
                (&Series::Own(row), &share) if is_needed && share > 0.0 => Some((row, share)),
                _ => None,
            }));
        rows.sort_by_key(|&(row, share)| (share < BUCKET_SHARE, row));
        for (row, share) in rows {
            if filled >= BUCKET_SHARE {
                (self.buckets.end, filled) = (self.buckets.end + 1, 0.0);
            }
            (bucket_of[row as usize], filled) = (self.buckets.end as u32 - 1, filled + share);
        }
        bucket_of
    }

    /// Drops the small series, and those that only repeat another.
    fn keep(&mut self, is_large: impl Fn(usize) -> bool, sizes: &[f64]) {
        let (subject, every) =
            (self.all.subject, std::mem::replace(&mut self.series, vec![Series::Total]));
        let is_counter =
            |series| !subject.counters.is_empty() && series != Series::Own(self.all.root());
        let (mut numbers, mut kept_sizes) = (vec![NONE; every.len()], vec![0.0]);
        // A function's self value is numbered before its inclusive one, and that before its calls.
        for (at, &series) in every.iter().enumerate().skip(1) {
            let narrower = match series {
                Series::Own(_) if is_counter(series) || is_large(at) => None,
                _ if !is_large(at) || subject.rule() != MergeRule::Sum => continue,
                Series::Inclusive(row) => Some(Series::Own(row)),
                _ => series.row().map(Series::Inclusive),
            };
            let same = narrower.and_then(|it| self.positions.get(&it).copied()).filter(|&it| {
                !subject.has_stated && (kept_sizes[it] - sizes[at]).abs() <= 1e-9 * sizes[at]
            });
            self.positions.insert(series, same.unwrap_or(self.series.len()));
            if same.is_none() {
                numbers[at] = self.series.len() as u32;
                self.series.push(series);
                kept_sizes.push(sizes[at]);
            }
        }
        for Route { own, inclusive, call, reentry, .. } in &mut self.routes {
            for series in [own, inclusive, call, reentry] {
                *series = numbers.get(*series as usize).copied().unwrap_or(NONE);
            }
        }
    }

    fn fill(&self, measure: usize, bucket_of: &[u32], subtrees: &mut Subtrees) -> Vec<f64> {
        let (all, count, rule) = (self.all, self.columns.len(), self.all.subject.rule());
        let (nodes, is_calls) =
            (&all.tree.nodes, all.subject.measures[measure].role == Role::Calls);
        let (parent, none) = (|node: u32| nodes[node as usize].parent, rule != MergeRule::Sum);
        let mut values = vec![0.0; self.buckets.end * count];
        let mut column = vec![0.0; self.buckets.end];
        let inclusive_of = |row| self.positions.get(&Series::Inclusive(row)).map(|&it| it as u32);
        for (at, &observation) in self.columns.iter().enumerate() {
            // `max` and `min` ignore NaN.
            column.fill(if none { f64::NAN } else { 0.0 });
            let mut add = |series: u32, value: f64| {
                column
                    .get_mut(series as usize)
                    .into_iter()
                    .for_each(|it| *it = combine(rule, *it, value));
            };
            for (node, value) in all.cells(observation, measure) {
                let Route { owner, own, call, .. } = self.routes[node as usize];
                if !is_calls {
                    add(own, value);
                    add(bucket_of[owner as usize].saturating_add(self.buckets.start as u32), value);
                    subtrees.add(node, value, parent);
                } else if owner != self.routes[parent(node) as usize].owner {
                    // The calls of a series are those that enter it from another function.
                    let inclusive = inclusive_of(owner).filter(|&it| it != own).unwrap_or(NONE);
                    [own, inclusive, call].into_iter().for_each(|series| add(series, value));
                }
            }
            subtrees.drain(parent, |node, sum| self.routes[node as usize].add(sum, &mut add));
            column[TOTAL] = all.each[observation].totals[measure];
            for (series, value) in column.iter().enumerate() {
                values[series * count + at] = if value.is_nan() { 0.0 } else { *value };
            }
        }
        values
    }

    /// Puts the inclusive values that a producer states in place of those of its estimated stacks.
    fn fill_stated(&mut self, is_reached: &[bool]) {
        let (all, count) = (self.all, self.columns.len());
        if !all.subject.has_stated {
            return;
        }
        // An inlined function's calls go to the functions that it is inlined into, by its cost.
        let mut hosts: HashMap<u32, Vec<(u32, f64)>> = HashMap::new();
        let sizes = self.subtrees(self.cells(0, 0..count, |_| 1.0));
        for (at, node) in all.tree.nodes.iter().enumerate().skip(1).filter(|it| is_reached[it.0]) {
            let (owner, known) = (self.routes[at].owner, hosts.entry(node.name).or_default());
            let size = sizes[at].abs().max(f64::MIN_POSITIVE);
            match known.iter_mut().find(|host| host.0 == owner) {
                Some(host) => host.1 += size,
                None => known.push((owner, size)),
            }
        }
        for known in hosts.values_mut() {
            let whole: f64 = known.iter().map(|host| host.1).sum();
            known.iter_mut().for_each(|host| host.1 /= whole);
        }
        let mut is_stated = vec![false; self.series.len() * count];
        for (at, &observation) in self.columns.iter().enumerate() {
            for &([caller, callee], value) in &all.each[observation].stated {
                let calls = hosts.get(&caller).into_iter().flatten();
                let calls = calls.map(|&(host, part)| (Series::Call(host, callee), part));
                let whole = (caller == NO_GROUP).then_some((Series::Inclusive(callee), 1.0));
                for (series, part) in calls.chain(whole) {
                    let Some(cell) = self.positions.get(&series).map(|it| it * count + at) else {
                        continue;
                    };
                    let is_known = std::mem::replace(&mut is_stated[cell], true);
                    self.values[0][cell] =
                        part * value + if is_known { self.values[0][cell] } else { 0.0 };
                }
            }
        }
    }

    /// The values of a series or a bucket.
    pub(crate) fn of(&self, measure: usize, series: usize) -> &[f64] {
        &self.values[measure][series * self.columns.len()..][..self.columns.len()]
    }

    /// The cluster of each column.
    pub(crate) fn clusters(&self) -> Vec<usize> {
        self.columns.iter().map(|&at| self.all.each[at].batch.cluster).collect()
    }

    pub(crate) fn position(&self, series: Series) -> Option<usize> {
        if series == Series::Total { Some(TOTAL) } else { self.positions.get(&series).copied() }
    }

    pub(crate) fn mean(&self, measure: usize, series: usize, range: &Range<usize>) -> f64 {
        self.of(measure, series)[range.clone()].iter().sum::<f64>() / range.len() as f64
    }

    /// Each node's mean self value over some columns, each multiplied by its weight.
    pub(super) fn cells(
        &self,
        measure: usize,
        range: Range<usize>,
        weight: impl Fn(usize) -> f64,
    ) -> Vec<f64> {
        let mut cells = vec![0.0; self.routes.len()];
        for at in range.clone() {
            let weight = weight(at) / range.len() as f64;
            let each = self.all.cells(self.columns[at], measure);
            each.for_each(|(node, value)| cells[node as usize] += weight * value);
        }
        cells
    }

    /// Turns self values by node into sums over each node's subtree.
    pub(super) fn subtrees(&self, mut cells: Vec<f64>) -> Vec<f64> {
        for (at, node) in self.all.tree.nodes.iter().enumerate().skip(1).rev() {
            cells[node.parent as usize] += cells[at];
        }
        cells
    }

    /// Each series' sum of self values by node.
    pub(super) fn by_series(&self, cells: Vec<f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.series.len()];
        let mut add = |series: u32, value: f64| {
            sums.get_mut(series as usize).into_iter().for_each(|sum| *sum += value);
        };
        self.routes.iter().zip(&cells).for_each(|(route, &value)| add(route.own, value));
        let cells = self.subtrees(cells);
        self.routes.iter().zip(&cells).for_each(|(route, &sum)| route.add(sum, &mut add));
        add(TOTAL as u32, cells[0]);
        sums
    }
}

impl Route {
    #[inline]
    fn add(&self, subtree: f64, add: &mut impl FnMut(u32, f64)) {
        add(self.inclusive, subtree);
        add(self.call, subtree);
        add(self.reentry, -subtree);
    }
}
