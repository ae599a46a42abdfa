//! Zones, subsystems, notes and tasks.

use std::mem::{MaybeUninit, take};

use profdata_core::record::{self, OpenZone, Subsystem, Task, Zone};

use crate::boundary::{always, call, failed, present, profdata_status, profdata_text};
use crate::ids::Ids;

static ZONES: Ids<usize, &Zone> = Ids::new(5, "zone");

/// An open zone. Zero is one that is closed, or that was not recorded.
#[repr(C)]
#[derive(Default)]
pub struct profdata_open_zone {
    opaque: u64,
}

/// The zones of a coroutine or fiber.
pub struct profdata_task(pub Task);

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
        let zone = Zone::declare(Subsystem::declare(subsystem.get("subsystem")?), name, file, line);
        out.write(ZONES.declare(std::ptr::from_ref(zone).addr(), |_| Ok(zone))?);
        Ok(())
    })
}

/// Opens a zone on this thread, or in the task that it runs.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_zone_start(
    zone: u32,
    open: Option<&mut MaybeUninit<profdata_open_zone>>,
) -> profdata_status {
    call(|| {
        let open = present(open, "open")?.write(profdata_open_zone::default());
        open.opaque = ZONES.get(zone)?.start().into_raw();
        Ok(())
    })
}

/// Closes a zone, and any inside it that a longjmp left open, as Rust's `OpenZone::unwind` does.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_zone_stop(open: Option<&mut profdata_open_zone>) -> profdata_status {
    call(|| present(open, "open").map(|open| OpenZone::from_raw(take(&mut open.opaque)).unwind()))
}

/// Says what the innermost open zone is working on.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_note(text: profdata_text) -> profdata_status {
    call(|| text.get("text").map(record::note))
}

/// Sets how many notes a zone keeps.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_set_note_limit(notes: u16) -> profdata_status {
    always(|| record::set_note_limit(notes))
}

/// Switches a subsystem's zones, and makes its name known to masks.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_subsystem_set_enabled(
    subsystem: profdata_text,
    enabled: bool,
) -> profdata_status {
    call(|| subsystem.get("subsystem").map(|name| Subsystem::declare(name).set_enabled(enabled)))
}

/// Switches known subsystems by a mask such as "+INFERENCE,-GC".
#[unsafe(no_mangle)]
pub extern "C" fn profdata_set_subsystem_mask(mask: profdata_text) -> profdata_status {
    call(|| record::set_subsystem_mask(mask.get("mask")?).map_err(failed))
}

/// Makes a task, which the caller owns.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_task_new(
    task: Option<&mut MaybeUninit<Box<profdata_task>>>,
) -> profdata_status {
    call(|| present(task, "task").map(|task| _ = task.write(Box::new(profdata_task(Task::new())))))
}

/// Call this when the task starts to run on a thread, and again there when it stops. Its zones
/// get no time in between runs, and the thread's own get none during them.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_task_swap(task: Option<&mut profdata_task>) -> profdata_status {
    call(|| present(task, "task").map(|task| task.0.swap()))
}

/// Frees a task that is not running. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_task_free(task: Option<Box<profdata_task>>) -> profdata_status {
    always(|| drop(task))
}
