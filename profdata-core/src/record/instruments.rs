//! Instruments by name, and gathering their profiles.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::registry::registry;
use super::switch::{self, COMPILED_IN};
use super::{RecordError, counters, heap, opcodes, problem, statements, thread, typecheck, zones};
use crate::{Merger, Mode, ProfileData};

/// A source of one profile, which users switch on by name.
pub trait Instrument: Send + Sync {
    /// The name in a list such as `bytecode,time-flame`.
    fn name(&self) -> &str;

    /// Starts or stops recording.
    fn set_enabled(&self, enabled: bool);

    /// All that was recorded so far. Profiles of one mode from several instruments are merged.
    fn profile(&self) -> Result<ProfileData, RecordError>;

    /// Whether the program uses this instrument at all. If not, it gives a profile only when it
    /// is asked for by name.
    fn is_in_use(&self) -> bool {
        true
    }
}

type Gather = fn(Mode, &mut Vec<RecordError>) -> Result<ProfileData, RecordError>;

#[derive(Clone, Copy)]
struct BuiltIn(Mode, u32, Gather, fn() -> bool);

const BUILT_IN: [BuiltIn; 13] = [
    BuiltIn(Mode::Bytecode, switch::BYTECODE, opcodes::profile, opcodes::is_in_use),
    BuiltIn(Mode::BytecodePairs, switch::PAIRS, opcodes::profile, opcodes::is_in_use),
    BuiltIn(Mode::Statement, switch::STATEMENT, statements::profile, statements::is_in_use),
    BuiltIn(Mode::Coverage, switch::COVERAGE, statements::profile, statements::is_in_use),
    BuiltIn(Mode::Typecheck, switch::TYPECHECK, typecheck::profile, typecheck::is_in_use),
    BuiltIn(Mode::TimeSummary, switch::TIME_SUMMARY, zones::profile, zones::is_in_use),
    BuiltIn(Mode::TimeFlame, switch::TIME_FLAME, zones::profile, zones::is_in_use),
    BuiltIn(
        Mode::HeapSummaryAllocated,
        switch::HEAP_SUMMARY_ALLOCATED,
        heap::profile,
        heap::is_in_use,
    ),
    BuiltIn(
        Mode::HeapSummaryRetained,
        switch::HEAP_SUMMARY_RETAINED,
        heap::profile,
        heap::is_in_use,
    ),
    BuiltIn(Mode::HeapFlameAllocated, switch::HEAP_FLAME_ALLOCATED, heap::profile, heap::is_in_use),
    BuiltIn(Mode::HeapFlameRetained, switch::HEAP_FLAME_RETAINED, heap::profile, heap::is_in_use),
    BuiltIn(Mode::Counters, switch::COUNTERS, counters::profile, counters::is_in_use),
    BuiltIn(
        Mode::Counters,
        switch::PROCESS,
        counters::process_profile,
        counters::process_is_in_use,
    ),
];

impl Instrument for BuiltIn {
    fn name(&self) -> &str {
        if self.1 == switch::PROCESS { "process" } else { self.0.name() }
    }

    fn set_enabled(&self, enabled: bool) {
        switch::set(self.1, enabled);
    }

    fn profile(&self) -> Result<ProfileData, RecordError> {
        let mut problems = Vec::new();
        let profile = self.2(self.0, &mut problems);
        problems.into_iter().for_each(problem::report);
        profile
    }

    fn is_in_use(&self) -> bool {
        self.3()
    }
}

pub(super) struct Shared {
    all: Vec<(String, Arc<dyn Instrument>)>,
    /// The names that were ever asked for. Those from the environment may be registered later.
    named: Vec<String>,
    /// Whether everything was ever switched on, and whether it is now.
    had_all: bool,
    has_all: bool,
}

impl Default for Shared {
    fn default() -> Shared {
        let all =
            BUILT_IN.map(|each| (each.name().to_owned(), Arc::new(each) as Arc<dyn Instrument>));
        Shared { all: all.into(), named: Vec::new(), had_all: false, has_all: false }
    }
}

impl Shared {
    fn unknown(&self, names: &[String]) -> Option<RecordError> {
        let known = Vec::from_iter(self.all.iter().map(|(name, _)| name.clone()));
        let name = names.iter().find(|name| !known.contains(name))?.clone();
        Some(RecordError::UnknownInstrument { name, known })
    }
}

/// The names in a list, and whether it asks for everything.
fn parse(list: &str) -> (Vec<String>, bool) {
    let names = list.split(',').map(|name| name.trim().to_ascii_lowercase());
    let names = names.filter(|name| !["", "0", "off", "false", "none"].contains(&name.as_str()));
    let (all, names): (Vec<_>, _) =
        names.partition(|name| ["1", "on", "true", "all"].contains(&name.as_str()));
    (names, !all.is_empty())
}

/// Notes a list whose names need not be registered yet, and returns the built-in ones' switches.
pub(super) fn select_later(list: &str) -> u32 {
    let (names, all) = parse(list);
    let chosen = BUILT_IN.iter().filter(|each| all || names.iter().any(|name| name == each.name()));
    let bits = chosen.fold(0, |bits, each| bits | each.1);
    let shared = &mut registry().instruments;
    (shared.named, shared.had_all, shared.has_all) = (names, all, all);
    bits
}

pub(super) fn set_all(enabled: bool) {
    let instruments = {
        let shared = &mut registry().instruments;
        (shared.has_all, shared.had_all) = (enabled, shared.had_all || enabled);
        shared.all.clone()
    };
    instruments.iter().for_each(|(_, instrument)| instrument.set_enabled(enabled && COMPILED_IN));
}

pub(super) fn any_chosen() -> bool {
    let shared = &registry().instruments;
    shared.had_all || !shared.named.is_empty()
}

/// Switches on the instruments in a list such as `bytecode,time-flame`, or `all` of them.
/// If a name is unknown, nothing changes and the error lists the known ones.
pub fn enable(list: &str) -> Result<(), RecordError> {
    switch::start();
    let (names, all) = parse(list);
    let chosen = {
        let shared = &mut registry().instruments;
        shared.unknown(&names).map_or(Ok(()), Err)?;
        shared.named.retain(|name| !names.contains(name));
        shared.named.extend(names.iter().cloned());
        Vec::from_iter(shared.all.iter().filter(|(name, _)| names.contains(name)).cloned())
    };
    chosen.iter().for_each(|(_, instrument)| instrument.set_enabled(COMPILED_IN));
    if all {
        set_all(true);
    }
    Ok(())
}

/// Adds an instrument. It is switched on at once if it was already asked for.
pub fn add_instrument(instrument: Arc<dyn Instrument>) -> Result<(), RecordError> {
    switch::start();
    let name = instrument.name().to_ascii_lowercase();
    let is_wanted = {
        let shared = &mut registry().instruments;
        if shared.all.iter().any(|(known, _)| *known == name) {
            return Err(RecordError::DuplicateInstrument { name });
        }
        shared.all.push((name.clone(), instrument.clone()));
        shared.has_all || shared.named.contains(&name)
    };
    if is_wanted && COMPILED_IN {
        instrument.set_enabled(true);
    }
    Ok(())
}

/// The names that [`enable`] takes, as for a runtime's `--help`.
pub fn instrument_names() -> Vec<String> {
    registry().instruments.all.iter().map(|(name, _)| name.clone()).collect()
}

/// All that was recorded so far on every thread: one profile for each mode that was ever on.
///
/// A zone or statement that is still running on another thread counts up to that thread's last
/// event.
pub fn profiles() -> Result<Vec<ProfileData>, RecordError> {
    if !COMPILED_IN {
        return Ok(Vec::new());
    }
    switch::start();
    thread::charge_elapsed_time();
    let (instruments, named, had_all, unknown) = {
        let shared = &registry().instruments;
        (shared.all.clone(), shared.named.clone(), shared.had_all, shared.unknown(&shared.named))
    };
    unknown.into_iter().chain(zones::unknown_subsystem()).for_each(problem::report);

    let mut by_mode: BTreeMap<Mode, Merger> = BTreeMap::new();
    for (name, instrument) in instruments {
        if named.contains(&name) || (had_all && instrument.is_in_use()) {
            let profile = instrument.profile()?;
            by_mode.entry(profile.mode()).or_default().add(&profile)?;
        }
    }
    let one_run = |merger: Merger| {
        let mut profile = merger.finish()?;
        profile.metadata_mut().set_runs(1);
        Ok(profile)
    };
    by_mode.into_values().map(one_run).collect()
}

/// Gives what was recorded between one report and the next.
#[derive(Clone, Debug, Default)]
pub struct Interval {
    pub(super) last: Vec<ProfileData>,
}

impl Interval {
    /// An interval that began with the program.
    pub fn new() -> Interval {
        Interval::default()
    }

    /// Like [`profiles`], since the previous call. Levels, such as the retained heap and gauges,
    /// are given as changes, and peaks as they are now.
    pub fn profiles(&mut self) -> Result<Vec<ProfileData>, RecordError> {
        let now = profiles()?;
        let changes = now.iter().map(|profile| {
            match self.last.iter().find(|earlier| earlier.mode() == profile.mode()) {
                Some(earlier) => profile.changes_since(earlier),
                None => Ok(profile.clone()),
            }
        });
        let changes = changes.collect::<Result<_, _>>()?;
        self.last = now;
        Ok(changes)
    }
}
