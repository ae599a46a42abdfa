//! A check that may be repeated while runs are added. `docs/run.md` gives the method.

use profdata_core::{Mode, Pack};

use super::{Check, Outcome, Verdict};
use crate::Error;

/// The runs a side at the first look. Each later one has a third more.
const FIRST_LOOK: usize = 5;
/// Look `k`, from 0, spends `SPREAD / ((k + SPREAD)(k + SPREAD + 1))` of the risk. These add up to 1.
const SPREAD: f64 = 5.0;
/// To pass early, the runs must be able to show this part of [`Check::detect`] in a function with a
/// tenth of the total, and all of it in most smaller ones.
const EARLY_SHARE: f64 = 0.5;
/// A change that would fail at this risk keeps the runs going. Otherwise one as large as
/// [`Check::detect`] would pass as often as the test's power allows.
const SUSPICION: f64 = 0.4;
/// The looks in a row that must fail with one cause, and with none.
const CONFIRMATIONS: [usize; 2] = [2, 4];

/// A group sequential test with alpha spending: the chances of a false alarm at all its looks add
/// up to that of one [`Check`].
#[derive(Clone, Debug)]
pub struct Sequential {
    check: Check,
    looks: usize,
    next_look: usize,
    /// The first regression of the last looks, and how many in a row had it.
    cause: (Vec<String>, usize),
}

impl Sequential {
    /// A test that has not yet looked.
    pub fn new(check: Check) -> Sequential {
        Sequential { check, looks: 0, next_look: FIRST_LOOK, cause: Default::default() }
    }

    /// Whether this many runs a side are enough for the next look.
    pub fn is_due(&self, runs: usize) -> bool {
        runs >= self.next_look
    }

    /// The verdict, unless more runs could change it. The last look always gives one.
    ///
    /// # Errors
    ///
    /// As for [`Check::run`].
    pub fn look(
        &mut self,
        base: &[Pack],
        head: &[Pack],
        is_last: bool,
    ) -> Result<Option<Verdict>, Error> {
        let place = self.looks as f64 + SPREAD;
        let left = SPREAD / place;
        let share = if is_last { left } else { left / (place + 1.0) };
        let mut verdict =
            Check { risk: self.check.risk * share, ..self.check.clone() }.run(base, head)?;
        self.looks += 1;
        self.next_look = (verdict.runs[0] * 4).div_ceil(3).next_multiple_of(2);

        let first = verdict.regressions.first();
        let is_cause =
            first.is_some_and(|it| !it.key.is_empty() && it.mode != Mode::Counters.name());
        let key = first.filter(|_| is_cause).map(|it| it.key.clone()).unwrap_or_default();
        let earlier = if key == self.cause.0 { self.cause.1 } else { 0 };
        self.cause = (key, if first.is_some() { earlier + 1 } else { 0 });
        let is_settled = match verdict.verdict {
            Outcome::Failed => self.cause.1 >= CONFIRMATIONS[usize::from(!is_cause)],
            Outcome::Passed => {
                let lenient = Check { risk: SUSPICION, ..self.check.clone() };
                self.could_pass_early(&verdict) && lenient.run(base, head)?.regressions.is_empty()
            }
            Outcome::Inconclusive => false,
        };
        Ok((is_settled || is_last).then(|| {
            verdict.notes.push(format!("this is look {} of a group sequential test", self.looks));
            verdict
        }))
    }

    fn could_pass_early(&self, verdict: &Verdict) -> bool {
        let Check { detect, threshold, .. } = self.check;
        let is_within =
            |rise: Option<f64>, bound: f64| rise.is_none_or(|it| it <= bound.max(threshold));
        verdict.could_have_seen.iter().all(|seen| {
            is_within(seen.in_large_rows, EARLY_SHARE * detect) && is_within(seen.in_rows, detect)
        })
    }
}
