//! What a recording says of itself: its events, its machine, and the build ids of its binaries.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use hashbrown::HashMap;

use super::sample::Layout;
use crate::formats::bytes::{Bytes, hex};
use crate::reader::{Counted, Fault, Reading};

pub const MAGIC: &[u8; 8] = b"PERFILE2";
const FILE_HEADER_BYTES: u64 = 104;

const BUILD_IDS: u64 = 2;
const OS_RELEASE: u64 = 4;
const ARCHITECTURE: u64 = 6;
const EVENT_NAMES: u64 = 12;
/// `perf record --threads` writes a folder.
const FOLDER: u64 = 24;

/// Set in a build id's record if it states the id's length.
const HAS_LENGTH: u16 = 1 << 15;

pub struct Event {
    pub layout: Layout,
    pub name: Counted<Vec<u8>>,
}

#[derive(Default)]
pub struct Header {
    pub events: Counted<Vec<Event>>,
    /// Each event has an id on each CPU.
    by_id: Counted<HashMap<u64, usize>>,
    /// By path, in hexadecimal.
    pub build_ids: Counted<HashMap<Counted<Vec<u8>>, String>>,
    pub architecture: Vec<u8>,
    pub os_release: Vec<u8>,
}

/// Up to its first NUL.
pub fn text(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

fn string<'a>(bytes: &mut Bytes<'a>) -> Option<&'a [u8]> {
    bytes.u32().and_then(|length| bytes.take(length.into())).map(text)
}

impl Header {
    /// The header of a file, and where its records are.
    pub fn of_file(
        file: &mut (impl Read + Seek),
        reading: &mut Reading,
    ) -> Result<(Header, Range<u64>), Fault> {
        let length = file.seek(SeekFrom::End(0))?;
        // Sections do not overlap, so together they are no longer than the file.
        let mut unread = length;
        let mut section = |offset: u64, size: u64| {
            offset.checked_add(size).filter(|&end| end <= length)?;
            unread = unread.checked_sub(size)?;
            let mut bytes = vec![0; size as usize];
            file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes)).ok()?;
            Some(bytes)
        };
        let damaged = |offset| Fault::at_byte(offset, "its header is cut short or damaged");
        let start = section(0, FILE_HEADER_BYTES).ok_or_else(|| damaged(0))?;
        let mut words = Bytes(&start);
        let [_, _, event_size, events, events_size, data, data_size, _, _, features @ ..] =
            [(); 13].map(|()| words.u64().unwrap_or(0));

        let (mut header, list) = (Header::default(), section(events, events_size));
        let event_size = usize::try_from(event_size).ok().filter(|&size| size > 16);
        let (list, event_size) = list.zip(event_size).ok_or_else(|| damaged(events))?;
        for event in list.chunks_exact(event_size) {
            let (attributes, ids) = event.split_at(event_size - 16);
            let mut ids = Bytes(ids);
            let ids = ids.u64().zip(ids.u64()).and_then(|(offset, size)| section(offset, size));
            ids.and_then(|ids| header.add_event(attributes, &ids))
                .ok_or_else(|| damaged(events))?;
        }

        let (end, has) = (data.saturating_add(data_size), |bit| features[0] >> bit & 1 == 1);
        if has(FOLDER) {
            return Err(Fault::at_byte(0, "`perf record --threads` wrote it; use `perf script`"));
        }
        if data_size == 0 || end > length {
            reading.cut_short("perf did not finish writing it")?;
            return Ok((header, data.min(length)..length));
        }
        for (place, feature) in (0..).zip((0..64).filter(|&bit| has(bit))) {
            let entry = section(end + 16 * place, 16).unwrap_or_default();
            let mut entry = Bytes(&entry);
            let Some(body) = entry.u64().zip(entry.u64()).and_then(|it| section(it.0, it.1)) else {
                reading.cut_short("it lacks the description that ends a recording")?;
                break;
            };
            header.add_feature(feature, &body).ok_or_else(|| damaged(end + 16 * place))?;
        }
        Ok((header, data..end))
    }

    pub fn add_event(&mut self, attributes: &[u8], ids: &[u8]) -> Option<()> {
        let (layout, index) = (Layout::new(attributes)?, self.events.len());
        self.by_id.extend(ids.as_chunks().0.iter().map(|id| (u64::from_le_bytes(*id), index)));
        self.events.push(Event { name: layout.generic_name().into_bytes().into(), layout });
        Some(())
    }

    pub fn add_feature(&mut self, feature: u64, body: &[u8]) -> Option<()> {
        let mut body = Bytes(body);
        match feature {
            ARCHITECTURE => self.architecture = string(&mut body)?.to_vec(),
            OS_RELEASE => self.os_release = string(&mut body)?.to_vec(),
            BUILD_IDS => {
                while !body.0.is_empty() {
                    let (_kind, misc, size) = (body.u32()?, body.u16()?, body.u16()?);
                    self.add_build_id(misc, body.take(size.checked_sub(8)?.into())?)?;
                }
            }
            EVENT_NAMES => {
                let (count, attributes) = (body.u32()?, body.u32()?);
                for index in 0..count as usize {
                    body.take(attributes.into())?;
                    let (ids, name) = (body.u32()?, string(&mut body)?);
                    body.words(ids.into())?;
                    self.rename(index, name);
                }
            }
            _ => {}
        }
        Some(())
    }

    pub fn rename(&mut self, index: usize, name: &[u8]) {
        if let Some(event) = self.events.get_mut(index) {
            event.name = name.to_vec().into();
        }
    }

    pub fn add_build_id(&mut self, misc: u16, record: &[u8]) -> Option<()> {
        let (field, path) = record.get(4..)?.split_at_checked(24)?;
        let mut id = &field[..20];
        if misc & HAS_LENGTH != 0 {
            id = id.get(..field[20].into())?;
        } else {
            while let Some(shorter) = id.strip_suffix(&[0; 4]) {
                id = shorter;
            }
        }
        // A path that was two files during the recording has no one id.
        let known = self.build_ids.entry(text(path).to_vec().into());
        let known = known.or_insert(hex(id));
        if *known != hex(id) {
            known.clear();
        }
        Some(())
    }

    /// The index of the event that has an id. One event needs none.
    pub fn event(&self, id: Option<u64>) -> Option<usize> {
        match self.events.len() {
            1 => Some(0),
            _ => self.by_id.get(&id?).copied(),
        }
    }
}
