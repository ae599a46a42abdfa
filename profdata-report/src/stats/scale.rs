//! Estimates the machine's speed in each run from the rows that did not change.

use std::ops::Range;

use super::{CLEAR, Matrix};

/// With fewer buckets, a row that changed cannot be told from the machine.
const FEWEST_BUCKETS: usize = 3;
/// The cap on a bucket's weight, so that one large row that changed cannot decide the median.
const HEAVIEST: f64 = 0.1;
/// A bucket further than this many deviations from the median has changed.
const NEAR: f64 = 2.5;
/// A smaller difference in speed is no step, however steady the runs are.
const LEAST_STEP: f64 = 0.02;
/// Turns a median absolute deviation into a normal distribution's standard deviation.
pub(super) const MAD_TO_DEVIATION: f64 = 1.4826;
/// A row stood still if it changed this many times less than the machine seems to have.
const STILL: f64 = 3.0;
/// If this share of the program stood still, the machine did too.
const STILL_SHARE: f64 = 0.1;
/// A step in speed changes a row by at least this fraction of the step more or less than others.
const UNEVENNESS: f64 = 0.2;
/// The most that rows are taken to differ between two builds on one machine.
const BETWEEN_BUILDS: f64 = 0.01;

/// The factor that most rows share, and the variance of its logarithm.
#[derive(Clone, Copy, Debug)]
pub(super) struct Factor {
    pub value: f64,
    pub variance: f64,
}

impl Factor {
    pub(super) const ONE: Factor = Factor { value: 1.0, variance: 0.0 };

    /// A robust estimate of the ratio of `values` to `references`: the weighted median, refined by
    /// the mean of the ratios near it. `noise` gives a bucket's standard deviation from its index
    /// and the scatter of all ratios.
    fn common(values: &[f64], references: &[f64], noise: impl Fn(usize, f64) -> f64) -> Factor {
        let whole: f64 = references.iter().map(|each| each.abs()).sum();
        let known = Vec::from_iter((0..values.len()).filter(|&at| references[at] > 0.0));
        if known.len() < FEWEST_BUCKETS {
            return Factor::ONE;
        }
        let ratio = |at: usize| values[at] / references[at];
        let weight = |at: usize| (references[at] / whole).min(HEAVIEST);
        let median_of = |term: &dyn Fn(usize) -> f64| {
            weighted_median(&mut Vec::from_iter(known.iter().map(|&at| (term(at), weight(at)))))
        };
        let median = median_of(&ratio);
        let scatter = MAD_TO_DEVIATION * median_of(&|at| (ratio(at) - median).abs());
        let (mut sum, mut weights, mut variance) = (0.0, 0.0, 0.0);
        for (at, deviation) in known.iter().map(|&at| (at, noise(at, scatter))) {
            if (ratio(at) - median).abs() <= NEAR * deviation {
                sum += weight(at) * ratio(at);
                weights += weight(at);
                variance += (weight(at) * deviation).powi(2);
            }
        }
        if sum > 0.0 {
            Factor { value: sum / weights, variance: variance / (sum * sum) }
        } else {
            Factor::ONE
        }
    }
}

fn weighted_median(pairs: &mut [(f64, f64)]) -> f64 {
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = pairs.iter().map(|pair| pair.1).sum::<f64>() / 2.0;
    let is_middle = |pair: &&(f64, f64)| {
        left -= pair.1;
        left <= 0.0
    };
    pairs.iter().find(is_middle).map_or(0.0, |pair| pair.0)
}

fn bucket_means(all: &Matrix, measure: usize, range: &Range<usize>) -> Vec<f64> {
    all.buckets.clone().map(|bucket| all.mean(measure, bucket, range)).collect()
}

/// How much slower than their mean each of these runs was.
pub(super) fn run_scales(all: &Matrix, measure: usize, range: &Range<usize>) -> Vec<f64> {
    if !all.all.subject.measures[measure].follows_machine || all.all.subject.normalize {
        return vec![1.0; range.len()];
    }
    let means = bucket_means(all, measure, range);
    let scales = Vec::from_iter(range.clone().map(|at| {
        let values = all.buckets.clone().map(|bucket| all.of(measure, bucket)[at]);
        let counting = |bucket: usize| (all.quanta[measure][at] / means[bucket]).sqrt();
        Factor::common(&Vec::from_iter(values), &means, |it, scatter| scatter.max(counting(it)))
            .value
    }));
    let mean = scales.iter().sum::<f64>() / scales.len() as f64;
    scales.into_iter().map(|scale| scale / mean).collect()
}

/// How much slower the second side was than the first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Speed {
    /// Its variance includes how much the rows disagree about it.
    pub factor: Factor,
    /// Whether it differs from 1 by more than the runs of one side differ.
    pub is_step: bool,
}

impl Speed {
    pub(super) const SAME: Speed = Speed { factor: Factor::ONE, is_step: false };

    /// Whether a row with this ratio as measured took no part in a step.
    pub(super) fn leaves_out(&self, ratio: f64) -> bool {
        self.is_step && ratio.ln().abs() < self.factor.value.ln().abs() / STILL
    }
}

/// A bucket on both sides.
#[derive(Clone, Copy)]
struct Pair {
    means: [f64; 2],
    /// The standard error of the logarithm of their ratio.
    noise: f64,
}

impl Pair {
    fn size(&self) -> f64 {
        self.means[0].midpoint(self.means[1])
    }

    fn ratio(&self) -> f64 {
        self.means[1] / self.means[0]
    }
}

/// The [`Speed`] between two sides, given each one's [`run_scales`].
pub(super) fn between_sides(
    all: &Matrix,
    measure: usize,
    sides: &[Range<usize>; 2],
    scales: &[Vec<f64>; 2],
) -> Speed {
    if !all.all.subject.measures[measure].follows_machine || all.all.subject.normalize {
        return Speed::SAME;
    }
    let pairs = Vec::from_iter(all.buckets.clone().filter_map(|bucket| {
        let [base, head] = [0, 1].map(|side| {
            let (range, count) = (sides[side].clone(), sides[side].len() as f64);
            let quantum = all.quanta[measure][range.clone()].iter().sum::<f64>() / count;
            let values = all.of(measure, bucket)[range].iter().zip(&scales[side]);
            let (mean, variance) = mean_and_variance(values.map(|(value, scale)| value / scale));
            (mean, variance.max(quantum * mean / count))
        });
        let noise = (base.1 + head.1).sqrt() / base.0.midpoint(head.0);
        (base.0.min(head.0) > 0.0).then_some(Pair { means: [base.0, head.0], noise })
    }));
    let chance = scales.iter().map(|side| mean_and_variance(side.iter().map(|it| it.ln())).1);
    let chance = CLEAR * chance.sum::<f64>().sqrt();
    let speed_of = |factor: Factor| Speed {
        factor,
        is_step: factor.value.ln().abs() > chance.max(LEAST_STEP),
    };
    let speed = speed_of(shared_by(&pairs));

    // A machine slows everything. If a part stood still, it was most of the code that changed.
    let is_still = |it: &&Pair| {
        speed.leaves_out(it.ratio())
            && (it.ratio() / speed.factor.value).ln().abs() > CLEAR * it.noise
    };
    let still = Vec::from_iter(pairs.iter().filter(is_still));
    let [size, whole] =
        [still.iter().map(|it| it.size()).sum::<f64>(), pairs.iter().map(Pair::size).sum()];
    if size > STILL_SHARE * whole {
        let [base, head] = [0, 1].map(|side| still.iter().map(|it| it.means[side]).sum::<f64>());
        let variance = still.iter().map(|it| (it.noise * it.size() / size).powi(2)).sum();
        return Speed { factor: Factor { value: head / base, variance }, is_step: false };
    }
    let Factor { value, variance } = speed.factor;
    let step = if speed.is_step { value.ln().abs() } else { 0.0 };
    let unevenness = heterogeneity(&pairs, value).min(BETWEEN_BUILDS + step).max(UNEVENNESS * step);
    Speed { factor: Factor { value, variance: variance + unevenness.powi(2) }, ..speed }
}

/// A mean, and the variance of that.
fn mean_and_variance(values: impl ExactSizeIterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (
        mean,
        values.map(|value| (value - mean).powi(2)).sum::<f64>() / (count * (count - 1.0).max(1.0)),
    )
}

/// The ratio of most buckets. The reference is the mean of both sides, so that neither's noise
/// biases it.
fn shared_by(pairs: &[Pair]) -> Factor {
    let heads = Vec::from_iter(pairs.iter().map(|pair| pair.means[1]));
    let middles = Vec::from_iter(pairs.iter().map(Pair::size));
    match Factor::common(&heads, &middles, |at, _| pairs[at].noise / 2.0) {
        Factor { value: part @ ..1.99, variance } => {
            Factor { value: part / (2.0 - part), variance: variance * (2.0 / (2.0 - part)).powi(2) }
        }
        _ => Factor::ONE,
    }
}

/// The standard deviation of the buckets' ratios that their noise does not explain. Another machine
/// or another build never changes all code alike.
fn heterogeneity(pairs: &[Pair], factor: f64) -> f64 {
    let median = |term: &dyn Fn(&Pair) -> f64| {
        weighted_median(&mut Vec::from_iter(pairs.iter().map(|pair| (term(pair), 1.0))))
    };
    let scatter = MAD_TO_DEVIATION * median(&|pair| (pair.ratio() / factor).ln().abs());
    // The scatter of a few buckets is itself noisy, so their noise counts twice.
    (scatter.powi(2) - 2.0 * median(&|pair| pair.noise).powi(2)).max(0.0).sqrt()
}
