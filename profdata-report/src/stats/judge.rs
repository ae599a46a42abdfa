//! Decides which series changed between two ranges of observations, and by which measure.

use std::cell::OnceCell;
use std::ops::Range;

use hashbrown::HashSet;

use super::causes::{self, Finding};
use super::scale::{Factor, between_sides, run_scales};
use super::variance::{Test, Tests};
use super::{Observations, Role, TOTAL, exceeds};

/// The fraction of the significance level (`risk`) spent on the total. The rows share the rest by
/// size, since a large row matters more: a weighted Bonferroni correction.
const RISK_OF_TOTAL: f64 = 0.2;
/// A row's Bonferroni weight is its share of the total, clamped to these bounds.
const WEIGHTS: [f64; 2] = [0.005, 0.1];
/// The critical score for a single test, with no correction for multiple comparisons.
pub(super) const CLEAR: f64 = 2.5;
/// The z-score for 80% power: a change this many standard errors past the critical score is found
/// four times in five.
const POWER: f64 = 0.84;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub threshold: f64,
    pub floor: f64,
    pub risk: f64,
    /// Whether there are enough runs to estimate variance. Otherwise the threshold alone decides.
    pub knows_noise: bool,
}

/// One measure's tests.
pub(crate) struct Evidence {
    pub tests: Tests,
    /// Each series' significance level, and its critical t-score, which is slow to compute and so
    /// is cached.
    risks: Vec<(f64, OnceCell<f64>)>,
    /// For each side, each run's speed factor, by which its values were divided.
    pub scales: [Vec<f64>; 2],
    /// The head's slowdown in the rows that did not change, or 1 if no correction was made.
    pub factor: f64,
}

impl Evidence {
    pub(crate) fn critical(&self, series: usize) -> f64 {
        let (risk, critical) = &self.risks[series];
        *critical.get_or_init(|| self.tests.critical(series, *risk))
    }

    /// Whether a series rose (`sign` 1) or fell (-1) beyond the noise.
    fn is_significant(&self, series: usize, sign: f64) -> bool {
        let score = sign * self.tests.each[series].score();
        score > 2.0 && score > self.critical(series)
    }
}

/// A series as one measure shows it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effect {
    pub series: usize,
    pub measure: usize,
    pub test: Test,
    /// The critical score in standard errors, if the noise is known.
    pub critical: Option<f64>,
}

pub(crate) struct Judgement<'o, 's, 'a> {
    pub all: &'o Observations<'s, 'a>,
    pub sides: [Range<usize>; 2],
    pub limits: Limits,
    /// By measure. Without noise there is only the main one.
    pub evidence: Vec<Evidence>,
    /// Each series' larger share of a side's total.
    pub shares: Vec<f64>,
}

pub(crate) fn judge<'o, 's, 'a>(
    all: &'o Observations<'s, 'a>,
    sides: [Range<usize>; 2],
    limits: Limits,
) -> Judgement<'o, 's, 'a> {
    let size =
        |series| sides.iter().map(|side| all.mean(0, series, side).abs()).fold(0.0, f64::max);
    let whole = size(TOTAL).max(f64::MIN_POSITIVE);
    let share = |series| if all.subject.counters.is_empty() { size(series) / whole } else { 1.0 };
    let shares = Vec::from_iter((0..all.series.len()).map(share));
    let mut judgement = Judgement { all, sides, limits, evidence: Vec::new(), shares };

    // Rows just under the floor count in the correction too, because the noise that causes a false
    // alarm can also lift a row over the floor. Rows with identical values count as one test.
    let measures = if limits.knows_noise { all.subject.measures.len() } else { 1 };
    let near = (1..all.series.len()).filter(|&it| judgement.shares[it] >= limits.floor / 2.0);
    let bits = |series| Vec::from_iter(all.of(0, series).iter().map(|value| value.to_bits()));
    let weight = |series: usize| judgement.shares[series].clamp(WEIGHTS[0], WEIGHTS[1]);
    let mut seen = HashSet::new();
    let weights: f64 = near.filter(|&series| seen.insert(bits(series))).map(weight).sum();
    let looks = (0..measures).filter(|&measure| !repeats_main(all, measure)).count() as f64;
    let parts = (1..all.series.len())
        .map(|it| (1.0 - RISK_OF_TOTAL) * weight(it) / weights.max(weight(it)));
    let risks =
        Vec::from_iter([RISK_OF_TOTAL].into_iter().chain(parts).map(|it| limits.risk * it / looks));
    for measure in 0..measures {
        let evidence = judgement.weigh(measure, &risks);
        judgement.evidence.push(evidence);
    }
    judgement
}

/// Whether a measure is the main one in another unit, as samples of a fixed period are.
fn repeats_main(all: &Observations, measure: usize) -> bool {
    let ratio = |at: usize| all.of(measure, TOTAL)[at] / all.of(0, TOTAL)[at];
    let is_constant = (0..all.batches.len()).all(|at| (ratio(at) / ratio(0) - 1.0).abs() < 1e-9);
    all.subject.measures[measure].role == Role::Samples && is_constant
}

impl Judgement<'_, '_, '_> {
    fn weigh(&self, measure: usize, risks: &[f64]) -> Evidence {
        let risks = || risks.iter().map(|&risk| (risk, OnceCell::new())).collect();
        let (all, sides, knows_noise) = (self.all, &self.sides, self.limits.knows_noise);
        let tests = Tests::new(all, measure, sides, (None, Factor::ONE), knows_noise);
        let scales = sides.each_ref().map(|side| vec![1.0; side.len()]);
        let unscaled = Evidence { risks: risks(), tests, scales, factor: 1.0 };
        if !knows_noise || !all.subject.measures[measure].follows_machine {
            return unscaled;
        }
        let scales = sides.each_ref().map(|side| run_scales(all, measure, side));
        let factor = between_sides(all, measure, sides, &scales);
        let tests = Tests::new(all, measure, sides, (Some(&scales), factor), knows_noise);
        let scaled = Evidence { risks: risks(), tests, scales, factor: factor.value };

        // If most of the program really changed, the speed correction absorbs that, and unchanged
        // rows seem to move the other way. The uncorrected values are then used.
        let (shift, total) = (factor.value.ln(), unscaled.tests.each[TOTAL].score());
        let is_unchanged = |series: usize| {
            let measured = unscaled.tests.each[series].change().ln_1p();
            self.is_tested(series)
                && scaled.is_significant(series, -shift.signum())
                && measured.abs() < shift.abs() / 3.0
        };
        let is_real = shift.abs() > self.limits.threshold / 2.0 && total * shift.signum() > CLEAR;
        if is_real && (1..all.series.len()).any(is_unchanged) { unscaled } else { scaled }
    }

    pub(crate) fn is_tested(&self, series: usize) -> bool {
        match series {
            TOTAL => self.all.subject.counters.is_empty() && !self.all.subject.normalize,
            _ => self.shares[series] >= self.limits.floor,
        }
    }

    pub(crate) fn test(&self, series: usize, measure: usize) -> Test {
        self.evidence[measure].tests.each[series]
    }

    pub(crate) fn effect(&self, series: usize, measure: usize) -> Effect {
        let evidence = &self.evidence[measure];
        let critical = self.limits.knows_noise.then(|| evidence.critical(series));
        Effect { series, measure, test: evidence.tests.each[series], critical }
    }

    pub(crate) fn is_over_threshold(&self, change: f64) -> bool {
        exceeds(change, self.limits.threshold)
    }

    /// Whether even the near end of a change's confidence interval is over the threshold.
    pub(crate) fn is_clearly_large(&self, effect: &Effect) -> bool {
        let (test, sign) = (effect.test, effect.test.difference().signum());
        self.is_over_threshold(sign * test.delta_at(-sign * CLEAR) / test.means[0].abs())
    }

    /// Whether a measure shows that a series rose (`sign` 1) or fell (-1).
    pub(crate) fn shows(&self, series: usize, measure: usize, sign: f64) -> bool {
        let (role, evidence) = (self.all.subject.measures[measure].role, &self.evidence[measure]);
        let (test, main) = (evidence.tests.each[series], self.evidence[0].tests.each[series]);
        // More calls are no regression if they became cheaper, so the main metric has a veto.
        let at_most = sign * main.delta_at(sign * CLEAR) / main.means[0].abs();
        let is_vetoed = at_most < self.limits.threshold.max(test.change().abs().min(1.0) / 2.0);
        self.is_tested(series)
            && self.is_over_threshold(sign * test.change())
            && evidence.is_significant(series, sign)
            && (role == Role::Main || !is_vetoed && (role, series) != (Role::Calls, TOTAL))
    }

    /// The first measure that shows it, the main one first.
    pub(crate) fn shown(&self, series: usize, sign: f64) -> Option<Effect> {
        let measure =
            (0..self.evidence.len()).find(|&measure| self.shows(series, measure, sign))?;
        Some(self.effect(series, measure))
    }

    /// What rose (`sign` 1) or fell (-1) among the rows, largest first.
    pub(crate) fn findings(&self, sign: f64) -> Vec<Finding> {
        causes::find(self, sign)
    }

    /// The minimum detectable rise at 80% power, as a fraction.
    pub(crate) fn smallest_seen(&self, series: usize) -> f64 {
        // Call counts are left out, since they cannot show that code became slower.
        let timed = (0..self.evidence.len())
            .filter(|&it| self.all.subject.measures[it].role != Role::Calls);
        let each = timed.map(|measure| {
            let Test { means: [base, _], roots: [root, _], error } =
                self.evidence[measure].tests.each[series];
            let reach = root.abs() + (self.evidence[measure].critical(series) + POWER) * error;
            (reach * reach - root * root) / base.abs()
        });
        each.fold(f64::INFINITY, f64::min).max(self.limits.threshold)
    }
}
