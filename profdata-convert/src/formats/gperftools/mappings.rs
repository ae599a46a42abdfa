//! The text that ends a profile: the process's mappings, as in `/proc/self/maps`.

use std::io::Read;

use crate::formats::address::Mapping;
use crate::formats::symbolizer::Image;
use crate::reader::{Counted, Fault, Lines, RunBuilder, StrId};

/// Linux's `PATH_MAX`. Each frame looks at its module's path, so a longer one is not taken.
const MAX_PATH_BYTES: usize = 4096;

/// The executable mappings, by address.
#[derive(Default)]
pub struct Mappings {
    sorted: Counted<Vec<Mapping<Image>>>,
}

impl Mappings {
    /// The format has readers ignore the lines that they do not know.
    pub fn read(text: &mut dyn Read, run: &mut RunBuilder) -> Result<Mappings, Fault> {
        let (mut lines, mut mappings, mut build) = (Lines::new(text), Mappings::default(), None);
        while let Some((_, line)) = lines.next_filled()? {
            let line = String::from_utf8_lossy(line.trim_ascii_start());
            if let Some(path) = line.strip_prefix("build=") {
                build = Some(path.to_owned()).filter(|path| path.len() <= MAX_PATH_BYTES);
            } else if let Some(mapping) = parse(&line, build.as_deref(), run) {
                mappings.sorted.push(mapping);
            }
        }
        mappings.sorted.sort_by_key(|mapping| mapping.start);
        Ok(mappings)
    }

    pub fn is_empty(&self) -> bool {
        self.sorted.is_empty()
    }

    /// The mapping that holds an address, or an empty one.
    pub fn find(&self, address: u64) -> Mapping<Image> {
        let found = Mapping::find(&self.sorted, address);
        found.filter(|it| it.file.path != StrId::EMPTY).copied().unwrap_or_default()
    }
}

/// `00400000-00402000 r-xp 00000000 08:01 7 /opt/app`, where `$build` may stand in the path.
fn parse(mut line: &str, build: Option<&str>, run: &mut RunBuilder) -> Option<Mapping<Image>> {
    let [range, access, offset, _device, inode] = std::array::from_fn(|_| {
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
    if !access.contains('x') || path.len() > MAX_PATH_BYTES {
        return None;
    }
    let file =
        Image { path: run.string(path), inode: inode.parse().unwrap_or(0), ..Image::default() };
    Some(Mapping { start, limit, file_offset: hexadecimal(offset)?, file })
}
