//! Estimates the machine's speed in each run from the rows that did not change.

use std::ops::Range;

use super::Observations;

/// With fewer buckets, a row that changed cannot be told from the machine.
const FEWEST_BUCKETS: usize = 3;
/// No bucket weighs more, so that one large row that changed is outvoted.
const HEAVIEST: f64 = 0.1;
/// A bucket further than this many deviations from the median has changed.
const NEAR: f64 = 2.5;
/// Turns a median absolute deviation into a normal distribution's standard deviation.
const MAD_TO_DEVIATION: f64 = 1.4826;

/// The factor that most rows share, and the variance of its logarithm.
#[derive(Clone, Copy, Debug)]
pub struct Factor {
    pub value: f64,
    pub variance: f64,
}

impl Factor {
    pub const ONE: Factor = Factor { value: 1.0, variance: 0.0 };

    /// The weighted median of each bucket's value over its reference, refined by the mean of those
    /// near it. With few samples of size `quantum`, near is at least the counting noise.
    fn common(values: impl Iterator<Item = f64>, references: &[f64], quantum: f64) -> Factor {
        let whole: f64 = references.iter().map(|each| each.abs()).sum();
        let known = Vec::from_iter(values.zip(references.iter().copied()).filter(|it| it.1 > 0.0));
        if known.len() < FEWEST_BUCKETS {
            return Factor::ONE;
        }
        let weight = |reference: f64| (reference / whole).min(HEAVIEST);
        let median_of = |term: &dyn Fn(f64) -> f64| {
            weighted_median(&mut Vec::from_iter(
                known.iter().map(|it| (term(it.0 / it.1), weight(it.1))),
            ))
        };
        let median = median_of(&|ratio| ratio);
        let deviation = MAD_TO_DEVIATION * median_of(&|ratio| (ratio - median).abs());
        let (mut sum, mut weights, mut variance) = (0.0, 0.0, 0.0);
        for &(value, reference) in &known {
            let deviation = deviation.max((quantum / reference).sqrt());
            if (value / reference - median).abs() <= NEAR * deviation {
                sum += weight(reference) * value / reference;
                weights += weight(reference);
                variance += (weight(reference) * deviation).powi(2);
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
pub fn run_scales(all: &Observations, measure: usize, range: &Range<usize>) -> Vec<f64> {
    if !all.subject.measures[measure].follows_machine || all.subject.normalize {
        return vec![1.0; range.len()];
    }
    let means = bucket_means(all, measure, range);
    let scales = Vec::from_iter(range.clone().map(|at| {
        let values = all.buckets.clone().map(|bucket| all.of(measure, bucket)[at]);
        Factor::common(values, &means, all.quanta[measure][at]).value
    }));
    let mean = scales.iter().sum::<f64>() / scales.len() as f64;
    scales.into_iter().map(|scale| scale / mean).collect()
}

/// How much slower the second side was than the first, given each side's [`run_scales`].
pub fn between_sides(
    all: &Observations,
    measure: usize,
    sides: &[Range<usize>; 2],
    scales: &[Vec<f64>; 2],
) -> Factor {
    if !all.subject.measures[measure].follows_machine || all.subject.normalize {
        return Factor::ONE;
    }
    let [base, head] = [0, 1].map(|side| {
        Vec::from_iter(all.buckets.clone().map(|bucket| {
            let values = all.of(measure, bucket)[sides[side].clone()].iter().zip(&scales[side]);
            values.map(|(value, scale)| value / scale).sum::<f64>() / sides[side].len() as f64
        }))
    });
    // Against the middle of both sides, neither's noise biases the ratio.
    let middle = Vec::from_iter(base.iter().zip(&head).map(|(base, head)| (base + head) / 2.0));
    let quanta = sides.iter().map(|side| {
        all.quanta[measure][side.clone()].iter().sum::<f64>() / (side.len() as f64).powi(2)
    });
    match Factor::common(head.into_iter(), &middle, quanta.sum::<f64>() / 4.0) {
        Factor { value: part @ ..1.99, variance } => {
            Factor { value: part / (2.0 - part), variance: variance * (2.0 / (2.0 - part)).powi(2) }
        }
        _ => Factor::ONE,
    }
}
