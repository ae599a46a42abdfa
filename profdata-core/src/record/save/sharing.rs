//! Tells processes with one output that they overlap in time, so that none replaces another's run.
//!
//! Each holds a shared lock on a hidden file beside the output. The lock cannot be on the output,
//! which gets replaced. The system drops it when a process is killed, and `fork` hands it on.
//! The lock file's length is 1 while the output holds an earlier run that is to be replaced.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::file::is_still_at;

/// This process's shared lock among those that save to one file, held until it is dropped.
pub struct Sharing {
    lock_path: PathBuf,
    /// `None` where file locks are not supported. The process then acts as if it were alone.
    lock: Option<File>,
    is_stale_without_lock: bool,
}

impl Sharing {
    /// With `replaces`, a process that is alone marks the output as stale.
    pub fn join(output: &Path, replaces: bool) -> Sharing {
        let lock_path = lock_path(output);
        let lock = lock(&lock_path, Some(replaces));
        Sharing { is_stale_without_lock: replaces && lock.is_none(), lock_path, lock }
    }

    /// Whether `output` is the same file, however it is spelled.
    pub fn is_for(&self, output: &Path) -> bool {
        self.lock_path == lock_path(output)
    }

    /// Joins again if the lock file was deleted, or the program closed all its descriptors.
    pub fn renew(&mut self) {
        if self.lock.as_ref().is_some_and(|file| !is_still_at(file, &self.lock_path)) {
            self.close();
            self.lock = lock(&self.lock_path, None);
        }
    }

    /// Whether the output holds an earlier run. The caller must hold the output's exclusive lock.
    pub fn is_stale(&self) -> io::Result<bool> {
        match &self.lock {
            Some(file) => Ok(file.metadata()?.len() > 0),
            None => Ok(self.is_stale_without_lock),
        }
    }

    pub fn set_stale(&mut self, is_stale: bool) -> io::Result<()> {
        self.is_stale_without_lock = is_stale;
        self.lock.as_ref().map_or(Ok(()), |file| file.set_len(is_stale.into()))
    }

    /// Never unlocks, because forked processes share the one lock.
    fn close(&mut self) {
        // A descriptor that the program closed may by now be one of its own files.
        if let Some(file) = self.lock.take().filter(|file| !is_still_at(file, &self.lock_path)) {
            _ = std::mem::ManuallyDrop::new(file);
        }
    }
}

impl Drop for Sharing {
    /// The last process to leave removes the lock file.
    fn drop(&mut self) {
        self.close();
        if let Ok(file) = File::options().write(true).open(&self.lock_path)
            && file.try_lock().is_ok()
            && is_still_at(&file, &self.lock_path)
        {
            _ = fs::remove_file(&self.lock_path);
        }
    }
}

/// Takes the shared lock. A process that is alone first writes `is_stale`, if that is given.
fn lock(path: &Path, is_stale: Option<bool>) -> Option<File> {
    if !cfg!(unix) {
        return None;
    }
    loop {
        let options = File::options().read(true).write(true).create(true).truncate(false).clone();
        let file = options.open(path).ok()?;
        match (file.try_lock(), is_stale) {
            (Ok(()), Some(is_stale)) => file.set_len(is_stale.into()).ok()?,
            (Ok(()) | Err(TryLockError::WouldBlock), _) => {}
            (Err(TryLockError::Error(_)), _) => return None,
        }
        match file.lock_shared() {
            Ok(()) if is_still_at(&file, path) => return Some(file),
            Err(error) if error.kind() != io::ErrorKind::Interrupted => return None,
            // The last process before us removed the file that we opened.
            _ => {}
        }
    }
}

/// Beside the file that `output` links to, even if that does not exist yet.
fn lock_path(output: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let links = std::iter::successors(Some(output.to_owned()), follow);
    let target = links.take(MOST_LINKS).last().unwrap_or_default();
    let folder = target.parent().unwrap_or(&target);
    let name = [".".as_ref(), target.file_name().unwrap_or_default(), ".lock".as_ref()];
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned()).join(OsString::from_iter(name))
}
