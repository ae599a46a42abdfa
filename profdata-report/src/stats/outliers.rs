//! Outliers by the median absolute deviation (MAD), which they cannot inflate as they would a
//! standard deviation.

use std::ops::{Range, RangeInclusive};

use super::scale::MAD_TO_DEVIATION;
use super::variance::root;
use super::{FEWEST_RUNS, Observations};

/// Iglewicz and Hoaglin's bound on the modified z-score.
const OUTLIER_SCORE: f64 = 3.5;

/// A run is set aside only if its total is also this many times the median, or that much less.
const LEAST_RATIO: f64 = 2.0;
/// At most one run in this many is set aside.
const ONE_IN: usize = 4;

fn median(sorted: &[f64]) -> f64 {
    if sorted.is_empty() {
        0.0
    } else {
        sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
    }
}

/// The median of sorted values, and the range outside which one is an outlier.
pub(crate) fn outlier_bounds(sorted: &[f64]) -> (f64, RangeInclusive<f64>) {
    let middle = median(sorted);
    let mut distances = Vec::from_iter(sorted.iter().map(|value| (value - middle).abs()));
    distances.sort_by(f64::total_cmp);
    // Both constants scale to a normal distribution's standard deviation. When most values are
    // equal the MAD is 0, so the mean absolute deviation is used.
    let deviation = match MAD_TO_DEVIATION * median(&distances) {
        _ if sorted.len() <= 3 => f64::INFINITY,
        0.0 => 1.2533 * distances.iter().sum::<f64>() / distances.len() as f64,
        deviation => deviation,
    };
    (middle, middle - OUTLIER_SCORE * deviation..=middle + OUTLIER_SCORE * deviation)
}

/// The observations of two sides whose totals are outliers, such as a cold or an aborted run. If one
/// side has significantly more than the other, they are the change, and all stay.
pub(super) fn set_aside(all: &Observations, sides: &[Range<usize>; 2]) -> Vec<usize> {
    let found = sides.each_ref().map(|side| {
        let total = |at: usize| all.each[at].totals[0];
        let mut sorted = Vec::from_iter(side.clone().map(total));
        sorted.sort_by(f64::total_cmp);
        let (middle, usual) = outlier_bounds(&sorted);
        let mut far = Vec::from_iter(side.clone().filter(|&at| {
            // Counting noise has a standard deviation of half the root of a sample.
            let quantum = all.each[at].quanta[0];
            let distance = (root(total(at), quantum) - root(middle, quantum)).abs();
            !usual.contains(&total(at))
                && !(1.0 / LEAST_RATIO..=LEAST_RATIO).contains(&(total(at) / middle))
                && distance > OUTLIER_SCORE * quantum.sqrt() / 2.0
        }));
        far.sort_by(|&a, &b| (total(b) - middle).abs().total_cmp(&(total(a) - middle).abs()));
        far.truncate((side.len() / ONE_IN).min(side.len().saturating_sub(FEWEST_RUNS)));
        far
    });
    let count = (found[0].len() + found[1].len()) as f64;
    let part = sides[1].len() as f64 / (sides[0].len() + sides[1].len()) as f64;
    // A binomial test, with a continuity correction.
    let excess = (found[1].len() as f64 - count * part).abs() - 0.5;
    let is_uneven = excess > 2.0 * (count * part * (1.0 - part)).sqrt();
    let mut found = if is_uneven { Vec::new() } else { found.concat() };
    found.sort_unstable();
    found
}
