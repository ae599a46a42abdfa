//! A regression check that allows for noise. `docs/comparing.md` gives the method and its limits.

mod coverage;
mod minimum;
mod write;

use minimum::Minimum;
use profdata_core::{Mode, Pack, ProfileData};

use super::Change;
use super::sides::{Sides, is_empty};
use super::stats::{
    Batch, FEWEST_RUNS, Judgement, Limits, Observations, RISK, Subject, TOTAL, exceeds, judge,
};
use crate::filters::doubts;
use crate::group::levels;
use crate::notes::Notes;
use crate::quantity::{counted, heading, relative_change};
use crate::{CoverageKind, Error, GroupBy, Patch};

/// More runs on a side are averaged into this many observations, which bounds the memory.
const MOST_OBSERVATIONS: usize = 1000;
/// Sensitivity is reported for the rows with at least this share of the total.
const LARGE_SHARE: f64 = 0.02;

/// A gate that fails only for a change that is both beyond the noise and above a threshold.
///
/// The same settings find the changes in a [history](Check::history).
#[derive(Clone, Debug)]
pub struct Check {
    pub(super) threshold: f64,
    pub(super) floor: f64,
    pub(super) group_by: GroupBy,
    pub(super) normalize: bool,
    better: Vec<String>,
    min: Option<f64>,
    kind: Option<CoverageKind>,
    patch: Option<Patch>,
    allows_empty: bool,
}

impl Default for Check {
    fn default() -> Check {
        Check {
            threshold: 0.05,
            floor: 0.005,
            group_by: GroupBy::Auto,
            normalize: false,
            better: Vec::new(),
            min: None,
            kind: None,
            patch: None,
            allows_empty: false,
        }
    }
}

/// What a [`Check`] found.
#[derive(Clone, Debug)]
pub struct Verdict {
    check: Check,
    regressions: Vec<Change>,
    improvements: Vec<Change>,
    moved: Vec<Change>,
    /// Each mode's total, whether or not it changed.
    totals: Vec<Change>,
    sensitivities: Vec<Sensitivity>,
    /// For each mode in which the sides' machine speeds differ, a sentence that says so.
    speeds: Vec<String>,
    tested: usize,
    left_out: usize,
    /// Of the base and of the head. A gate alone has no base.
    runs: [usize; 2],
    has_base: bool,
    minimum: Option<Minimum>,
    notes: Notes,
}

/// One mode's minimum detectable changes at 80% power, as fractions.
#[derive(Clone, Debug)]
struct Sensitivity {
    mode: Mode,
    /// The 80th percentile over the large rows.
    rows: Option<f64>,
    total: Option<f64>,
    /// A smaller change, and the runs on each side that would find it.
    better: Option<(f64, usize)>,
}

impl Check {
    /// A check with a threshold of 5% and a floor of 0.5%.
    pub fn new() -> Check {
        Check::default()
    }

    /// Sets the largest change that passes, as a fraction of the base.
    #[must_use]
    pub fn threshold(mut self, fraction: f64) -> Check {
        self.threshold = fraction.max(0.0);
        self
    }

    /// Leaves out the rows that hold less than this fraction of the total.
    #[must_use]
    pub fn floor(mut self, fraction: f64) -> Check {
        self.floor = fraction.max(0.0);
        self
    }

    /// Sets what is added up into one row. The default is [`GroupBy::Auto`].
    #[must_use]
    pub fn group_by(mut self, by: GroupBy) -> Check {
        self.group_by = by;
        self
    }

    /// Compares each row's share of its run's total, from 0 to 1, for runs that did different
    /// amounts of work. Counters and coverage have no such total, and are compared as usual.
    #[must_use]
    pub fn normalize(mut self, normalize: bool) -> Check {
        self.normalize = normalize;
        self
    }

    /// Marks a counter or metric for which more is better, such as cache hits.
    #[must_use]
    pub fn better(mut self, metric: impl Into<String>) -> Check {
        self.better.push(metric.into());
        self
    }

    /// Also fails if less than this fraction of the head's code ran.
    #[must_use]
    pub fn min(mut self, fraction: f64) -> Check {
        self.min = Some(fraction);
        self
    }

    /// Sets what coverage counts. The default is lines, or statements if there are only those.
    #[must_use]
    pub fn kind(mut self, kind: CoverageKind) -> Check {
        self.kind = Some(kind);
        self
    }

    /// Applies the [minimum](Check::min) to the lines that a patch adds, and no others.
    #[must_use]
    pub fn patch(mut self, patch: Patch) -> Check {
        self.patch = Some(patch);
        self
    }

    /// Passes a patch that adds nothing to measure, such as one to documents, which is otherwise an
    /// error. It stays one if the patch also changes a source file that has no coverage.
    #[must_use]
    pub fn allow_empty(mut self, allow: bool) -> Check {
        self.allows_empty = allow;
        self
    }

    /// Tests the coverage among `head` against the [minimum](Check::min), which needs no base.
    ///
    /// # Errors
    ///
    /// [`Error::BadMinimum`] without a minimum from 0 to 1, [`Error::MissingMode`] without
    /// coverage, and [`Error::Lacks`] if it lacks the [kind](Check::kind) or lists only what ran.
    /// With a patch, those of [`Patch::limit`] and [`Error::NothingToMeasure`], except as
    /// [`Check::allow_empty`] says.
    pub fn gate<'a>(
        &self,
        head: impl IntoIterator<Item = &'a ProfileData>,
    ) -> Result<Verdict, Error> {
        let head = Vec::from_iter(head);
        let runs = head.iter().map(|profile| profile.metadata().runs()).max().unwrap_or(0);
        let mut verdict = Verdict::new(self, None, runs as usize);
        verdict.add_minimum(&head)?;
        Ok(verdict)
    }

    /// Tests the total and each row of every mode. Each run of a pack is one observation.
    ///
    /// # Errors
    ///
    /// [`Error::DifferentModes`] or [`Error::DifferentMetrics`] if the sides do not match,
    /// [`Error::EmptySide`] if one measured nothing, and [`Error::CannotGroup`] if they lack the
    /// data for the grouping. [`Error::DifferentPeriods`] if their samples count different events,
    /// and [`Error::UnknownMetric`] if [`Check::better`] names none of theirs. With a minimum, also
    /// those of [`Check::gate`].
    pub fn run(&self, base: &[Pack], head: &[Pack]) -> Result<Verdict, Error> {
        let [base_merged, head_merged] =
            [base, head].map(|side| Vec::from_iter(side.iter().map(Pack::merged)));
        let pairs = Sides::pair(&base_merged, &head_merged)?;
        self.find_better(&pairs)?;
        let levels = levels(&self.group_by, pairs.iter().map(|sides| sides.profiles))?;
        let packs = base.iter().zip(head).filter(|(base, _)| base.merged().mode() != Mode::None);
        let most_runs = |side: &[Pack]| side.iter().map(|it| it.runs().len()).max().unwrap_or(0);
        let mut verdict = Verdict::new(self, Some(most_runs(base)), most_runs(head));
        if self.kind.is_some() {
            crate::coverage::among(head_merged.iter().copied())?;
        }
        let risk = RISK / pairs.iter().filter(|it| !is_exact(it.mode())).count().max(1) as f64;
        for ((sides, (base, head)), level) in pairs.iter().zip(packs).zip(levels) {
            verdict.note_limits(sides, [base, head].map(|pack| pack.runs().len()));
            if sides.mode() == Mode::Coverage {
                verdict.add_coverage(sides)?;
            } else if !sides.metrics.is_empty() {
                verdict.add(&Subject::new(sides, &[base, head], level, self.normalize)?, risk);
            }
        }
        for changes in [&mut verdict.regressions, &mut verdict.improvements] {
            changes.sort_by_key(|change| change.key().is_empty());
        }
        if self.min.is_some() || self.patch.is_some() {
            verdict.add_minimum(&head_merged)?;
        }
        Ok(verdict)
    }

    /// Checks the names given to [`Check::better`]. A misspelt one would fail a gain and pass a
    /// loss.
    pub(super) fn find_better(&self, pairs: &[Sides]) -> Result<(), Error> {
        let known = || pairs.iter().flat_map(|sides| &sides.metrics).map(|it| it.metric.name());
        match self.better.iter().find(|name| !known().any(|known| known == *name)) {
            Some(name) => {
                let known = known().map(str::to_owned).collect();
                Err(Error::UnknownMetric { name: name.clone(), known })
            }
            None => Ok(()),
        }
    }

    pub(super) fn is_worse(&self, change: &Change) -> bool {
        let is_named = self.better.iter().any(|name| name == change.metric().name());
        (change.relative() > 0.0) != (is_named || change.mode() == Mode::Coverage)
    }
}

/// Whether a mode's counts are deterministic, so that one run a side is enough.
fn is_exact(mode: Mode) -> bool {
    matches!(mode, Mode::Bytecode | Mode::BytecodePairs | Mode::Coverage)
}

impl Verdict {
    fn new(check: &Check, base_runs: Option<usize>, head_runs: usize) -> Verdict {
        Verdict {
            check: check.clone(),
            regressions: Vec::new(),
            improvements: Vec::new(),
            moved: Vec::new(),
            totals: Vec::new(),
            sensitivities: Vec::new(),
            speeds: Vec::new(),
            tested: 0,
            left_out: 0,
            runs: [base_runs.unwrap_or(0), head_runs],
            has_base: base_runs.is_some(),
            minimum: None,
            notes: Notes::default(),
        }
    }

    /// Whether there is no regression.
    pub fn passed(&self) -> bool {
        self.regressions.is_empty()
    }

    /// The changes for the worse, largest first within each mode, with totals last. A function
    /// that is the cause stands for its callers and its [followers](Change::followers).
    /// A [minimum](Check::min) that is not met comes last, as a total whose base is the minimum.
    pub fn regressions(&self) -> &[Change] {
        &self.regressions
    }

    /// The changes for the better, in the same order.
    pub fn improvements(&self) -> &[Change] {
        &self.improvements
    }

    /// The rows that only took over others' cost, as after a rename or inlining.
    pub fn moved(&self) -> &[Change] {
        &self.moved
    }

    /// The smallest rise, as a fraction, that would have been found four times in five in most of
    /// a mode's rows with over 2% of the total. `None` if the noise is unknown.
    pub fn smallest_seen(&self, mode: Mode) -> Option<f64> {
        self.sensitivities.iter().find(|sensitivity| sensitivity.mode == mode)?.rows
    }

    /// What limits this verdict, such as too few runs.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Adds a sentence to the end of the reports, unless it is there already.
    pub fn add_note(&mut self, note: impl Into<String>) {
        self.notes.add(note.into());
    }

    fn note_limits(&mut self, sides: &Sides, [base, head]: [usize; 2]) {
        if base.min(head) < FEWEST_RUNS && !is_exact(sides.mode()) {
            let runs = format!("base has {}, head {}", counted(base, "run"), counted(head, "run"));
            self.add_note(format!(
                "too few runs to judge noise ({runs}; each needs {FEWEST_RUNS}), so the threshold alone decides"
            ));
        }
        if let [false, true] = sides.profiles.map(is_empty) {
            self.add_note(format!("head's {} is empty", sides.mode()));
        }
    }

    /// Sorts a change into the regressions, the improvements or the moved cost.
    fn file(&mut self, change: Change) {
        match change.moved_from() {
            Some(_) if change.relative() > 0.0 => self.moved.push(change),
            Some(_) => {}
            None if self.check.is_worse(&change) => self.regressions.push(change),
            None => self.improvements.push(change),
        }
    }

    fn add_minimum(&mut self, head: &[&ProfileData]) -> Result<(), Error> {
        let minimum = Minimum::test(&self.check, self.check.min.ok_or(Error::BadMinimum)?, head)?;
        minimum.notes.iter().for_each(|note| self.add_note(note));
        self.regressions.extend(minimum.shortfall());
        self.minimum = Some(minimum);
        Ok(())
    }

    fn add_coverage(&mut self, sides: &Sides) -> Result<(), Error> {
        let mut changes = coverage::changes(sides.profiles, self.check.kind)?;
        let [base, head] = sides.profiles.map(doubts);
        let base = base.into_iter().map(|doubt| format!("base: {doubt}"));
        base.chain(head).for_each(|doubt| self.add_note(doubt));
        let all = changes.len();
        changes.retain(|(change, share)| change.key().is_empty() || *share >= self.check.floor);
        (self.tested, self.left_out) =
            (self.tested + changes.len(), self.left_out + all - changes.len());
        self.totals.extend(changes.last().map(|(total, _)| total.clone()));
        let size = |change: &Change| (change.means[1] - change.means[0]).abs();
        changes.sort_by(|a, b| size(&b.0).total_cmp(&size(&a.0)));
        for (change, _) in changes {
            if exceeds(change.relative().abs(), self.check.threshold) {
                self.file(change);
            }
        }
        Ok(())
    }

    fn add(&mut self, subject: &Subject, risk: f64) {
        let runs = [0, 1].map(|side| Vec::from_iter(subject.packs[side].runs()));
        let [base, head] =
            [0, 1].map(|side| Vec::from_iter(Batch::split(side, &runs[side], MOST_OBSERVATIONS)));
        let sides = [0..base.len(), base.len()..base.len() + head.len()];
        let Check { threshold, floor, .. } = self.check;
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
            findings.iter().for_each(|it| self.file(Change::of_finding(&judgement, it)));
            judgement
                .shown(TOTAL, sign)
                .into_iter()
                .for_each(|it| self.file(Change::of_effect(&judgement, it)));
        }
        if judgement.is_tested(TOTAL) {
            self.totals.push(Change::of_effect(&judgement, judgement.effect(TOTAL, 0)));
        }
        subject.notes().for_each(|note| self.add_note(note));
        if knows_noise {
            self.sensitivities.push(Sensitivity::of(&judgement, runs.each_ref().map(Vec::len)));
        }
        let factor = judgement.evidence[0].factor;
        if (factor - 1.0).abs() >= 0.01 {
            let (metric, change) = (heading(subject.metric(0, 0)), relative_change(1.0, factor));
            self.speeds.push(format!(
                "{}: most rows differ alike in {metric} ({change}), as on another machine; a row's change is what is left",
                subject.mode()
            ));
        }
    }
}

impl Sensitivity {
    fn of(judgement: &Judgement, runs: [usize; 2]) -> Sensitivity {
        let large = (1..judgement.shares.len()).filter(|&series| {
            judgement.is_tested(series) && judgement.shares[series] >= LARGE_SHARE
        });
        let mut seen = Vec::from_iter(large.map(|series| judgement.smallest_seen(series)));
        seen.retain(|change| change.is_finite());
        seen.sort_by(f64::total_cmp);
        let rows = seen.get(seen.len() * 4 / 5).copied();
        let total = Some(judgement.smallest_seen(TOTAL));
        let total = total.filter(|change| change.is_finite() && judgement.is_tested(TOTAL));
        // The standard error falls with the square root of the number of runs, and the test
        // compares square roots of values.
        let better = rows.filter(|&seen| seen > 1.2 * judgement.limits.threshold).map(|seen| {
            let aim = (seen / 2.0).clamp(0.0, 0.5).max(judgement.limits.threshold);
            let in_roots = |change: f64| (1.0 + change).sqrt() - 1.0;
            let now = 2.0 / (1.0 / runs[0] as f64 + 1.0 / runs[1] as f64);
            (aim, (now * (in_roots(seen) / in_roots(aim)).powi(2)).ceil() as usize)
        });
        Sensitivity { mode: judgement.all.subject.mode(), rows, total, better }
    }
}
