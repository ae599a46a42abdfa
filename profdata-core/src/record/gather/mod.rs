//! Making profiles of what the instruments recorded.

mod instruments;
mod stacks;
mod tables;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use instruments::Kind;
pub use instruments::{Instrument, Instruments};

use super::base::error::RecordError;
use super::base::problem::stored;
use super::base::switch::{COMPILED_IN, PROCESS};
use super::runtime::{counters, unknown_subsystem};
use super::store::Store;
use super::store::cells::Cells;
use super::store::ledger::Cursor;
use super::store::samples::SamplesSeen;
use super::thread::{Recorder, with_recorder};
use crate::{Mode, ProfileData};

type Gathered = Result<ProfileData, RecordError>;
/// An instrument's name and its error.
type Failure = (String, RecordError);

/// What a built-in instrument reads.
struct Source<'a> {
    store: &'a Store,
    mode: Mode,
    cursor: &'a mut Cursor,
    problems: &'a mut Vec<RecordError>,
}

/// Nanoseconds and entries.
fn read_time(
    store: &Store,
    cells: &Cells,
    name: &str,
    problems: &mut Vec<RecordError>,
) -> [i64; 2] {
    [store.clock().nanoseconds(cells.ticks.get()), cells.entries.get()]
        .map(|it| stored(it, name, problems))
}

/// Gives what one profiler recorded between one call and the next. Only what changed is made into
/// rows.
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
    /// An instrument that fails is a problem, and a later call makes up for it.
    pub fn advance(
        &mut self,
        instruments: &Instruments,
        problems: &mut Vec<RecordError>,
    ) -> Vec<ProfileData> {
        let (profiles, failures) = self.gather(instruments, problems);
        problems.extend(failures.into_iter().map(failed));
        profiles
    }

    /// Starts again from now, without making rows of what was recorded.
    #[cfg(unix)]
    pub fn restart(&mut self, instruments: &Instruments, problems: &mut Vec<RecordError>) {
        let store = &*instruments.store;
        with_recorder(store.id, 0, Recorder::charge_until_now);
        self.samples.skip(&store.registry().samples);
        for (name, kind) in instruments.chosen(true, &mut Vec::new()) {
            let seen = self.by_instrument.entry(name.clone()).or_default();
            seen.cursor.is_skipping = true;
            match seen.read(store, &kind, problems) {
                Ok((_, totals)) => seen.totals = totals,
                Err(error) => problems.push(failed((name, error))),
            }
            seen.cursor.is_skipping = false;
        }
    }

    /// The changes by mode, and the instruments that failed.
    pub fn gather(
        &mut self,
        instruments: &Instruments,
        problems: &mut Vec<RecordError>,
    ) -> (Vec<ProfileData>, Vec<Failure>) {
        if !COMPILED_IN {
            return Default::default();
        }
        let store = &*instruments.store;
        with_recorder(store.id, 0, Recorder::charge_until_now);
        let sources = instruments.chosen(false, problems);
        problems.extend(store.is_default().then(unknown_subsystem).flatten());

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
        match self.sampled(store) {
            Ok(sampled) => by_mode.extend(sampled.into_iter().map(|each| (each.mode(), each))),
            Err(error) => failures.push(("samples".to_owned(), error)),
        }
        (by_mode.into_values().collect(), failures)
    }

    fn sampled(&mut self, store: &Store) -> Result<Vec<ProfileData>, RecordError> {
        let drafts = self.samples.advance(&store.registry().samples)?;
        let profiles = drafts.into_iter().map(|(draft, period)| {
            let mut profile = draft.build()?;
            profile.metadata_mut().set_period(period).set_runs(1);
            Ok(profile)
        });
        profiles.collect()
    }
}

impl Seen {
    /// The change, and the totals to remember once that is delivered.
    fn read(
        &mut self,
        store: &Store,
        kind: &Kind,
        problems: &mut Vec<RecordError>,
    ) -> Result<(ProfileData, Option<ProfileData>), RecordError> {
        let cursor = &mut self.cursor;
        let now = match *kind {
            Kind::Added(ref instrument) => catch_unwind(AssertUnwindSafe(|| instrument.profile()))
                .unwrap_or(Err(RecordError::Panicked))?,
            Kind::BuiltIn(_, PROCESS) => counters::process::profile()?,
            Kind::BuiltIn(Mode::Counters, _) => tables::counters(store, problems)?,
            Kind::BuiltIn(mode, _) => {
                let changes = match mode {
                    Mode::Bytecode | Mode::BytecodePairs => tables::opcodes,
                    Mode::Statement | Mode::Coverage => tables::statements,
                    Mode::Typecheck => tables::typechecks,
                    Mode::TimeSummary | Mode::TimeFlame => stacks::time,
                    _ => stacks::heap,
                };
                return Ok((changes(Source { store, mode, cursor, problems })?, None));
            }
        };
        let change = match self.totals.as_ref().filter(|earlier| earlier.mode() == now.mode()) {
            Some(earlier) if !self.cursor.is_skipping => now.changes_since(earlier)?,
            _ => now.clone(),
        };
        Ok((change, Some(now)))
    }
}

fn failed((name, cause): Failure) -> RecordError {
    RecordError::InstrumentFailed { name, cause: Box::new(cause) }
}
