//! Splits a record's body into its sections.

use std::borrow::Cow;

use serde::Deserialize;

use super::compression::{self, Decompressor};
use super::scan::Record;
use super::{codec, header, malformed, newer, wire};
use crate::keys::Fingerprint;
use crate::{Damage, Mode};

/// The payloads of a body's sections, by tag.
#[derive(Default)]
pub struct Sections<'a> {
    pub version: u16,
    single: [Option<&'a [u8]>; wire::BLOCKS as usize + 1],
    pub runs: Vec<&'a [u8]>,
    /// The tags of skippable sections that later releases added.
    pub unknown: Vec<u32>,
    /// If the blocks of coverage have frames of their own: those, and the length that they hold.
    compressed_blocks: Option<(&'a [u8], usize)>,
}

impl<'a> Sections<'a> {
    pub fn of(record: &'a Record, decompressor: &'a mut Decompressor) -> Result<Self, Damage> {
        let Record { header, stored, .. } = *record;
        header.check_decodable()?;
        let (version, length) = (header.version, header.plain_length as usize);
        if header.codec == header::PLAIN {
            return Sections::split(version, exactly(stored, length)?);
        }
        let (first, later) = compression::split_first_frame(stored);
        if header.mode() == Some(Mode::Coverage) && version > 1 && !later.is_empty() {
            decompressor.decompress(first, length).map_err(refused)?;
            if let Some(others) = bytes_before_blocks(decompressor.output(), length) {
                let start = decompressor.output();
                let sections = Sections::split(version, &start[..others])?;
                let compressed_blocks = Some((later, length - start.len()));
                return Ok(Sections { compressed_blocks, ..sections });
            }
        }
        decompressor.decompress(stored, length).map_err(refused)?;
        Sections::split(version, exactly(decompressor.output(), length)?)
    }

    fn split(version: u16, mut body: &'a [u8]) -> Result<Sections<'a>, Damage> {
        let mut sections = Sections { version, ..Sections::default() };
        let last = if version == 1 { wire::LISTINGS } else { wire::BLOCKS };
        while !body.is_empty() {
            let wire::Section { tag, required, payload } = codec::take(&mut body)?;
            match tag {
                0 => return Err(malformed("there is no section 0")),
                wire::RUN => sections.runs.push(payload),
                _ if tag <= last => {
                    let earlier = sections.single[tag as usize].replace(payload);
                    if earlier.is_some() {
                        return Err(malformed(format!("section {tag} is there twice")));
                    }
                }
                _ if required => return Err(newer(format!("section {tag}"))),
                _ => sections.unknown.push(tag),
            }
        }
        if sections.runs.is_empty() { Err(malformed("it holds no run")) } else { Ok(sections) }
    }

    pub fn has(&self, tag: u32) -> bool {
        self.single[tag as usize].is_some()
    }

    pub fn payload(&self, tag: u32) -> Result<&'a [u8], Damage> {
        self.single[tag as usize].ok_or_else(|| malformed(format!("section {tag} is missing")))
    }

    pub fn get<T: Deserialize<'a>>(&self, tag: u32) -> Result<T, Damage> {
        codec::whole(self.payload(tag)?)
    }

    pub fn blocks(&self) -> Result<Cow<'a, [u8]>, Damage> {
        let Some((stored, length)) = self.compressed_blocks else {
            return self.payload(wire::BLOCKS).map(Cow::Borrowed);
        };
        let mut decompressor = Decompressor::default();
        decompressor.decompress(stored, length).map_err(refused)?;
        exactly(decompressor.output(), length)?;
        Ok(decompressor.into_output().into())
    }

    fn keys(&self) -> impl Iterator<Item = (usize, Option<&'a [u8]>)> {
        let tags = (wire::STRINGS..=wire::EDGES)
            .filter(|tag| ![wire::METRICS, wire::ESTIMATES].contains(tag));
        tags.map(|tag| (tag as usize, self.single[tag as usize]))
    }

    pub fn bytes_of_keys(&self) -> usize {
        self.keys().filter_map(|(_, payload)| payload).map(<[u8]>::len).sum()
    }

    /// Records of one mode that have the same fingerprint have the same keys.
    pub fn fingerprint_of_keys(&self) -> Fingerprint {
        let mut each = [[0; 16]; wire::EDGES as usize + 1];
        each[0][..2].copy_from_slice(&self.version.to_le_bytes());
        for (tag, payload) in self.keys() {
            each[tag] = payload.map(Fingerprint::of).unwrap_or_default().0;
        }
        Fingerprint::of(each.as_flattened())
    }
}

/// How long the other sections are, if `start` is all of a body of `length` bytes but the payload of
/// its only blocks.
fn bytes_before_blocks(start: &[u8], length: usize) -> Option<usize> {
    let head = codec::section_head(wire::BLOCKS, length.checked_sub(start.len())?);
    let others = start.strip_suffix(&head[..])?;
    let mut rest = others;
    while !rest.is_empty() {
        codec::take(&mut rest).ok().filter(|it: &wire::Section| it.tag != wire::BLOCKS)?;
    }
    Some(others.len())
}

fn refused(error: std::io::Error) -> Damage {
    malformed(format!("zstd refuses it ({error})"))
}

fn exactly(body: &[u8], length: usize) -> Result<&[u8], Damage> {
    let is_right = body.len() == length;
    if is_right { Ok(body) } else { Err(malformed("its body is not as long as its header says")) }
}
