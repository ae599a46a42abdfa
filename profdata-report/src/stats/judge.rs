//! Decides which series changed between two ranges of observations, and by which measure.

use std::cell::OnceCell;
use std::ops::Range;

use super::outliers::set_aside;
use super::scale::{Speed, between_sides, run_scales};
use super::variance::{Test, Tests, critical};
use super::{
    CLEAR, Finding, Matrix, Observations, Replicates, Role, Series, TOTAL, exceeds, findings,
};

/// The fraction of the significance level (`risk`) spent on the total. The rows share the rest by
/// size, since a large row matters more: a weighted Bonferroni correction.
const RISK_OF_TOTAL: f64 = 0.2;
/// A row's Bonferroni weight is its share of the total, clamped to these bounds.
const WEIGHTS: [f64; 2] = [0.005, 0.1];
/// With fewer calls, as of imports, one more says nothing about their cost.
const FEWEST_CALLS: f64 = 20.0;
/// A series that is this much of another nearly repeats it.
const NEARLY_ALL: f64 = 0.8;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub threshold: f64,
    /// The least change of a row that matters, as a share of the total.
    pub floor: f64,
    pub risk: f64,
    pub replicates: Replicates,
}

/// One measure's tests.
pub(super) struct Evidence {
    pub tests: Tests,
    /// Each series' critical t-score, which is slow to compute.
    criticals: Vec<OnceCell<f64>>,
    /// For each side, each run's speed factor, by which its values were divided.
    scales: [Vec<f64>; 2],
    speed: Speed,
}

/// How a series changed in the main measure.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effect {
    pub series: usize,
    pub test: Test,
    /// The critical score in standard errors, if the noise is known.
    pub critical: Option<f64>,
    /// The measure that shows the change.
    pub decided_by: usize,
    /// The calls on each side, if they are counted.
    pub calls: Option<[f64; 2]>,
}

pub(crate) struct Judgement<'o, 's, 'a> {
    pub matrix: Matrix<'o, 's, 'a>,
    /// Their columns.
    pub sides: [Range<usize>; 2],
    /// The observations that were left out as outliers.
    pub set_aside: Vec<usize>,
    pub limits: Limits,
    /// By measure. With too few runs there is only the main one.
    pub(super) evidence: Vec<Evidence>,
    /// Each series' larger share of a side's total, and its significance level.
    pub(super) shares: Vec<f64>,
    pub(super) risks: Vec<f64>,
}

impl<'o, 's, 'a> Judgement<'o, 's, 'a> {
    pub(crate) fn new(
        all: &'o Observations<'s, 'a>,
        sides: [Range<usize>; 2],
        limits: Limits,
    ) -> Self {
        let (subject, set_aside) = (all.subject, set_aside(all, &sides));
        let is_kept = |at: &usize| set_aside.binary_search(at).is_err();
        let [base, head] = sides.map(|side| Vec::from_iter(side.filter(is_kept)));
        let sides = [0..base.len(), base.len()..base.len() + head.len()];
        let matrix = Matrix::new(all, [base, head].concat(), &sides, (limits.floor / 2.0, true));

        let size = |it| sides.iter().map(|side| matrix.mean(0, it, side).abs()).fold(0.0, f64::max);
        let whole = size(TOTAL).max(f64::MIN_POSITIVE);
        let share = |series| if subject.counters.is_empty() { size(series) / whole } else { 1.0 };
        let shares = Vec::from_iter((0..matrix.series.len()).map(share));
        let measures = 0..if limits.replicates.are_few() { 1 } else { subject.measures.len() };

        let weight = |series: usize| shares[series].clamp(WEIGHTS[0], WEIGHTS[1]);
        let (rows, weights) =
            (1..shares.len(), distinct(&matrix, &shares).map(weight).sum::<f64>());
        let looks = measures.clone().filter(|&measure| !repeats_main(&matrix, measure)).count();
        let parts = rows.map(|it| (1.0 - RISK_OF_TOTAL) * weight(it) / weights.max(weight(it)));
        let risks =
            [RISK_OF_TOTAL].into_iter().chain(parts).map(|it| limits.risk * it / looks as f64);
        let risks = Vec::from_iter(risks);

        let evidence = Vec::from_iter(measures.map(|measure| {
            let scales = sides.each_ref().map(|side| run_scales(&matrix, measure, side));
            let speed = between_sides(&matrix, measure, &sides, &scales);
            let tests =
                Tests::new(&matrix, measure, &sides, (&scales, speed.factor), limits.replicates);
            Evidence { tests, criticals: vec![OnceCell::new(); risks.len()], scales, speed }
        }));
        Judgement { matrix, sides, set_aside, limits, evidence, shares, risks }
    }

    pub(crate) fn is_tested(&self, series: usize) -> bool {
        let subject = self.matrix.all.subject;
        match series {
            TOTAL => subject.counters.is_empty() && !subject.normalize,
            _ => self.shares[series] >= self.limits.floor,
        }
    }

    pub(crate) fn test(&self, series: usize, measure: usize) -> Test {
        self.evidence[measure].tests.each[series]
    }

    fn critical(&self, series: usize, measure: usize) -> f64 {
        let Evidence { tests, criticals, .. } = &self.evidence[measure];
        *criticals[series].get_or_init(|| critical(tests.freedom(series), self.risks[series]))
    }

    /// How much slower the head was in the rows that did not change.
    pub(crate) fn speed(&self) -> f64 {
        self.evidence[0].speed.factor.value
    }

    /// What a column's values of a row are divided by.
    pub(super) fn scale(&self, measure: usize, column: usize) -> f64 {
        let (Evidence { scales, speed, .. }, side) =
            (&self.evidence[measure], usize::from(column >= self.sides[1].start));
        scales[side][column - self.sides[side].start] * speed.factor.value.powi(side as i32)
    }

    /// The measure with this role, if it is tested.
    pub(super) fn measure(&self, role: Role) -> Option<usize> {
        self.matrix.all.subject.measure(role).filter(|&at| at < self.evidence.len())
    }

    /// The least change of a row that matters.
    pub(super) fn floor(&self) -> f64 {
        let [base, head] = self.test(TOTAL, 0).means.map(f64::abs);
        self.limits.floor * if base > 0.0 { base } else { head }
    }

    /// A series' change, whether or not it is significant.
    pub(crate) fn effect(&self, series: usize) -> Effect {
        let test = self.test(series, 0);
        let critical = (!self.limits.replicates.are_few()).then(|| self.critical(series, 0));
        let calls = self.measure(Role::Calls).filter(|_| series != TOTAL);
        let calls = calls.map(|measure| self.test(series, measure).means);
        Effect { series, test, critical, decided_by: 0, calls: calls.filter(|it| *it != [0.0; 2]) }
    }

    /// Whether the main measure's estimate of a rise (`sign` 1) or a fall (-1) is large enough.
    pub(super) fn matters(&self, series: usize, sign: f64) -> bool {
        let (test, speed) = (self.test(series, 0), self.evidence[0].speed);
        // If nearly all of the program changed, the rest only seems to move the other way.
        let stood_still =
            series != TOTAL && speed.leaves_out(speed.factor.value * (1.0 + test.change()));
        self.is_tested(series)
            && exceeds(sign * test.change(), self.limits.threshold)
            && sign * (test.means[1] - test.means[0]) >= self.floor() * f64::from(series != TOTAL)
            && !stood_still
    }

    /// Whether a measure shows that a series rose (`sign` 1) or fell (-1).
    pub(super) fn shows(&self, series: usize, measure: usize, sign: f64) -> bool {
        let role = self.matrix.all.subject.measures[measure].role;
        let (test, main) = (self.test(series, measure), self.test(series, 0));
        // More calls are no regression if they became cheaper, so the main metric has a veto.
        let at_most = sign * main.delta_at(sign * CLEAR) / main.means[0].abs();
        let are_few = role == Role::Calls && test.means[0].min(test.means[1]) < FEWEST_CALLS;
        let is_vetoed = are_few || at_most < test.change().abs().min(1.0) / 2.0;
        // In a history, even the near end of a single test's interval must be over the threshold.
        let sureness = if self.limits.replicates == Replicates::Serial { CLEAR } else { 0.0 };
        let score = sign * test.score();
        score > 2.0
            && self.matters(series, sign)
            && exceeds(
                sign * test.delta_at(-sign * sureness) / test.means[0].abs(),
                self.limits.threshold,
            )
            && (role == Role::Main || !is_vetoed && (role, series) != (Role::Calls, TOTAL))
            && score > self.critical(series, measure)
    }

    /// The change, if some measure shows it.
    pub(crate) fn shown(&self, series: usize, sign: f64) -> Option<Effect> {
        let decided_by = (0..self.evidence.len()).find(|&it| self.shows(series, it, sign))?;
        Some(Effect { decided_by, ..self.effect(series) })
    }

    /// What rose (`sign` 1) or fell (-1) among the rows, largest first.
    pub(crate) fn findings(&self, sign: f64) -> Vec<Finding> {
        findings::find(self, sign)
    }

    /// The observation of the head by which rows are named.
    pub(crate) fn first_of_head(&self) -> usize {
        self.matrix.columns[self.sides[1].start]
    }
}

/// The series that count as tests of their own. Those just under the floor do, because the noise
/// that causes a false alarm can also lift a row over it. One that nearly repeats another does not.
fn distinct(matrix: &Matrix, shares: &[f64]) -> impl Iterator<Item = usize> {
    let mut repeats = vec![false; shares.len()];
    let inclusive = |row: u32| matrix.position(Series::Inclusive(row));
    for (&series, &at) in &matrix.positions {
        let (Series::Own(row) | Series::Call(row, _)) = series else { continue };
        let is_most_of = |whole: &usize| *whole != at && shares[at] >= NEARLY_ALL * shares[*whole];
        inclusive(row).filter(is_most_of).into_iter().for_each(|wrapper| repeats[wrapper] = true);
        if let Series::Call(_, callee) = matrix.series[at] {
            repeats[at] |=
                [row, callee].into_iter().filter_map(inclusive).any(|it| is_most_of(&it));
        }
    }
    (1..shares.len()).filter(move |&series| !repeats[series])
}

/// Whether a measure is the main one in another unit, as samples of a fixed period are.
fn repeats_main(matrix: &Matrix, measure: usize) -> bool {
    let ratio = |at: usize| matrix.of(measure, TOTAL)[at] / matrix.of(0, TOTAL)[at];
    let is_constant = (0..matrix.columns.len()).all(|at| (ratio(at) / ratio(0) - 1.0).abs() < 1e-9);
    matrix.all.subject.measures[measure].role == Role::Samples && is_constant
}
