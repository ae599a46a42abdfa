use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::{leak, leak_text};
use crate::record::base::error::RecordError;
use crate::record::base::forks::Global;
use crate::record::base::switch::{self, COMPILED_IN};

const UNREGISTERED: u8 = 0;
const OFF: u8 = 1;
const ON: u8 = 2;
/// In a mask, stands for every subsystem.
const EVERY: &str = "*";

/// A group of zones that are switched together. The time of a zone that is off goes to its
/// caller. Subsystems are on at first.
#[derive(Debug)]
pub struct Subsystem {
    name: &'static str,
    state: AtomicU8,
}

static MAIN: Subsystem = Subsystem::new("main");

static SHARED: Global<Shared> = Global::new();

struct Shared {
    known: Vec<&'static Subsystem>,
    /// The masks so far, for subsystems that are declared later. The last match counts.
    rules: Vec<(String, bool)>,
}

impl Default for Shared {
    /// No subsystem is known this early, so the names are checked when profiles are gathered.
    fn default() -> Shared {
        let mut shared = Shared { known: Vec::new(), rules: Vec::new() };
        let mask = switch::variable("PROFDATA_SUBSYSTEMS").unwrap_or_default();
        parse(&mask).for_each(|(name, on)| shared.add_rule(name, on));
        shared
    }
}

impl Shared {
    fn apply(&self, subsystem: &Subsystem) {
        let rule = self.rules.iter().rfind(|(name, _)| name == EVERY || subsystem.is_called(name));
        subsystem.state.store(if rule.is_none_or(|rule| rule.1) { ON } else { OFF }, Relaxed);
    }

    fn add_rule(&mut self, name: &str, on: bool) {
        self.rules.retain(|(earlier, _)| !earlier.eq_ignore_ascii_case(name));
        self.rules.push((name.to_owned(), on));
        self.known.iter().for_each(|subsystem| self.apply(subsystem));
    }

    fn unknown<'a>(&self, mut names: impl Iterator<Item = &'a str>) -> Option<RecordError> {
        let is_known = |name: &str| self.known.iter().any(|subsystem| subsystem.is_called(name));
        let name = names.find(|&name| name != EVERY && !is_known(name))?.to_owned();
        let known = self.known.iter().map(|subsystem| subsystem.name.to_owned()).collect();
        Some(RecordError::UnknownSubsystem { name, known })
    }
}

impl Subsystem {
    /// A subsystem for a `static`.
    pub const fn new(name: &'static str) -> Subsystem {
        Subsystem { name, state: AtomicU8::new(UNREGISTERED) }
    }

    /// The subsystem `main`, for zones that need no other.
    pub const fn main() -> &'static Subsystem {
        &MAIN
    }

    /// The subsystem with a name that is known only at run time. Equal names give the same one.
    pub fn declare(name: &str) -> &'static Subsystem {
        if !COMPILED_IN || name == MAIN.name {
            return MAIN.register();
        }
        let shared = &mut SHARED.lock();
        shared.known.iter().copied().find(|known| known.name == name).unwrap_or_else(|| {
            let subsystem = leak(Subsystem::new(leak_text(name)));
            shared.known.push(subsystem);
            shared.apply(subsystem);
            subsystem
        })
    }

    /// Makes the name known to [`Subsystem::set_mask`] before any of its zones has run.
    #[cold]
    pub fn register(&'static self) -> &'static Subsystem {
        if COMPILED_IN {
            let shared = &mut SHARED.lock();
            if self.state.load(Relaxed) == UNREGISTERED {
                shared.known.push(self);
                shared.apply(self);
            }
        }
        self
    }

    /// The name in masks, where its letter case does not matter.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether its zones are recorded when recording is on.
    #[inline(always)]
    pub fn is_enabled(&'static self) -> bool {
        match self.state.load(Relaxed) {
            UNREGISTERED => self.register().state.load(Relaxed) == ON,
            state => state == ON,
        }
    }

    /// Switches its zones. Those that are open still close properly.
    pub fn set_enabled(&'static self, enabled: bool) {
        self.register();
        SHARED.lock().add_rule(self.name, enabled);
    }

    /// Switches subsystems by a mask such as `+INFERENCE,-GC` or `-*,+GC`, from left to right.
    ///
    /// # Errors
    ///
    /// [`RecordError::UnknownSubsystem`] if it names one that was not used, declared or registered.
    /// Nothing changes then.
    pub fn set_mask(mask: &str) -> Result<(), RecordError> {
        if !COMPILED_IN {
            return Ok(());
        }
        let shared = &mut SHARED.lock();
        shared.unknown(parse(mask).map(|(name, _)| name)).map_or(Ok(()), Err)?;
        parse(mask).for_each(|(name, on)| shared.add_rule(name, on));
        Ok(())
    }

    fn is_called(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

fn parse(mask: &str) -> impl Iterator<Item = (&str, bool)> {
    let items = mask.split(',').map(str::trim).filter(|item| !item.is_empty());
    items.map(|item| (item.strip_prefix(['+', '-']).unwrap_or(item), !item.starts_with('-')))
}

pub fn unknown_subsystem() -> Option<RecordError> {
    let shared = &SHARED.lock();
    shared.unknown(shared.rules.iter().map(|(name, _)| name.as_str()))
}
