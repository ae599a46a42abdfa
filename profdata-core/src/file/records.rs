//! Adds a stream of records to a merge, and accounts for those that cannot be added.

use std::collections::BTreeSet;
use std::io::Read;

use super::compression::Decompressor;
use super::decode::{self, RecordError, ValueBuffers};
use super::newer;
use super::scan::{Fault, Record, Scanner};
use super::sections::Sections;
use crate::limits::MAX_RECORD_EXPANSION;
use crate::merge::Input;
use crate::{Damage, Error};

/// Each attempt at salvage may checksum a whole group, so their number is bounded.
const MAX_DAMAGED_PARTS: usize = 1_000;
/// The buffers of a larger body are freed, so that they do not add to the peak of a later step.
const MOST_KEPT_BYTES: usize = 1 << 20;

/// What reading keeps from one file to the next, since fresh memory is slow to touch.
#[derive(Debug, Default)]
pub(crate) struct Buffers {
    stored: Vec<u8>,
    body: BodyBuffers,
}

#[derive(Debug, Default)]
struct BodyBuffers {
    decompressor: Decompressor,
    values: ValueBuffers,
}

/// Why a file is read, which decides what becomes of the records that later releases wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// The file stays as it is, so nothing of it is copied.
    #[default]
    Read,
    /// The file is replaced by what is read of it. Records that cannot be decoded are copied.
    Rewrite,
    /// The file is added to. Records with an unknown section are copied too, and not decoded.
    Update,
}

/// How the records of a file are read.
#[derive(Clone, Copy)]
pub struct RecordReader<'a> {
    /// Whether damaged parts are skipped, as long as some part is whole.
    pub salvage: bool,
    /// Why the file is read.
    pub purpose: Purpose,
    /// The most bytes that one body may hold, which matters if the file is gzipped. All bodies
    /// together may hold [`MAX_RECORD_EXPANSION`] times as many.
    pub room: &'a dyn Fn() -> u64,
}

/// What a file holds that was not merged.
#[derive(Debug, Default)]
pub struct Unmerged {
    /// The parts that a salvage skipped.
    pub skipped: Vec<Error>,
    /// The numbers of the modes that later releases added.
    pub unknown_modes: BTreeSet<u8>,
    /// The tags of the skippable sections that later releases added.
    pub unknown_sections: BTreeSet<u32>,
    /// Records for the file that replaces this one.
    pub copied: Vec<u8>,
}

impl Unmerged {
    /// Adds what another file holds.
    pub fn append(&mut self, other: Unmerged) {
        self.skipped.extend(other.skipped);
        self.unknown_modes.extend(other.unknown_modes);
        self.unknown_sections.extend(other.unknown_sections);
        self.copied.extend(other.copied);
    }
}

impl Default for RecordReader<'_> {
    fn default() -> Self {
        RecordReader { salvage: false, purpose: Purpose::Read, room: &|| u64::MAX }
    }
}

impl RecordReader<'_> {
    /// Adds the records of `file` to `input`.
    pub fn add(&self, file: impl Read, input: &mut Input) -> Result<Unmerged, Error> {
        let mut buffers = std::mem::take(input.buffers());
        let left = self.add_groups(file, &mut buffers, input);
        if buffers.stored.capacity().max(buffers.body.decompressor.capacity()) <= MOST_KEPT_BYTES {
            *input.buffers() = buffers;
        }
        left
    }

    fn add_groups(
        &self,
        file: impl Read,
        Buffers { stored, body: buffers }: &mut Buffers,
        input: &mut Input,
    ) -> Result<Unmerged, Error> {
        let name = input.name().to_owned();
        let damaged = |offset, damage| Error::Damaged { input: name.clone(), offset, damage };
        let unreadable = |cause| Error::Read { path: name.clone().into(), cause };
        let (mut scanner, mut left) = (Scanner::new(file, stored), Unmerged::default());
        let (mut plain_bytes, mut any_added, mut first_unknown) = (0, false, None);
        loop {
            let may_skip = self.salvage && left.skipped.len() < MAX_DAMAGED_PARTS;
            let group = match scanner.next_group() {
                Ok(Some(group)) => group,
                Ok(None) => break,
                Err(Fault::Io(cause)) => return Err(unreadable(cause)),
                Err(Fault::Damage(offset, damage)) if may_skip => {
                    left.skipped.push(damaged(offset, damage));
                    scanner.skip_damage().map_err(unreadable)?;
                    continue;
                }
                Err(Fault::Damage(offset, damage)) => return Err(damaged(offset, damage)),
            };
            for record in group {
                let added = self.add_record(&record, &mut plain_bytes, buffers, input, &mut left);
                match added {
                    Ok(()) if record.header.mode().is_some() => any_added = true,
                    Ok(()) => _ = first_unknown.get_or_insert((record.offset, record.header.mode)),
                    Err(RecordError::Damage(damage @ Damage::Newer { .. })) if may_skip => {
                        left.skipped.push(damaged(record.offset, damage));
                        self.copy(&record, &mut left);
                    }
                    Err(RecordError::Damage(damage)) => return Err(damaged(record.offset, damage)),
                    Err(RecordError::Merge(error)) => return Err(error.into()),
                }
            }
        }
        match first_unknown {
            _ if any_added => Ok(left),
            _ if !left.skipped.is_empty() => Err(left.skipped.swap_remove(0)),
            Some((offset, mode)) => Err(damaged(offset, newer(format!("mode {mode}")))),
            None => Err(damaged(0, Damage::Empty)),
        }
    }

    fn add_record(
        &self,
        record: &Record,
        plain_bytes: &mut u64,
        buffers: &mut BodyBuffers,
        input: &mut Input,
        left: &mut Unmerged,
    ) -> Result<(), RecordError> {
        let Some(mode) = record.header.mode() else {
            left.unknown_modes.insert(record.header.mode);
            input.note_unknown_mode(record.header.mode);
            self.copy(record, left);
            return Ok(());
        };
        if !input.offer(mode) {
            return Ok(());
        }
        record.header.check_decodable()?;
        *plain_bytes += record.header.plain_length;
        let room = (self.room)();
        let all = room.saturating_mul(MAX_RECORD_EXPANSION);
        for (bytes, limit) in [(record.header.plain_length, room), (*plain_bytes, all)] {
            if bytes > limit {
                let what = "bytes for a gzipped file this size";
                return Err(Damage::TooLarge { what, limit }.into());
            }
        }
        let sections = Sections::of(record, &mut buffers.decompressor)?;
        left.unknown_sections.extend(&sections.unknown);
        if self.purpose == Purpose::Update && !sections.unknown.is_empty() {
            // Merging would renumber the rows that the unknown section refers to.
            input.select(mode);
            self.copy(record, left);
            return Ok(());
        }
        decode::add_record(mode, &sections, &mut buffers.values, input)
    }

    fn copy(&self, record: &Record, left: &mut Unmerged) {
        if self.purpose != Purpose::Read {
            record.copy_to(&mut left.copied);
        }
    }
}
