//! Making profiles of what the instruments recorded.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::instruments::{AnyInstrument, Gather};
use super::ledger::Cursor;
use super::sampling::SamplesSeen;
use super::store::{DEFAULT, Store};
use super::switch::{self, COMPILED_IN};
use super::{RecordError, instruments, problem, thread, zones};
use crate::{Mode, ProfileData};

/// All that was recorded so far on every thread: one profile for each mode that was ever on.
///
/// A zone or statement that is still running on another thread counts up to that thread's last
/// event.
///
/// # Errors
///
/// The error of the first instrument that fails.
pub fn profiles() -> Result<Vec<ProfileData>, RecordError> {
    thread::charge_elapsed_time();
    profiles_of(&DEFAULT)
}

pub(super) fn profiles_of(store: &Store) -> Result<Vec<ProfileData>, RecordError> {
    problem::collecting(|problems| {
        let (profiles, failures) = Interval::new().gather(store, problems);
        failures.into_iter().next().map_or(Ok(profiles), |(_, error)| Err(error))
    })
}

/// Gives what was recorded between one report and the next. Only what changed is made into rows.
#[derive(Clone, Debug, Default)]
pub struct Interval {
    by_instrument: BTreeMap<String, Seen>,
    samples: SamplesSeen,
}

#[derive(Clone, Debug, Default)]
struct Seen {
    cursor: Cursor,
    /// The last profile of an instrument that can only give its totals.
    totals: Option<ProfileData>,
}

impl Interval {
    /// An interval that began with the program.
    pub fn new() -> Interval {
        Interval::default()
    }

    /// Like [`profiles`], since the previous call. Levels, such as the retained heap and gauges,
    /// are given as changes, and peaks as they are now.
    ///
    /// An instrument that fails is reported to [`on_problem`](super::on_problem), and a later call
    /// makes up for it.
    ///
    /// # Errors
    ///
    /// None in this release.
    pub fn profiles(&mut self) -> Result<Vec<ProfileData>, RecordError> {
        Ok(problem::collecting(|problems| self.advance(problems)))
    }

    pub(super) fn advance(&mut self, problems: &mut Vec<RecordError>) -> Vec<ProfileData> {
        thread::charge_elapsed_time();
        self.advance_in(&DEFAULT, problems)
    }

    /// An interval must always be given the same store.
    pub(super) fn advance_in(
        &mut self,
        store: &Store,
        problems: &mut Vec<RecordError>,
    ) -> Vec<ProfileData> {
        let (profiles, failures) = self.gather(store, problems);
        problems.extend(failures.into_iter().map(failed));
        profiles
    }

    /// Starts again from now, without making rows of what was recorded.
    #[cfg(unix)]
    pub(super) fn restart(&mut self, problems: &mut Vec<RecordError>) {
        thread::charge_elapsed_time();
        self.samples.skip(&DEFAULT);
        for (name, source) in instruments::all_that_may_have_counted() {
            let seen = self.by_instrument.entry(name.clone()).or_default();
            seen.cursor.is_skipping = true;
            match seen.read(&DEFAULT, &source, problems) {
                Ok((_, totals)) => seen.totals = totals,
                Err(error) => problems.push(failed((name, error))),
            }
            seen.cursor.is_skipping = false;
        }
    }

    /// The changes by mode, and the instruments that failed.
    fn gather(
        &mut self,
        store: &Store,
        problems: &mut Vec<RecordError>,
    ) -> (Vec<ProfileData>, Vec<(String, RecordError)>) {
        if !COMPILED_IN {
            return Default::default();
        }
        if store.is_default() {
            switch::start();
        }
        let sources = instruments::chosen(store, problems);
        problems.extend(store.is_default().then(zones::unknown_subsystem).flatten());

        let mut by_mode: BTreeMap<Mode, ProfileData> = BTreeMap::new();
        let mut failures = Vec::new();
        for (name, source) in sources {
            let seen = self.by_instrument.entry(name.clone()).or_default();
            let added = seen.read(store, &source, problems).and_then(|(change, totals)| {
                let mut all = match by_mode.get(&change.mode()) {
                    Some(others) => ProfileData::merge([others, &change])?,
                    None => change,
                };
                all.metadata_mut().set_runs(1);
                by_mode.insert(all.mode(), all);
                seen.totals = totals;
                Ok(())
            });
            failures.extend(added.err().map(|error| (name, error)));
        }
        // Samples take the place of zones, which measure the same thing.
        match self.samples.advance(store) {
            Ok(sampled) => by_mode.extend(sampled.into_iter().map(|each| (each.mode(), each))),
            Err(error) => failures.push(("samples".to_owned(), error)),
        }
        (by_mode.into_values().collect(), failures)
    }
}

impl Seen {
    /// The change, and the totals to remember once that is delivered.
    fn read(
        &mut self,
        store: &Store,
        source: &AnyInstrument,
        problems: &mut Vec<RecordError>,
    ) -> Result<(ProfileData, Option<ProfileData>), RecordError> {
        let now = match source {
            AnyInstrument::BuiltIn(built_in) => match built_in.gather {
                Gather::Changes(read) => {
                    return Ok((read(store, built_in.mode, &mut self.cursor, problems)?, None));
                }
                Gather::Totals(read) => read(store, problems)?,
            },
            AnyInstrument::Added(instrument) => {
                catch_unwind(AssertUnwindSafe(|| instrument.profile()))
                    .unwrap_or(Err(RecordError::Panicked))?
            }
        };
        let change = match self.totals.as_ref().filter(|earlier| earlier.mode() == now.mode()) {
            Some(earlier) if !self.cursor.is_skipping => now.changes_since(earlier)?,
            _ => now.clone(),
        };
        Ok((change, Some(now)))
    }
}

fn failed((name, cause): (String, RecordError)) -> RecordError {
    RecordError::InstrumentFailed { name, cause: Box::new(cause) }
}
