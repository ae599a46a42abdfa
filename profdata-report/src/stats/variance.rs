//! Yuen's t-test of trimmed means, on square roots. Rows of similar size moderate each other's
//! variance, and counting noise sets its lower bound.

use std::ops::Range;

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::scale::Factor;
use super::{Matrix, TOTAL};

/// With fewer rows, each keeps its own variance.
const FEWEST_TO_SHARE: usize = 8;
/// The cap on the prior's degrees of freedom, since rows are not independent.
const MOST_SHARED_FREEDOM: f64 = 12.0;

/// The degrees of freedom of a variance that is known and not estimated.
const KNOWN: f64 = 1e3;
const TRIMMED_ONE_IN: usize = 8;
/// With many runs a few outliers cannot move the mean, and more of them are a change.
const MOST_TRIMMED: usize = 4;
/// The cap on a history's autocorrelation, at which 19 commits count as one.
const MOST_CORRELATION: f64 = 0.9;
/// Moderation leaves a row at least this much of its own variance.
const LEAST_OF_OWN: f64 = 0.7;

/// What the observations of a side are to each other.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Replicates {
    Independent,
    /// In order of time, so that neighbours are alike.
    Serial,
    /// Too few to tell their noise. Samples have their counting noise, and that of a time is unknown.
    Few,
    /// Too few, and taken at face value, apart from counting noise.
    Trusted,
}

impl Replicates {
    pub(super) fn are_few(self) -> bool {
        matches!(self, Replicates::Few | Replicates::Trusted)
    }
}

/// Anscombe's variance-stabilizing transform, after which Poisson noise is the same at every size.
/// `quantum` is the value of one sample.
pub(super) fn root(value: f64, quantum: f64) -> f64 {
    (value.abs() + 0.375 * quantum).sqrt().copysign(if value < 0.0 { -1.0 } else { 1.0 })
}

/// How one series differs between two sides.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Test {
    /// Trimmed, and for a row at the base's speed.
    pub means: [f64; 2],
    /// The mean square roots.
    pub roots: [f64; 2],
    /// The standard error of their difference: 0 without noise, and infinite if that is unknown.
    pub error: f64,
}

impl Test {
    pub(super) fn difference(&self) -> f64 {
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

    /// Head minus base, if the difference of the roots were `errors` standard errors larger. A cost
    /// that is never negative does not fall below zero.
    pub(crate) fn delta_at(&self, errors: f64) -> f64 {
        let square = |root: f64| root * root.abs();
        let moved = square(self.roots[1] + errors * self.error) - square(self.roots[1]);
        let least = if self.means[0].min(self.means[1]) < 0.0 { f64::MIN } else { 0.0 };
        (self.means[1] + moved).max(least) - self.means[0]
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
#[derive(Clone)]
struct SideStats {
    /// Of the values that are left after trimming.
    count: f64,
    mean: f64,
    root: f64,
    /// The winsorized roots less their mean, in order, and the sum of their squares.
    residuals: Vec<f64>,
    squares: f64,
    quantum: f64,
}

impl SideStats {
    fn new(
        values: &[f64],
        quanta: &[f64],
        trimmed: usize,
        scale: impl Fn(usize) -> f64,
    ) -> SideStats {
        let all = values.len();
        let quantum = (0..all).map(|at| quanta[at] / scale(at)).sum::<f64>() / all as f64;
        let mut sorted = Vec::from_iter((0..all).map(|at| values[at] / scale(at)));
        sorted.sort_unstable_by(f64::total_cmp);
        let kept = &sorted[trimmed..all - trimmed];
        let (least, most, count) = (kept[0], kept[kept.len() - 1], kept.len() as f64);
        // Shifting by one value gives equal values a variance of exactly 0, whatever the rounding.
        let shifted = |value: f64| root(value.clamp(least, most), quantum) - root(least, quantum);
        let mut residuals = Vec::from_iter((0..all).map(|at| shifted(values[at] / scale(at))));
        let centre = residuals.iter().sum::<f64>() / all as f64;
        residuals.iter_mut().for_each(|each| *each -= centre);
        SideStats {
            count,
            mean: least + kept.iter().map(|value| value - least).sum::<f64>() / count,
            root: root(least, quantum) + kept.iter().map(|&it| shifted(it)).sum::<f64>() / count,
            squares: residuals.iter().map(|each| each * each).sum(),
            residuals,
            quantum,
        }
    }

    /// A lower bound on the variance of the mean: the binomial noise of a part of `total`, or else
    /// the error of rounding to whole samples.
    fn least_variance(&self, total: &SideStats) -> f64 {
        let rest = 1.0 - (self.mean / total.mean).abs().min(1.0);
        let rounding = self.quantum / (self.mean.abs() + self.quantum).max(f64::MIN_POSITIVE);
        self.quantum / 4.0 * rest.max(rounding) / self.residuals.len() as f64
    }
}

/// How many values are trimmed at each end. A short side has none to spare, so it is compared with
/// all of the other's.
fn trimmed(sides: &[Range<usize>; 2]) -> usize {
    (sides[0].len().min(sides[1].len()) / TRIMMED_ONE_IN).min(MOST_TRIMMED)
}

/// The t-score of a step in values that are in order of time.
pub(super) fn serial_score(values: &[f64], clusters: &[usize], at: usize) -> f64 {
    let sides = [0..at, at..values.len()];
    let both = sides.clone().map(|side| {
        SideStats::new(&values[side.clone()], &vec![0.0; side.len()], trimmed(&sides), |_| 1.0)
    });
    let pooled =
        (both[0].squares + both[1].squares) / (both[0].count + both[1].count - 2.0).max(1.0);
    let variance = pooled * (1.0 / both[0].count + 1.0 / both[1].count);
    (both[1].root - both[0].root)
        / (variance * design_effect(&both, sides.map(|it| &clusters[it]))).sqrt()
}

/// The factor by which dependence raises the variance of a mean: the design effect of the runs of
/// one commit, times that of a first-order autoregression from commit to commit.
fn design_effect(both: &[SideStats; 2], clusters: [&[usize]; 2]) -> f64 {
    let (mut between, mut lagged, mut count) = (0.0, 0.0, 0.0);
    for (side, clusters) in both.iter().zip(clusters) {
        let (mut residuals, mut last) = (side.residuals.iter(), 0.0);
        for same in clusters.chunk_by(|a, b| a == b) {
            let sum: f64 = residuals.by_ref().take(same.len()).sum();
            let scaled = sum / (same.len() as f64).sqrt();
            (between, lagged) = (between + scaled * scaled, lagged + scaled * last);
            (last, count) = (scaled, count + 1.0);
        }
    }
    let squares = both[0].squares + both[1].squares;
    if count <= 2.0 || between <= 0.0 || squares <= 0.0 {
        return 1.0;
    }
    let freedom = (clusters[0].len() + clusters[1].len() - 2) as f64;
    // Fitting two levels biases the estimate downward.
    let correlation = lagged / between;
    let correlation =
        (correlation + (2.0 + 3.0 * correlation) / count).clamp(0.0, MOST_CORRELATION);
    let effect = between / (count - 2.0) / (squares / freedom);
    (effect * (1.0 + correlation) / (1.0 - correlation)).max(1.0)
}

impl Tests {
    /// Rows are divided by each run's scale, and the second side's by `factor`. The total is not.
    pub(super) fn new(
        all: &Matrix,
        measure: usize,
        sides: &[Range<usize>; 2],
        (scales, factor): (&[Vec<f64>; 2], Factor),
        replicates: Replicates,
    ) -> Tests {
        let (subject, trimmed) = (all.all.subject, trimmed(sides));
        let samples = Vec::from_iter((0..all.series.len()).map(|series| {
            [0, 1].map(|side| {
                let (range, factor) = (sides[side].clone(), factor.value.powi(side as i32));
                let scale =
                    |at: usize| if series == TOTAL { 1.0 } else { scales[side][at] * factor };
                let values = &all.of(measure, series)[range.clone()];
                SideStats::new(values, &all.quanta[measure][range], trimmed, scale)
            })
        }));
        let own_freedom = (samples[TOTAL][0].count + samples[TOTAL][1].count - 2.0).max(1.0);
        let pooled =
            Vec::from_iter(samples.iter().map(|[a, b]| (a.squares + b.squares) / own_freedom));
        let sizes = Vec::from_iter(samples.iter().map(|[a, b]| a.mean.abs() + b.mean.abs()));
        // Counters have different units, so they cannot share a variance estimate.
        let rows = if subject.counters.is_empty() { 1..samples.len() } else { 0..0 };
        let (priors, shared_freedom) = priors(rows, &sizes, &pooled, own_freedom);
        let clusters = all.clusters();

        let each = samples.iter().enumerate().map(|(series, both)| {
            let moderated = priors[series].map_or(pooled[series], |prior| {
                (shared_freedom * prior + own_freedom * pooled[series])
                    / (shared_freedom + own_freedom)
            });
            let over_sides = |variance: &dyn Fn(&SideStats) -> f64| {
                both.iter().map(|side| variance(side) / side.count).sum::<f64>()
            };
            // Take the largest of the pooled variance, Welch's (for a side that is noisier) and the
            // counting noise.
            let variance = over_sides(&|_| moderated)
                .max(LEAST_OF_OWN * over_sides(&|side| side.squares / (side.count - 1.0).max(1.0)))
                .max((0..2).map(|side| both[side].least_variance(&samples[TOTAL][side])).sum());
            let is_sampled = both.iter().any(|side| side.quantum > 0.0);
            let is_timed = subject.metric(all.series[series].row(), measure).unit().is_time();
            let variance = match replicates {
                Replicates::Serial => {
                    variance * design_effect(both, sides.each_ref().map(|it| &clusters[it.clone()]))
                }
                Replicates::Few if is_timed && !is_sampled => f64::INFINITY,
                _ => variance,
            };
            let of_factor =
                if series == TOTAL { 0.0 } else { both[1].mean.abs() * factor.variance / 4.0 };
            Test {
                means: both.each_ref().map(|side| side.mean),
                roots: both.each_ref().map(|side| side.root),
                error: (variance + of_factor).sqrt(),
            }
        });
        let freedom = if replicates.are_few() {
            [KNOWN; 2]
        } else {
            [own_freedom, own_freedom + shared_freedom]
        };
        Tests { each: each.collect(), freedom }
    }

    pub(super) fn freedom(&self, series: usize) -> f64 {
        self.freedom[usize::from(series != TOTAL)]
    }
}

/// The critical t-score at the one-sided significance level `risk`.
pub(super) fn critical(freedom: f64, risk: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom.min(KNOWN)).map_or(f64::INFINITY, |t| -t.inverse_cdf(risk))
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
