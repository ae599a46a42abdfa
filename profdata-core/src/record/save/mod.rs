//! Saving a run: at its end, and as it goes.

#[cfg(unix)]
mod fork;
mod hooks;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Instant, SystemTime};

use super::switch::{self, COMPILED_IN};
use super::{Interval, RecordError, instruments, problem};
use crate::file::AtomicFile;
use crate::{Error, Metadata, Mode, ProfileData};

#[derive(Default)]
struct Saver {
    /// With any `%p` still in it, so that a forked child gets a file of its own.
    pattern: Option<PathBuf>,
    metadata: Metadata,
    saved: Interval,
    /// In a forked child, what the parent had recorded, which no output of the child holds.
    inherited: Option<Interval>,
    saved_at: Option<Instant>,
    /// The modes whose run is already counted in the file.
    begun: Vec<Mode>,
    /// Whether the next save replaces the file, which holds some earlier run.
    replaces: bool,
}

/// A handler of problems may save or exit, so none is reported while this is held.
fn saver() -> MutexGuard<'static, Saver> {
    static SAVER: LazyLock<Mutex<Saver>> = LazyLock::new(Mutex::default);
    SAVER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// If `PROFDATA_FILE` is set, switches recording on and saves to that file when the process
/// exits. Instruments that were chosen with [`enable`](super::enable) or `PROFDATA` stay the only
/// ones. See [`set_output`] for the path; a failure goes to [`on_problem`](super::on_problem).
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
/// `%p` in the path is the process id, and `%%` a percent sign. An older file is replaced at the
/// first save, except that with `%p` it is added to, because process ids get reused.
/// A new path gets all that was recorded so far. Setting the same one again changes nothing.
///
/// From this call on, a forked child saves only its own counts, even to a path of its own.
pub fn set_output(path: impl AsRef<Path>) -> Result<(), RecordError> {
    static HOOKED: Once = Once::new();
    if !COMPILED_IN {
        return Ok(());
    }
    switch::start();
    let path = path.as_ref();
    let pattern = std::path::absolute(path).map_err(cannot_write(path))?;
    let (file, is_own) = expand(&pattern);
    // Better to learn of a bad path now than after the run. Opening a pipe would disturb it.
    if !file.exists() || file.is_file() || file.is_dir() {
        AtomicFile::create(&file).map_err(cannot_write(&file))?;
    }

    let mut saver = saver();
    // Starting again would count a run twice, or replace a parent's file with its child's.
    if saver.pattern.as_ref() == Some(&pattern) && file.exists() {
        return Ok(());
    }
    let mut metadata = std::mem::take(&mut saver.metadata);
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().ok();
    metadata.start = since_1970.and_then(|time| time.as_nanos().try_into().ok());
    *saver = Saver {
        pattern: Some(pattern),
        metadata,
        saved: saver.inherited.clone().unwrap_or_default(),
        inherited: saver.inherited.take(),
        saved_at: Some(Instant::now()),
        begun: Vec::new(),
        replaces: !is_own,
    };
    HOOKED.call_once(hooks::install);
    Ok(())
}

/// Names the runtime in what is saved, as in `myvm 1.2`.
pub fn set_producer(producer: &str) {
    saver().metadata.producers = [producer.to_owned()].into();
}

/// Labels what is saved, as in `host=a`. Set labels before the first save.
pub fn set_label(key: &str, value: &str) {
    saver().metadata.set_label(key, value);
}

/// Adds to the output what was recorded since the last save. If the process is killed later,
/// that much can still be read. After a failure, the next save makes up for this one.
///
/// While no instrument is in use there is nothing to add, and the file stays empty until exit.
pub fn save() -> Result<(), RecordError> {
    if COMPILED_IN { problem::collecting(|problems| saver().save(problems)) } else { Ok(()) }
}

/// The last save, which leaves a readable file even if nothing was recorded.
fn finish() -> Result<(), RecordError> {
    problem::collecting(|problems| {
        let mut saver = saver();
        saver.save(problems)?;
        let path = saver.path()?;
        let is_blank = || !path.metadata().is_ok_and(|file| file.len() > 0);
        if saver.begun.is_empty() && saver.inherited.is_none() && is_blank() {
            saver.write(vec![ProfileData::none()], Instant::now())?;
        }
        Ok(())
    })
}

impl Saver {
    fn path(&self) -> Result<PathBuf, RecordError> {
        Ok(expand(self.pattern.as_ref().ok_or(RecordError::NoOutput)?).0)
    }

    fn save(&mut self, problems: &mut Vec<RecordError>) -> Result<(), RecordError> {
        let path = self.path()?;
        let (mut saved, now) = (self.saved.clone(), Instant::now());
        let changes = saved.advance(problems)?;
        if !changes.is_empty() {
            self.write(changes, now)?;
        } else if self.replaces {
            // A record of mode `none` would stay beside the modes that follow, and the file would
            // then not merge with those of other runs.
            AtomicFile::create(&path).and_then(AtomicFile::commit).map_err(cannot_write(&path))?;
        }
        (self.saved, self.replaces) = (saved, false);
        Ok(())
    }

    fn write(&mut self, mut changes: Vec<ProfileData>, now: Instant) -> Result<(), RecordError> {
        let path = self.path()?;
        for profile in &mut changes {
            let runs = u64::from(!self.begun.contains(&profile.mode()));
            let metadata = profile.metadata_mut();
            metadata.producers.extend(self.metadata.producers.iter().cloned());
            metadata.labels.extend(self.metadata.labels.clone());
            metadata.start = self.metadata.start;
            metadata.set_runs(runs).set_duration(now - self.saved_at.unwrap_or(now));
        }
        if self.replaces {
            ProfileData::write_all(&changes, &path)?;
        } else {
            append(&path, &changes).map_err(cannot_write(&path))?;
        }
        self.begun = changes.iter().map(ProfileData::mode).collect();
        self.saved_at = Some(now);
        Ok(())
    }
}

fn append(path: &Path, profiles: &[ProfileData]) -> io::Result<()> {
    let mut bytes = Vec::new();
    ProfileData::write_to(profiles, &mut bytes)?;
    let mut file = File::options().append(true).create(true).open(path)?;
    if !file.metadata()?.is_file() {
        return file.write_all(&bytes);
    }
    // Other processes may share the file. Not every file system has locks, and appending is
    // nearly safe without.
    _ = file.lock();
    let length = file.metadata()?.len();
    file.write_all(&bytes).and_then(|()| file.sync_data()).inspect_err(|_| _ = file.set_len(length))
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    |cause| Error::Write { path: path.to_owned(), cause }
}

/// The path for this process, and whether that is its own.
fn expand(pattern: &Path) -> (PathBuf, bool) {
    let (mut is_own, id) = (false, std::process::id().to_string());
    let parts = pattern.iter().map(|part| {
        let Some(text) = part.to_str() else { return part.to_owned() };
        is_own |= text.split("%%").any(|piece| piece.contains("%p"));
        let pieces = text.split("%%").map(|piece| piece.replace("%p", &id));
        OsString::from(Vec::from_iter(pieces).join("%"))
    });
    (parts.collect(), is_own)
}
