use std::panic::Location;

use hashbrown::HashMap;

use super::{Subsystem, leak, leak_text};
use crate::record::base::forks::Global;
use crate::record::base::switch::COMPILED_IN;

/// A place in the runtime whose time is measured. [`zone!`](crate::zone) declares and enters one
/// in a line.
#[derive(Debug)]
pub struct Zone {
    subsystem: &'static Subsystem,
    name: &'static str,
    file: &'static str,
    line: u32,
}

/// A subsystem's address, a name, a file and a line.
type Key = (usize, String, String, u32);

static DECLARED: Global<HashMap<Key, &'static Zone>> = Global::new();

/// Stands for the calls past the limit on paths.
pub static OTHER: Zone = Zone { subsystem: Subsystem::main(), name: "(other)", file: "", line: 0 };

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
        Zone::find(subsystem, (name, file, line), COMPILED_IN).unwrap_or(&OTHER)
    }

    /// If it is new, it is made if `may_add`.
    pub(crate) fn find(
        subsystem: &'static Subsystem,
        (name, file, line): (&str, &str, u32),
        may_add: bool,
    ) -> Option<&'static Zone> {
        let key = (std::ptr::from_ref(subsystem).addr(), name.to_owned(), file.to_owned(), line);
        let mut declared = DECLARED.lock();
        let new = || leak(Zone { subsystem, name: leak_text(name), file: leak_text(file), line });
        if may_add {
            Some(declared.entry(key).or_insert_with(new))
        } else {
            declared.get(&key).copied()
        }
    }

    pub(crate) fn is_any_declared() -> bool {
        !DECLARED.lock().is_empty()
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
}
