use profdata_core::Mode;
use serde::Serialize;

use super::Check;
use crate::stats::{Power, exceeds};

/// One mode's minimum detectable changes at 80% power, as fractions; null where noise is unknown.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Sensitivity {
    pub mode: &'static str,
    /// Whether these allow a pass.
    pub is_enough: bool,
    pub in_total: Option<f64>,
    /// In every function with a tenth of the total, or in four of five counters.
    pub in_large_rows: Option<f64>,
    /// In four of five rows with over 2% of the total.
    pub in_rows: Option<f64>,
    pub with_more_runs: Option<MoreRuns>,
}

/// A smaller change, and the runs on each side that would find it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MoreRuns {
    pub runs: usize,
    pub in_rows: f64,
}

impl Sensitivity {
    pub(super) fn of(mode: Mode, power: &Power, check: &Check) -> Sensitivity {
        let known = |rise: Option<f64>| rise.filter(|rise| rise.is_finite());
        let in_rows = known(power.in_rows(1.0));
        let with_more_runs =
            in_rows.filter(|&seen| seen > 1.2 * check.threshold).and_then(|seen| {
                let aim = (seen / 2.0).min(0.5).max(check.threshold);
                let runs =
                    power.runs_until(|more| power.in_rows(more).is_some_and(|it| it <= aim))?;
                Some(MoreRuns { runs, in_rows: aim })
            });
        Sensitivity {
            mode: mode.name(),
            is_enough: is_enough(power, check, 1.0),
            in_total: known(power.in_total(1.0)),
            in_large_rows: known(power.in_large_rows(1.0)),
            in_rows,
            with_more_runs,
        }
    }

    pub(super) fn runs_needed(power: &Power, check: &Check) -> Option<usize> {
        power.runs_until(|more| is_enough(power, check, more))
    }
}

/// Whether `more` times the runs could show what the check asks for.
fn is_enough(power: &Power, check: &Check, more: f64) -> bool {
    let within = |rise: Option<f64>, bound: f64| {
        rise.is_none_or(|it| !exceeds(it, bound.max(check.threshold)))
    };
    within(power.in_total(more), check.detect)
        && within(power.in_large_rows(more), (2.0 * check.detect).max(10.0 * check.floor))
}
