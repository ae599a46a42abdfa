//! A profiler for one VM.

use std::mem::MaybeUninit;

use profdata_core::record::{Profiler, ZoneClock};

use crate::boundary::{
    PROFDATA_ERROR_ID, always, call, fail, failed, present, profdata_status, profdata_text,
};
use crate::zones::profdata_task;

/// What calls and statements are timed by. A later release may have more clocks.
pub type profdata_zone_clock = u32;

/// Real time, in which waiting counts.
pub const PROFDATA_ZONE_CLOCK_WALL: profdata_zone_clock = 0;
/// The CPU time of the thread that runs the VM.
pub const PROFDATA_ZONE_CLOCK_THREAD_CPU: profdata_zone_clock = 1;

/// All that one VM records. Each handle that is made from it keeps it alive, so they may be freed
/// in any order.
pub struct profdata_profiler(pub Profiler);

/// Makes a profiler with everything off, which the caller owns.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_new(
    clock: profdata_zone_clock,
    profiler: Option<&mut MaybeUninit<Box<profdata_profiler>>>,
) -> profdata_status {
    call(|| {
        let clock = match clock {
            PROFDATA_ZONE_CLOCK_WALL => ZoneClock::Wall,
            PROFDATA_ZONE_CLOCK_THREAD_CPU => ZoneClock::ThreadCpu,
            _ => return Err(fail(PROFDATA_ERROR_ID, format_args!("{clock} is not a clock"))),
        };
        present(profiler, "profiler")?
            .write(Box::new(profdata_profiler(Profiler::with_clock(clock))));
        Ok(())
    })
}

/// Makes a handle, which the caller owns, of the profiler that calls with no handle record into.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_global(
    profiler: Option<&mut MaybeUninit<Box<profdata_profiler>>>,
) -> profdata_status {
    call(|| {
        present(profiler, "profiler")?.write(Box::new(profdata_profiler(Profiler::global())));
        Ok(())
    })
}

/// Frees a profiler, once its other handles are freed too. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_free(
    profiler: Option<Box<profdata_profiler>>,
) -> profdata_status {
    always(|| drop(profiler))
}

/// Switches on the instruments in a list such as "bytecode,time-flame".
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_enable(
    profiler: Option<&profdata_profiler>,
    instruments: profdata_text,
) -> profdata_status {
    call(|| {
        present(profiler, "profiler")?.0.enable(instruments.get("instruments")?).map_err(failed)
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

/// Says whether any event would be recorded.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_is_recording(
    profiler: Option<&profdata_profiler>,
    is_recording: Option<&mut MaybeUninit<bool>>,
) -> profdata_status {
    call(|| {
        present(is_recording, "is_recording")?
            .write(present(profiler, "profiler")?.0.is_recording());
        Ok(())
    })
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
    call(|| present(profiler, "profiler")?.0.save(path.get("path")?).map_err(failed))
}

/// Says what the innermost open call is working on.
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

/// Makes a task of this profiler, which the caller owns. If it `inherits`, its calls appear under
/// those that are open now.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_task_new(
    profiler: Option<&profdata_profiler>,
    inherits: bool,
    task: Option<&mut MaybeUninit<Box<profdata_task>>>,
) -> profdata_status {
    call(|| {
        let (profiler, out) = (&present(profiler, "profiler")?.0, present(task, "task")?);
        out.write(Box::new(profdata_task(if inherits {
            profiler.child_task()
        } else {
            profiler.task()
        })));
        Ok(())
    })
}
