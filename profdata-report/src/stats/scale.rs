//! Estimates the machine's speed in each run from the rows that did not change.

use std::ops::Range;

use super::Observations;

/// With fewer buckets, a row that changed cannot be told from the machine.
const FEWEST_BUCKETS: usize = 3;
/// The cap on a bucket's weight, so that one large row that changed cannot decide the median.
const HEAVIEST: f64 = 0.1;
/// A bucket further than this many deviations from the median has changed.
const NEAR: f64 = 2.5;
/// Turns a median absolute deviation into a normal distribution's standard deviation.
const MAD_TO_DEVIATION: f64 = 1.4826;

/// The factor that most rows share, and the variance of its logarithm.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Factor {
    pub value: f64,
    pub variance: f64,
}

impl Factor {
    pub(crate) const ONE: Factor = Factor { value: 1.0, variance: 0.0 };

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

fn bucket_means(all: &Observations, measure: usize, range: &Range<usize>) -> Vec<f64> {
    all.buckets.clone().map(|bucket| all.mean(measure, bucket, range)).collect()
}

/// How much slower than their mean each of these runs was.
pub(crate) fn run_scales(all: &Observations, measure: usize, range: &Range<usize>) -> Vec<f64> {
    if !all.subject.measures[measure].follows_machine || all.subject.normalize {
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

/// How much slower the second side was than the first, given each side's [`run_scales`].
pub(super) fn between_sides(
    all: &Observations,
    measure: usize,
    sides: &[Range<usize>; 2],
    scales: &[Vec<f64>; 2],
) -> Factor {
    if !all.subject.measures[measure].follows_machine || all.subject.normalize {
        return Factor::ONE;
    }
    // Each bucket's mean, and the variance of that.
    let [base, head] = [0, 1].map(|side| {
        let (range, count) = (sides[side].clone(), sides[side].len() as f64);
        let quantum = all.quanta[measure][range.clone()].iter().sum::<f64>() / count;
        Vec::from_iter(all.buckets.clone().map(|bucket| {
            let values = all.of(measure, bucket)[range.clone()].iter().zip(&scales[side]);
            let values = values.map(|(value, scale)| value / scale);
            let mean = values.clone().sum::<f64>() / count;
            let squares: f64 = values.map(|value| (value - mean).powi(2)).sum();
            (mean, (squares / (count - 1.0).max(1.0)).max(quantum * mean) / count)
        }))
    });
    // The reference is the mean of both sides, so that neither's noise biases the ratio. A bucket
    // that is new or gone says nothing about the machine, and gets none.
    let middle =
        |base: f64, head: f64| if base.min(head) > 0.0 { (base + head) / 2.0 } else { 0.0 };
    let middle = Vec::from_iter(base.iter().zip(&head).map(|(base, head)| middle(base.0, head.0)));
    let noise = |at: usize, _| (base[at].1 + head[at].1).sqrt() / (2.0 * middle[at]);
    match Factor::common(&Vec::from_iter(head.iter().map(|each| each.0)), &middle, noise) {
        Factor { value: part @ ..1.99, variance } => {
            Factor { value: part / (2.0 - part), variance: variance * (2.0 / (2.0 - part)).powi(2) }
        }
        _ => Factor::ONE,
    }
}
