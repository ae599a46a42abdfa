//! Adds records to the end of a file that other processes may be adding to.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use super::FileLock;
use super::header::{self, Header, is_native};
use crate::Damage;

impl FileLock {
    /// Adds `records` to a regular file, whole or not at all. Does not sync.
    ///
    /// A group that a killed writer left unfinished at the end is cut off first, or it would make
    /// the file unreadable. Returns the number of bytes that were cut off.
    ///
    /// # Errors
    ///
    /// If the file is not a profdata file, or cannot be read or written.
    pub fn append(&self, records: &[u8]) -> io::Result<u64> {
        let file = self.file();
        let length = file.metadata()?.len();
        if length > 0 && !is_native(&read_at(file, 0, header::LENGTH)?) {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "it is not a profdata file"));
        }
        let end = match tail(file, length)? {
            Tail::Torn(group) => group,
            // Other damage is left for readers.
            Tail::Whole(_) | Tail::Damaged(..) => length,
        };
        self.write_from(end, length, records).map(|()| length - end)
    }

    /// Puts `records` after the first `end` of the file's `length` bytes, whole or not at all.
    pub(super) fn write_from(&self, end: u64, length: u64, records: &[u8]) -> io::Result<()> {
        let mut file = self.file();
        if end < length {
            file.set_len(end)?;
        }
        file.seek(SeekFrom::Start(end))?;
        file.write_all(records).inspect_err(|_| _ = file.set_len(end))
    }
}

/// How a file ends.
pub(super) enum Tail {
    /// With all of the group that begins here.
    Whole(u64),
    /// Inside the group that begins here.
    Torn(u64),
    /// With something that is no record, from here.
    Damaged(u64, Damage),
}

/// How the first `length` bytes of a file end.
pub(super) fn tail(file: &File, length: u64) -> io::Result<Tail> {
    // A compacted pack is a few long records, which are quicker to step over than to search.
    const FEW: usize = 64;
    if let Some(whole @ Tail::Whole(_)) = walk(file, 0, length, FEW)? {
        return Ok(whole);
    }
    let group = last_group(file, length)?.unwrap_or(0);
    Ok(walk(file, group, length, usize::MAX)?.unwrap_or(Tail::Whole(group)))
}

/// Follows the record headers from the group at this offset to the end of the file. `None` if that
/// takes more than `most` records.
fn walk(file: &File, mut group: u64, length: u64, most: usize) -> io::Result<Option<Tail>> {
    let mut offset = group;
    for _ in 0..most {
        let bytes = read_at(file, offset, (length - offset).min(header::LENGTH as u64) as usize)?;
        let header = match Header::parse(&bytes) {
            Ok(header) => header,
            Err(damage) if damage == Damage::Truncated || bytes.is_empty() => {
                return Ok(Some(Tail::Torn(group)));
            }
            Err(damage) => return Ok(Some(Tail::Damaged(offset, damage))),
        };
        offset += header.record_length() as u64;
        let ends_group = header.index + 1 == header.count;
        if offset > length {
            return Ok(Some(Tail::Torn(group)));
        } else if ends_group && offset == length {
            return Ok(Some(Tail::Whole(group)));
        } else if ends_group {
            group = offset;
        }
    }
    Ok(None)
}

/// Searches from the end, so that the cost is that of the last group and not of the file.
fn last_group(file: &File, length: u64) -> io::Result<Option<u64>> {
    const BLOCK: usize = 1 << 13;
    let mut start = length;
    while start > 0 {
        start = start.saturating_sub(BLOCK as u64);
        let bytes =
            read_at(file, start, (length - start).min((BLOCK + header::LENGTH) as u64) as usize)?;
        let begins_group = |&at: &usize| Header::parse(&bytes[at..]).is_ok_and(|it| it.index == 0);
        if let Some(at) = header::magic_positions(&bytes).rfind(begins_group) {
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
