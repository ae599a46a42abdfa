//! Entering the runtime's own zones, which record into the default profiler.

use std::fmt::Display;

use super::code::{Call, close, serial_of};
use crate::record::base::switch::{self, COMPILED_IN, LIVE, ZONES};
use crate::record::runtime::{Backend, Zone, backend};
use crate::record::store::ledger::Site;
use crate::record::store::{DEFAULT, Store};
use crate::record::thread::{add_note, with_recorder};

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
    /// Opens the zone until the guard is dropped.
    #[inline(always)]
    pub fn enter(&'static self) -> ZoneGuard {
        ZoneGuard(if switch::is_on(ZONES) { open(self) } else { 0 })
    }
}

#[inline(never)]
fn open(zone: &'static Zone) -> u64 {
    if !zone.subsystem().is_enabled() {
        return 0;
    }
    serial_of(with_recorder(
        DEFAULT,
        ZONES,
        #[inline(always)]
        |recorder| recorder.open(Site::Zone(zone), true),
    ))
}

/// Closes its zone when it is dropped. If zones inside it are still open, they close too and that is
/// reported. It may move between threads only inside a [`Task`](super::Task). The default is one
/// that was not recorded.
#[derive(Debug, Default)]
#[must_use = "the zone closes when this is dropped"]
pub struct ZoneGuard(u64);

impl Drop for ZoneGuard {
    #[inline(always)]
    fn drop(&mut self) {
        if COMPILED_IN && self.0 != 0 {
            close(DEFAULT, self.0, true);
        }
    }
}

/// As a call, a zone may end with others open inside it, as when an exception leaves them all.
impl From<ZoneGuard> for Call {
    #[inline(always)]
    fn from(mut zone: ZoneGuard) -> Call {
        Call { serial: std::mem::take(&mut zone.0), store: DEFAULT }
    }
}

/// Says what the innermost open zone is working on. The zone's self time from here on has the
/// label `note` in `time-flame`. The text is formatted only if a zone is being recorded.
#[inline(always)]
pub fn note(text: impl Display) {
    if switch::is_on(ZONES) {
        add_note(DEFAULT, &text);
    }
}

/// Sends events to `backend` from now on, whether or not any instrument is on.
pub fn add_backend(backend: impl Backend + 'static) {
    backend::add(backend);
    Store::global().switch(LIVE, true);
}
