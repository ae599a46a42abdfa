//! gzip and zstd.

use std::io::{self, Cursor, Read, Write};

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use libdeflater::Decompressor;

const MOST_STORED_BYTES_AT_ONCE: u64 = 4 << 20;
const MOST_INFLATED_BYTES_AT_ONCE: u32 = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub fn of(head: &[u8]) -> Option<Compression> {
        match head {
            [0x1f, 0x8b, ..] => Some(Compression::Gzip),
            // pzstd begins with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Compression::Zstd)
            }
            _ => None,
        }
    }

    pub fn apply(self, plain: &[u8], out: impl Write) -> io::Result<()> {
        match self {
            Compression::Gzip => {
                let mut encoder = GzEncoder::new(out, flate2::Compression::default());
                encoder.write_all(plain).and_then(|()| encoder.try_finish())
            }
            Compression::Zstd => zstd::stream::copy_encode(plain, out, 0),
        }
    }

    /// Takes a compressed input as `head` and `rest`, and gives the plain one in the same way.
    pub fn remove<'a>(
        self,
        head: &mut Vec<u8>,
        rest: Box<dyn Read + 'a>,
    ) -> io::Result<Box<dyn Read + 'a>> {
        match self {
            Compression::Gzip => inflate(head, rest),
            Compression::Zstd => {
                let stored = Cursor::new(std::mem::take(head)).chain(rest);
                Ok(Box::new(Stream(zstd::Decoder::new(stored)?, "zstd")))
            }
        }
    }
}

/// Inflates a small input with one call to libdeflate, in two thirds of the time of streaming, and
/// others as a stream, in constant memory.
fn inflate<'a>(head: &mut Vec<u8>, mut rest: Box<dyn Read + 'a>) -> io::Result<Box<dyn Read + 'a>> {
    let read = rest.by_ref().take(MOST_STORED_BYTES_AT_ONCE).read_to_end(head)?;
    let stored = head.clone();
    head.clear();
    match only_length(&stored).filter(|_| (read as u64) < MOST_STORED_BYTES_AT_ONCE) {
        Some(length) if at_once(&stored, length, head) => Ok(Box::new(io::empty())),
        _ => Ok(Box::new(Stream(MultiGzDecoder::new(Cursor::new(stored).chain(rest)), "gzip"))),
    }
}

/// The inflated length from the gzip trailer. Concatenated files have several members, each with a
/// trailer. If these four bytes occur nowhere else, a first member of this length is the only one.
fn only_length(stored: &[u8]) -> Option<usize> {
    let digits: &[u8; 4] = stored.last_chunk()?;
    let length = u32::from_le_bytes(*digits);
    let is_only = memchr::memmem::find(stored, digits) == Some(stored.len() - 4);
    (is_only && length <= MOST_INFLATED_BYTES_AT_ONCE).then_some(length as usize)
}

/// Whether the first member is whole and has this length.
fn at_once(stored: &[u8], length: usize, out: &mut Vec<u8>) -> bool {
    out.resize(length, 0);
    let is_whole = Decompressor::new().gzip_decompress(stored, out) == Ok(length);
    out.truncate(if is_whole { length } else { 0 });
    is_whole
}

/// A decompressor whose errors name the compression format.
struct Stream<R>(R, &'static str);

impl<R: Read> Read for Stream<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            kind @ (io::ErrorKind::UnexpectedEof
            | io::ErrorKind::InvalidInput
            | io::ErrorKind::Other) => io::Error::new(
                kind,
                format!("its {} data is damaged or cut short ({error})", self.1),
            ),
            _ => error,
        })
    }
}
