use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::RecordReader;
use crate::limits::MAX_WHOLE_INPUT_BYTES;
use crate::merge::Collector;
use crate::{Error, Merger, Pack, PackBuilder, ProfileData};

impl ProfileData {
    /// Reads a profdata file that holds one mode, merging its records.
    ///
    /// # Errors
    ///
    /// [`Error::Read`], [`Error::Damaged`], [`Error::SeveralModes`], or [`Error::Merge`] if the
    /// records do not merge.
    pub fn read(path: impl AsRef<Path>) -> Result<ProfileData, Error> {
        let mut merger = Merger::new();
        merger.add_file(path)?;
        Ok(merger.finish()?)
    }

    /// Reads a profdata file: one profile for each mode in it. Modes that a later release added
    /// are left out, and [`Metadata::unknown_modes`](crate::Metadata::unknown_modes) names them.
    ///
    /// # Errors
    ///
    /// [`Error::Read`], [`Error::Damaged`], or [`Error::Merge`] if the records do not merge.
    pub fn read_all(path: impl AsRef<Path>) -> Result<Vec<ProfileData>, Error> {
        let mut collector = Collector::default();
        add_file(&mut collector, 0, path.as_ref(), false)?;
        Ok(collector.finish()?)
    }

    /// Like [`ProfileData::read_all`], for a file's bytes.
    ///
    /// # Errors
    ///
    /// [`Error::Damaged`], or [`Error::Merge`] if the records do not merge.
    pub fn from_bytes(bytes: &[u8]) -> Result<Vec<ProfileData>, Error> {
        let mut collector = Collector::default();
        let mut input = collector.input(0, "the data");
        RecordReader::default().add(bytes, &mut input)?;
        input.commit()?;
        Ok(collector.finish()?)
    }
}

impl Pack {
    /// Reads a profdata file: one pack for each mode in it. A file that is no pack is one run.
    ///
    /// # Errors
    ///
    /// As for [`ProfileData::read_all`].
    pub fn read_all(path: impl AsRef<Path>) -> Result<Vec<Pack>, Error> {
        let mut builder = PackBuilder::new();
        builder.add_file(path)?;
        Ok(builder.build()?)
    }
}

/// Appends all of `reader` to `bytes`, unless that is past [`MAX_WHOLE_INPUT_BYTES`].
///
/// # Errors
///
/// The reader's, or `FileTooLarge`.
pub fn read_whole(reader: impl Read, bytes: &mut Vec<u8>) -> io::Result<()> {
    read_at_most(reader, bytes, MAX_WHOLE_INPUT_BYTES)
}

fn read_at_most(reader: impl Read, bytes: &mut Vec<u8>, limit: u64) -> io::Result<()> {
    reader.take(limit + 1).read_to_end(bytes)?;
    if bytes.len() as u64 > limit {
        let message = format!("it is past the limit of {limit} bytes");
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
    let file = File::open(path).map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
    let mut input = collector.input(order, &path.to_string_lossy());
    RecordReader::default().add(file, &mut input)?;
    if one_mode_only && input.selected_modes().len() > 1 {
        let modes = input.selected_modes().iter().copied().collect();
        return Err(Error::SeveralModes { input: input.name().to_owned(), modes });
    }
    Ok(input.commit()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_is_read_whole_or_refused_and_never_cut() {
        let mut bytes = Vec::new();
        read_at_most(&b"four"[..], &mut bytes, 4).unwrap();
        assert_eq!(bytes, b"four");
        let endless = read_at_most(io::repeat(0), &mut Vec::new(), 4);
        assert_eq!(endless.unwrap_err().kind(), io::ErrorKind::FileTooLarge);
    }
}
