//! The statistics that `check` and `history` share. `docs/comparing.md` gives the method.
//!
//! A [`Subject`] is what is compared, and [`Observations`] are its values run by run. A [`Matrix`]
//! adds those up by function. A [`Judgement`] tests two ranges of them, and finds the causes.

mod causes;
pub(crate) mod change_points;
mod edits;
mod findings;
mod judge;
mod matrix;
mod moved;
mod observe;
mod outliers;
mod power;
mod routes;
mod scale;
mod subject;
mod subtrees;
mod tracks;
mod unmatched;
mod variance;

pub(crate) use findings::Finding;
pub(crate) use judge::{Effect, Judgement, Limits};
pub(crate) use matrix::{Matrix, TOTAL};
pub(crate) use observe::{Batch, Observations};
pub(crate) use outliers::outlier_bounds;
pub(crate) use power::Power;
pub(crate) use routes::Series;
pub(crate) use subject::{Role, Subject, describe_period};
pub(crate) use variance::Replicates;

/// The one-sided significance level: the chance of any false alarm in one direction in one
/// comparison.
pub(crate) const RISK: f64 = 0.025;
/// With fewer on a side, the runs do not tell their noise.
pub(crate) const FEWEST_RUNS: usize = 3;
/// The critical score for a single test, with no correction for multiple comparisons.
const CLEAR: f64 = 2.5;

/// Whether a relative change is over the threshold. The epsilon keeps floating-point rounding from
/// failing a change that is exactly at it.
pub(crate) fn exceeds(change: f64, threshold: f64) -> bool {
    change > threshold + 1e-12
}
