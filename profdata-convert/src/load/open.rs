//! From an input's bytes to its reader: decompression, text decoding and format detection.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::{Component, Path};

use encoding_rs_io::DecodeReaderBytesBuilder;
use profdata_core::limits::{
    ALWAYS_INFLATED_BYTES, MAX_GZIP_EXPANSION, MAX_LINE_BYTES, MAX_ZSTD_EXPANSION,
};
use profdata_core::raw::Purpose;

use super::compression::Compression;
use super::{Loader, Source, unread};
use crate::reader::{Access, MemoryBudget, Reader, Reading};
use crate::text::{excerpt, head_lines};
use crate::{Error, Format};

/// How many bytes format detection sees at first. More are read only while no format matches.
const HEAD: usize = 16 << 10;
const DOUBTFUL_HEAD: usize = 4 << 20;

/// UTF-8 without a byte order mark, from UTF-8 or from UTF-16 with one.
pub fn decode(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// Reads until `head` has `length` bytes, and says whether the input has ended.
fn extend(head: &mut Vec<u8>, length: usize, reader: &mut dyn Read) -> io::Result<bool> {
    let missing = length.saturating_sub(head.len());
    head.reserve(missing);
    Ok(reader.take(missing as u64).read_to_end(head)? < missing)
}

/// Takes the compression off a file. Its first bytes go into `head`, and the rest is returned with
/// the outer layer's kind.
pub(super) fn inflate<'a>(
    file: Box<dyn Read + 'a>,
    budget: &'a MemoryBudget,
    head: &mut Vec<u8>,
) -> io::Result<(Box<dyn Read + 'a>, Option<Compression>)> {
    let file = Observed(file, |read| {
        budget.add_stored_bytes(read);
        Ok(())
    });
    let mut rest: Box<dyn Read> = Box::new(budget.watch(file, 0));
    head.clear();
    if extend(head, HEAD, &mut rest)? {
        // Asking again would cost a small file as much as reading it.
        rest = Box::new(io::empty());
    }
    let outer = Compression::of(head);
    // Twice, because pprof files are gzipped already and people compress them again.
    for layer in 0..2 {
        let Some(compression) = Compression::of(head) else { break };
        // A decompressor can give much output between two reads of the file.
        rest = Box::new(budget.watch(compression.remove(head, rest)?, 0));
        if layer > 0 {
            rest = Box::new(bounded(rest, budget, MAX_GZIP_EXPANSION, "twice"));
        } else if compression == Compression::Zstd {
            // Unlike gzip, zstd can make gigabytes of a few kilobytes.
            rest = Box::new(bounded(rest, budget, MAX_ZSTD_EXPANSION, "with zstd"));
        }
        extend(head, HEAD, &mut rest)?;
    }
    Ok((rest, outer))
}

/// Limits a decompressor's output to some `times` the size of the file.
fn bounded(plain: impl Read, budget: &MemoryBudget, times: u64, how: &'static str) -> impl Read {
    let mut total = 0;
    Observed(plain, move |read| {
        total += read as u64;
        if total <= ALWAYS_INFLATED_BYTES + times * budget.stored_bytes() {
            return Ok(());
        }
        let reason = format!(
            "it is compressed {how}, and inflates past the limit of {} MiB plus {times} times its size",
            ALWAYS_INFLATED_BYTES >> 20
        );
        Err(io::Error::new(ErrorKind::FileTooLarge, reason))
    })
}

/// A stream that calls a function with the length of each read.
struct Observed<R, F>(R, F);

impl<R: Read, F: FnMut(usize) -> io::Result<()>> Read for Observed<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1(read).map(|()| read)
    }
}

/// See [`Reading::open_beside`]. The name may come from the input, so it is not trusted.
pub fn open_beside<'a>(
    input: Option<&Path>,
    name: &Path,
    budget: &'a MemoryBudget,
) -> io::Result<Box<dyn Read + 'a>> {
    let refusal = |kind, why: &str| io::Error::new(kind, format!("cannot open {name:?}: {why}"));
    let outside = || refusal(ErrorKind::PermissionDenied, "it is outside the input's folder");
    let folder = input.and_then(Path::parent);
    let folder = folder.ok_or_else(|| refusal(ErrorKind::NotFound, "the input is not a file"))?;
    if !name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(outside());
    }
    let failed = |cause: io::Error| refusal(cause.kind(), &cause.to_string());
    // The parent of a bare file name is empty, which cannot be resolved.
    let folder = folder.join(".").canonicalize().map_err(failed)?;
    let path = folder.join(name).canonicalize().map_err(failed)?;
    if !path.starts_with(folder) {
        return Err(outside());
    } else if !path.is_file() {
        return Err(refusal(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    let mut head = Vec::new();
    let (rest, _) = inflate(Box::new(File::open(path).map_err(failed)?), budget, &mut head)?;
    Ok(Box::new(Cursor::new(head).chain(rest)))
}

/// What the start of a profile shows.
pub struct Identity {
    /// `None` for a well-known profile that no reader takes.
    pub format: Option<Format>,
    pub compression: Option<Compression>,
}

/// Tells a file's format from its start. `None` if it is no profile.
pub fn identify(source: &Source) -> io::Result<Option<Identity>> {
    let (budget, mut start, mut text) = (MemoryBudget::start(), Vec::new(), Vec::new());
    let (rest, compression) = inflate(source.open()?, &budget, &mut start)?;
    let find = |is_text: bool, head: &[u8]| {
        let mut readers = Format::ALL.iter().map(|&format| (format, format.codec().reader));
        readers.find(|(_, it)| it.is_text() == is_text && (it.recognises)(head)).map(|it| it.0)
    };
    let mut format = find(false, &start[..HEAD.min(start.len())]);
    if format.is_none() {
        extend(&mut text, 16 * HEAD, &mut decode(start.as_slice().chain(rest)))?;
        // Our own CSV of opcodes reads as Starlark's, which has capitals in its headings.
        format = find(true, &text).filter(|_| !text.starts_with(b"opcode,"));
    }
    let is_profile = format.is_some() || unread::advice(&text).is_some();
    Ok(is_profile.then_some(Identity { format, compression }))
}

/// Reads one input, and returns its format. `buffer` is reused from one to the next.
pub(super) fn read(
    source: &Source,
    loader: &Loader,
    buffer: &mut Vec<u8>,
    reading: &mut Reading,
) -> Result<Option<Format>, Error> {
    if let Some(profiles) = source.as_profiles() {
        let added = profiles.iter().try_for_each(|profile| reading.add_profile(profile));
        added.map_err(|fault| fault.in_input(source.name(), Format::Native.codec().reader))?;
        return Ok(Some(Format::Native));
    }
    let (failed, budget) =
        (|cause| Error::Read { input: source.name().to_owned(), cause }, reading.budget);
    let (file, modified) = source.open_dated().map_err(failed)?;
    reading.modified = modified;
    let (rest, compression) = inflate(file, budget, buffer).map_err(failed)?;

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
            if compression.is_none() && reader.name() == Format::Native.name() {
                // Its decoder has limits of its own, within which all that is written can be read.
                budget.lift();
            }
            (reader, read(&mut buffer.as_slice().chain(rest), reading))
        }
        Some((reader, Access::Whole(read))) => {
            let _counted = budget.read_whole(rest, buffer).map_err(failed)?;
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
    let ended = outcome.and_then(|()| reading.end_runs());
    ended.map_err(|fault| fault.in_input(source.name(), reader))?;
    Ok(reader.name().parse().ok())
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
