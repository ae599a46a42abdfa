//! A frame, `address symbol+0x1f (module)`, and the source line that may follow it.

use hashbrown::HashMap;
use memchr::memmem;

use super::words::{self, hex, is_digits};
use crate::formats::address::{is_kernel, name_by_address, unrelocated};
use crate::reader::{FrameId, FrameKey, RunBuilder, StrId};
use crate::text::whole_number;

/// Addresses in JIT-compiled code may never repeat, so the cache is cleared at this size.
const MAX_CACHED_BYTES: usize = 64 << 20;
/// About what a text takes as the key of a hash table, apart from its bytes.
const KEY_BYTES: usize = 64;

/// What perf prints for a symbol or a module that it does not know.
pub const UNKNOWN: &str = "[unknown]";

/// A frame as its line has it.
#[derive(Clone, Copy)]
pub struct Printed {
    pub frame: FrameId,
    pub address: u64,
    pub has_module: bool,
}

/// A cache from a line's text to its frame. Most lines repeat, and are then not parsed again.
#[derive(Default)]
pub struct Frames {
    by_text: HashMap<Box<[u8]>, Printed>,
    cached_bytes: usize,
}

impl Frames {
    /// `None` if the text is no frame.
    #[inline]
    pub fn get(&mut self, text: &[u8], run: &mut RunBuilder) -> Option<Printed> {
        self.by_text.get(text).copied().or_else(|| self.add(text, run))
    }

    pub fn is_empty(&self) -> bool {
        self.by_text.is_empty()
    }

    fn add(&mut self, text: &[u8], run: &mut RunBuilder) -> Option<Printed> {
        let word = words::first(text)?;
        let address = hex(word.text)?;
        let (symbol, place) = split_symbol(word.rest);
        let module = without_offset(place);
        let mut key = FrameKey { inlined: module == b"inlined", ..FrameKey::default() };
        if !key.inlined && module != UNKNOWN.as_bytes() {
            let path = run.string(module);
            key.module = run.module(path, StrId::EMPTY);
        }
        let has_module = key.module.0 != 0;
        let lasting = match symbol {
            b"" if !has_module => Some(address),
            b"" | b"[unknown]" if has_module => lasting_address(address, place),
            _ => None,
        };
        match lasting {
            Some(address) => name_by_address(&mut key, address, run),
            None if symbol.is_empty() => key.name = run.string(UNKNOWN),
            None => key.name = run.string(symbol),
        }
        if self.cached_bytes > MAX_CACHED_BYTES {
            *self = Frames::default();
        }
        let frame = Printed { frame: run.keyed_frame(key), address, has_module };
        self.cached_bytes += KEY_BYTES + text.len();
        self.by_text.insert(text.into(), frame);
        Some(frame)
    }
}

/// The address in the module, which `-F +dsoff` prints after it. Without that, a call graph has
/// offsets, and a high address in user space is one of a module loaded at an unknown place.
fn lasting_address(address: u64, place: &[u8]) -> Option<u64> {
    let (module, offset) = place.split_at(without_offset(place).len());
    match offset.strip_prefix(b"+0x").and_then(hex) {
        Some(offset) => Some(unrelocated(address, offset, &String::from_utf8_lossy(module))),
        None => (address >> 32 == 0 || is_kernel(address)).then_some(address),
    }
}

/// Gives inlined frames, for which perf prints no module, that of the frame they are inlined into.
pub fn inherit_module(inlined: &mut [u32], outer: FrameId, run: &mut RunBuilder) {
    let module = run.frame_key(outer).module;
    for frame in inlined {
        let key = run.frame_key(FrameId(*frame));
        *frame = run.keyed_frame(FrameKey { module, ..key }).0;
    }
}

pub fn starts_with_address(text: &[u8]) -> bool {
    words::first(text).is_some_and(|word| hex(word.text).is_some())
}

/// Whether text that starts with an address goes on as only a frame does.
pub fn has_symbol(text: &[u8]) -> bool {
    without_offset(text).len() < text.len() || module_start(text).is_some()
}

/// The symbol without its offset, and the module with its own. Either may be empty.
fn split_symbol(text: &[u8]) -> (&[u8], &[u8]) {
    let Some(open) = module_start(text) else { return (without_offset(text.trim_ascii()), b"") };
    let module = &text[open + 1..];
    let module = &module[..memchr::memrchr(b')', module).unwrap_or(module.len())];
    (without_offset(text[..open].trim_ascii()), module)
}

/// Symbols and paths can both hold spaces and parentheses.
fn module_start(text: &[u8]) -> Option<usize> {
    let openings = || memmem::find_iter(text, b" (").map(|space| space + 1);
    let is_sure = |&open: &usize| {
        without_offset(&text[..open - 1]).len() < open - 1 || text.get(open + 1) == Some(&b'/')
    };
    openings()
        .find(is_sure)
        .or_else(|| last_group(text))
        .or_else(|| openings().find(|&open| text.get(open + 1) == Some(&b'[')))
}

/// Where the parentheses that end the text open, if that is after a space.
fn last_group(text: &[u8]) -> Option<usize> {
    let mut depth = 1usize;
    let open = text.strip_suffix(b")")?.iter().rposition(|&byte| {
        depth = depth + usize::from(byte == b')') - usize::from(byte == b'(');
        depth == 0
    })?;
    text[..open].ends_with(b" ").then_some(open)
}

fn without_offset(text: &[u8]) -> &[u8] {
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_hexdigit()).count();
    text[..text.len() - digits].strip_suffix(b"+0x").unwrap_or(text)
}

/// What `-F +srcline` prints under a frame.
pub struct SourceLine<'a> {
    file: &'a [u8],
    line: u32,
    inlined: bool,
}

impl SourceLine<'_> {
    pub fn parse(line: &[u8]) -> Option<SourceLine<'_>> {
        let whole = line.strip_prefix(b"  ").filter(|text| !text.starts_with(b" "))?;
        let text = whole.strip_suffix(b" (inlined)").unwrap_or(whole);
        let text = match memmem::rfind(text, b" (discriminator ") {
            Some(at) => &text[..at],
            None => text,
        };
        let inlined = whole.ends_with(b" (inlined)");
        let unknown = SourceLine { file: b"", line: 0, inlined };
        // With no debug information, perf prints `module[address]` or `symbol+offset`.
        let at = text.iter().rposition(|byte| b":[+".contains(byte))?;
        match (&text[..at], &text[at..]) {
            (b"??", _) | (_, b":?") => Some(unknown),
            (file, [b':', line @ ..]) => {
                Some(SourceLine { file, line: whole_number(line)?, inlined })
            }
            (_, [b'[', address @ .., b']']) => hex(address).map(|_| unknown),
            (_, [b'+', offset @ ..]) => is_digits(offset).then_some(unknown),
            _ => None,
        }
    }

    pub fn locate(&self, frame: FrameId, run: &mut RunBuilder) -> FrameId {
        let key = run.frame_key(frame);
        let (file, inlined) = (run.string(self.file), key.inlined || self.inlined);
        run.keyed_frame(FrameKey { file, line: self.line, inlined, ..key })
    }
}
