//! Zones: named stretches of time that nest.

mod notes;
mod profile;
mod stack;
mod subsystem;
mod task;

use std::panic::Location;

use hashbrown::HashMap;
pub(super) use notes::add as add_note;
pub use notes::{note, set_note_limit};
pub(super) use profile::{Paths, is_in_use, profile};
pub(super) use stack::Stack;
pub(super) use subsystem::unknown_subsystem;
pub use subsystem::{Subsystem, set_subsystem_mask};
pub use task::{InTask, Task};

use super::store::{DEFAULT, Store};
use super::switch::{self, COMPILED_IN, ZONES};
use super::thread::{is_ending, with_recorder};
use super::{RecordError, problem};

/// A place in the runtime, or a function of the program that it runs, whose time is measured.
///
/// [`zone!`](crate::zone) declares and enters one in a line.
#[derive(Debug)]
pub struct Zone {
    subsystem: &'static Subsystem,
    name: &'static str,
    file: &'static str,
    line: u32,
}

#[derive(Default)]
pub(super) struct Shared {
    named: HashMap<NamedKey<'static>, &'static Zone>,
    subsystems: subsystem::Shared,
}

#[derive(PartialEq, Eq, Hash)]
struct NamedKey<'a>(usize, &'a str, &'a str, u32);

/// A borrowed key, for looking up a `'static` one in the hash table.
#[derive(Hash)]
struct Borrowed<'a>(NamedKey<'a>);

impl hashbrown::Equivalent<NamedKey<'static>> for Borrowed<'_> {
    fn equivalent(&self, key: &NamedKey<'static>) -> bool {
        self.0 == *key
    }
}

/// Stands for the calls past the limit on paths.
pub(super) static OTHER: Zone =
    Zone { subsystem: Subsystem::main(), name: "(other)", file: "", line: 0 };

/// The zone with this subsystem, name, file and line. If it is new, it is made if `may_add`.
pub(super) fn find(
    store: &Store,
    (subsystem, name, file, line): (&'static Subsystem, &str, &str, u32),
    may_add: bool,
) -> Option<&'static Zone> {
    let named = &mut store.registry().zones.named;
    let owner = std::ptr::from_ref(subsystem).addr();
    let known = named.get(&Borrowed(NamedKey(owner, name, file, line))).copied();
    if known.is_some() || !may_add {
        return known;
    }
    let (name, file) = (store.keep_text(name), store.keep_text(file));
    let zone = store.keep(Zone { subsystem, name, file, line });
    named.insert(NamedKey(owner, name, file, line), zone);
    Some(zone)
}

/// Times the rest of the block: `let _zone = zone!(GC, "mark");`.
///
/// The first argument is a [`Subsystem`](crate::record::Subsystem) in a `static`, and may be left
/// out.
#[macro_export]
macro_rules! zone {
    ($name:expr) => {
        $crate::zone!(*$crate::record::Subsystem::main(), $name)
    };
    ($subsystem:expr, $name:expr) => {{
        static __PROFDATA_ZONE: $crate::record::Zone =
            $crate::record::Zone::new(&$subsystem, $name);
        __PROFDATA_ZONE.enter()
    }};
}

impl Zone {
    /// A zone for a `static`, located where this is called.
    #[track_caller]
    pub const fn new(subsystem: &'static Subsystem, name: &'static str) -> Zone {
        let location = Location::caller();
        Zone { subsystem, name, file: location.file(), line: location.line() }
    }

    /// The zone with a name and a place that are known only at run time. Equal arguments give
    /// the same zone. This takes a lock, so keep the result.
    pub fn declare(
        subsystem: &'static Subsystem,
        name: &str,
        file: &str,
        line: u32,
    ) -> &'static Zone {
        static NOTHING: Zone = Zone::new(Subsystem::main(), "");
        if !COMPILED_IN {
            return &NOTHING;
        }
        find(&DEFAULT, (subsystem, name, file, line), true).unwrap_or(&NOTHING)
    }

    /// The name in reports.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The subsystem that switches the zone.
    pub fn subsystem(&self) -> &'static Subsystem {
        self.subsystem
    }

    /// The source file.
    pub fn file(&self) -> &'static str {
        self.file
    }

    /// The line in that file.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// Opens the zone until the guard is dropped.
    #[inline(always)]
    pub fn enter(&'static self) -> ZoneGuard {
        ZoneGuard(self.start().0)
    }

    /// Opens the zone until [`OpenZone::stop`], for callers whose zones do not follow a block.
    #[inline(always)]
    pub fn start(&'static self) -> OpenZone {
        OpenZone(if switch::is_on(ZONES) { open(self) } else { 0 })
    }
}

#[inline(never)]
fn open(zone: &'static Zone) -> u64 {
    if !zone.subsystem.is_enabled() {
        return 0;
    }
    let opened = with_recorder(ZONES, |recorder| recorder.open(zone));
    opened.map_or(0, |serial| serial.unwrap_or_else(too_deep))
}

#[cold]
fn too_deep() -> u64 {
    problem::report(RecordError::ZonesTooDeep);
    0
}

#[inline(never)]
fn close(serial: u64, inner_may_be_open: bool) {
    if with_recorder(ZONES, |recorder| recorder.close_innermost(serial)) == Some(false) {
        close_outer(serial, inner_may_be_open);
    }
}

#[cold]
fn close_outer(serial: u64, inner_may_be_open: bool) {
    match with_recorder(ZONES, |recorder| recorder.close_through(serial)).flatten() {
        Some(_) if inner_may_be_open => {}
        Some((outer, inner)) => problem::report(RecordError::ZoneOutOfOrder { outer, inner }),
        None if is_ending() => {}
        None => problem::report(RecordError::ZoneNotOpen),
    }
}

/// Closes its zone when it is dropped. It may move between threads only inside a [`Task`].
#[derive(Debug)]
#[must_use = "the zone closes when this is dropped"]
pub struct ZoneGuard(u64);

impl Drop for ZoneGuard {
    #[inline(always)]
    fn drop(&mut self) {
        OpenZone(self.0).stop();
    }
}

/// A zone that stays open until it is stopped. The default is one that was not recorded.
#[derive(Debug, Default)]
#[must_use = "the zone stays open until this is stopped"]
pub struct OpenZone(u64);

impl OpenZone {
    /// Closes the zone. If zones inside it are still open, they close too and that is reported.
    #[inline(always)]
    pub fn stop(self) {
        if self.0 != 0 {
            close(self.0, false);
        }
    }

    /// Closes the zone and any inside it, as when an exception of the program leaves them all.
    #[inline(always)]
    pub fn unwind(self) {
        if self.0 != 0 {
            close(self.0, true);
        }
    }

    /// The zone as a number, for a runtime that keeps it in a frame or passes it to another
    /// language. It is 0 if the zone was not recorded.
    #[inline(always)]
    pub fn into_raw(self) -> u64 {
        self.0
    }

    /// The zone that [`into_raw`](Self::into_raw) gave as a number. Any number is safe: one that is
    /// no open zone's is reported when it is stopped.
    #[inline(always)]
    pub fn from_raw(number: u64) -> OpenZone {
        OpenZone(number)
    }
}

pub(super) fn read_environment() -> Option<RecordError> {
    subsystem::read_environment();
    notes::read_environment().err()
}
