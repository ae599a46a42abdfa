//! The file that a process adds its run to.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::file::{AtomicFile, FileLock, check_new_run, read_at};
use crate::{Mode, ProfileData};

/// The path of an output, with any `%p` still in it, so that a forked child gets a file of its own.
pub struct Output(pub PathBuf);

impl Output {
    /// The path for this process.
    pub fn path(&self) -> PathBuf {
        let id = std::process::id().to_string();
        let parts = self.0.iter().map(|part| {
            let Some(text) = part.to_str() else { return part.to_owned() };
            let pieces = text.split("%%").map(|piece| piece.replace("%p", &id));
            OsString::from(Vec::from_iter(pieces).join("%"))
        });
        parts.collect()
    }

    /// Whether each process has a file of its own.
    pub fn is_private(&self) -> bool {
        let parts = self.0.iter().filter_map(|part| part.to_str());
        parts.flat_map(|part| part.split("%%")).any(|piece| piece.contains("%p"))
    }

    /// Whether `other` is the same file, however it is spelled.
    pub fn is_same(&self, other: &Output) -> bool {
        let [ours, theirs] = [self, other].map(|output| output.path().canonicalize().ok());
        self.0 == other.0 || (ours.is_some() && ours == theirs)
    }

    /// Adds `records` to a regular file. `new` are the profiles among them of modes that this run
    /// has not saved before. Returns the length of the torn tail that it cut off, and fails with
    /// `WouldBlock` while another writer holds the lock.
    pub fn write(&self, records: &[u8], new: &[&ProfileData]) -> io::Result<u64> {
        let path = self.path();
        let existed = path.symlink_metadata().is_ok();
        let lock = FileLock::try_acquire(&path, self.is_private())?;
        let is_created = !existed && lock.file().metadata()?.len() == 0;
        add(&lock, &path, records, new).inspect_err(|_| {
            if is_created {
                _ = fs::remove_file(&path);
            }
        })
    }
}

fn add(lock: &FileLock, path: &Path, records: &[u8], new: &[&ProfileData]) -> io::Result<u64> {
    if !new.is_empty() && lock.file().metadata()?.len() > 0 {
        // A record of mode `none` is only ever alone: beside other modes it would keep the file
        // from merging with those of other runs.
        if new.iter().all(|profile| profile.mode() == Mode::None) {
            return Ok(0);
        }
        if holds_only_none(lock.file())? {
            let mut file = AtomicFile::create(path)?;
            return file.write_all(records).and_then(|()| file.commit()).map(|()| 0);
        }
        check_new_run(lock.file(), path, new).map_err(io::Error::other)?;
    }
    lock.append(records)
}

fn holds_only_none(file: &File) -> io::Result<bool> {
    // Such a record is only metadata, so a longer file need not be read.
    const LONGEST: usize = 1 << 14;
    if file.metadata()?.len() > LONGEST as u64 {
        return Ok(false);
    }
    let profiles = ProfileData::from_bytes(&read_at(file, 0, LONGEST)?);
    Ok(profiles.is_ok_and(|all| all.iter().map(ProfileData::mode).eq([Mode::None])))
}
