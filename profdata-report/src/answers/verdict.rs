use std::collections::BTreeMap;

use profdata_core::{Metric, Mode, ProfileData, Unit};
use serde::Serialize;

use super::check::{is_exact, notes_on};
use super::{Change, Check};
use crate::Error;
use crate::coverage::{Minimum, Share, Shares, among};
use crate::notes::{add, doubts};
use crate::quantity::{counted, heading, relative_change};
use crate::rows::{Sides, is_empty};
use crate::stats::{
    Batch, FEWEST_RUNS, Judgement, Limits, Observations, Subject, TOTAL, exceeds, judge,
};

/// More runs on a side are averaged into this many observations, which bounds the memory.
const MOST_OBSERVATIONS: usize = 1000;

/// What a [`Check`] found: `profdata check`.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Verdict {
    pub passed: bool,
    /// Largest first within each mode; totals are last. A minimum that is not met is a total whose
    /// base is the minimum.
    pub regressions: Vec<Change>,
    pub improvements: Vec<Change>,
    /// Each mode's total, whether or not it changed.
    pub totals: Vec<Change>,
    /// The rows that only took over others' cost. They do not fail.
    pub moved: Vec<Change>,
    /// For each mode whose noise is known.
    pub could_have_seen: Vec<Sensitivity>,
    /// With --min.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimum: Option<Minimum>,
    pub threshold: f64,
    pub floor: f64,
    /// The observations of the base and of the head. A minimum alone has none of the base.
    pub runs: [usize; 2],
    pub tested: usize,
    pub left_out: usize,
    /// What limits this verdict, such as too few runs.
    pub notes: Vec<String>,
}

/// One mode's minimum detectable changes at 80% power, as fractions.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Sensitivity {
    pub mode: &'static str,
    /// In four of five rows with over 2% of the total.
    pub in_rows: Option<f64>,
    pub in_total: Option<f64>,
    pub with_more_runs: Option<MoreRuns>,
}

/// A smaller change, and the runs on each side that would find it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MoreRuns {
    pub runs: usize,
    pub in_rows: f64,
}

impl Verdict {
    pub(super) fn new(check: &Check, runs: [usize; 2]) -> Verdict {
        let Check { threshold, floor, .. } = *check;
        Verdict { passed: true, threshold, floor, runs, ..Verdict::default() }
    }

    /// Whether there is no regression.
    pub fn passed(&self) -> bool {
        self.passed
    }

    pub(super) fn note_limits(&mut self, sides: &Sides, [base, head]: [usize; 2]) {
        if base.min(head) < FEWEST_RUNS && !is_exact(sides.mode()) {
            let runs = format!("base has {}, head {}", counted(base, "run"), counted(head, "run"));
            let few = format!("too few runs to judge noise ({runs}; each needs {FEWEST_RUNS})");
            add(&mut self.notes, [format!("{few}, so the threshold alone decides")]);
        }
        if let [false, true] = sides.profiles.map(is_empty) {
            self.notes.push(format!("head's {} is empty", sides.mode()));
        }
    }

    /// Sorts a change into the regressions, the improvements or the moved cost.
    fn file(&mut self, check: &Check, change: Change) {
        match change.moved_from {
            Some(_) if change.relative() > 0.0 => self.moved.push(change),
            Some(_) => {}
            None if check.is_worse(&change) => self.fail(change),
            None => self.improvements.push(change),
        }
    }

    fn fail(&mut self, change: Change) {
        self.passed = false;
        self.regressions.push(change);
    }

    pub(super) fn add_minimum(
        &mut self,
        check: &Check,
        head: &[&ProfileData],
    ) -> Result<(), Error> {
        let minimum = check.gate.test(head, &mut self.notes)?;
        if !minimum.passed {
            let metric = Metric::new(format!("{} covered", minimum.metric), Unit::new("percent"));
            let least = (1e12 * minimum.min).round() / 1e10;
            let share = 100.0 * minimum.hit as f64 / minimum.found as f64;
            self.fail(Change::exact(Mode::Coverage, metric, vec![], [least, share]));
        }
        self.minimum = Some(minimum);
        Ok(())
    }

    /// Compares the share of the code that ran, in all and in each file that both sides have. Runs
    /// of coverage are shards of one whole and not repeats, so each side is its merge.
    pub(super) fn add_coverage(&mut self, check: &Check, sides: &Sides) -> Result<(), Error> {
        let (base, head) = (among([sides.profiles[0]])?, among([sides.profiles[1]])?);
        let totals = [base, head].map(Shares::total);
        let both: Shares = totals.into_iter().sum();
        let kind = both.kind_or_main(check.gate.kind)?;
        // Where a producer lists only what ran there is no share, so the counts are compared.
        let has_rate = !both.get(kind).lists_only_hits;
        let unit = if has_rate { Unit::new("percent") } else { Unit::COUNT };
        let metric = Metric::new(format!("{kind} covered"), unit);
        let value = |share: Share| match has_rate {
            true => 100.0 * share.hit as f64 / share.found.max(1) as f64,
            false => share.hit as f64,
        };
        let change = |key, shares: [Share; 2]| {
            Change::exact(Mode::Coverage, metric.clone(), key, shares.map(value))
        };

        let (mut changes, whole) = (Vec::new(), totals[0].get(kind).found.max(1) as f64);
        let in_head = head.files().map(|file| (file.path(), Shares::of_file(&file).get(kind)));
        let in_head = BTreeMap::from_iter(in_head);
        for file in base.files() {
            let after = in_head.get(file.path()).copied().filter(|after| after.found > 0);
            let Some(after) = after.or((!has_rate).then(Share::default)) else { continue };
            let before = Shares::of_file(&file).get(kind);
            match before.found.max(after.found) as f64 / whole >= check.floor {
                true => changes.push(change(vec![file.path().to_owned()], [before, after])),
                false => self.left_out += 1,
            }
        }
        changes.push(change(vec![], totals.map(|total| total.get(kind))));
        self.totals.extend(changes.last().cloned());
        self.tested += changes.len();
        let [of_base, of_head] = sides.profiles.map(|profile| doubts([profile]));
        add(&mut self.notes, of_base.iter().map(|it| format!("base: {it}")).chain(of_head));
        changes.retain(|change| exceeds(change.relative().abs(), check.threshold));
        changes.sort_by(|a, b| (b.head - b.base).abs().total_cmp(&(a.head - a.base).abs()));
        changes.into_iter().for_each(|change| self.file(check, change));
        Ok(())
    }

    pub(super) fn add(&mut self, check: &Check, subject: &Subject, risk: f64) {
        let runs = [0, 1].map(|side| Vec::from_iter(subject.packs[side].runs()));
        let [base, head] =
            [0, 1].map(|side| Vec::from_iter(Batch::split(side, &runs[side], MOST_OBSERVATIONS)));
        let sides = [0..base.len(), base.len()..base.len() + head.len()];
        let Check { threshold, floor, .. } = *check;
        let all = Observations::new(subject, [base, head].concat(), &sides, floor / 2.0);
        let knows_noise = sides.iter().all(|side| side.len() >= FEWEST_RUNS);
        let judgement = judge(&all, sides, Limits { threshold, floor, risk, knows_noise });

        let rows = |series: &mut dyn Iterator<Item = usize>| {
            hashbrown::HashSet::<u32>::from_iter(series.map(|it| all.series[it].row)).len()
        };
        let tested = rows(&mut (0..all.series.len()).filter(|&it| judgement.is_tested(it)));
        let total = usize::from(judgement.is_tested(TOTAL));
        self.tested += tested;
        self.left_out += all.too_small + rows(&mut (1..all.series.len())) + total - tested;
        for sign in [1.0, -1.0] {
            let findings = judgement.findings(sign);
            findings.iter().for_each(|it| self.file(check, Change::of_finding(&judgement, it)));
            judgement
                .shown(TOTAL, sign)
                .into_iter()
                .for_each(|it| self.file(check, Change::of_effect(&judgement, it)));
        }
        if judgement.is_tested(TOTAL) {
            self.totals.push(Change::of_effect(&judgement, judgement.effect(TOTAL, 0)));
        }
        add(&mut self.notes, notes_on(subject));
        if knows_noise {
            self.could_have_seen.push(Sensitivity::of(&judgement, runs.each_ref().map(Vec::len)));
        }
        let factor = judgement.evidence[0].factor;
        if (factor - 1.0).abs() >= 0.01 {
            let (metric, change) = (heading(subject.metric(0, 0)), relative_change(1.0, factor));
            self.notes.push(format!(
                "{}: most rows differ alike in {metric} ({change}), as on another machine; a row's change is what is left",
                subject.mode()
            ));
        }
    }
}

impl Sensitivity {
    /// It is reported for the rows with at least this share of the total.
    pub(crate) const LARGE_SHARE: f64 = 0.02;

    fn of(judgement: &Judgement, runs: [usize; 2]) -> Sensitivity {
        let large = (1..judgement.shares.len()).filter(|&series| {
            judgement.is_tested(series) && judgement.shares[series] >= Sensitivity::LARGE_SHARE
        });
        let mut seen = Vec::from_iter(large.map(|series| judgement.smallest_seen(series)));
        seen.retain(|change| change.is_finite());
        seen.sort_by(f64::total_cmp);
        let in_rows = seen.get(seen.len() * 4 / 5).copied();
        let total = Some(judgement.smallest_seen(TOTAL));
        let in_total = total.filter(|change| change.is_finite() && judgement.is_tested(TOTAL));
        // The standard error falls with the square root of the number of runs, and the test
        // compares square roots of values.
        let with_more_runs =
            in_rows.filter(|&seen| seen > 1.2 * judgement.limits.threshold).map(|seen| {
                let aim = (seen / 2.0).clamp(0.0, 0.5).max(judgement.limits.threshold);
                let in_roots = |change: f64| (1.0 + change).sqrt() - 1.0;
                let now = 2.0 / (1.0 / runs[0] as f64 + 1.0 / runs[1] as f64);
                let runs = (now * (in_roots(seen) / in_roots(aim)).powi(2)).ceil() as usize;
                MoreRuns { runs, in_rows: aim }
            });
        Sensitivity { mode: judgement.all.subject.mode().name(), in_rows, in_total, with_more_runs }
    }
}
