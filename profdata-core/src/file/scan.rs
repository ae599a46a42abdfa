//! Finds the records in a file, and checks that they are whole.

use std::borrow::Cow;

use super::header::{self, Header};
use super::malformed;
use crate::Damage;

/// What is wrong with the record at an offset.
pub type Fault = (usize, Damage);

/// A record whose checksums hold.
pub struct Record<'a> {
    pub offset: usize,
    pub header: Header,
    stored: &'a [u8],
}

impl<'a> Record<'a> {
    fn at(bytes: &'a [u8], offset: usize) -> Result<Record<'a>, Damage> {
        let header = Header::parse(&bytes[offset..])?;
        let after_header = &bytes[offset + header::LENGTH..];
        let stored = after_header.get(..header.stored_length as usize).ok_or(Damage::Truncated)?;
        if crc32fast::hash(stored) != header.body_checksum {
            return Err(Damage::BodyChecksum);
        }
        Ok(Record { offset, header, stored })
    }

    pub fn end(&self) -> usize {
        self.offset + header::LENGTH + self.stored.len()
    }

    pub fn body(&self) -> Result<Cow<'a, [u8]>, Damage> {
        let length = self.header.plain_length as usize;
        let body = if self.header.compressed {
            let plain = zstd::bulk::decompress(self.stored, length);
            Cow::Owned(plain.map_err(|error| malformed(format!("zstd refuses it ({error})")))?)
        } else {
            Cow::Borrowed(self.stored)
        };
        if body.len() != length {
            return Err(malformed("its body is not as long as its header says"));
        }
        Ok(body)
    }
}

/// The records that were written together, starting at `start`. They count all or not at all.
pub fn group_at(bytes: &[u8], start: usize) -> Result<Vec<Record<'_>>, Fault> {
    let first = Record::at(bytes, start).map_err(|damage| (start, damage))?;
    let written = first.header.count;
    if first.header.index != 0 {
        return Err((
            start,
            Damage::MissingRecords { written, found: written - first.header.index },
        ));
    }
    let mut offset = first.end();
    let mut group = vec![first];
    for index in 1..written {
        let missing = (offset, Damage::MissingRecords { written, found: index });
        if offset == bytes.len() {
            return Err(missing);
        }
        let record = Record::at(bytes, offset).map_err(|damage| (offset, damage))?;
        if (record.header.index, record.header.count) != (index, written) {
            return Err(missing);
        }
        offset = record.end();
        group.push(record);
    }
    Ok(group)
}

/// Where the next group begins after the damaged one at `damaged`.
pub fn next_group(bytes: &[u8], damaged: usize) -> Option<usize> {
    let from = damaged + 1;
    let mut starts = memchr::memmem::find_iter(&bytes[from..], &header::MAGIC).map(|at| from + at);
    starts.find(|&at| Header::parse(&bytes[at..]).is_ok_and(|header| header.index == 0))
}
