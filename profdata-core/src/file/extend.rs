//! Appends runs to a file, if they merge with it. Only the headers and metrics of its first and last
//! groups are read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::append::{Tail, read_at, tail};
use super::header::{self, Header};
use super::{
    AtomicFile, FileLock, codec, decode, is_stream, malformed, packed_runs, sync, wire, write,
};
use crate::metric::clash;
use crate::{Damage, Error, MergeError, Metric, Mode, Pack, ProfileData};

/// A last record up to this long is checked whole, as a crash may have left a hole in it.
const MOST_CHECKED_BYTES: u64 = 1 << 18;

/// The metrics of each mode, by name.
type Declared = BTreeMap<Mode, BTreeMap<String, Metric>>;

impl Pack {
    /// Adds the runs of `packs`, one for each mode, to the end of the file at `path`, which is
    /// created if it is missing. The cost does not depend on how many runs the file holds.
    ///
    /// Writers lock the file, and on an error it holds the runs that it held. It must be a
    /// profdata file with the same modes and metrics. If a writer that was killed left the last
    /// records unfinished, they are cut off, and the number of their bytes is returned.
    ///
    /// # Errors
    ///
    /// [`Error::Merge`] if the modes or metrics differ, [`Error::Damaged`] if the file's first or
    /// last records are bad, [`Error::Read`] or [`Error::Write`].
    pub fn append_all(packs: &[Pack], path: impl AsRef<Path>) -> Result<u64, Error> {
        let path = path.as_ref();
        let unwritable = |cause| Error::Write { path: path.to_owned(), cause };
        if is_stream(path) {
            let reason = "runs can only be appended to a regular file";
            return Err(unwritable(io::Error::new(io::ErrorKind::InvalidInput, reason)));
        }
        let existed = path.symlink_metadata().is_ok();
        let lock = FileLock::acquire(path, true).map_err(unwritable)?;
        let file = lock.file();
        let length = file.metadata().map_err(unwritable)?.len();
        let old = OldPack { file, path, length };
        let (end, declared) = if length == 0 { Default::default() } else { old.inspect()? };
        if !declared.is_empty() {
            let first = packs.iter().flat_map(Pack::runs).next();
            let name = first.map_or("the new runs", |run| run.source());
            let new = Vec::from_iter(packs.iter().map(Pack::merged));
            old.check_modes(name, &new, &declared)?;
            old.check_metrics(name, &new, &declared)?;
        }
        // Runs may differ in their counters. Each append declares all the earlier ones again, so
        // the next can check units against the last group alone.
        let counters = declared.iter().filter(|(mode, _)| mode.metrics_are_rows());
        let counters = counters.flat_map(|(_, metrics)| metrics.values());
        let written = write::pack_records(packs, &Vec::from_iter(counters)).and_then(|records| {
            if length == 0 {
                // A torn first group would look like a long history that was cut short.
                let mut whole = AtomicFile::create(path)?;
                return whole.write_all(&records).and_then(|()| whole.commit());
            }
            lock.write_from(end, length, &records)?;
            sync(file).inspect_err(|_| _ = file.set_len(end))
        });
        if written.is_err() && length == 0 && !existed {
            _ = fs::remove_file(path);
        }
        written.map(|()| length - end).map_err(unwritable)
    }

    /// Whether the last thing that was added to the file at `path` is these very runs.
    #[doc(hidden)]
    pub fn is_last_in(packs: &[Pack], path: &Path) -> bool {
        let ends_with = |records: Vec<u8>| {
            let file = File::open(path)?;
            let start = file.metadata()?.len().saturating_sub(records.len() as u64);
            Ok(read_at(&file, start, records.len())? == records)
        };
        write::pack_records(packs, &[]).and_then(ends_with).unwrap_or(false)
    }
}

/// Whether a recording's profiles merge with what `file` holds. Its runs may differ in their modes,
/// unless it is a pack. Damage is left for readers to report.
pub fn check_new_run(mut file: &File, path: &Path, new: &[&ProfileData]) -> Result<(), MergeError> {
    const NAME: &str = "this run";
    let old = OldPack { file, path, length: file.metadata().map_or(0, |it| it.len()) };
    let Ok((_, declared)) = old.inspect() else { return Ok(()) };
    old.check_metrics(NAME, new, &declared)?;
    old.check_modes(NAME, new, &declared).or_else(|error| {
        // The first group tells, and the file may be long.
        let first = old.read_group(0, &mut Declared::new()).unwrap_or(0);
        let runs = file.rewind().ok().and_then(|()| packed_runs(file.take(first), NAME).ok());
        if runs.is_some_and(|runs| !runs.is_empty()) { Err(error) } else { Ok(()) }
    })
}

struct OldPack<'a> {
    file: &'a File,
    path: &'a Path,
    length: u64,
}

impl OldPack<'_> {
    fn damaged(&self, offset: u64, damage: Damage) -> Error {
        Error::Damaged { input: self.path.to_string_lossy().into_owned(), offset, damage }
    }

    fn unreadable(&self, cause: io::Error) -> Error {
        Error::Read { path: self.path.to_owned(), cause }
    }

    /// The offset at which the complete groups end, and the metrics that they declare.
    fn inspect(&self) -> Result<(u64, Declared), Error> {
        let mut declared = Declared::new();
        // A first group that is cut short is refused here: it may be all of a long history.
        self.read_group(0, &mut declared)?;
        let mut end = self.length;
        loop {
            match tail(self.file, end).map_err(|cause| self.unreadable(cause))? {
                Tail::Whole(0) => return Ok((end, declared)),
                Tail::Whole(last) => {
                    self.read_group(last, &mut declared)?;
                    return Ok((end, declared));
                }
                Tail::Torn(group) if end == self.length && group > 0 => end = group,
                Tail::Torn(group) => return Err(self.damaged(group, Damage::Truncated)),
                Tail::Damaged(offset, damage) => return Err(self.damaged(offset, damage)),
            }
        }
    }

    /// Returns the offset at which the group ends.
    fn read_group(&self, mut offset: u64, declared: &mut Declared) -> Result<u64, Error> {
        let mut modes = BTreeSet::new();
        loop {
            let damaged = |damage| self.damaged(offset, damage);
            let read = |at, most| read_at(self.file, at, most).map_err(|it| self.unreadable(it));
            if offset == self.length {
                return Err(damaged(Damage::Truncated));
            }
            let header = Header::parse(&read(offset, header::LENGTH)?).map_err(damaged)?;
            let (body, end) =
                (offset + header::LENGTH as u64, offset + header.record_length() as u64);
            if end > self.length {
                return Err(damaged(Damage::Truncated));
            }
            if header.stored_length <= MOST_CHECKED_BYTES
                && crc32fast::hash(&read(body, header.stored_length as usize)?)
                    != header.body_checksum
            {
                return Err(damaged(Damage::BodyChecksum));
            }
            if let Some(mode) = header.mode().filter(|&mode| modes.insert(mode)) {
                header.check_decodable().map_err(damaged)?;
                let payload = self.metrics_section(body, &header).map_err(|cause| {
                    damaged(malformed(format!("its metrics cannot be read ({cause})")))
                })?;
                let stored: wire::Metrics = codec::whole(&payload).map_err(damaged)?;
                let metrics = decode::metrics(mode, &stored.metrics).map_err(damaged)?;
                let named = metrics.into_iter().map(|(metric, _)| (metric.name.clone(), metric));
                declared.entry(mode).or_default().extend(named);
            }
            if header.index + 1 == header.count {
                return Ok(end);
            }
            offset = end;
        }
    }

    /// Decompresses no more of a body than leads up to its metrics, which come before its runs.
    fn metrics_section(&self, body: u64, header: &Header) -> io::Result<Vec<u8>> {
        let mut file = self.file;
        file.seek(SeekFrom::Start(body))?;
        let stored = BufReader::new(file.take(header.stored_length));
        let plain: Box<dyn Read> = match header.codec {
            header::ZSTD => Box::new(super::compression::stream(stored)?),
            _ => Box::new(stored),
        };
        let mut plain = plain.take(header.plain_length);
        loop {
            let (tag, length) = codec::section_start(&mut plain)?;
            let mut payload = plain.by_ref().take(length);
            if tag == wire::METRICS {
                let mut bytes = Vec::new();
                return payload.read_to_end(&mut bytes).map(|_| bytes);
            }
            io::copy(&mut payload, &mut io::sink())?;
        }
    }

    fn check_modes(
        &self,
        input: &str,
        new: &[&ProfileData],
        declared: &Declared,
    ) -> Result<(), MergeError> {
        let modes = BTreeSet::from_iter(new.iter().map(|profile| profile.mode()));
        if modes.iter().eq(declared.keys()) {
            return Ok(());
        }
        let (input, other) = (input.to_owned(), self.path.to_string_lossy().into_owned());
        let (found, expected) = (Vec::from_iter(modes), declared.keys().copied().collect());
        Err(MergeError::DifferentModes { input, found, other, expected })
    }

    fn check_metrics(
        &self,
        input: &str,
        new: &[&ProfileData],
        declared: &Declared,
    ) -> Result<(), MergeError> {
        for new in new {
            let Some(old) = declared.get(&new.mode()) else { continue };
            let clash = clash(new.mode(), old.values(), |name| old.get(name), new.metrics().iter());
            let Some([expected, found]) = clash else { continue };
            let (input, other) = (input.to_owned(), self.path.to_string_lossy().into_owned());
            return Err(MergeError::DifferentMetrics { input, found, other, expected });
        }
        Ok(())
    }
}
