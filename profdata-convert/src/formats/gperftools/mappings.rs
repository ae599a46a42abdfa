//! The text that ends a profile: the process's mappings, as in `/proc/self/maps`.

use std::io::Read;

use crate::formats::address::Mapping;
use crate::reader::{Counted, Fault, Lines};

/// Linux's `PATH_MAX`. Each frame looks at its module's path, so a longer one is not taken.
const MAX_PATH_BYTES: usize = 4096;

/// The executable mappings, by address.
#[derive(Default)]
pub struct Mappings {
    sorted: Counted<Vec<Mapping<Counted<String>>>>,
}

impl Mappings {
    /// The format has readers ignore the lines that they do not know.
    pub fn read(text: &mut dyn Read) -> Result<Mappings, Fault> {
        let (mut lines, mut mappings, mut build) = (Lines::new(text), Mappings::default(), None);
        while let Some((_, line)) = lines.next_filled()? {
            let line = String::from_utf8_lossy(line.trim_ascii_start());
            if let Some(path) = line.strip_prefix("build=") {
                build = Some(path.to_owned()).filter(|path| path.len() <= MAX_PATH_BYTES);
            } else if let Some(mapping) = parse(&line, build.as_deref()) {
                mappings.sorted.push(mapping);
            }
        }
        mappings.sorted.sort_by_key(|mapping| mapping.start);
        Ok(mappings)
    }

    pub fn is_empty(&self) -> bool {
        self.sorted.is_empty()
    }

    /// The module of an address, or `""`, and the address wherever that module is loaded.
    pub fn locate(&self, address: u64) -> (&str, u64) {
        match Mapping::find(&self.sorted, address).filter(|it| !it.path.is_empty()) {
            Some(mapping) => (&mapping.path, mapping.unrelocated(address, &mapping.path)),
            None => ("", address),
        }
    }
}

/// `00400000-00402000 r-xp 00000000 08:01 7 /opt/app`, where `$build` may stand in the path.
fn parse(mut line: &str, build: Option<&str>) -> Option<Mapping<Counted<String>>> {
    let [range, access, offset, _device, _inode] = std::array::from_fn(|_| {
        let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        line = rest.trim_start();
        word
    });
    let hexadecimal = |text| u64::from_str_radix(text, 16).ok();
    let (start, limit) = range.split_once('-')?;
    let (start, limit) = (hexadecimal(start)?, hexadecimal(limit)?);
    let path = line.strip_suffix(" (deleted)").unwrap_or(line);
    let path = match (path.split_once("$build"), build) {
        (Some((before, after)), Some(build))
            if !after.starts_with(|next: char| next.is_alphanumeric() || next == '_') =>
        {
            [before, build, after].concat()
        }
        _ => path.to_owned(),
    };
    let mapping =
        Mapping { start, limit, file_offset: hexadecimal(offset)?, path: Counted::from(path) };
    (access.contains('x') && mapping.path.len() <= MAX_PATH_BYTES).then_some(mapping)
}
