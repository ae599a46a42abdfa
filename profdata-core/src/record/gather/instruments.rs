//! Instruments by name.

use std::sync::{Arc, Mutex};

use crate::record::base::error::RecordError;
use crate::record::base::switch::{self, COMPILED_IN, Choice, INSTRUMENTS, PROCESS, TYPECHECK};
use crate::record::runtime::CHECKS;
use crate::record::runtime::{Zone, counters};
use crate::record::store::Store;
use crate::record::thread::is_tracking;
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

#[derive(Clone)]
pub enum Kind {
    /// With its switch.
    BuiltIn(Mode, u32),
    Added(Arc<dyn Instrument>),
}

impl Kind {
    fn set_enabled(&self, store: &Store, enabled: bool) {
        match self {
            Kind::BuiltIn(_, bit) => store.switch(*bit, enabled),
            Kind::Added(instrument) => instrument.set_enabled(enabled && COMPILED_IN),
        }
    }

    fn is_in_use(&self, store: &Store) -> bool {
        let (mode, bit) = match self {
            Kind::BuiltIn(mode, bit) => (*mode, *bit),
            Kind::Added(instrument) => return instrument.is_in_use(),
        };
        let (registry, is_default) = (store.registry(), store.is_default());
        match mode {
            Mode::Bytecode | Mode::BytecodePairs => !registry.opcodes.is_empty(),
            Mode::Statement | Mode::Coverage => !registry.probes.declared.is_empty(),
            Mode::Typecheck => !CHECKS.lock().is_empty(),
            Mode::TimeSummary | Mode::TimeFlame => {
                registry.ledgers.iter().any(|it| !it.paths.is_empty())
                    || is_default && Zone::is_any_declared()
            }
            Mode::Counters if bit == PROCESS => counters::process::is_in_use(),
            Mode::Counters => {
                !registry.counters.all.is_empty() || is_default && counters::is_in_use()
            }
            _ => !registry.value_types.all.is_empty() || is_default && is_tracking(),
        }
    }
}

/// A store, and the instruments that read it.
pub struct Instruments {
    pub store: Arc<Store>,
    state: Mutex<State>,
}

#[derive(Clone)]
struct State {
    all: Vec<(String, Kind)>,
    /// The names that were ever asked for. Those from the environment may be registered later.
    named: Vec<String>,
    /// Whether everything was ever switched on, and whether it is now.
    had_all: bool,
    has_all: bool,
}

impl State {
    fn unknown(&self, names: &[String]) -> Option<RecordError> {
        let known = Vec::from_iter(self.all.iter().map(|(name, _)| name.clone()));
        let name = names.iter().find(|name| !known.contains(name))?.clone();
        Some(RecordError::UnknownInstrument { name, known })
    }
}

impl Instruments {
    /// `choice` is what is already on.
    pub fn new(store: Arc<Store>, choice: &Choice) -> Instruments {
        let is_offered = |it: &(Mode, u32)| store.is_default() || it.1 & (PROCESS | TYPECHECK) == 0;
        let all = INSTRUMENTS.into_iter().filter(is_offered);
        let all =
            all.map(|it| (switch::name_of(it).to_owned(), Kind::BuiltIn(it.0, it.1))).collect();
        let state = State {
            all,
            named: choice.names.clone(),
            had_all: choice.is_all,
            has_all: choice.is_all,
        };
        Instruments { store, state: Mutex::new(state) }
    }

    pub fn names(&self) -> Vec<String> {
        self.store.lock(&self.state).all.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn set_all(&self, enabled: bool) {
        let mut state = self.store.lock(&self.state);
        (state.has_all, state.had_all) = (enabled, state.had_all || enabled);
        let all = state.all.clone();
        drop(state);
        all.iter().for_each(|(_, kind)| kind.set_enabled(&self.store, enabled));
    }

    pub fn is_any_chosen(&self) -> bool {
        let state = self.store.lock(&self.state);
        state.had_all || !state.named.is_empty() || self.store.registry().samples.is_in_use()
    }

    pub fn enable(&self, Choice { names, is_all }: Choice) -> Result<(), RecordError> {
        let mut state = self.store.lock(&self.state);
        state.unknown(&names).map_or(Ok(()), Err)?;
        state.named.retain(|name| !names.contains(name));
        state.named.extend(names.iter().cloned());
        let chosen =
            Vec::from_iter(state.all.iter().filter(|(name, _)| names.contains(name)).cloned());
        drop(state);
        chosen.iter().for_each(|(_, kind)| kind.set_enabled(&self.store, true));
        if is_all {
            self.set_all(true);
        }
        Ok(())
    }

    pub fn add(&self, instrument: Arc<dyn Instrument>) -> Result<(), RecordError> {
        let (name, mut state) =
            (instrument.name().to_ascii_lowercase(), self.store.lock(&self.state));
        if state.all.iter().any(|(known, _)| *known == name) {
            return Err(RecordError::DuplicateInstrument { name });
        }
        let is_wanted = state.has_all || state.named.contains(&name);
        state.all.push((name, Kind::Added(instrument.clone())));
        drop(state);
        if is_wanted && COMPILED_IN {
            instrument.set_enabled(true);
        }
        Ok(())
    }

    /// Those to take a profile from: those that were named and, if all were on, those in use. A
    /// built-in one may count while only another is on, so `all_built_in` adds the rest of them.
    pub fn chosen(
        &self,
        all_built_in: bool,
        problems: &mut Vec<RecordError>,
    ) -> Vec<(String, Kind)> {
        let mut state = self.store.lock(&self.state).clone();
        problems.extend(state.unknown(&state.named));
        state.all.retain(|(name, kind)| {
            all_built_in && matches!(kind, Kind::BuiltIn(..))
                || state.named.contains(name)
                || state.had_all && kind.is_in_use(&self.store)
        });
        state.all
    }
}
