//! Instruments by name.

use std::sync::Arc;

use self::Gather::{Changes, Totals};
use super::ledger::Cursor;
use super::registry::{Registry, registry};
use super::store::{DEFAULT, Store};
use super::switch::{self, COMPILED_IN};
use super::{RecordError, counters, heap, opcodes, statements, typecheck, zones};
use crate::{Mode, ProfileData};

/// A source of one profile, which users switch on by name.
pub trait Instrument: Send + Sync {
    /// The name in a list such as `bytecode,time-flame`.
    fn name(&self) -> &str;

    /// Starts or stops recording.
    fn set_enabled(&self, enabled: bool);

    /// All that was recorded so far. Profiles of one mode from several instruments are merged.
    ///
    /// A save calls this, so it must not save, change what is saved, fork or exit. If it fails or
    /// panics, the other instruments are still saved.
    ///
    /// # Errors
    ///
    /// Any that keeps the profile from being built. It is passed on as
    /// [`RecordError::InstrumentFailed`].
    fn profile(&self) -> Result<ProfileData, RecordError>;

    /// Whether the program uses this instrument at all. If not, it gives a profile only when it
    /// is asked for by name.
    fn is_in_use(&self) -> bool {
        true
    }
}

type Problems = Vec<RecordError>;

#[derive(Clone, Copy)]
pub(super) enum Gather {
    /// Gives what changed since the cursor last moved.
    Changes(fn(&Store, Mode, &mut Cursor, &mut Problems) -> Result<ProfileData, RecordError>),
    /// Gives all that was recorded, which is little.
    Totals(fn(&Store, &mut Problems) -> Result<ProfileData, RecordError>),
}

pub(super) struct BuiltIn {
    pub mode: Mode,
    switch: u32,
    pub gather: Gather,
    is_in_use: fn(&Store) -> bool,
}

const fn built_in(
    mode: Mode,
    switch: u32,
    gather: Gather,
    is_in_use: fn(&Store) -> bool,
) -> BuiltIn {
    BuiltIn { mode, switch, gather, is_in_use }
}

static BUILT_IN: [BuiltIn; 13] = [
    built_in(Mode::Bytecode, switch::BYTECODE, Changes(opcodes::profile), opcodes::is_in_use),
    built_in(Mode::BytecodePairs, switch::PAIRS, Changes(opcodes::profile), opcodes::is_in_use),
    built_in(
        Mode::Statement,
        switch::STATEMENT,
        Changes(statements::profile),
        statements::is_in_use,
    ),
    built_in(Mode::Coverage, switch::COVERAGE, Changes(statements::profile), statements::is_in_use),
    built_in(Mode::Typecheck, switch::TYPECHECK, Changes(typecheck::profile), typecheck::is_in_use),
    built_in(Mode::TimeSummary, switch::TIME_SUMMARY, Changes(zones::profile), zones::is_in_use),
    built_in(Mode::TimeFlame, switch::TIME_FLAME, Changes(zones::profile), zones::is_in_use),
    built_in(
        Mode::HeapSummaryAllocated,
        switch::HEAP_SUMMARY_ALLOCATED,
        Changes(heap::profile),
        heap::is_in_use,
    ),
    built_in(
        Mode::HeapSummaryRetained,
        switch::HEAP_SUMMARY_RETAINED,
        Changes(heap::profile),
        heap::is_in_use,
    ),
    built_in(
        Mode::HeapFlameAllocated,
        switch::HEAP_FLAME_ALLOCATED,
        Changes(heap::profile),
        heap::is_in_use,
    ),
    built_in(
        Mode::HeapFlameRetained,
        switch::HEAP_FLAME_RETAINED,
        Changes(heap::profile),
        heap::is_in_use,
    ),
    built_in(Mode::Counters, switch::COUNTERS, Totals(counters::profile), counters::is_in_use),
    built_in(
        Mode::Counters,
        switch::PROCESS,
        Totals(|_, problems| counters::process_profile(problems)),
        |_| counters::process_is_in_use(),
    ),
];

impl BuiltIn {
    fn name(&self) -> &'static str {
        if self.switch == switch::PROCESS { "process" } else { self.mode.name() }
    }
}

#[derive(Clone)]
pub(super) enum AnyInstrument {
    BuiltIn(&'static BuiltIn),
    Added(Arc<dyn Instrument>),
}

impl AnyInstrument {
    fn set_enabled(&self, store: &Store, enabled: bool) {
        match self {
            AnyInstrument::BuiltIn(built_in) => switch::set(store, built_in.switch, enabled),
            AnyInstrument::Added(instrument) => instrument.set_enabled(enabled),
        }
    }

    fn is_in_use(&self, store: &Store) -> bool {
        match self {
            AnyInstrument::BuiltIn(built_in) => (built_in.is_in_use)(store),
            AnyInstrument::Added(instrument) => instrument.is_in_use(),
        }
    }
}

pub(super) struct Shared {
    all: Vec<(String, AnyInstrument)>,
    /// The names that were ever asked for. Those from the environment may be registered later.
    named: Vec<String>,
    /// Whether everything was ever switched on, and whether it is now.
    had_all: bool,
    has_all: bool,
}

impl Default for Shared {
    fn default() -> Shared {
        let all =
            BUILT_IN.iter().map(|each| (each.name().to_owned(), AnyInstrument::BuiltIn(each)));
        Shared { all: all.collect(), named: Vec::new(), had_all: false, has_all: false }
    }
}

impl Shared {
    /// Without the instruments that are about the whole process.
    pub fn of_one_profiler() -> Shared {
        let mut shared = Shared::default();
        shared.all.retain(|(_, source)| {
            !matches!(source, AnyInstrument::BuiltIn(it) if it.switch & (switch::PROCESS | switch::TYPECHECK) != 0)
        });
        shared
    }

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
    let bits = chosen.fold(0, |bits, each| bits | each.switch);
    let shared = &mut registry().instruments;
    (shared.named, shared.had_all, shared.has_all) = (names, all, all);
    bits
}

pub(super) fn set_all(store: &Store, enabled: bool) {
    let instruments = {
        let shared = &mut store.registry().instruments;
        (shared.has_all, shared.had_all) = (enabled, shared.had_all || enabled);
        shared.all.clone()
    };
    instruments
        .iter()
        .for_each(|(_, instrument)| instrument.set_enabled(store, enabled && COMPILED_IN));
}

pub(super) fn any_chosen() -> bool {
    let Registry { instruments, samples, .. } = &*registry();
    instruments.had_all || !instruments.named.is_empty() || samples.is_in_use()
}

/// Switches on the instruments in a list such as `bytecode,time-flame`, or `all` of them.
///
/// # Errors
///
/// [`RecordError::UnknownInstrument`], which lists the known names. Nothing changes then.
pub fn enable(list: &str) -> Result<(), RecordError> {
    switch::start();
    enable_in(&DEFAULT, list)
}

pub(super) fn enable_in(store: &Store, list: &str) -> Result<(), RecordError> {
    let (names, all) = parse(list);
    let chosen = {
        let shared = &mut store.registry().instruments;
        shared.unknown(&names).map_or(Ok(()), Err)?;
        shared.named.retain(|name| !names.contains(name));
        shared.named.extend(names.iter().cloned());
        Vec::from_iter(shared.all.iter().filter(|(name, _)| names.contains(name)).cloned())
    };
    chosen.iter().for_each(|(_, instrument)| instrument.set_enabled(store, COMPILED_IN));
    if all {
        set_all(store, true);
    }
    Ok(())
}

/// Adds an instrument. It is switched on at once if it was already asked for.
///
/// # Errors
///
/// [`RecordError::DuplicateInstrument`] if its name is taken.
pub fn add_instrument(instrument: Arc<dyn Instrument>) -> Result<(), RecordError> {
    switch::start();
    add_to(&DEFAULT, instrument)
}

pub(super) fn add_to(store: &Store, instrument: Arc<dyn Instrument>) -> Result<(), RecordError> {
    let name = instrument.name().to_ascii_lowercase();
    let is_wanted = {
        let shared = &mut store.registry().instruments;
        if shared.all.iter().any(|(known, _)| *known == name) {
            return Err(RecordError::DuplicateInstrument { name });
        }
        shared.all.push((name.clone(), AnyInstrument::Added(instrument.clone())));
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

/// The instruments to take a profile from: those that were named and, if all were on, those in use.
pub(super) fn chosen(
    store: &Store,
    problems: &mut Vec<RecordError>,
) -> Vec<(String, AnyInstrument)> {
    let (all, named, had_all) = {
        let shared = &store.registry().instruments;
        problems.extend(shared.unknown(&shared.named));
        (shared.all.clone(), shared.named.clone(), shared.had_all)
    };
    all.into_iter()
        .filter(|(name, source)| named.contains(name) || (had_all && source.is_in_use(store)))
        .collect()
}

/// The chosen instruments and all built-in ones, since a built-in one may count while only another
/// is on.
#[cfg(unix)]
pub(super) fn all_that_may_have_counted() -> Vec<(String, AnyInstrument)> {
    let mut sources = registry().instruments.all[..BUILT_IN.len()].to_vec();
    let chosen = chosen(&DEFAULT, &mut Vec::new()).into_iter();
    sources.extend(chosen.filter(|(_, source)| matches!(source, AnyInstrument::Added(_))));
    sources
}
