//! The lock that everything takes before it adds to a profdata file or replaces it with an update.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

/// An exclusive advisory lock on a file, held until this is dropped.
#[derive(Debug)]
pub struct Turn {
    file: File,
    path: PathBuf,
}

impl Turn {
    /// Opens `path` with `options` and waits for its exclusive lock.
    pub fn take(path: &Path, options: &OpenOptions) -> io::Result<Turn> {
        Turn::take_with(path, options, File::lock)
    }

    /// Like [`Turn::take`], but fails with `WouldBlock` where that would wait.
    pub(crate) fn try_take(path: &Path, options: &OpenOptions) -> io::Result<Turn> {
        Turn::take_with(path, options, |file| Ok(file.try_lock()?))
    }

    fn take_with(
        path: &Path,
        options: &OpenOptions,
        lock: fn(&File) -> io::Result<()>,
    ) -> io::Result<Turn> {
        loop {
            let file = options.open(path)?;
            // On Windows the lock would keep our own reads out. Some file systems have no locks.
            if cfg!(windows) || !file.metadata()?.is_file() {
                return Ok(Turn { file, path: path.to_owned() });
            }
            match lock(&file) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Err(error),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // The writer before us renamed a new file over the one that we waited for.
                Ok(()) if !is_still_at(&file, path) => {}
                _ => return Ok(Turn { file, path: path.to_owned() }),
            }
        }
    }

    /// The locked file.
    pub fn file(&self) -> &File {
        &self.file
    }

    pub(super) fn truncate(&self, length: u64) -> io::Result<()> {
        // On Windows, a handle that appends has no right to truncate.
        if cfg!(windows) {
            return File::options().write(true).open(&self.path)?.set_len(length);
        }
        self.file.set_len(length)
    }
}

impl Drop for Turn {
    /// Closing is not enough: a child that was forked meanwhile shares the lock.
    fn drop(&mut self) {
        _ = self.file.unlock();
    }
}

/// Whether the open `file` is the one that `path` names now.
#[cfg(unix)]
pub fn is_still_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let inode = |found: io::Result<std::fs::Metadata>| found.ok().map(|it| (it.dev(), it.ino()));
    inode(file.metadata()).is_some_and(|open| Some(open) == inode(path.metadata()))
}

#[cfg(not(unix))]
pub fn is_still_at(_: &File, _: &Path) -> bool {
    true
}
