//! Estimates the machine's speed in each run from the rows that did not change.

use std::ops::Range;

use super::Observations;

/// With fewer buckets, a row that changed cannot be told from the machine.
const FEWEST_BUCKETS: usize = 3;
/// No bucket weighs more, so that one large row that changed is outvoted.
const HEAVIEST: f64 = 0.1;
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

    /// The weighted median of ratios, refined by the mean of those within two deviations of it.
    fn common(mut ratios: Vec<(f64, f64)>) -> Factor {
        if ratios.len() < FEWEST_BUCKETS {
            return Factor::ONE;
        }
        let median = weighted_median(&mut ratios);
        let mut distances = Vec::from_iter(ratios.iter().map(|it| ((it.0 - median).abs(), it.1)));
        let deviation = MAD_TO_DEVIATION * weighted_median(&mut distances);
        ratios.retain(|each| (each.0 - median).abs() <= 2.0 * deviation);
        let sum = |term: fn(&(f64, f64)) -> f64| ratios.iter().map(term).sum::<f64>();
        let (weight, squares) = (sum(|it| it.1), sum(|it| it.1 * it.1));
        match sum(|it| it.0 * it.1) / weight {
            value if value > 0.0 => {
                Factor { value, variance: (deviation / value).powi(2) * squares / weight.powi(2) }
            }
            _ => Factor::ONE,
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

/// Each value over its reference, weighted by the reference's share.
fn ratios(values: impl Iterator<Item = f64>, reference: &[f64]) -> Vec<(f64, f64)> {
    let whole: f64 = reference.iter().map(|each| each.abs()).sum();
    let known = values.zip(reference).filter(|(_, reference)| **reference > 0.0);
    known.map(|(value, reference)| (value / reference, (reference / whole).min(HEAVIEST))).collect()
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
        Factor::common(ratios(values, &means)).value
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
    // A row that is gone says nothing about the machine.
    Factor::common(ratios(head.into_iter(), &base).into_iter().filter(|it| it.0 > 0.0).collect())
}
