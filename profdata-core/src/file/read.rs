use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::RecordReader;
use crate::limits::MAX_WHOLE_INPUT_BYTES;
use crate::merge::Collector;
use crate::{Error, Merger, Pack, PackBuilder, ProfileData};

impl ProfileData {
    /// Reads a profdata file that holds one mode, merging its records.
    pub fn read(path: impl AsRef<Path>) -> Result<ProfileData, Error> {
        let mut merger = Merger::new();
        merger.add_file(path)?;
        Ok(merger.finish()?)
    }

    /// Reads a profdata file: one profile for each mode in it. Modes that a later release added
    /// are left out, and [`Metadata::unknown_modes`](crate::Metadata::unknown_modes) names them.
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
        RecordReader::default().add(bytes, &mut input)?;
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
    let file = File::open(path).map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
    let mut input = collector.input(order, &path.to_string_lossy());
    RecordReader::default().add(file, &mut input)?;
    if one_mode_only && input.selected_modes().len() > 1 {
        let modes = input.selected_modes().iter().copied().collect();
        return Err(Error::SeveralModes { input: input.name().to_owned(), modes });
    }
    Ok(input.commit()?)
}
