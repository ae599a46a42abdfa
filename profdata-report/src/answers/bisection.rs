//! Tells whether a build has a regression that is already known from two others.

use profdata_core::ProfileData;

use super::{Change, Check, Show, Verdict};
use crate::rows::{GroupBy, SortBy, ending};

/// The log of the likelihood ratio at which Wald's test decides: one wrong in a thousand.
const EVIDENCE: f64 = 6.9;
const FEWEST_ROUNDS: usize = 3;

/// A round: all the modes of a run of the base, and of the run beside it.
type Round<'a> = (&'a [ProfileData], &'a [ProfileData]);

/// A sequential probability ratio test between no growth and the growth that was found. It watches
/// the function that changed, which is far less noisy than the total.
#[derive(Clone, Debug)]
pub struct Bisection {
    change: Change,
    group_by: GroupBy,
    /// Of the differences within the rounds of the ends.
    growth: f64,
    variance: f64,
}

impl Bisection {
    /// For a failed verdict and the rounds behind it. It panics if that has no regression.
    pub fn new<'a>(
        check: &Check,
        verdict: &Verdict,
        rounds: impl Iterator<Item = Round<'a>>,
    ) -> Bisection {
        let rounds = Vec::from_iter(rounds);
        let watching = |change: &Change| {
            let (change, group_by) = (change.clone(), check.group_by.clone());
            let blank = Bisection { change, group_by, growth: 0.0, variance: 0.0 };
            let mut differences = blank.differences(rounds.iter().copied());
            differences.sort_by(f64::total_cmp);
            let growth = differences[differences.len() / 2];
            let measured = Bisection { growth, ..blank };
            Bisection { variance: variance(&measured.clipped(differences)), ..measured }
        };
        // A function that was renamed in the range seems to grow by all that it costs.
        let is_faithful = |it: &Bisection| {
            let steps = 10f64.powi(it.change.definition.unit().decimals().into());
            (0.4..2.5).contains(&(it.growth / steps / (it.change.head - it.change.base)))
        };
        let mut each = verdict.regressions.iter().chain(&verdict.totals).map(watching);
        each.find(is_faithful).unwrap_or_else(|| watching(&verdict.regressions[0]))
    }

    /// Whether the second build of these rounds is like the slow end. `None` if they cannot yet tell.
    pub fn is_slow<'a>(&self, rounds: impl Iterator<Item = Round<'a>>) -> Option<bool> {
        let differences = self.clipped(self.differences(rounds));
        let variance = self.variance.max(variance(&differences));
        let excess: f64 = differences.iter().map(|it| it - self.growth / 2.0).sum();
        let evidence = self.growth * excess / variance;
        let is_enough = differences.len() >= FEWEST_ROUNDS || variance == 0.0;
        (is_enough && evidence.abs() >= EVIDENCE).then_some(evidence > 0.0)
    }

    fn differences<'a>(&self, rounds: impl Iterator<Item = Round<'a>>) -> Vec<f64> {
        rounds.map(|(base, head)| self.cost(head) - self.cost(base)).collect()
    }

    /// One disturbed run must not decide.
    fn clipped(&self, differences: Vec<f64>) -> Vec<f64> {
        let (middle, reach) = (self.growth / 2.0, 1.5 * self.growth.abs());
        differences.into_iter().map(|it| it.clamp(middle - reach, middle + reach)).collect()
    }

    fn cost(&self, run: &[ProfileData]) -> f64 {
        let change = &self.change;
        let Some(profile) = run.iter().find(|it| it.mode().name() == change.mode) else {
            return 0.0;
        };
        let Some(metric) = profile.metric_index(&change.metric) else { return 0.0 };
        if change.key.is_empty() || profile.mode().metrics_are_rows() {
            return profile.raw().total(metric) as f64;
        }
        let Ok(show) = Show::new([profile], &self.group_by, SortBy::Own, &[]) else { return 0.0 };
        let file = change.place.file.as_deref().map(|file| ending(file, 1));
        let rows = show.profiles[0].rows.iter().filter(|row| {
            row.key.iter().eq(&change.key) && row.place.file.map(|it| ending(it, 1)) == file
        });
        let values = rows.map(|row| {
            row.inclusive.as_ref().filter(|_| change.inclusive == Some(true)).unwrap_or(&row.values)
        });
        values.map(|values| values.1[metric] as f64).sum()
    }
}

fn variance(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / (values.len().max(2) - 1) as f64
}
