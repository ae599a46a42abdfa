//! A moderated t-test on square roots. Rows of similar size share a variance estimate, and counting
//! noise sets its lower bound.

use std::ops::Range;

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::scale::Factor;
use super::{Observations, TOTAL};

/// With fewer rows, each keeps its own variance.
const FEWEST_TO_SHARE: usize = 8;
/// The cap on the prior's degrees of freedom, since rows are not independent.
const MOST_SHARED_FREEDOM: f64 = 12.0;

/// Anscombe's variance-stabilizing transform, after which Poisson noise is the same at every size.
/// `quantum` is the value of one sample.
pub(crate) fn root(value: f64, quantum: f64) -> f64 {
    (value.abs() + 0.375 * quantum).sqrt().copysign(if value < 0.0 { -1.0 } else { 1.0 })
}

/// How one series differs between two sides.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Test {
    /// Corrected for machine speed.
    pub means: [f64; 2],
    /// The mean square roots.
    pub roots: [f64; 2],
    /// The standard error of their difference: 0 if there is no noise, or it is unknown.
    pub error: f64,
}

impl Test {
    pub(crate) fn difference(&self) -> f64 {
        self.roots[1] - self.roots[0]
    }

    /// The change in standard errors.
    pub(crate) fn score(&self) -> f64 {
        let is_none = self.difference().abs() <= 1e-12 * self.roots[0].abs();
        if is_none { 0.0 } else { self.difference() / self.error }
    }

    /// Head minus base, as a fraction of the base.
    pub(crate) fn change(&self) -> f64 {
        let delta = self.means[1] - self.means[0];
        if delta == 0.0 { 0.0 } else { delta / self.means[0].abs() }
    }

    /// Head minus base, if the difference of the roots were `errors` standard errors larger.
    pub(crate) fn delta_at(&self, errors: f64) -> f64 {
        let square = |root: f64| root * root.abs();
        square(self.roots[1] + errors * self.error) - square(self.roots[0])
    }
}

/// A test of each series in one measure.
#[derive(Clone, Debug)]
pub(crate) struct Tests {
    pub each: Vec<Test>,
    /// The degrees of freedom of the total's test and of the rows'.
    freedom: [f64; 2],
}

/// One side of one series, on the scale of square roots.
#[derive(Clone, Copy)]
struct SideStats {
    count: f64,
    mean: f64,
    root: f64,
    squares: f64,
    quantum: f64,
}

impl SideStats {
    fn new(values: &[f64], quanta: &[f64], scale: impl Fn(usize) -> f64) -> SideStats {
        let count = values.len() as f64;
        let mean_of =
            |term: &dyn Fn(usize) -> f64| (0..values.len()).map(term).sum::<f64>() / count;
        let root_at = |at: usize| root(values[at] / scale(at), quanta[at] / scale(at));
        // Shifting by the first value gives equal values a variance of exactly 0, whatever the
        // rounding.
        let (first, shift) = (root_at(0), mean_of(&|at| root_at(at) - root_at(0)));
        SideStats {
            count,
            mean: mean_of(&|at| values[at] / scale(at)),
            root: first + shift,
            squares: count * mean_of(&|at| (root_at(at) - first - shift).powi(2)),
            quantum: mean_of(&|at| quanta[at] / scale(at)),
        }
    }

    /// A lower bound on the variance: the binomial noise of a part of `total`, or else the error of
    /// rounding to whole samples.
    fn least_variance(&self, total: &SideStats) -> f64 {
        let rest = 1.0 - (self.mean / total.mean).abs().min(1.0);
        let rounding = self.quantum / (self.mean.abs() + self.quantum).max(f64::MIN_POSITIVE);
        self.quantum / 4.0 * rest.max(rounding)
    }
}

impl Tests {
    /// Rows are divided by each run's scale, and the second side's by `factor`. The total is not.
    pub(crate) fn new(
        all: &Observations,
        measure: usize,
        sides: &[Range<usize>; 2],
        (scales, factor): (Option<&[Vec<f64>; 2]>, Factor),
        knows_noise: bool,
    ) -> Tests {
        let samples = Vec::from_iter((0..all.series.len()).map(|series| {
            [0, 1].map(|side| {
                let scale = |at: usize| match scales.filter(|_| series != TOTAL) {
                    Some(scales) => scales[side][at] * factor.value.powi(side as i32),
                    None => 1.0,
                };
                let range = sides[side].clone();
                SideStats::new(
                    &all.of(measure, series)[range.clone()],
                    &all.quanta[measure][range],
                    scale,
                )
            })
        }));
        let own_freedom = (sides[0].len() + sides[1].len()).saturating_sub(2).max(1) as f64;
        let pooled =
            Vec::from_iter(samples.iter().map(|[a, b]| (a.squares + b.squares) / own_freedom));
        let sizes = Vec::from_iter(samples.iter().map(|[a, b]| a.mean.abs() + b.mean.abs()));
        // Counters have different units, so they cannot share a variance estimate.
        let rows = if all.subject.counters.is_empty() { 1..samples.len() } else { 0..0 };
        let (priors, shared_freedom) = priors(rows, &sizes, &pooled, own_freedom);

        let each = samples.iter().enumerate().map(|(series, both)| {
            let moderated = priors[series].map_or(pooled[series], |prior| {
                (shared_freedom * prior + own_freedom * pooled[series])
                    / (shared_freedom + own_freedom)
            });
            let over_sides = |variance: &dyn Fn(usize) -> f64| {
                (0..2).map(|side| variance(side) / both[side].count).sum::<f64>()
            };
            // Take the largest of the pooled variance, Welch's (for a side that is noisier or has
            // an outlier) and the counting noise.
            let variance = over_sides(&|_| moderated)
                .max(over_sides(&|side| both[side].squares / (both[side].count - 1.0).max(1.0)))
                .max(over_sides(&|side| both[side].least_variance(&samples[TOTAL][side])));
            let of_factor =
                if series == TOTAL { 0.0 } else { both[1].mean.abs() * factor.variance / 4.0 };
            Test {
                means: both.map(|side| side.mean),
                roots: both.map(|side| side.root),
                error: if knows_noise { (variance + of_factor).sqrt() } else { 0.0 },
            }
        });
        Tests { each: each.collect(), freedom: [own_freedom, own_freedom + shared_freedom] }
    }

    /// The critical t-score at the one-sided significance level `risk`.
    pub(crate) fn critical(&self, series: usize, risk: f64) -> f64 {
        let t = StudentsT::new(0.0, 1.0, self.freedom[usize::from(series != TOTAL)]);
        t.map_or(f64::INFINITY, |t| -t.inverse_cdf(risk))
    }
}

/// Smyth's empirical Bayes estimate with a trend (limma-trend): each row's prior variance, from
/// rows of its size, and the prior's degrees of freedom, which grow as the rows are more alike.
fn priors(
    rows: Range<usize>,
    sizes: &[f64],
    variances: &[f64],
    freedom: f64,
) -> (Vec<Option<f64>>, f64) {
    let mut priors = vec![None; sizes.len()];
    let mut noisy = Vec::from_iter(rows.filter(|&row| variances[row] > 0.0));
    noisy.sort_by(|&a, &b| sizes[a].total_cmp(&sizes[b]));
    // A wrapper has the same values as its callee, so duplicates count once.
    let mut distinct = noisy.clone();
    distinct.dedup_by_key(|row| (sizes[*row], variances[*row]));
    if distinct.len() < FEWEST_TO_SHARE {
        return (priors, 0.0);
    }
    let mut sums = vec![0.0];
    distinct.iter().for_each(|&row| sums.push(sums[sums.len() - 1] + variances[row].ln()));
    let reach = (distinct.len() / 6).max(FEWEST_TO_SHARE / 2);
    let trend = |row: usize| {
        let at = distinct.partition_point(|&other| sizes[other] < sizes[row]);
        let (from, to) = (at.saturating_sub(reach), (at + reach + 1).min(distinct.len()));
        (sums[to] - sums[from]) / (to - from) as f64
    };
    // The bias and the variance of the logarithm of a sample variance.
    let half = freedom / 2.0;
    let bias = half.ln() - statrs::function::gamma::digamma(half);
    let scatter = 1.0 / half + 0.5 / half.powi(2) + 1.0 / (6.0 * half.powi(3));
    noisy.iter().for_each(|&row| priors[row] = Some((trend(row) + bias).exp()));
    let squares: f64 = distinct.iter().map(|&row| (variances[row].ln() - trend(row)).powi(2)).sum();
    let between_rows = (squares / (distinct.len() - 2) as f64 - scatter).max(f64::MIN_POSITIVE);
    (priors, (1.0 + 2.0 / between_rows).min(MOST_SHARED_FREEDOM))
}
