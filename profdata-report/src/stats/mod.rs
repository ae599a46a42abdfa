//! The statistics that `check` and `history` share. `docs/comparing.md` gives the method.
//!
//! A [`Subject`] is what is compared, and [`Observations`] are its values run by run. [`judge`]
//! tests two ranges of them, and sorts the changes into causes, followers and cost that moved.

mod causes;
pub(crate) mod change_points;
mod judge;
mod moved;
mod observe;
mod outliers;
mod scale;
mod subject;
mod variance;

pub(crate) use causes::Finding;
pub(crate) use judge::{Effect, Judgement, Limits, judge};
pub(crate) use observe::{Batch, Observations, Series, TOTAL};
pub(crate) use outliers::outlier_bounds;
pub(crate) use scale::run_scales;
pub(crate) use subject::{Role, Subject, describe_period};
pub(crate) use variance::root;

/// The one-sided significance level: the chance of any false alarm in one direction in one
/// comparison.
pub(crate) const RISK: f64 = 0.025;
/// With fewer on a side, the intervals would be so wide that everything passed.
pub(crate) const FEWEST_RUNS: usize = 3;

/// Whether a relative change is over the threshold. The epsilon keeps floating-point rounding from
/// failing a change that is exactly at it.
pub(crate) fn exceeds(change: f64, threshold: f64) -> bool {
    change > threshold + 1e-12
}
