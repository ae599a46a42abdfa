//! Names the frames at an address, for each format that records only addresses.

use std::collections::BTreeSet;
#[cfg(feature = "perf-data")]
use std::sync::Arc;

use super::address::{Mapping, name_by_address};
#[cfg(feature = "perf-data")]
use crate::binaries::{Binaries, Binary, Symbol, Wanted};
use crate::reader::{FrameKey, Reading, RunBuilder, StrId};

/// After this many binaries, the rest are only counted.
const MOST_NAMED: usize = 5;

/// A mapped file, as an input identifies it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Image {
    pub path: StrId,
    pub build_id: StrId,
    /// 0 if it is unknown.
    pub inode: u64,
}

pub struct Symbolizer<'a> {
    #[cfg(feature = "perf-data")]
    search: Search<'a>,
    #[cfg(not(feature = "perf-data"))]
    search: std::marker::PhantomData<&'a ()>,
    /// Each binary that was not found, and why.
    missing: BTreeSet<String>,
}

#[cfg(feature = "perf-data")]
struct Search<'a> {
    binaries: &'a Binaries,
    recorded: std::time::SystemTime,
    found: crate::reader::Counted<hashbrown::HashMap<Image, Option<Arc<Binary>>>>,
}

impl<'a> Symbolizer<'a> {
    /// Appends the frames at an address in a process, the innermost first. Without a symbol, that
    /// is one frame which keeps the address.
    pub fn add_frames(
        &mut self,
        mapping: &Mapping<Image>,
        address: u64,
        run: &mut RunBuilder,
        frames: &mut Vec<FrameKey>,
    ) {
        let module = run.module(mapping.file.path, mapping.file.build_id);
        let mut frame = FrameKey { module, ..FrameKey::default() };
        #[cfg(feature = "perf-data")]
        if let Some((binary, address)) = self.locate(mapping, address, run)
            && let symbols @ [_, ..] = &*binary.symbols(address)
        {
            return frames.extend((1..).zip(symbols).map(
                |(depth, Symbol { name, file, line })| {
                    let (name, file, inlined) =
                        (run.string(name), run.string(file), depth < symbols.len());
                    FrameKey { name, file, line: *line, inlined, ..frame }
                },
            ));
        }
        name_by_address(&mut frame, mapping.unrelocated(address, run.text(mapping.file.path)), run);
        frames.push(frame);
    }

    pub fn finish(self, reading: &mut Reading) {
        let mut missing = Vec::from_iter(self.missing.iter().take(MOST_NAMED).cloned());
        if let more @ 1.. = self.missing.len() - missing.len() {
            missing.push(format!("{more} more are missing"));
        }
        if !missing.is_empty() {
            let missing = missing.join("; ");
            reading.warn(format_args!(
                "some frames have only addresses, since {missing}; name the files that ran with --binary"
            ));
        }
    }

    #[cfg(not(feature = "perf-data"))]
    pub fn new(_: &Reading<'a>) -> Symbolizer<'a> {
        Symbolizer { search: std::marker::PhantomData, missing: BTreeSet::new() }
    }
}

#[cfg(feature = "perf-data")]
impl<'a> Symbolizer<'a> {
    pub fn new(reading: &Reading<'a>) -> Symbolizer<'a> {
        let recorded = reading.modified.unwrap_or_else(std::time::SystemTime::now);
        let search = Search { binaries: reading.binaries, recorded, found: Default::default() };
        Symbolizer { search, missing: BTreeSet::new() }
    }

    /// The binary that was mapped at an address, and its own address there.
    pub fn locate(
        &mut self,
        mapping: &Mapping<Image>,
        address: u64,
        run: &RunBuilder,
    ) -> Option<(Arc<Binary>, u64)> {
        let (image, Search { binaries, recorded, found }) = (mapping.file, &mut self.search);
        let offset = mapping.offset_of(address).filter(|_| image.path != StrId::EMPTY)?;
        let binary = found.entry(image).or_insert_with(|| {
            let (path, build_id) = (run.text(image.path), run.text(image.build_id));
            let found =
                binaries.find(&Wanted { path, build_id, inode: image.inode, recorded: *recorded });
            // What is in brackets, such as `[vdso]`, is no file that a user could name.
            let why = found.as_ref().err().filter(|_| !path.starts_with('['));
            self.missing.extend(why.map(|why| format!("{path} {why}")));
            found.ok()
        });
        binary.as_ref().and_then(|it| Some((it.clone(), it.own_address(address, offset)?)))
    }
}
