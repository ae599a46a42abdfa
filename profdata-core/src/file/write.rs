use std::io::{self, Write};
use std::path::Path;

use super::AtomicFile;
use super::compression;
use super::encode::Body;
use super::header::{self, Header, least_stored_length};
use crate::limits::{MAX_METRIC_TEXT_BYTES, MAX_RECORD_BYTES};
use crate::{Error, Metric, Pack, ProfileData};

const ZSTD_SKIPPABLE_FRAME: u32 = 0x184d_2a50;

impl ProfileData {
    /// Writes a profdata file. An older file at `path` is replaced whole or left as it was.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if the file cannot be written, or the profile is past a limit of the
    /// format.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        ProfileData::write_all(std::slice::from_ref(self), path)
    }

    /// Like [`ProfileData::write`], for all the modes of a run.
    ///
    /// # Errors
    ///
    /// As for [`ProfileData::write`], and if there are no profiles or more than 65,535.
    pub fn write_all(profiles: &[ProfileData], path: impl AsRef<Path>) -> Result<(), Error> {
        replace(path.as_ref(), |file| ProfileData::write_to(profiles, file))
    }

    /// Writes the bytes of a profdata file in one call of `write_all`.
    ///
    /// # Errors
    ///
    /// The writer's. Before anything is written: `FileTooLarge` for a profile of over 1 GiB, and
    /// `InvalidInput` for a metric's name of over 1,024 bytes, no profiles or more than 65,535.
    pub fn write_to(profiles: &[ProfileData], mut writer: impl Write) -> io::Result<()> {
        profiles.iter().try_for_each(check_metrics)?;
        writer.write_all(&group(profiles.iter().map(|each| Body::of_profile(each.raw())))?)
    }
}

impl Pack {
    /// Like [`ProfileData::write_all`], keeping the runs apart.
    ///
    /// # Errors
    ///
    /// As for [`ProfileData::write_all`].
    pub fn write_all(packs: &[Pack], path: impl AsRef<Path>) -> Result<(), Error> {
        replace(path.as_ref(), |file| Pack::write_to(packs, file))
    }

    /// Like [`ProfileData::write_to`], keeping the runs apart.
    ///
    /// # Errors
    ///
    /// As for [`ProfileData::write_to`].
    pub fn write_to(packs: &[Pack], mut writer: impl Write) -> io::Result<()> {
        writer.write_all(&pack_records(packs, &[])?)
    }
}

/// Encodes the packs as one group of records, which also declares the `earlier` counters.
pub(super) fn pack_records(packs: &[Pack], earlier: &[&Metric]) -> io::Result<Vec<u8>> {
    packs.iter().map(Pack::merged).try_for_each(check_metrics)?;
    group(packs.iter().flat_map(|pack| Body::of_pack(pack, earlier)))
}

/// Nothing is written that a reader would refuse.
fn check_metrics(profile: &ProfileData) -> io::Result<()> {
    if profile.metrics().iter().any(Metric::is_too_long) {
        let message = format!("a metric's name is past the limit of {MAX_METRIC_TEXT_BYTES} bytes");
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    Ok(())
}

fn replace(
    path: &Path,
    write: impl FnOnce(&mut AtomicFile) -> io::Result<()>,
) -> Result<(), Error> {
    let written = AtomicFile::create(path).and_then(|mut file| {
        write(&mut file)?;
        file.commit()
    });
    written.map_err(|cause| Error::Write { path: path.to_owned(), cause })
}

/// The records of these bodies, marked as written together.
fn group(bodies: impl Iterator<Item = Body>) -> io::Result<Vec<u8>> {
    let (mut out, mut headers) = (Vec::new(), Vec::new());
    for body in bodies {
        let (mode, is_one_run, parts) = (body.mode as u8, body.is_one_run, body.into_parts());
        let plain_length = (parts[0].len() + parts[1].len()) as u64;
        if plain_length > MAX_RECORD_BYTES {
            let message = format!("the profile is past the limit of {MAX_RECORD_BYTES} bytes");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        let packed =
            compression::compress(&parts, is_one_run)?.map(|packed| padded(packed, plain_length));
        let packed = packed.filter(|packed| (packed.len() as u64) < plain_length);
        let compressed = packed.is_some();
        let stored = packed.unwrap_or_else(|| parts.concat());
        let header = Header {
            version: header::VERSION,
            mode,
            codec: if compressed { header::ZSTD } else { header::PLAIN },
            index: 0,
            count: 1,
            stored_length: stored.len() as u64,
            plain_length,
            body_checksum: crc32fast::hash(&stored),
        };
        headers.push((out.len(), header));
        out.extend([0; header::LENGTH]);
        out.extend(stored);
    }
    let Ok(count @ 1..) = u16::try_from(headers.len()) else {
        let message = "between 1 and 65535 profiles can be written together";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    };
    for ((at, header), index) in headers.into_iter().zip(0..count) {
        let mut bytes = Vec::new();
        Header { index, count, ..header }.append_to(&mut bytes);
        out[at..at + header::LENGTH].copy_from_slice(&bytes);
    }
    Ok(out)
}

/// Appends a skippable zstd frame if the compression ratio is higher than a reader allows.
fn padded(mut packed: Vec<u8>, plain_length: u64) -> Vec<u8> {
    if let Some(missing @ 1..) = least_stored_length(plain_length).checked_sub(packed.len() as u64)
    {
        packed.extend([ZSTD_SKIPPABLE_FRAME, missing as u32].map(u32::to_le_bytes).as_flattened());
        packed.resize(packed.len() + missing as usize, 0);
    }
    packed
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The zeroed pages are never touched, so this takes no memory, as a real profile would.
    #[test]
    fn a_body_that_a_reader_would_refuse_is_not_written() {
        let bytes = vec![0; MAX_RECORD_BYTES as usize + 1];
        let written = group(
            [Body { mode: crate::Mode::None, is_one_run: true, bytes, blocks: Vec::new() }]
                .into_iter(),
        );
        assert_eq!(written.err().map(|error| error.kind()), Some(io::ErrorKind::FileTooLarge));
    }
}
