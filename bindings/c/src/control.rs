//! The switches, saving and problems.

use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use profdata_core::record::{self, raw};

use crate::boundary::{always, c_string, call, failed, present, profdata_status, profdata_text};

/// Which recorders any profiler has on, for the inline tests in profdata.h.
#[unsafe(no_mangle)]
pub static profdata_switches: &AtomicU32 = &raw::ON_ANYWHERE;

/// The bits of `profdata_switches` that counters and gauges need.
pub const PROFDATA_COUNTERS_ON: u32 = 0x6001;
/// The bits that opcodes need.
pub const PROFDATA_OPCODES_ON: u32 = 0xc;
/// The bits that statements and branches need.
pub const PROFDATA_STATEMENTS_ON: u32 = 0x30;
/// The bits that zones need.
pub const PROFDATA_ZONES_ON: u32 = 0x5f80;
/// The bits that calls need.
pub const PROFDATA_CALLS_ON: u32 = 0x5fa0;
/// The bits that the heap needs.
pub const PROFDATA_HEAP_ON: u32 = 0x1e00;

const _: () = assert!(
    PROFDATA_COUNTERS_ON == raw::COUNTERS | raw::SCOPED | raw::LIVE
        && PROFDATA_OPCODES_ON == raw::BYTECODE | raw::PAIRS
        && PROFDATA_STATEMENTS_ON == raw::STATEMENT | raw::COVERAGE
        && PROFDATA_ZONES_ON == raw::ZONES
        && PROFDATA_CALLS_ON == raw::ZONES | raw::COVERAGE
        && PROFDATA_HEAP_ON == raw::HEAP
);

/// If PROFDATA_FILE is set, switches recording on and saves to that file at exit.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_save_at_exit() -> profdata_status {
    always(record::save_at_exit)
}

/// Like `profdata_save_at_exit`, and a thread also saves after each period. A forked child calls it
/// again.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_save_every(milliseconds: u32) -> profdata_status {
    always(|| record::save_every(std::time::Duration::from_millis(milliseconds.into())))
}

/// Adds the run to `path` at exit, and on each `profdata_save`. "%p" in it is the process id.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_set_output(path: profdata_text) -> profdata_status {
    call(|| record::set_output(path.path()?).map_err(failed))
}

/// Adds to the output what was recorded since the last save.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_save() -> profdata_status {
    call(|| record::save().map_err(failed))
}

/// Names the runtime in what is saved.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_set_producer(producer: profdata_text) -> profdata_status {
    call(|| producer.get("producer").map(|producer| record::set_producer(&producer)))
}

/// Labels what is saved.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_set_label(key: profdata_text, value: profdata_text) -> profdata_status {
    call(|| {
        record::set_label(&key.get("key")?, &value.get("value")?);
        Ok(())
    })
}

/// Sends the problems that no call can return to `handler`, and not to standard error. It is
/// called with `context`, on any thread, and must not unwind or longjmp.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_on_problem(
    handler: Option<extern "C" fn(message: *const c_char, context: *mut c_void)>,
    context: *mut c_void,
) -> profdata_status {
    call(|| {
        // Unlike a plain pointer, an atomic one may go to other threads.
        let (handler, context) = (present(handler, "handler")?, AtomicPtr::new(context));
        record::on_problem(move |problem| {
            handler(c_string(problem).as_ptr(), context.load(Relaxed))
        });
        Ok(())
    })
}

/// Sends zones to Tracy's viewer from now on. It fails unless the library has the feature "tracy".
#[unsafe(no_mangle)]
pub extern "C" fn profdata_start_tracy() -> profdata_status {
    #[cfg(feature = "tracy")]
    return always(record::start_tracy);
    #[cfg(not(feature = "tracy"))]
    failed("the library was built without the feature tracy")
}

/// Sends zones to an ITT collector from now on. It fails unless the library has the feature "itt".
#[unsafe(no_mangle)]
pub extern "C" fn profdata_start_itt() -> profdata_status {
    #[cfg(feature = "itt")]
    return always(record::start_itt);
    #[cfg(not(feature = "itt"))]
    failed("the library was built without the feature itt")
}
