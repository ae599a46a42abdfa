//! The lock that everything takes before it adds to a profdata file or replaces it with an update.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

/// An exclusive advisory lock on a file, held until this is dropped.
///
/// The file is open for writing, as a lock on NFS requires. Windows and SMB keep every other handle
/// out, so the holder reads and writes through [`FileLock::file`].
#[derive(Debug)]
pub struct FileLock {
    file: File,
}

impl FileLock {
    /// Opens `path`, creating it if `creates` is set, and waits for its lock.
    pub fn acquire(path: &Path, creates: bool) -> io::Result<FileLock> {
        FileLock::acquire_with(path, creates, |file| file.lock().map_err(cannot_lock))
    }

    /// Like [`FileLock::acquire`], but fails with `WouldBlock` where that would wait.
    ///
    /// A file that `is_private` has no other writer, so it needs no lock where there are none.
    pub(crate) fn try_acquire(path: &Path, is_private: bool) -> io::Result<FileLock> {
        FileLock::acquire_with(path, true, |file| match file.try_lock() {
            Err(TryLockError::Error(_)) if is_private => Ok(()),
            Err(TryLockError::Error(cause)) => Err(cannot_lock(cause)),
            result => Ok(result?),
        })
    }

    fn acquire_with(
        path: &Path,
        creates: bool,
        lock: impl Fn(&File) -> io::Result<()>,
    ) -> io::Result<FileLock> {
        loop {
            let mut options = File::options();
            let file = options.read(true).write(true).create(creates).open(path)?;
            match lock(&file) {
                Ok(()) if is_still_at(&file, path) => return Ok(FileLock { file }),
                // The writer before us renamed a new file over the one that we waited for.
                Ok(()) => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// The locked file.
    pub fn file(&self) -> &File {
        &self.file
    }
}

impl Drop for FileLock {
    /// Closing is not enough: a child that was forked meanwhile shares the lock.
    fn drop(&mut self) {
        _ = self.file.unlock();
    }
}

fn cannot_lock(cause: io::Error) -> io::Error {
    let reason = format!("it cannot be locked ({cause}), so give each writer a file of its own");
    io::Error::new(cause.kind(), reason)
}

/// Whether the open `file` is the one that `path` names now.
#[cfg(unix)]
fn is_still_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let inode = |found: io::Result<std::fs::Metadata>| found.ok().map(|it| (it.dev(), it.ino()));
    inode(file.metadata()).is_some_and(|open| Some(open) == inode(path.metadata()))
}

#[cfg(not(unix))]
fn is_still_at(file: &File, path: &Path) -> bool {
    use same_file::Handle;
    let open = file.try_clone().and_then(Handle::from_file);
    open.is_ok_and(|open| Handle::from_path(path).is_ok_and(|named| named == open))
}
