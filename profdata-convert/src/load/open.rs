//! From an input's bytes to its reader: inflating, decoding text and telling the format.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use profdata_core::limits::MAX_LINE_BYTES;
use profdata_core::raw::Purpose;

use super::{Reading, Source, gzip};
use crate::format::Reader;
use crate::text::{excerpt, head_lines};
use crate::{Error, Format};

/// How much is looked at first. More is read only while no format claims the input.
const HEAD: usize = 16 << 10;
const DOUBTFUL_HEAD: usize = 4 << 20;

/// UTF-8 without a byte order mark, from UTF-8 or from UTF-16 with one.
pub(super) fn decode(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// Reads until `head` has `length` bytes, and says whether the input has ended.
fn extend(head: &mut Vec<u8>, length: usize, reader: &mut dyn Read) -> io::Result<bool> {
    let missing = length.saturating_sub(head.len());
    head.reserve(missing);
    Ok(reader.take(missing as u64).read_to_end(head)? < missing)
}

/// Reads one input. `buffer` is reused from one to the next.
pub(super) fn read(
    source: &Source,
    given: Option<Format>,
    buffer: &mut Vec<u8>,
    reading: &mut Reading,
) -> Result<(), Error> {
    let failed = |cause| Error::Read { input: source.name().to_owned(), cause };
    let mut reader: Box<dyn Read> =
        Box::new(reading.expansion.count(source.open().map_err(failed)?));
    buffer.clear();
    extend(buffer, HEAD, &mut reader).map_err(failed)?;
    let is_gzipped = gzip::recognises(buffer);
    // Twice, because pprof files are gzipped already and people gzip them again.
    for layer in 0..2 {
        if gzip::recognises(buffer) {
            let inflated = gzip::inflate(buffer, reader).map_err(failed)?;
            reader = Box::new(reading.expansion.watch(inflated));
            if layer > 0 {
                reader = Box::new(reading.expansion.bound(reader));
            }
            extend(buffer, HEAD, &mut reader).map_err(failed)?;
        }
    }

    let is_binary = |format: &Format| !matches!(format.codec().reader, Reader::Text(_));
    let mut binary = Format::ALL.iter().copied().filter(is_binary);
    let format = match given {
        // The format that is given for new inputs need not be that of the file they are added to.
        Some(format) if reading.purpose != Purpose::Update => Some(format),
        _ => {
            let head = &buffer[..HEAD.min(buffer.len())];
            binary.find(|format| (format.codec().recognises)(head)).or(given)
        }
    };
    match format.map(|format| (format, &format.codec().reader)) {
        Some((format, Reader::Stream(read))) => {
            if !is_gzipped {
                reading.expansion.trust_records();
            }
            return read(&mut buffer.as_slice().chain(reader), reading)
                .map_err(|fault| fault.in_input(source.name(), format));
        }
        Some((format, Reader::Binary(read))) => {
            let _held = reading.expansion.read_whole(reader, buffer).map_err(failed)?;
            return read(buffer, reading).map_err(|fault| fault.in_input(source.name(), format));
        }
        _ => {}
    }

    let mut text = decode(buffer.as_slice().chain(reader));
    let mut head = Vec::new();
    let format = match given {
        Some(format) => format,
        None => match recognise_text(&mut head, &mut text).map_err(failed)? {
            Some(format) => format,
            None => return Err(unrecognised(source, &head)),
        },
    };
    let Reader::Text(read) = format.codec().reader else { unreachable!("binary formats returned") };
    read(&mut head.as_slice().chain(text), reading)
        .map_err(|fault| fault.in_input(source.name(), format))
}

fn recognise_text(head: &mut Vec<u8>, text: &mut dyn Read) -> io::Result<Option<Format>> {
    let is_text = |format: &Format| matches!(format.codec().reader, Reader::Text(_));
    let mut length = HEAD;
    loop {
        let ended = extend(head, length, text)?;
        let found = (Format::ALL.iter().copied().filter(is_text))
            .find(|format| (format.codec().recognises)(head));
        // A log whose lines end in numbers looks like flat stacks, and a report may follow it.
        let is_doubtful =
            found == Some(Format::Folded) && length < DOUBTFUL_HEAD && !head.contains(&b';');
        if (found.is_some() && !is_doubtful) || ended || length >= MAX_LINE_BYTES {
            return Ok(found);
        }
        length *= 16;
    }
}

fn unrecognised(source: &Source, head: &[u8]) -> Error {
    let input = source.name().to_owned();
    match head_lines(head).next() {
        None if head.len() < MAX_LINE_BYTES => Error::Empty { input },
        line => Error::Unrecognised { input, start: excerpt(line.unwrap_or(head)) },
    }
}
