//! A sample's frames. Each address is looked up once.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gimli::UnwindContext;
use hashbrown::HashMap;
use profdata_core::limits::{MAX_STACK_DEPTH, MAX_WHOLE_INPUT_BYTES};

use super::header::Header;
use super::processes::Processes;
use super::sample::{Layout, Sample};
use super::unwind::{Architecture, End};
use crate::binaries::unwind::Rule;
use crate::binaries::{Binaries, Binary, SymbolTable, is_running};
use crate::formats::address::{Mapping, is_kernel};
use crate::formats::symbolizer::{Image, Symbolizer};
use crate::reader::{Counted, FrameKey, Reading, RunBuilder, too_deep};

pub const KERNEL: &str = "[kernel.kallsyms]";
/// The module of code that a process generated. perf names it after the process's id.
pub const JIT: &str = "[jit]";

/// A call chain's entries from here on say whose addresses follow.
const FIRST_CONTEXT: u64 = -4095_i64 as u64;
/// The user's part comes in a record of its own, after a cookie.
const DEFERRED: u64 = -640_i64 as u64;

/// Where the kernel was loaded: one of its symbols, with the address that it had.
#[derive(Default)]
pub struct Kernel {
    pub symbol: Vec<u8>,
    pub address: u64,
    pub build_id: String,
}

/// What is known of one address of one mapping.
struct Site {
    /// In `Stacks::frames`.
    frames: Range<usize>,
    code: Option<(Arc<Binary>, u64)>,
    /// Read when a walk first comes here.
    rule: Option<Option<Box<Rule>>>,
}

pub struct Stacks<'a> {
    pub symbolizer: Symbolizer<'a>,
    pub kernel: Kernel,
    /// The kernel's symbols, and how far it had moved from them.
    kernel_symbols: Option<Option<(Arc<SymbolTable>, u64)>>,
    binaries: &'a Binaries,
    folder: Option<&'a Path>,
    perf_maps: HashMap<u32, SymbolTable>,
    /// By the file or the JIT's process, and the place there.
    known: Counted<HashMap<(Image, u32, u64), usize>>,
    sites: Counted<Vec<Site>>,
    frames: Counted<Vec<u32>>,
    context: UnwindContext<usize>,
    /// The sample's frames, leaf first.
    pub stack: Vec<u32>,
    pub lacks_kernel: bool,
}

impl<'a> Stacks<'a> {
    pub fn new(reading: &Reading<'a>) -> Stacks<'a> {
        Stacks {
            symbolizer: Symbolizer::new(reading),
            kernel: Kernel::default(),
            kernel_symbols: None,
            binaries: reading.binaries,
            folder: reading.path().and_then(Path::parent),
            perf_maps: HashMap::new(),
            known: Counted::default(),
            sites: Counted::default(),
            frames: Counted::default(),
            context: UnwindContext::new(),
            stack: Vec::new(),
            lacks_kernel: false,
        }
    }

    /// Fills `self.stack`, and says whether it is known to lack its outer frames.
    pub fn read(
        &mut self,
        (sample, layout): (&Sample, &Layout),
        (header, processes): (&Header, &Processes),
        run: &mut RunBuilder,
    ) -> Result<bool, String> {
        let process = sample.task.unwrap_or_default().0;
        let mut add = |stacks: &mut Self, address: u64| {
            let site = stacks.site(address, process, (header, processes), run);
            stacks.stack.extend_from_slice(&stacks.frames[stacks.sites[site].frames.clone()]);
            if stacks.stack.len() > MAX_STACK_DEPTH { Err(too_deep()) } else { Ok(site) }
        };
        self.stack.clear();
        let (mut is_first, mut has_user, mut is_short) = (true, false, false);
        for address in sample.call_chain.iter().map(|word| u64::from_le_bytes(*word)) {
            match address {
                DEFERRED => {
                    is_short = true;
                    break;
                }
                FIRST_CONTEXT.. => is_first = true,
                // A return address may be on the next line, or in the next function.
                _ => _ = add(self, address.wrapping_sub((!std::mem::take(&mut is_first)).into()))?,
            }
            has_user |= !is_kernel(address);
        }
        if let Some(registers) = sample.registers.filter(|_| !has_user && !sample.stack.is_empty())
        {
            let architecture = Architecture::named(&header.architecture);
            let mut walk =
                architecture.and_then(|it| it.walk(layout.register_mask, registers, sample.stack));
            is_short = true;
            while let Some(frame) = &mut walk {
                let at = add(self, frame.address)?;
                let Site { code, rule, .. } = &mut self.sites[at];
                let code = code.as_ref().map(|(binary, address)| (binary.call_frames(), *address));
                let rule = rule.get_or_insert_with(|| {
                    code.and_then(|(frames, at)| frames.rule(at, &mut self.context)).map(Box::new)
                });
                match frame.step(code.map(|it| it.0).zip(rule.as_deref())) {
                    Ok(()) if processes.find(process, frame.address).is_some() => {}
                    end => (is_short, walk) = (!matches!(end, Err(End::Whole)), None),
                }
            }
        }
        if let Some(address) = sample.address.filter(|_| self.stack.is_empty()) {
            add(self, address)?;
        }
        Ok(is_short)
    }

    #[inline]
    fn site(
        &mut self,
        address: u64,
        process: u32,
        (header, processes): (&Header, &Processes),
        run: &mut RunBuilder,
    ) -> usize {
        let index = processes.find(process, address).filter(|_| !is_kernel(address));
        let mapping = index.map(|at| processes.mappings[at as usize]).unwrap_or_default();
        // Anonymous memory is mapped with its address for an offset.
        let is_generated = index.is_some()
            && mapping.file_offset == mapping.start
            && run.text(mapping.file.path) == JIT;
        let place = mapping.offset_of(address).unwrap_or(address);
        let key = (mapping.file, if is_generated { process } else { 0 }, place);
        if let Some(&site) = self.known.get(&key) {
            return site;
        }
        let name = match is_generated {
            true => self.perf_map(process).find(address).map(|it| run.string(it.0)),
            false if is_kernel(address) => {
                let found = self
                    .kernel_symbols(header)
                    .and_then(|it| it.0.find(address.wrapping_sub(it.1)));
                found.map(|it| run.string(it.0))
            }
            false => None,
        };
        let mapping = match is_kernel(address) {
            true => {
                Mapping { file: Image { path: run.string(KERNEL), ..Image::default() }, ..mapping }
            }
            false => mapping,
        };
        let mut keys = Vec::new();
        match name {
            Some(name) => {
                let module = run.module(mapping.file.path, mapping.file.build_id);
                keys.push(FrameKey { name, module, ..FrameKey::default() });
            }
            None => self.symbolizer.add_frames(&mapping, address, run, &mut keys),
        }
        let first = self.frames.len();
        self.frames.extend(keys.into_iter().map(|key| run.keyed_frame(key).0));
        let code = self.symbolizer.locate(&mapping, address, run);
        self.sites.push(Site { frames: first..self.frames.len(), code, rule: None });
        *self.known.entry(key).or_insert(self.sites.len() - 1)
    }

    /// A map that was moved along with the recording comes before the one in its usual place.
    fn perf_map(&mut self, process: u32) -> &SymbolTable {
        self.perf_maps.entry(process).or_insert_with(|| {
            let folders = self.folder.into_iter().chain([Path::new("/tmp")]);
            let mut paths = folders.map(|folder| folder.join(format!("perf-{process}.map")));
            let (path, mut text) = (paths.find(|path: &PathBuf| path.is_file()), Vec::new());
            if let Some(file) = path.and_then(|path| std::fs::File::open(path).ok()) {
                _ = file.take(MAX_WHOLE_INPUT_BYTES).read_to_end(&mut text);
            }
            SymbolTable::of_perf_map(&text)
        })
    }

    fn kernel_symbols(&mut self, header: &Header) -> Option<&(Arc<SymbolTable>, u64)> {
        let find = || {
            let Kernel { symbol, address, build_id } = &self.kernel;
            let (table, is_ours) = self.binaries.kernel(build_id)?;
            let shift = address.wrapping_sub(table.address_of(symbol).filter(|_| *address != 0)?);
            // With no build id, only the release and the random load address tell the kernel.
            let is_same = is_ours && shift == 0 && is_running(&header.os_release);
            (is_same || !build_id.is_empty()).then_some((table, shift))
        };
        let found = self.kernel_symbols.get_or_insert_with(find);
        self.lacks_kernel = found.is_none();
        found.as_ref()
    }
}
