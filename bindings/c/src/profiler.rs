//! A profiler for one VM.

use std::mem::MaybeUninit;

use profdata_core::record::{Profiler, Task, ZoneClock};

use crate::boundary::{
    PROFDATA_ERROR_ID, call, fail, failed, present, profdata_status, profdata_text,
};
use crate::handles::give;

/// What calls and statements are timed by. A later release may have more clocks.
pub type profdata_zone_clock = u32;

/// Real time, in which waiting counts.
pub const PROFDATA_ZONE_CLOCK_WALL: profdata_zone_clock = 0;
/// The CPU time of the thread that runs the VM.
pub const PROFDATA_ZONE_CLOCK_THREAD_CPU: profdata_zone_clock = 1;

/// All that one VM records. Each handle that is made from it keeps it alive.
pub struct profdata_profiler(pub Profiler);

/// The calls and zones of a coroutine or fiber.
pub struct profdata_task(Task);

/// Makes a profiler with everything off.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_new(
    clock: profdata_zone_clock,
    profiler: Option<&mut MaybeUninit<*mut profdata_profiler>>,
) -> profdata_status {
    give(profiler, || {
        let clock = match clock {
            PROFDATA_ZONE_CLOCK_WALL => ZoneClock::Wall,
            PROFDATA_ZONE_CLOCK_THREAD_CPU => ZoneClock::ThreadCpu,
            _ => return Err(fail(PROFDATA_ERROR_ID, format_args!("{clock} is not a clock"))),
        };
        Ok(profdata_profiler(Profiler::with_clock(clock)))
    })
}

/// Makes a handle of the default profiler: that of the environment, of `profdata_save`, and of zones,
/// counters, gauges and locks.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_global(
    profiler: Option<&mut MaybeUninit<*mut profdata_profiler>>,
) -> profdata_status {
    give(profiler, || Ok(profdata_profiler(Profiler::global())))
}

/// Switches on the instruments in a list such as "bytecode,time-flame".
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_enable(
    profiler: Option<&profdata_profiler>,
    instruments: profdata_text,
) -> profdata_status {
    call(|| {
        present(profiler, "profiler")?.0.enable(&instruments.get("instruments")?).map_err(failed)
    })
}

/// Switches every instrument on, or all of them off.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_set_enabled(
    profiler: Option<&profdata_profiler>,
    enabled: bool,
) -> profdata_status {
    call(|| present(profiler, "profiler").map(|profiler| profiler.0.set_enabled(enabled)))
}

/// Sets how many distinct call paths are kept. Further calls go to the frame "(other)".
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_set_path_limit(
    profiler: Option<&profdata_profiler>,
    paths: u32,
) -> profdata_status {
    call(|| present(profiler, "profiler").map(|profiler| profiler.0.set_path_limit(paths)))
}

/// Replaces the file at `path` with all that was recorded so far.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_save(
    profiler: Option<&profdata_profiler>,
    path: profdata_text,
) -> profdata_status {
    call(|| present(profiler, "profiler")?.0.save(path.path()?).map_err(failed))
}

/// Says what the innermost open call or zone is working on.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_note(
    profiler: Option<&profdata_profiler>,
    text: profdata_text,
) -> profdata_status {
    call(|| {
        present(profiler, "profiler")?.0.note(text.get("text")?);
        Ok(())
    })
}

/// Sets how many notes a call path keeps.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_set_note_limit(
    profiler: Option<&profdata_profiler>,
    notes: u16,
) -> profdata_status {
    call(|| present(profiler, "profiler").map(|profiler| profiler.0.set_note_limit(notes)))
}

/// Makes a task. If it `inherits`, its calls appear under those that are open now.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_task_new(
    profiler: Option<&profdata_profiler>,
    inherits: bool,
    task: Option<&mut MaybeUninit<*mut profdata_task>>,
) -> profdata_status {
    give(task, || {
        let profiler = &present(profiler, "profiler")?.0;
        Ok(profdata_task(if inherits { profiler.child_task() } else { profiler.task() }))
    })
}

/// Call this when the task starts to run on a thread, and again there when it stops. Its calls
/// get no time in between runs, and the thread's own get none during them.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_task_swap(task: Option<&mut profdata_task>) -> profdata_status {
    call(|| present(task, "task").map(|task| task.0.swap()))
}
