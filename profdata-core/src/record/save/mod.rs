//! Saving a run: at its end, and as it goes.

#[cfg(unix)]
mod fork;
mod hooks;
mod output;
mod run;
mod saver;

use std::path::Path;
use std::time::Duration;

use self::output::Output;
use self::saver::{Saver, cannot_write, saver};
use super::base::error::RecordError;
use super::base::problem;
use super::base::switch::COMPILED_IN;
use super::base::system::{self, HAS_SYSTEM};
use super::profiler::Profiler;
use crate::file::{AtomicFile, is_stream};

/// If `PROFDATA_FILE` is set, switches recording on and saves to that file when the process
/// exits. Instruments that were chosen with [`Profiler::enable`] or `PROFDATA` stay the only
/// ones, and so does a sampler that was started before.
/// See [`set_output`] for the path; a failure goes to [`on_problem`](super::on_problem).
pub fn save_at_exit() {
    let Some(path) =
        std::env::var_os("PROFDATA_FILE").filter(|path| COMPILED_IN && !path.is_empty())
    else {
        return;
    };
    let profiler = Profiler::global();
    if !profiler.instruments().is_any_chosen() {
        profiler.set_enabled(true);
    }
    set_output(path).unwrap_or_else(problem::report);
}

/// Like [`save_at_exit`], and a thread also saves after each `period`, so a process that is killed
/// loses at most that much. An output that is already set stays. A forked child calls this again.
pub fn save_every(period: Duration) {
    let has_output =
        || COMPILED_IN && HAS_SYSTEM && saver().is_ok_and(|saver| saver.path().is_ok());
    if !has_output() {
        save_at_exit();
    }
    let mut is_new = false;
    if has_output() {
        change(|saver| {
            is_new = saver.period.replace(period.max(Duration::from_millis(1))).is_none()
        });
    }
    let keep_saving = || {
        while let Some(period) = saver().ok().and_then(|saver| saver.period) {
            std::thread::sleep(period);
            save_on(Occasion::Period).unwrap_or_else(problem::report);
        }
    };
    if is_new && let Err(cause) = system::spawn("profdata-saver", keep_saving) {
        change(|saver| saver.period = None);
        let path = saver().and_then(|saver| saver.path()).unwrap_or_default();
        problem::report(cannot_write(&path)(cause).into());
    }
}

/// Saves to `path` when the process exits, and on each call of [`save`].
///
/// Each process adds its run to the file, as with gcov, so delete the file to start over. A file
/// that is no profdata file, or that the run does not merge with, is left alone, and the save fails.
/// `%p` in the path is the process id, and `%%` a percent sign.
/// A new path gets all that was recorded so far. Setting the same one again changes nothing.
///
/// From this call on, a forked child saves only its own counts, even to a path of its own, and
/// `dlclose` does not unload the library that this code is in.
///
/// # Errors
///
/// [`RecordError::Profile`] if no file can be created there, or [`RecordError::SaveInterrupted`] if
/// this is called from within a save.
pub fn set_output(path: impl AsRef<Path>) -> Result<(), RecordError> {
    let path = path.as_ref();
    if !COMPILED_IN {
        return Ok(());
    }
    if !HAS_SYSTEM {
        return Err(cannot_write(path)(std::io::ErrorKind::Unsupported.into()).into());
    }
    // A fork must not be the first to make it.
    Profiler::global();
    let output = Output(std::path::absolute(path).map_err(cannot_write(path))?);
    let file = output.path();
    // Better to learn of a bad path now than after the run. Opening a pipe would disturb it.
    if !is_stream(&file) || file.is_dir() {
        AtomicFile::create(&file).map_err(cannot_write(&file))?;
    }
    hooks::install();
    saver()?.set_output(output);
    Ok(())
}

/// Names the runtime in what is saved, as in `myvm 1.2`.
pub fn set_producer(producer: &str) {
    change(|saver| saver.facts.origin.producers = [producer.to_owned()].into());
}

/// Labels what is saved, as in `host=a`. Set labels before the first save.
pub fn set_label(key: &str, value: &str) {
    change(|saver| _ = saver.facts.set_label(key, value));
}

fn change(change: impl FnOnce(&mut Saver)) {
    if HAS_SYSTEM {
        saver().map(|mut saver| change(&mut saver)).unwrap_or_else(problem::report);
    }
}

/// Adds to the output what was recorded since the last save. If the process is killed later,
/// that much can still be read. After a failure, the next save makes up for this one.
///
/// While no instrument is in use there is nothing to add, and nothing is written until exit.
///
/// # Errors
///
/// [`RecordError::NoOutput`], [`RecordError::Profile`] if writing fails, or
/// [`RecordError::SaveInterrupted`] if this is called from within a save.
pub fn save() -> Result<(), RecordError> {
    if COMPILED_IN { save_on(Occasion::Call) } else { Ok(()) }
}

/// The last save, which leaves a readable file even if nothing was recorded.
fn finish() {
    match save_on(Occasion::Exit) {
        // This thread may also hold a lock that `report` needs.
        Err(problem @ RecordError::SaveInterrupted) => problem::print(&problem),
        Ok(()) | Err(RecordError::NoOutput) => {}
        Err(problem) => problem::report(problem),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Call,
    Period,
    Exit,
}

fn save_on(occasion: Occasion) -> Result<(), RecordError> {
    problem::collecting(|problems| save_changes(occasion, problems))
}

fn save_changes(occasion: Occasion, problems: &mut Vec<RecordError>) -> Result<(), RecordError> {
    const LONGEST_PAUSE: Duration = Duration::from_millis(10);
    if !HAS_SYSTEM {
        return Err(RecordError::NoOutput);
    }
    let (is_last, mut locked) = (occasion == Occasion::Exit, saver()?);
    if occasion == Occasion::Period && locked.period.is_none() {
        return Ok(());
    }
    locked.gather(is_last, problems)?;
    drop(locked);
    // Waiting with nothing locked lets the program fork, and lets a signal handler exit and save.
    let mut pause = Duration::from_micros(50);
    while !{ saver()?.try_write(is_last, problems)? } {
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    Ok(())
}
