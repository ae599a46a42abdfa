//! Saving a run: at its end, and as it goes.

#[cfg(unix)]
mod fork;
mod hooks;
mod output;
mod run;
mod saver;

use std::path::Path;
use std::time::Duration;

pub(super) use self::hooks::{DeferredSignals, watch_forks};
use self::output::Output;
use self::saver::{Saver, cannot_write, saver};
use super::clock::HAS_SYSTEM;
use super::switch::{self, COMPILED_IN};
use super::{RecordError, instruments, problem};
use crate::file::{AtomicFile, is_stream};

/// If `PROFDATA_FILE` is set, switches recording on and saves to that file when the process
/// exits. Instruments that were chosen with [`enable`](super::enable) or `PROFDATA` stay the only
/// ones, and so does a sampler that was started before.
/// See [`set_output`] for the path; a failure goes to [`on_problem`](super::on_problem).
pub fn save_at_exit() {
    let Some(path) =
        std::env::var_os("PROFDATA_FILE").filter(|path| COMPILED_IN && !path.is_empty())
    else {
        return;
    };
    switch::start();
    if !instruments::any_chosen() {
        switch::set_enabled(true);
    }
    set_output(path).unwrap_or_else(problem::report);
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
    switch::start();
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
    if COMPILED_IN { problem::collecting(|problems| save_changes(false, problems)) } else { Ok(()) }
}

/// The last save, which leaves a readable file even if nothing was recorded.
fn finish() {
    match problem::collecting(|problems| save_changes(true, problems)) {
        // This thread may hold the registry too, which `report` needs.
        Err(problem @ RecordError::SaveInterrupted) => problem::print(&problem),
        Ok(()) | Err(RecordError::NoOutput) => {}
        Err(problem) => problem::report(problem),
    }
}

fn save_changes(is_last: bool, problems: &mut Vec<RecordError>) -> Result<(), RecordError> {
    const LONGEST_PAUSE: Duration = Duration::from_millis(10);
    if !HAS_SYSTEM {
        return Err(RecordError::NoOutput);
    }
    saver()?.gather(is_last, problems)?;
    // Waiting with nothing locked lets the program fork, and lets a signal handler exit and save.
    let mut pause = Duration::from_micros(50);
    while !{ saver()?.try_write(is_last, problems)? } {
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    Ok(())
}
