//! Outliers by the median absolute deviation (MAD), which they cannot inflate as they would a
//! standard deviation.

use std::ops::RangeInclusive;

/// Iglewicz and Hoaglin's bound on the modified z-score.
const OUTLIER_SCORE: f64 = 3.5;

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
    let deviation = match 1.4826 * median(&distances) {
        _ if sorted.len() <= 3 => f64::INFINITY,
        0.0 => 1.2533 * distances.iter().sum::<f64>() / distances.len() as f64,
        deviation => deviation,
    };
    (middle, middle - OUTLIER_SCORE * deviation..=middle + OUTLIER_SCORE * deviation)
}
