//! A regression check that allows for noise. `docs/comparing.md` gives the method and its limits.

use profdata_core::{Mode, Pack, ProfileData};

use super::{Change, Verdict};
use crate::coverage::patch::Patch;
use crate::coverage::{CoverageKind, Gate};
use crate::notes::doubts;
use crate::rows::{GroupBy, Sides, is_empty, levels};
use crate::stats::{RISK, Subject, describe_period};
use crate::{Checkout, Error};

/// A gate that fails only for a change that is both beyond the noise and above a threshold.
///
/// The same settings find the changes in a [history](Check::history).
#[derive(Clone, Debug)]
pub struct Check {
    pub(super) threshold: f64,
    pub(super) floor: f64,
    pub(super) detect: f64,
    pub(super) risk: f64,
    pub(super) group_by: GroupBy,
    pub(super) normalize: bool,
    pub(super) better: Vec<String>,
    pub(super) gate: Gate,
    pub(super) checkout: Option<Checkout>,
}

impl Default for Check {
    fn default() -> Check {
        let (group_by, better, gate, checkout) = Default::default();
        Check {
            threshold: 0.05,
            floor: 0.005,
            detect: 0.5,
            risk: RISK,
            group_by,
            normalize: false,
            better,
            gate,
            checkout,
        }
    }
}

impl Check {
    /// A check with a threshold of 5% and a floor of 0.5%, which must be able to detect 50%.
    pub fn new() -> Check {
        Check::default()
    }

    /// Sets the largest change that passes, as a fraction of the base.
    #[must_use]
    pub fn threshold(mut self, fraction: f64) -> Check {
        self.threshold = fraction.max(0.0);
        self
    }

    /// Leaves out the changes of rows that are less than this fraction of the total.
    #[must_use]
    pub fn floor(mut self, fraction: f64) -> Check {
        self.floor = fraction.max(0.0);
        self
    }

    /// Sets the growth of the total that the runs must be able to show, as a fraction. They must
    /// also show twice that in a function with a tenth of the total, or the verdict is inconclusive.
    #[must_use]
    pub fn detect(mut self, fraction: f64) -> Check {
        self.detect = fraction.max(0.0);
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

    /// Sets the checkout. Its ancestry orders the commits of a history, and its
    /// [settings](Checkout::with_settings) give the minimums.
    #[must_use]
    pub fn checkout(mut self, checkout: Checkout) -> Check {
        self.checkout = Some(checkout);
        self
    }

    /// Also fails if less than this fraction of the head's code ran.
    #[must_use]
    pub fn min(mut self, fraction: f64) -> Check {
        self.gate.min = Some(fraction);
        self
    }

    /// Sets what coverage counts. The default is lines, or statements if there are only those.
    #[must_use]
    pub fn kind(mut self, kind: CoverageKind) -> Check {
        self.gate.kind = Some(kind);
        self
    }

    /// Applies the [minimum](Check::min) to the lines that a patch adds, and no others.
    #[must_use]
    pub fn patch(mut self, patch: Patch) -> Check {
        self.gate.patch = Some(patch);
        self
    }

    /// Passes a patch that adds nothing to measure, such as one to documents, which is otherwise an
    /// error.
    #[must_use]
    pub fn allow_empty(mut self, allow: bool) -> Check {
        self.gate.allows_empty = allow;
        self
    }

    /// Tests the coverage among `head` against the [minimum](Check::min), which needs no base.
    ///
    /// # Errors
    ///
    /// [`Error::BadMinimum`] without a minimum from 0 to 1, [`Error::MissingMode`] without
    /// coverage, and [`Error::Lacks`] if it lacks the [kind](Check::kind) or lists only what ran.
    /// With a patch, [`Error::PatchUnmatched`] and [`Error::NothingToMeasure`], except as
    /// [`Check::allow_empty`] says.
    pub fn gate<'a>(
        &self,
        head: impl IntoIterator<Item = &'a ProfileData>,
    ) -> Result<Verdict, Error> {
        let head = Vec::from_iter(head);
        let runs = head.iter().map(|profile| profile.metadata().runs()).max().unwrap_or(0);
        let mut verdict = Verdict::new(self, [0, runs as usize]);
        verdict.add_minimum(self, &head)?;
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
        let mut verdict = Verdict::new(self, [base, head].map(most_runs));
        if self.gate.kind.is_some() {
            crate::coverage::among(head_merged.iter().copied())?;
        }
        let risk = self.risk / pairs.iter().filter(|it| !is_exact(it.mode())).count().max(1) as f64;
        for ((sides, (base, head)), level) in pairs.iter().zip(packs).zip(levels) {
            if let [false, true] = sides.profiles.map(is_empty) {
                verdict.notes.push(format!("head's {} is empty", sides.mode()));
            }
            if sides.mode() == Mode::Coverage {
                verdict.add_coverage(self, sides)?;
            } else if !sides.metrics.is_empty() {
                verdict.add(
                    self,
                    &Subject::new(sides, &[base, head], level, self.normalize)?,
                    risk,
                );
            }
        }
        for changes in [&mut verdict.regressions, &mut verdict.improvements] {
            // Counters are closer to totals than to causes.
            changes.sort_by_key(|it| (it.key().is_empty(), it.mode == Mode::Counters.name()));
        }
        let has_minimum = self.checkout.as_ref().is_some_and(|it| it.settings().has_minimum())
            && pairs.iter().any(|sides| sides.mode() == Mode::Coverage);
        if has_minimum || self.gate.min.is_some() || self.gate.patch.is_some() {
            verdict.add_minimum(self, &head_merged)?;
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
        let is_named = self.better.contains(&change.metric);
        (change.relative() > 0.0) != (is_named || change.mode == Mode::Coverage.name())
    }
}

/// Whether a mode's counts are deterministic, so that one run a side is enough.
fn is_exact(mode: Mode) -> bool {
    matches!(mode, Mode::Bytecode | Mode::BytecodePairs | Mode::Coverage)
}

/// What a report must say about how the values were made comparable.
pub(super) fn notes_on(subject: &Subject) -> Vec<String> {
    let periods = subject.periods.map(|ends| ends.map(describe_period)).map(|[shortest, longest]| {
        format!("the sampling periods differ ({shortest} to {longest}), so samples are scaled to the shortest")
    });
    let shares = "values are shares of each run's total, so one row's fall is a rise of the others";
    let notes = periods.into_iter().chain(subject.normalize.then(|| shares.to_owned()));
    let notes = notes.chain(subject.has_idle().then(|| "idle time is left out".to_owned()));
    notes.chain(doubts(subject.packs.iter().map(|pack| pack.merged()))).collect()
}
