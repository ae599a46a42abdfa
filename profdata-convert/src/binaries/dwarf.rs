//! A binary's DWARF: the source line of an address, and the calls that were inlined there.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use addr2line::Context;
use gimli::{EndianSlice, LittleEndian, SectionId};
use hashbrown::HashMap;
use memmap2::Mmap;
use object::{CompressionFormat, Object, ObjectSection};
use profdata_core::raw::without_dots;

use super::Symbol;
use crate::shape::function_name;

/// Those that hold lines and inlined calls. Others are not inflated.
const NEEDED: [SectionId; 10] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

pub type Slice<'a> = EndianSlice<'a, LittleEndian>;

pub enum Section {
    Mapped(Arc<Mmap>, Range<usize>),
    Inflated(Vec<u8>),
}

impl Section {
    /// The section and its address.
    pub fn of(bytes: &Arc<Mmap>, file: &object::File, name: &str) -> Option<(Section, u64)> {
        let section = file.section_by_name(name)?;
        let (stored, mut plain) = (section.compressed_data().ok()?, Vec::new());
        let inflating: Box<dyn Read> = match stored.format {
            CompressionFormat::None => {
                let start = usize::try_from(section.file_range()?.0).ok()?;
                let mapped = Section::Mapped(bytes.clone(), start..start + stored.data.len());
                return Some((mapped, section.address())).filter(|_| !stored.data.is_empty());
            }
            CompressionFormat::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(stored.data)),
            CompressionFormat::Zstandard => Box::new(zstd::Decoder::with_buffer(stored.data).ok()?),
            _ => return None,
        };
        inflating.take(stored.uncompressed_size).read_to_end(&mut plain).ok()?;
        Some((Section::Inflated(plain), section.address()))
    }

    pub fn slice(&self) -> Slice<'_> {
        let bytes = match self {
            Section::Mapped(file, range) => &file[range.clone()],
            Section::Inflated(bytes) => bytes,
        };
        Slice::new(bytes, LittleEndian)
    }
}

type Sections = HashMap<SectionId, Section>;
type Parsed<'a> = Context<Slice<'a>>;

self_cell::self_cell!(
    pub struct Dwarf {
        owner: (Sections, Option<Sections>),
        #[not_covariant]
        dependent: Parsed,
    }
);

fn sections(bytes: &Arc<Mmap>) -> Sections {
    let Ok(file) = object::File::parse(&***bytes) else { return Sections::new() };
    NEEDED
        .into_iter()
        .filter_map(|id| Some((id, Section::of(bytes, &file, id.name())?.0)))
        .collect()
}

impl Dwarf {
    /// `shared` is the supplementary file that it refers to.
    pub fn of(bytes: &Arc<Mmap>, shared: Option<&Arc<Mmap>>) -> Option<Dwarf> {
        fn load(all: &Sections, id: SectionId) -> Result<Slice<'_>, gimli::Error> {
            Ok(all.get(&id).map_or(Slice::new(&[], LittleEndian), Section::slice))
        }
        let parsed = Dwarf::try_new((sections(bytes), shared.map(sections)), |(own, shared)| {
            let mut dwarf = gimli::Dwarf::load(|id| load(own, id))?;
            if let Some(shared) = shared {
                dwarf.load_sup(|id| load(shared, id))?;
            }
            Context::from_dwarf(dwarf)
        });
        parsed.ok()
    }

    /// The frames at an address, the innermost first.
    pub fn frames(&self, address: u64) -> Vec<Symbol> {
        self.with_dependent(|_, context| {
            let Ok(mut frames) = context.find_frames(address).skip_all_loads() else {
                return vec![];
            };
            let each = std::iter::from_fn(|| frames.next().ok()?).map(|frame| {
                let name = frame.function.map(|it| function_name(it.name.slice()));
                let place = frame.location.and_then(|it| Some((it.file?, it.line.unwrap_or(0))));
                let (file, line) = place.unwrap_or_default();
                Symbol { name: name.unwrap_or_default(), file: without_dots(file).into(), line }
            });
            each.collect()
        })
    }
}
