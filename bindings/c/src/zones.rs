//! The runtime's own zones, and their subsystems.

use std::mem::MaybeUninit;

use profdata_core::record::{Subsystem, Zone};

use crate::boundary::{call, failed, present, profdata_status, profdata_text};
use crate::code::{begin, profdata_call};
use crate::ids::Ids;

static ZONES: Ids<usize, &Zone> = Ids::new(5, "zone");

/// Declares a zone, and its subsystem if that is new. `file` may be "".
#[unsafe(no_mangle)]
pub extern "C" fn profdata_zone_declare(
    subsystem: profdata_text,
    name: profdata_text,
    file: profdata_text,
    line: u32,
    zone: Option<&mut MaybeUninit<u32>>,
) -> profdata_status {
    call(|| {
        let (name, file, out) = (name.get("name")?, file.get("file")?, present(zone, "zone")?);
        let zone =
            Zone::declare(Subsystem::declare(&subsystem.get("subsystem")?), &name, &file, line);
        out.write(ZONES.declare(std::ptr::from_ref(zone).addr(), |_| Ok(zone))?);
        Ok(())
    })
}

/// Opens a zone until `profdata_call_end`.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_zone_start(
    zone: u32,
    open: Option<&mut MaybeUninit<profdata_call>>,
) -> profdata_status {
    begin(open, || Ok(ZONES.get(zone)?.enter().into()))
}

/// Switches a subsystem's zones, and makes its name known to masks.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_subsystem_set_enabled(
    subsystem: profdata_text,
    enabled: bool,
) -> profdata_status {
    call(|| subsystem.get("subsystem").map(|name| Subsystem::declare(&name).set_enabled(enabled)))
}

/// Switches known subsystems by a mask such as "+INFERENCE,-GC".
#[unsafe(no_mangle)]
pub extern "C" fn profdata_set_subsystem_mask(mask: profdata_text) -> profdata_status {
    call(|| Subsystem::set_mask(&mask.get("mask")?).map_err(failed))
}
