//! Turns a file's strings, mappings, functions and locations into the merge's frames.

use std::num::NonZeroU32;

use hashbrown::HashMap;
use profdata_core::limits::MAX_METRIC_TEXT_BYTES;

use super::prune::Pruner;
use crate::formats::address::{Mapping, name_by_address};
use crate::formats::protobuf::{self, Broken, Value};
use crate::formats::symbolizer::{Image, Symbolizer};
use crate::reader::{BATCH, FrameId, FrameKey, ModuleId, RunBuilder, StrId, too_deep};

/// A file's string table: first as its texts, and then as the merge's ids.
pub struct Strings<T>(pub Vec<T>);

impl<T: Copy> Strings<T> {
    /// `user` is the message that holds the index.
    #[inline]
    pub fn get<'a>(&self, index: u64, user: &'a [u8]) -> Result<T, Broken<'a>> {
        let text = usize::try_from(index).ok().and_then(|index| self.0.get(index));
        text.copied().ok_or_else(|| missing("string", index, user))
    }
}

impl Strings<&[u8]> {
    /// The name or the unit of a metric.
    pub fn text<'a>(&self, index: u64, user: &'a [u8]) -> Result<String, Broken<'a>> {
        let text = self.get(index, user)?;
        if text.len() > MAX_METRIC_TEXT_BYTES {
            return Err(Broken::at(
                user,
                format!("a type or unit is past the limit of {MAX_METRIC_TEXT_BYTES} bytes"),
            ));
        }
        Ok(String::from_utf8_lossy(text).into_owned())
    }
}

/// Entries by their id. Ids mostly count from 1, but may be any numbers.
struct ById<T> {
    what: &'static str,
    small: Vec<Option<T>>,
    large: HashMap<u64, T>,
}

impl<T: Copy> ById<T> {
    fn new(what: &'static str, count: usize) -> ById<T> {
        ById { what, small: vec![None; count + 1], large: HashMap::new() }
    }

    #[inline]
    fn insert<'a>(&mut self, id: u64, entry: T, message: &'a [u8]) -> Result<(), Broken<'a>> {
        let earlier = match usize::try_from(id).ok().and_then(|id| self.small.get_mut(id)) {
            Some(slot) => slot.replace(entry),
            None => self.large.insert(id, entry),
        };
        if id == 0 || earlier.is_some() {
            return Err(Broken::at(message, format!("{} id {id} is zero or repeated", self.what)));
        }
        Ok(())
    }

    #[inline(always)]
    fn find(&self, id: u64) -> Option<&T> {
        match usize::try_from(id).ok().and_then(|id| self.small.get(id)) {
            Some(slot) => slot.as_ref(),
            None => self.large.get(&id),
        }
    }

    #[inline(always)]
    fn get<'a>(&self, id: u64, user: &'a [u8]) -> Result<&T, Broken<'a>> {
        self.find(id).ok_or_else(|| missing(self.what, id, user))
    }
}

/// Takes its arguments by value, so that a lookup need not keep them in memory for the message.
#[cold]
fn missing<'a>(what: &str, id: u64, user: &'a [u8]) -> Broken<'a> {
    Broken::at(user, format!("there is no {what} {id}"))
}

#[derive(Clone, Copy, Default)]
struct Function {
    name: StrId,
    system_name: StrId,
    file: StrId,
    start_line: u32,
}

/// The module is without its addresses, so that runs at different load addresses share their frames.
type MappedModule = (ModuleId, Mapping<Image>);

/// A tag bit that marks an offset into `lists`. Memory runs out long before a frame's id has it.
const LISTED: u32 = 1 << 31;

/// The frames of each location, leaf first.
pub struct Locations {
    /// The only frame, or with [`LISTED`] the offset of a list. Four bytes keep this table in the
    /// processor's cache.
    by_id: ById<NonZeroU32>,
    /// Lists of frames, each after its length.
    lists: Vec<u32>,
    /// Whether some location had both a symbol and an address.
    pub dropped_addresses: bool,
}

/// The messages that locations are made of.
#[derive(Default)]
pub struct Tables<'a> {
    pub mappings: Vec<&'a [u8]>,
    pub functions: Vec<&'a [u8]>,
    pub locations: Vec<&'a [u8]>,
}

/// Producers write a negative number for a line that they do not know.
pub fn line_number(value: u64) -> u32 {
    value.try_into().unwrap_or(0)
}

/// Completes the frames of one location, which are those from `first` on, the innermost first. A
/// location that has none gets those of its address. True if a named frame had an address.
#[inline(always)]
pub fn place_frames(
    (frames, first): (&mut Vec<FrameKey>, usize),
    (module, mapping): (ModuleId, &Mapping<Image>),
    address: u64,
    symbolizer: &mut Symbolizer,
    run: &mut RunBuilder,
) -> bool {
    if frames.len() == first {
        symbolizer.add_frames(mapping, address, run, frames);
        return false;
    }
    let mut is_named = false;
    for (callers, frame) in frames[first..].iter_mut().rev().enumerate() {
        (frame.module, frame.inlined) = (module, callers > 0);
        is_named |= frame.name != StrId::EMPTY;
        if frame.name == StrId::EMPTY {
            name_by_address(frame, mapping.unrelocated(address, run.text(mapping.file.path)), run);
        }
    }
    is_named && address != 0
}

impl Locations {
    #[inline(never)]
    pub fn read<'a>(
        tables: &Tables<'a>,
        strings: &Strings<StrId>,
        mut pruner: Option<&mut Pruner>,
        symbolizer: &mut Symbolizer,
        run: &mut RunBuilder,
    ) -> Result<Locations, Broken<'a>> {
        let mappings = mappings(&tables.mappings, strings, run)?;
        let no_mapping = MappedModule::default();
        let functions = functions(&tables.functions, strings)?;
        let by_id = ById::new("location", tables.locations.len());
        let lists = Vec::with_capacity(tables.locations.len());
        let mut locations = Locations { by_id, lists, dropped_addresses: false };
        let mut ids = Vec::with_capacity(BATCH);
        let (mut keys, mut frames) = (Vec::with_capacity(2 * BATCH), Vec::with_capacity(2 * BATCH));
        for (place, &message) in tables.locations.iter().enumerate() {
            let mut rest = message;
            let mut id = protobuf::leading_number(&mut rest, 1);
            let mut mapping = protobuf::leading_number(&mut rest, 2);
            let mut address = protobuf::leading_number(&mut rest, 3);
            let first = keys.len();
            while let Some(line) = protobuf::leading_bytes(&mut rest, 4) {
                keys.push(frame_of_line(line, message, &functions)?);
            }
            protobuf::fields(rest, |number, value| {
                match (number, value) {
                    (1, Value::Number(value)) => id = value,
                    (2, Value::Number(0)) | (5.., _) => {}
                    (2, Value::Number(value)) => mapping = value,
                    (3, Value::Number(value)) => address = value,
                    (4, Value::Bytes(line)) => keys.push(frame_of_line(line, message, &functions)?),
                    _ => return Err(Broken::at(message, "a location's field has the wrong type")),
                }
                Ok(())
            })?;
            // Go's own reader takes a location whose mapping is missing.
            let (module, mapping) = mappings.find(mapping).unwrap_or(&no_mapping);
            locations.dropped_addresses |=
                place_frames((&mut keys, first), (*module, mapping), address, symbolizer, run);
            if let Some(pruner) = &mut pruner {
                let dropped = pruner.location(id, &keys[first..], run);
                keys.drain(first..first + dropped);
            }
            ids.push((id, keys.len() - first, message));

            if keys.len() >= BATCH || place + 1 == tables.locations.len() {
                frames.clear();
                run.keyed_frames(&keys, &mut frames);
                keys.clear();
                run.check_memory().map_err(|reason| Broken::at(message, reason))?;
                let mut rest = &frames[..];
                for (id, count, message) in ids.drain(..) {
                    locations.insert(id, &rest[..count], message)?;
                    rest = &rest[count..];
                }
            }
        }
        Ok(locations)
    }

    #[inline]
    fn insert<'a>(
        &mut self,
        id: u64,
        frames: &[FrameId],
        message: &'a [u8],
    ) -> Result<(), Broken<'a>> {
        let mut entry = frames[0].0;
        if frames.len() > 1 || entry == 0 {
            entry = LISTED | self.lists.len() as u32;
            self.lists.push(frames.len() as u32);
            self.lists.extend(frames.iter().map(|frame| frame.0));
        }
        self.by_id.insert(id, NonZeroU32::new(entry).expect("frame 0 is listed"), message)
    }

    /// Inlined frames can make a short sample very deep, so they are refused past `most` frames.
    #[inline(always)]
    pub fn push_frames<'a>(
        &self,
        id: u64,
        sample: &'a [u8],
        stack: &mut Vec<u32>,
        most: usize,
    ) -> Result<(), Broken<'a>> {
        match self.by_id.get(id, sample)?.get() {
            frame @ ..LISTED => stack.push(frame),
            _ if stack.len() > most => return Err(Broken::at(sample, too_deep())),
            listed => {
                let list = &self.lists[(listed - LISTED) as usize..];
                stack.extend(&list[1..=list[0] as usize]);
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn frame_of_line<'a>(
    line: &'a [u8],
    location: &'a [u8],
    functions: &ById<Function>,
) -> Result<FrameKey, Broken<'a>> {
    let [function, line, column] = protobuf::numbers(line)?;
    let Function { name, system_name, file, start_line } = match function {
        0 => Function::default(),
        _ => *functions.get(function, location)?,
    };
    let (line, column) = (line_number(line), line_number(column));
    Ok(FrameKey { name, system_name, file, start_line, line, column, ..FrameKey::default() })
}

fn mappings<'a>(
    messages: &[&'a [u8]],
    strings: &Strings<StrId>,
    run: &mut RunBuilder,
) -> Result<ById<MappedModule>, Broken<'a>> {
    let mut mappings = ById::new("mapping", messages.len());
    for &message in messages {
        let [id, start, limit, file_offset, path, build_id] = protobuf::numbers(message)?;
        let path = strings.get(path, message)?;
        let build_id = strings.get(build_id, message)?;
        let module = run.module(path, build_id);
        let file = Image { path, build_id, inode: 0 };
        mappings.insert(id, (module, Mapping { start, limit, file_offset, file }), message)?;
    }
    Ok(mappings)
}

fn functions<'a>(
    messages: &[&'a [u8]],
    strings: &Strings<StrId>,
) -> Result<ById<Function>, Broken<'a>> {
    let mut functions = ById::new("function", messages.len());
    for &message in messages {
        let [id, name, system_name, file, start_line] = protobuf::numbers(message)?;
        let system_name = strings.get(system_name, message)?;
        let name = Some(strings.get(name, message)?).filter(|name| name.0 != 0);
        let name = name.unwrap_or(system_name);
        let function = Function {
            name,
            system_name: if system_name == name { StrId::EMPTY } else { system_name },
            file: strings.get(file, message)?,
            start_line: line_number(start_line),
        };
        functions.insert(id, function, message)?;
    }
    Ok(functions)
}
