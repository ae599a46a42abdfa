//! Finds the records in a stream, one group at a time, and checks that they are whole.

use std::io::{self, Read};

use super::header::{self, Header};
use crate::Damage;

/// The least that is asked of the reader at once, so that small records cost few system calls.
const READ_AHEAD: usize = 64 << 10;

pub enum Fault {
    Io(io::Error),
    /// What is wrong with the record at an offset.
    Damage(u64, Damage),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        Fault::Io(error)
    }
}

/// A record whose checksums hold.
pub struct Record<'a> {
    pub offset: u64,
    pub header: Header,
    pub stored: &'a [u8],
}

impl Record<'_> {
    /// Copies the record as a group of its own.
    pub fn copy_to(&self, out: &mut Vec<u8>) {
        Header { index: 0, count: 1, ..self.header }.append_to(out);
        out.extend(self.stored);
    }
}

/// Buffers one group of records at a time, so a file of any length takes little memory.
pub struct Scanner<'a, R> {
    reader: R,
    /// What follows `end` is spare room, which lets one system call read a whole small file.
    buffer: &'a mut Vec<u8>,
    end: usize,
    /// Where the next group begins in the buffer, and in the stream.
    start: usize,
    offset: u64,
    has_ended: bool,
}

impl<'a, R: Read> Scanner<'a, R> {
    pub fn new(reader: R, buffer: &'a mut Vec<u8>) -> Self {
        Scanner { reader, buffer, end: 0, start: 0, offset: 0, has_ended: false }
    }

    /// The next `length` bytes, or all that are left. The buffer grows only as bytes arrive.
    fn peek(&mut self, length: usize) -> io::Result<&[u8]> {
        while self.end - self.start < length && !self.has_ended {
            if self.start > 0 {
                self.buffer.copy_within(self.start..self.end, 0);
                self.end -= std::mem::take(&mut self.start);
            }
            let room = length.min(2 * self.end) + READ_AHEAD;
            self.buffer.resize(self.buffer.len().max(room), 0);
            match self.reader.read(&mut self.buffer[self.end..]) {
                Ok(read) => (self.end, self.has_ended) = (self.end + read, read == 0),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(&self.buffer[self.start..self.end.min(self.start + length)])
    }

    fn advance(&mut self, length: usize) {
        self.start += length;
        self.offset += length as u64;
    }

    /// The header of the whole record that begins `at` bytes ahead.
    fn record_at(&mut self, at: usize) -> Result<Header, Fault> {
        let offset = self.offset + at as u64;
        let damaged = |damage| Fault::Damage(offset, damage);
        let body = at + header::LENGTH;
        let header = Header::parse(&self.peek(body)?[at..]).map_err(damaged)?;
        let stored = &self.peek(body + header.stored_length as usize)?[body..];
        if (stored.len() as u64) < header.stored_length {
            return Err(damaged(Damage::Truncated));
        }
        if crc32fast::hash(stored) != header.body_checksum {
            return Err(damaged(Damage::BodyChecksum));
        }
        Ok(header)
    }

    /// The next records that were written together, which count all or not at all.
    pub fn next_group(&mut self) -> Result<Option<Vec<Record<'_>>>, Fault> {
        if self.peek(1)?.is_empty() {
            return Ok(None);
        }
        let first = self.record_at(0)?;
        let (written, offset) = (first.count, self.offset);
        let missing = |at: usize, found| {
            Fault::Damage(offset + at as u64, Damage::MissingRecords { written, found })
        };
        if first.index != 0 {
            return Err(missing(0, written - first.index));
        }
        let (mut headers, mut end) = (vec![(0, first)], first.record_length());
        for index in 1..written {
            if self.peek(end + 1)?.len() == end {
                return Err(missing(end, index));
            }
            let header = self.record_at(end)?;
            if (header.index, header.count) != (index, written) {
                return Err(missing(end, index));
            }
            headers.push((end, header));
            end += header.record_length();
        }
        self.advance(end);
        let group = &self.buffer[self.start - end..self.start];
        let records = headers.into_iter().map(|(at, header)| Record {
            offset: offset + at as u64,
            header,
            stored: &group[at + header::LENGTH..at + header.record_length()],
        });
        Ok(Some(records.collect()))
    }

    /// Goes from a damaged group to the next header that begins one, or to the end.
    pub fn skip_damage(&mut self) -> io::Result<()> {
        let mut step = 1;
        loop {
            self.advance(step);
            let bytes = self.peek(header::LENGTH)?;
            if bytes.is_empty() || Header::parse(bytes).is_ok_and(|header| header.index == 0) {
                return Ok(());
            }
            // The buffer may end inside a magic number.
            let rest = &self.buffer[self.start + 1..self.end];
            let magic = header::magic_positions(rest).next();
            step = 1 + magic.unwrap_or(rest.len().saturating_sub(header::MAGIC.len()));
        }
    }
}
