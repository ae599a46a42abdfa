use profdata_core::raw::is_absolute;
use profdata_core::{Metric, Mode, ProfileData, Unit};
use serde::Serialize;

use super::check::notes_on;
use super::{Change, Check, Sensitivity};
use crate::Error;
use crate::coverage::Minimum;
use crate::notes::{add, doubts};
use crate::quantity::{heading, relative_change};
use crate::rows::Sides;
use crate::stats::{
    Batch, FEWEST_RUNS, Judgement, Limits, Observations, Power, Replicates, Subject, TOTAL,
};

/// More runs on a side are averaged into this many observations, which bounds the memory.
const MOST_OBSERVATIONS: usize = 1000;
/// With too few runs a row's floor is this part of the bound: a little under a tenth that doubles.
const FLOOR_WITH_FEW_RUNS: f64 = 0.18;

/// What a gate decided, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// Nothing is worse, and the data could have shown it.
    #[default]
    Passed,
    /// The data cannot tell.
    Inconclusive,
    Failed,
}

/// What a [`Check`] found: `profdata check`.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Verdict {
    pub passed: bool,
    pub verdict: Outcome,
    /// If it is inconclusive: about how many runs on each side would settle it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs_needed: Option<usize>,
    /// From `run --commits`: the full hash of the first slow commit, and its title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_title: Option<String>,
    /// The commits before it that could not be measured, any of which may be the first instead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub or_commits: Vec<String>,
    /// Largest first within each mode; totals are last. A minimum that is not met is a total whose
    /// base is the minimum.
    pub regressions: Vec<Change>,
    pub improvements: Vec<Change>,
    /// What is worse as measured, in too few runs to tell that from noise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unconfirmed: Vec<Change>,
    /// Each mode's total, whether or not it changed.
    pub totals: Vec<Change>,
    /// The rows that only took over others' cost. They do not fail.
    pub moved: Vec<Change>,
    /// For each mode other than coverage.
    pub could_have_seen: Vec<Sensitivity>,
    /// With --min.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimum: Option<Minimum>,
    /// Those that profdata.toml sets for folders and files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub minimums: Vec<Minimum>,
    /// Why a fall of coverage since the base cannot be ruled out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undecided: Vec<String>,
    pub threshold: f64,
    pub floor: f64,
    /// The growth of the total that the runs had to be able to show.
    pub detect: f64,
    /// The observations of the base and of the head. A minimum alone has none of the base.
    pub runs: [usize; 2],
    /// The runs whose totals are outliers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<SetAside>,
    pub tested: usize,
    pub left_out: usize,
    /// What limits this verdict, such as too few runs.
    pub notes: Vec<String>,
}

/// A run that a mode's comparison left out.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SetAside {
    /// `base` or `head`.
    pub side: &'static str,
    pub source: String,
    pub mode: &'static str,
    /// Its total, as a multiple of its side's.
    pub relative_total: f64,
}

impl Verdict {
    pub(super) fn new(check: &Check, runs: [usize; 2]) -> Verdict {
        let Check { threshold, floor, detect, .. } = *check;
        Verdict { passed: true, threshold, floor, detect, runs, ..Verdict::default() }
    }

    /// Whether there is no regression, and the runs could have shown one.
    pub fn passed(&self) -> bool {
        self.passed
    }

    fn lower_to(&mut self, outcome: Outcome) {
        self.verdict = self.verdict.max(outcome);
        self.passed = self.verdict == Outcome::Passed;
        self.runs_needed = self.runs_needed.filter(|_| self.verdict == Outcome::Inconclusive);
    }

    /// Sorts a change into the regressions, the improvements or the moved cost.
    fn file(&mut self, check: &Check, change: Change) {
        match change.moved_from {
            Some(_) if change.head > change.base => self.moved.push(change),
            Some(_) => {}
            None if check.is_worse(&change) => self.fail(change),
            None => self.improvements.push(change),
        }
    }

    fn fail(&mut self, change: Change) {
        self.lower_to(Outcome::Failed);
        self.regressions.push(change);
    }

    pub(super) fn add_minimum(
        &mut self,
        check: &Check,
        head: &[&ProfileData],
    ) -> Result<(), Error> {
        self.minimums = check.gate.test(head, check.checkout.as_ref(), &mut self.notes)?;
        for minimum in self.minimums.clone() {
            if minimum.failed() {
                let metric =
                    Metric::new(format!("{} covered", minimum.metric), Unit::new("percent"));
                let least = (1e12 * minimum.min).round() / 1e10;
                let share = 100.0 * minimum.hit as f64 / minimum.found as f64;
                let key = Vec::from_iter(minimum.path);
                self.fail(Change::exact(Mode::Coverage, metric, key, [least, share]));
            } else if !minimum.passed {
                self.lower_to(Outcome::Inconclusive);
            }
        }
        self.minimum = Some(self.minimums.remove(0));
        Ok(())
    }

    pub(super) fn add_coverage(&mut self, check: &Check, sides: &Sides) -> Result<(), Error> {
        let is_present =
            |path: &str| Some(check.checkout.as_ref()?.has(path)).filter(|_| !is_absolute(path));
        let found =
            check.coverage_changes(sides.profiles, check.gate.patch.as_ref(), is_present)?;
        self.totals.push(found.total);
        (self.tested, self.left_out) = (self.tested + found.tested, self.left_out + found.left_out);
        let [of_base, of_head] = sides.profiles.map(|profile| doubts([profile]));
        add(&mut self.notes, of_base.iter().map(|it| format!("base: {it}")).chain(of_head));
        add(&mut self.notes, found.notes);
        found.changes.into_iter().for_each(|change| self.file(check, change));
        if !found.undecided.is_empty() {
            self.undecided = found.undecided;
            self.lower_to(Outcome::Inconclusive);
        }
        Ok(())
    }

    pub(super) fn add(&mut self, check: &Check, subject: &Subject, risk: f64) {
        let runs = [0, 1].map(|side| Vec::from_iter(subject.packs[side].runs()));
        let [base, head] = [0, 1].map(|side| {
            Vec::from_iter(
                Batch { side, runs: &runs[side], cluster: side }.split(MOST_OBSERVATIONS),
            )
        });
        let sides = [0..base.len(), base.len()..base.len() + head.len()];
        let all = Observations::new(subject, [base, head].concat());
        let (threshold, replicates) = (check.threshold, Replicates::Independent);
        let usual = Limits { threshold, floor: check.floor, risk, replicates };
        let is_few = sides.iter().any(|side| side.len() < FEWEST_RUNS);
        let mut limits =
            if is_few { Limits { replicates: Replicates::Few, ..usual } } else { usual };
        // Runs differ by far more than their counting noise, so that only decides a large change.
        if is_few && all.each.iter().any(|it| it.quanta[0] > 0.0) {
            limits.threshold = threshold.max(check.detect);
            limits.floor = check.floor.max(FLOOR_WITH_FEW_RUNS * check.detect);
        }
        let judgement = Judgement::new(&all, sides.clone(), limits);
        changes(&judgement).into_iter().for_each(|change| self.file(check, change));

        let power = Power::of(&judgement, runs.each_ref().map(Vec::len));
        let sensitivity = Sensitivity::of(subject.mode(), &power, check);
        let mut needed = (!sensitivity.is_enough).then(|| Sensitivity::runs_needed(&power, check));
        self.could_have_seen.push(sensitivity);
        if is_few && self.verdict != Outcome::Failed {
            let limits = Limits { replicates: Replicates::Trusted, ..usual };
            let mut worse = changes(&Judgement::new(&all, sides, limits));
            worse.retain(|change| change.moved_from.is_none() && check.is_worse(change));
            needed = needed.or((!worse.is_empty()).then_some(Some(FEWEST_RUNS)));
            self.unconfirmed.extend(worse);
        }
        if let Some(runs) = needed {
            self.runs_needed = self.runs_needed.max(runs);
            self.lower_to(Outcome::Inconclusive);
        }
        self.add_method(&judgement);
    }

    /// Records what was tested, and what was done to the runs.
    fn add_method(&mut self, judgement: &Judgement) {
        let (matrix, subject) = (&judgement.matrix, judgement.matrix.all.subject);
        let tested = (1..matrix.series.len()).filter(|&series| judgement.is_tested(series));
        let tested =
            hashbrown::HashSet::<_>::from_iter(tested.map(|it| matrix.series[it].row())).len();
        self.tested += tested + usize::from(judgement.is_tested(TOTAL));
        self.left_out += matrix.rows.saturating_sub(tested);
        let total = judgement.effect(TOTAL);
        self.totals
            .extend(judgement.is_tested(TOTAL).then(|| Change::of_effect(judgement, None, total)));
        for observation in judgement.set_aside.iter().map(|&at| &matrix.all.each[at]) {
            let Batch { side, runs, .. } = observation.batch;
            self.set_aside.extend(runs.iter().map(|run| SetAside {
                side: ["base", "head"][side],
                source: run.source().to_owned(),
                mode: subject.mode().name(),
                relative_total: observation.totals[0] / total.test.means[side],
            }));
        }
        add(&mut self.notes, notes_on(subject));
        if (judgement.speed() - 1.0).abs() >= 0.01 {
            let (metric, change) =
                (heading(subject.metric(None, 0)), relative_change(1.0, judgement.speed()));
            self.notes.push(format!(
                "{}: most rows differ alike in {metric} ({change}), as on another machine; that is taken out of each row's head",
                subject.mode()
            ));
        }
    }
}

/// The rises and then the falls, each with the total last.
fn changes(judgement: &Judgement) -> Vec<Change> {
    let each = [1.0, -1.0].into_iter().flat_map(|sign| {
        let total = judgement.shown(TOTAL, sign).map(|it| Change::of_effect(judgement, None, it));
        judgement
            .findings(sign)
            .into_iter()
            .map(|it| Change::of_finding(judgement, &it))
            .chain(total)
    });
    each.collect()
}
