//! From an input's bytes to its reader: decompression, text decoding and format detection.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use profdata_core::limits::MAX_LINE_BYTES;
use profdata_core::raw::Purpose;

use super::compression::Compression;
use super::{Loader, Source, unread};
use crate::reader::{Access, Reader, Reading};
use crate::text::{excerpt, head_lines};
use crate::{Error, Format};

/// How many bytes format detection sees at first. More are read only while no format matches.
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
    loader: &Loader,
    buffer: &mut Vec<u8>,
    reading: &mut Reading,
) -> Result<(), Error> {
    if let Some(profiles) = source.as_profiles() {
        let added = profiles.iter().try_for_each(|profile| reading.add_profile(profile));
        return added.map_err(|fault| fault.in_input(source.name(), Format::Native.codec().reader));
    }
    let (failed, allowance) =
        (|cause| Error::Read { input: source.name().to_owned(), cause }, reading.allowance);
    let mut rest: Box<dyn Read> = Box::new(allowance.count(source.open().map_err(failed)?));
    buffer.clear();
    extend(buffer, HEAD, &mut rest).map_err(failed)?;
    let is_compressed = Compression::of(buffer).is_some();
    // Twice, because pprof files are gzipped already and people compress them again.
    for layer in 0..2 {
        let Some(compression) = Compression::of(buffer) else { break };
        rest = Box::new(allowance.watch(compression.remove(buffer, rest).map_err(failed)?));
        if layer > 0 {
            rest = Box::new(allowance.bound(rest));
        } else if compression == Compression::Zstd {
            rest = Box::new(allowance.bound_zstd(rest));
        }
        extend(buffer, HEAD, &mut rest).map_err(failed)?;
    }

    let built_in = Format::ALL.iter().map(|format| format.codec().reader);
    let readers = loader.readers.iter().copied().chain(built_in);
    let head = &buffer[..HEAD.min(buffer.len())];
    let known = match loader.given {
        // The format that is given for new inputs need not be that of the file they are added to.
        Some(given) if reading.purpose != Purpose::Update => Some(given),
        given => readers.clone().find(|it| !it.is_text() && (it.recognises)(head)).or(given),
    };
    let (reader, outcome) = match known.map(|reader| (reader, reader.access)) {
        Some((reader, Access::Binary(read))) => {
            if !is_compressed && reader.name() == Format::Native.name() {
                allowance.trust_records();
            }
            (reader, read(&mut buffer.as_slice().chain(rest), reading))
        }
        Some((reader, Access::Whole(read))) => {
            let _held = allowance.read_whole(rest, buffer).map_err(failed)?;
            (reader, read(buffer, reading))
        }
        Some((reader, Access::Text(read))) => {
            (reader, read(&mut decode(buffer.as_slice().chain(rest)), reading))
        }
        None => {
            let (mut head, mut text) = (Vec::new(), decode(buffer.as_slice().chain(rest)));
            let found = recognise_text(&mut head, &mut text, readers).map_err(failed)?;
            let Some(reader @ Reader { access: Access::Text(read), .. }) = found else {
                return Err(unrecognised(source, &head));
            };
            (reader, read(&mut head.as_slice().chain(text), reading))
        }
    };
    outcome.and_then(|()| reading.end_runs()).map_err(|fault| fault.in_input(source.name(), reader))
}

fn recognise_text(
    head: &mut Vec<u8>,
    text: &mut dyn Read,
    readers: impl Iterator<Item = Reader> + Clone,
) -> io::Result<Option<Reader>> {
    let mut length = HEAD;
    loop {
        let ended = extend(head, length, text)?;
        let found = readers.clone().find(|reader| reader.is_text() && (reader.recognises)(head));
        // Any lines that end in numbers pass for folded stacks, so without a `;` we read on: this
        // may be a log with a runtime's report further down.
        let is_folded = found.is_some_and(|reader| reader.name() == Format::Folded.name());
        if (found.is_none() || is_folded) && unread::advice(head).is_some() {
            return Ok(None);
        }
        let is_doubtful = is_folded && length < DOUBTFUL_HEAD && !head.contains(&b';');
        if (found.is_some() && !is_doubtful) || ended || length >= MAX_LINE_BYTES {
            return Ok(found);
        }
        length *= 16;
    }
}

fn unrecognised(source: &Source, head: &[u8]) -> Error {
    let (input, advice) = (source.name().to_owned(), unread::advice(head));
    match head_lines(head).next() {
        None if head.len() < MAX_LINE_BYTES => Error::Empty { input },
        line => Error::Unrecognised { input, start: excerpt(line.unwrap_or(head)), advice },
    }
}
