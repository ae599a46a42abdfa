use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::decode::{self, RecordError};
use super::scan;
use crate::limits::{MAX_GZIP_EXPANSION, MAX_WHOLE_INPUT_BYTES};
use crate::merge::{Collector, Input};
use crate::{Damage, Error, Merger, Pack, PackBuilder, ProfileData};

/// Each attempt at salvage may checksum the rest of the file, so their number is bounded.
const MAX_DAMAGED_PARTS: usize = 1_000;

impl ProfileData {
    /// Reads a profdata file that holds one mode, merging its records.
    pub fn read(path: impl AsRef<Path>) -> Result<ProfileData, Error> {
        let mut merger = Merger::new();
        merger.add_file(path)?;
        Ok(merger.finish()?)
    }

    /// Reads a profdata file: one profile for each mode in it.
    pub fn read_all(path: impl AsRef<Path>) -> Result<Vec<ProfileData>, Error> {
        ProfileData::merge_files([path])
    }

    /// Merges profdata files that hold the same modes: one profile for each mode.
    pub fn merge_files(
        paths: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Result<Vec<ProfileData>, Error> {
        let mut collector = Collector::default();
        for (order, path) in paths.into_iter().enumerate() {
            add_file(&mut collector, order, path.as_ref(), false)?;
        }
        Ok(collector.finish()?)
    }

    /// Like [`ProfileData::read_all`], for a file's bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Vec<ProfileData>, Error> {
        let mut collector = Collector::default();
        let mut input = collector.input(0, "the data");
        add_records(bytes, &mut input, false, u64::MAX)?;
        input.commit()?;
        Ok(collector.finish()?)
    }
}

impl Pack {
    /// Reads a profdata file: one pack for each mode in it. A file that is no pack is one run.
    pub fn read_all(path: impl AsRef<Path>) -> Result<Vec<Pack>, Error> {
        let mut builder = PackBuilder::new();
        builder.add_file(path)?;
        Ok(builder.build()?)
    }
}

/// Appends all of `reader` to `bytes`, unless that is past [`MAX_WHOLE_INPUT_BYTES`].
pub fn read_whole(reader: impl Read, bytes: &mut Vec<u8>) -> io::Result<()> {
    reader.take(MAX_WHOLE_INPUT_BYTES + 1).read_to_end(bytes)?;
    if bytes.len() as u64 > MAX_WHOLE_INPUT_BYTES {
        let message = format!("it is past the limit of {MAX_WHOLE_INPUT_BYTES} bytes");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(())
}

pub(crate) fn add_file(
    collector: &mut Collector,
    order: usize,
    path: &Path,
    one_mode_only: bool,
) -> Result<(), Error> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| read_whole(file, &mut bytes));
    read.map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
    let mut input = collector.input(order, &path.to_string_lossy());
    add_records(&bytes, &mut input, false, u64::MAX)?;
    if one_mode_only && input.selected_modes().len() > 1 {
        let modes = input.selected_modes().iter().copied().collect();
        return Err(Error::SeveralModes { input: input.name().to_owned(), modes });
    }
    Ok(input.commit()?)
}

/// Adds a file's records to `input`. With `salvage`, damaged parts are skipped and returned,
/// as long as some part is whole. If `bytes` were gzipped, `room` bounds what both layers give.
pub fn add_records(
    bytes: &[u8],
    input: &mut Input,
    salvage: bool,
    mut room: u64,
) -> Result<Vec<Error>, Error> {
    let name = input.name().to_owned();
    let damaged = |(offset, damage): scan::Fault| Error::Damaged {
        input: name.clone(),
        offset: offset as u64,
        damage,
    };
    if bytes.is_empty() {
        return Err(damaged((0, Damage::Empty)));
    }
    let (mut offset, mut any_whole, mut skipped) = (0, false, Vec::new());
    while offset < bytes.len() {
        let group = match scan::group_at(bytes, offset) {
            Ok(group) => group,
            Err(fault) if salvage && skipped.len() < MAX_DAMAGED_PARTS => {
                skipped.push(damaged(fault));
                offset = scan::next_group(bytes, offset).unwrap_or(bytes.len());
                continue;
            }
            Err(fault) => return Err(damaged(fault)),
        };
        any_whole = true;
        for record in group {
            offset = record.end();
            let mode = record.header.mode;
            if !input.offer(mode) {
                continue;
            }
            let too_large =
                Damage::TooLarge { what: "times its gzipped size", limit: MAX_GZIP_EXPANSION };
            room = room
                .checked_sub(record.header.plain_length)
                .ok_or_else(|| damaged((record.offset, too_large)))?;
            let body = record.body().map_err(|damage| damaged((record.offset, damage)))?;
            decode::add_record(mode, &body, input).map_err(|error| match error {
                RecordError::Damage(damage) => damaged((record.offset, damage)),
                RecordError::Merge(error) => error.into(),
            })?;
        }
    }
    if any_whole { Ok(skipped) } else { Err(skipped.swap_remove(0)) }
}
