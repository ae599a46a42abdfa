//! The state of saving, and the one way to lock it.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::output::Output;
use super::run::RunInProgress;
use crate::file::{is_stream, sync};
use crate::record::base::error::RecordError;
use crate::record::base::system::DeferredSignals;
use crate::record::gather::Interval;
use crate::{Error, Metadata, ProfileData};

#[derive(Default)]
pub struct Saver {
    /// The producer and the labels.
    pub facts: Metadata,
    /// In a forked child, what the parent had recorded, which no output of the child holds.
    baseline: Interval,
    is_forked: bool,
    /// While a thread saves periodically.
    pub period: Option<std::time::Duration>,
    current: Option<(Output, RunInProgress)>,
    /// The encoded pending changes, kept while another writer holds the lock.
    encoded: Option<Vec<u8>>,
}

thread_local!(static IS_LOCKED_HERE: Cell<bool> = const { Cell::new(false) });

/// The locked saver. A handler of problems may save or exit, so none is reported while it is held.
pub struct Locked {
    saver: MutexGuard<'static, Option<Saver>>,
    /// Dropped in this order, so that a signal's handler finds the saver free.
    _here: LockedHere,
    signals: Option<DeferredSignals>,
}

struct LockedHere;

impl Drop for LockedHere {
    fn drop(&mut self) {
        IS_LOCKED_HERE.set(false);
    }
}

/// Fails if this thread holds the lock: a signal handler or an instrument has called back.
pub fn saver() -> Result<Locked, RecordError> {
    static SAVER: Mutex<Option<Saver>> = Mutex::new(None);
    #[cfg(unix)]
    super::fork::watch();
    let signals = Some(DeferredSignals::new());
    if IS_LOCKED_HERE.replace(true) {
        return Err(RecordError::SaveInterrupted);
    }
    let mut saver = SAVER.lock().unwrap_or_else(PoisonError::into_inner);
    saver.get_or_insert_default();
    Ok(Locked { saver, _here: LockedHere, signals })
}

impl Deref for Locked {
    type Target = Saver;

    fn deref(&self) -> &Saver {
        self.saver.as_ref().expect("made when it was locked")
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut Saver {
        self.saver.as_mut().expect("made when it was locked")
    }
}

impl Locked {
    /// Writes what was gathered. False if another writer holds the file's lock.
    pub fn try_write(
        &mut self,
        is_last: bool,
        problems: &mut Vec<RecordError>,
    ) -> Result<bool, RecordError> {
        let path = self.path()?;
        let is_stream = is_stream(&path);
        if is_stream {
            // A pipe can keep us waiting for ever, and Ctrl-C must still work.
            self.signals = None;
        }
        match self.write(&path, is_stream, is_last) {
            Ok(0) => {}
            Ok(bytes) => problems.push(RecordError::TornSave { path, bytes }),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock && !is_stream => {
                return Ok(false);
            }
            Err(error) => return Err(cannot_write(&path)(error).into()),
        }
        Ok(true)
    }
}

impl Saver {
    pub fn path(&self) -> Result<PathBuf, RecordError> {
        Ok(self.current.as_ref().ok_or(RecordError::NoOutput)?.0.path())
    }

    pub fn set_output(&mut self, output: Output) {
        self.encoded = None;
        // Starting again in the same file would count the run twice, unless that file is gone.
        let is_same = self.current.as_ref().is_some_and(|(current, _)| current.is_same(&output));
        if !is_same || !output.path().exists() {
            self.current = Some((output, RunInProgress::new()));
        }
    }

    pub fn gather(
        &mut self,
        is_last: bool,
        problems: &mut Vec<RecordError>,
    ) -> Result<(), RecordError> {
        let (_, run) = self.current.as_mut().ok_or(RecordError::NoOutput)?;
        self.encoded = None;
        run.gather(&self.baseline, problems);
        if is_last {
            // The exit could tear a later save.
            self.period = None;
            run.end();
        }
        Ok(())
    }

    fn write(&mut self, path: &Path, is_stream: bool, is_last: bool) -> io::Result<u64> {
        let Some((output, run)) = &mut self.current else { return Ok(0) };
        // An idle child's own file would not merge with its parent's.
        let owes_file = !self.is_forked || !(output.is_private() || is_stream);
        let is_idle = is_last && run.is_idle() && owes_file;
        let records = match self.encoded.take() {
            Some(encoded) => encoded,
            None if is_idle => run.idle_record(&self.facts)?,
            None => {
                let is_new = !path.metadata().is_ok_and(|file| file.len() > 0);
                run.records(&self.facts, is_new || is_last)?
            }
        };
        let written = if records.is_empty() {
            Ok(0)
        } else if is_stream {
            let stream = File::options().append(true).open(path);
            stream.and_then(|mut stream| stream.write_all(&records)).map(|()| 0)
        } else if is_idle {
            output.write(&records, &[&ProfileData::none()])
        } else {
            output.write(&records, &run.new_modes())
        };
        match &written {
            Ok(_) => run.commit(),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                self.encoded = Some(records);
            }
            Err(_) => {}
        }
        // What is written survives a kill without a sync, so only the last save waits for the disk.
        if is_last
            && written.is_ok()
            && !is_stream
            && let Ok(file) = File::options().append(true).open(path)
        {
            sync(&file)?;
        }
        written
    }

    /// In a forked child: begins a run that holds nothing of the parent's.
    #[cfg(unix)]
    pub fn begin_in_child(&mut self, problems: &mut Vec<RecordError>) {
        if let Some((_, run)) = &mut self.current
            && let Some(interval) = std::mem::replace(run, RunInProgress::new()).interval
        {
            self.baseline = interval;
        }
        (self.is_forked, self.encoded, self.period) = (true, None, None);
        self.baseline.restart(crate::record::profiler::Profiler::global().instruments(), problems);
    }
}

pub fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    |cause| Error::Write { path: path.to_owned(), cause }
}
