//! One executable or library, from the files that have its code, symbols and debug information.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use hashbrown::HashMap;
use memmap2::Mmap;
use object::{Object, ObjectKind, ObjectSection, ObjectSegment};

use super::SymbolTable;
use super::dwarf::Dwarf;
use super::unwind::CallFrames;
use crate::shape::function_name;

/// One frame at an address.
#[derive(Default)]
pub struct Symbol {
    pub name: String,
    pub file: String,
    pub line: u32,
}

pub struct Binary {
    /// The first has the code.
    files: Vec<Arc<Mmap>>,
    shared: Option<Arc<Mmap>>,
    /// The offsets in the file that are loaded, each with its address. Empty if it is not relocated.
    segments: Vec<(Range<u64>, u64)>,
    source: OnceLock<Mutex<Source>>,
    call_frames: OnceLock<CallFrames>,
}

struct Source {
    table: SymbolTable,
    dwarf: Option<Dwarf>,
    known: HashMap<u64, Arc<[Symbol]>>,
}

fn has(bytes: &[u8], section: &str) -> bool {
    let file = object::File::parse(bytes).ok();
    file.is_some_and(|it| it.section_by_name(section).and_then(|it| it.file_range()).is_some())
}

impl Binary {
    /// All the `files` are of one build.
    pub fn new(mut files: Vec<Mmap>, shared: Option<Mmap>) -> Option<Binary> {
        files.sort_by_key(|file| !has(file, ".text"));
        let code = object::File::parse(&**files.first()?).ok()?;
        let is_relocated = code.kind() != ObjectKind::Executable;
        // A debug file's segments have other offsets than the code had.
        let is_placed = !is_relocated || has(&files[0], ".text");
        if !is_placed || !code.is_little_endian() || code.format() != object::BinaryFormat::Elf {
            return None;
        }
        let segments = code.segments().filter(|_| is_relocated).map(|segment| {
            let (offset, size) = segment.file_range();
            (offset..offset.saturating_add(size), segment.address())
        });
        Some(Binary {
            segments: segments.collect(),
            files: files.into_iter().map(Arc::new).collect(),
            shared: shared.map(Arc::new),
            source: OnceLock::new(),
            call_frames: OnceLock::new(),
        })
    }

    /// Its own address for one in a process, which lies at this offset of the file.
    pub fn own_address(&self, address: u64, offset: u64) -> Option<u64> {
        if self.segments.is_empty() {
            return Some(address);
        }
        let (offsets, start) = self.segments.iter().find(|it| it.0.contains(&offset))?;
        start.checked_add(offset - offsets.start)
    }

    /// The frames at one of its own addresses, the innermost first.
    pub fn symbols(&self, address: u64) -> Arc<[Symbol]> {
        let source = self.source.get_or_init(|| Mutex::new(self.source()));
        let Source { table, dwarf, known } =
            &mut *source.lock().unwrap_or_else(PoisonError::into_inner);
        let look_up = || {
            let mut frames = dwarf.as_ref().map_or(Vec::new(), |it| it.frames(address));
            // The symbol table names what was really called, such as a clone or one of several
            // functions that the linker folded.
            if let Some((name, _)) = table.find(address) {
                let outer = frames.pop().unwrap_or_default();
                frames.push(Symbol { name: function_name(name), ..outer });
            }
            frames.retain(|frame| !frame.name.is_empty());
            frames.into()
        };
        known.entry(address).or_insert_with(look_up).clone()
    }

    fn source(&self) -> Source {
        let with = |section| self.files.iter().find(|file| has(file, section));
        let parse = |bytes| object::File::parse(bytes).ok();
        let files =
            parse(&***with(".symtab").unwrap_or(&self.files[0])).zip(parse(&**self.files[0]));
        Source {
            table: files
                .map(|(named, code)| SymbolTable::of_binary(&named, &code))
                .unwrap_or_default(),
            dwarf: with(".debug_info").and_then(|file| Dwarf::of(file, self.shared.as_ref())),
            known: HashMap::new(),
        }
    }

    pub fn call_frames(&self) -> &CallFrames {
        self.call_frames.get_or_init(|| CallFrames::of(&self.files))
    }
}

impl fmt::Debug for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binary").field("segments", &self.segments).finish_non_exhaustive()
    }
}
