//! Adds records to the end of a file that other processes may be adding to.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::Turn;
use super::header::{self, Header, is_native};
use super::output::is_stream;

/// Waits for its [`Turn`] at `path`, adds `records` whole or not at all, and syncs the file.
///
/// A group that a killed writer left unfinished at the end is cut off first, or it would make the
/// file unreadable. Returns the number of bytes that were cut off.
pub fn append_records(path: &Path, records: &[u8]) -> io::Result<u64> {
    if is_stream(path) {
        return File::options().append(true).open(path)?.write_all(records).map(|()| 0);
    }
    let turn = Turn::take(path, &Turn::appending())?;
    let torn = turn.append(records)?;
    turn.file().sync_data().map(|()| torn)
}

impl Turn {
    /// How to open a file for [`Turn::append`].
    pub fn appending() -> OpenOptions {
        let mut options = File::options();
        options.read(true).append(true).create(true);
        options
    }

    /// Like [`append_records`], for a writer that has its turn at a regular file. Does not sync.
    pub fn append(&self, records: &[u8]) -> io::Result<u64> {
        let mut file = self.file();
        let length = file.metadata()?.len();
        if length > 0 && !is_native(&read_at(file, 0, header::LENGTH)?) {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "it is not a profdata file"));
        }
        let end = torn_tail(file, length)?.unwrap_or(length);
        if end < length {
            file.set_len(end)?;
        }
        file.write_all(records).inspect_err(|_| _ = file.set_len(end))?;
        Ok(length - end)
    }
}

/// Where the last group begins, if the file ends before it does. Other damage is left for readers.
fn torn_tail(file: &File, length: u64) -> io::Result<Option<u64>> {
    let mut group = last_group(file, length)?.unwrap_or(0);
    let mut offset = group;
    while offset < length {
        let bytes = read_at(file, offset, header::LENGTH)?;
        let Ok(header) = Header::parse(&bytes) else {
            let is_cut_short = bytes.len() < header::LENGTH && is_native(&bytes);
            return Ok(is_cut_short.then_some(group));
        };
        offset += header::LENGTH as u64 + header.stored_length;
        if header.index + 1 == header.count && offset <= length {
            group = offset;
        }
    }
    Ok(Some(group).filter(|&group| group < length))
}

/// Searches from the end, so that the cost is that of the last group and not of the file.
fn last_group(file: &File, length: u64) -> io::Result<Option<u64>> {
    const BLOCK: usize = 1 << 13;
    let mut start = length;
    while start > 0 {
        start = start.saturating_sub(BLOCK as u64);
        let bytes = read_at(file, start, BLOCK + header::LENGTH)?;
        let begins_group = |&at: &usize| Header::parse(&bytes[at..]).is_ok_and(|it| it.index == 0);
        if let Some(at) = memchr::memmem::rfind_iter(&bytes, &header::MAGIC).find(begins_group) {
            return Ok(Some(start + at as u64));
        }
    }
    Ok(None)
}

pub(crate) fn read_at(mut file: &File, offset: u64, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(most);
    file.seek(SeekFrom::Start(offset))?;
    file.take(most as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
