//! The file that a process saves to, and whether a save replaces it or adds to it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::sharing::Sharing;
use crate::file::{AtomicFile, Turn, read_at};
use crate::{Mode, ProfileData};

pub struct Output {
    /// With any `%p` still in it, so that a forked child gets a file of its own.
    pub pattern: PathBuf,
    /// Absent for what is never replaced: a stream, or a path with `%p`.
    pub sharing: Option<Sharing>,
}

/// What a save has to write.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// The first records of this process.
    First,
    /// Later ones.
    More,
    /// A record of mode `none`. Beside other modes it would keep the file from merging with those
    /// of other runs, so it is only ever written alone.
    Idle,
}

impl Output {
    pub fn path(&self) -> PathBuf {
        expand(&self.pattern).0
    }

    /// Writes `records`, which may be empty, to a regular file. Returns the length of the torn tail
    /// that it cut off, and fails with `WouldBlock` while another writer holds the lock.
    pub fn write(&mut self, records: &[u8], content: Content) -> io::Result<u64> {
        let path = self.path();
        self.sharing.iter_mut().for_each(Sharing::renew);
        let existed = path.symlink_metadata().is_ok();
        let turn = Turn::try_take(&path, &Turn::appending()).or_else(|error| {
            // A file that we may not write to can still be replaced.
            let is_denied = error.kind() == io::ErrorKind::PermissionDenied;
            if is_denied && existed && self.is_stale()? {
                Turn::try_take(&path, File::options().read(true))
            } else {
                Err(error)
            }
        })?;
        let is_blank = turn.file().metadata()?.len() == 0;
        let is_stale = self.is_stale()?;
        if is_stale && !is_blank {
            return self.replace(&path, records).map(|()| 0);
        }
        if is_stale {
            self.set_stale(false)?;
        }
        if records.is_empty() || (content == Content::Idle && !is_blank) {
            return Ok(0);
        }
        if content == Content::First && holds_only_none(turn.file())? {
            let mut file = AtomicFile::create(&path)?;
            return file.write_all(records).and_then(|()| file.commit()).map(|()| 0);
        }
        turn.append(records).inspect_err(|_| {
            if is_blank && !existed {
                _ = fs::remove_file(&path);
            }
        })
    }

    fn replace(&mut self, path: &Path, records: &[u8]) -> io::Result<()> {
        let mut file = AtomicFile::create(path)?;
        file.write_all(records)?;
        file.sync()?;
        // Before the rename, after which another process can lock the new file.
        self.set_stale(false)?;
        file.commit().inspect_err(|_| _ = self.set_stale(true))
    }

    fn is_stale(&self) -> io::Result<bool> {
        self.sharing.as_ref().map_or(Ok(false), Sharing::is_stale)
    }

    fn set_stale(&mut self, is_stale: bool) -> io::Result<()> {
        self.sharing.as_mut().map_or(Ok(()), |sharing| sharing.set_stale(is_stale))
    }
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

/// The path for this process, and whether that is its own.
pub fn expand(pattern: &Path) -> (PathBuf, bool) {
    let (mut is_own, id) = (false, std::process::id().to_string());
    let parts = pattern.iter().map(|part| {
        let Some(text) = part.to_str() else { return part.to_owned() };
        is_own |= text.split("%%").any(|piece| piece.contains("%p"));
        let pieces = text.split("%%").map(|piece| piece.replace("%p", &id));
        OsString::from(Vec::from_iter(pieces).join("%"))
    });
    (parts.collect(), is_own)
}
