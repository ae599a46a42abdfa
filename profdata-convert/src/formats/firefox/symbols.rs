//! The `.syms.json` that `samply record --unstable-presymbolicate` leaves beside a profile.

use std::io::ErrorKind;
use std::path::Path;

use hashbrown::HashMap;
use serde::Deserialize;

use crate::reader::{Counted, Fault, Interner, Reading, StrId};
use crate::text::json::{Json, Text, Whole};

/// A library, and an offset in it.
type Address = (StrId, u64);

/// How the name of such a file ends.
pub const SUFFIX: &str = ".syms.json";

#[derive(Deserialize)]
struct Library<'a> {
    #[serde(borrow)]
    debug_id: Text<'a>,
    symbol_table: Vec<Symbol>,
    /// An address, and the index of its symbol.
    known_addresses: Vec<[Whole<u32>; 2]>,
}

#[derive(Deserialize)]
struct Symbol {
    symbol: Whole<u32>,
    /// Innermost first. They may be those of another address in the function, so only the file of
    /// the outermost is sure.
    frames: Option<Vec<Inlined>>,
}

#[derive(Deserialize)]
struct Inlined {
    file: Option<Whole<u32>>,
}

#[derive(Default)]
pub struct Symbols {
    strings: Counted<Vec<StrId>>,
    /// By a library's id and an address: the indices of the function's name and file.
    functions: Counted<HashMap<Address, (u32, Option<u32>)>>,
}

/// A library's id, which the profile and the symbols spell differently.
pub fn library_id(id: &[u8], texts: &mut Interner) -> StrId {
    let digits = id.iter().filter(|byte| byte.is_ascii_hexdigit()).take(32);
    texts.string(Vec::from_iter(digits.map(u8::to_ascii_uppercase)))
}

impl Symbols {
    /// Those of the input, or none if it has no such file. The profile may be compressed since.
    pub fn beside(reading: &Reading, texts: &mut Interner) -> Result<Symbols, Fault> {
        let stem = reading.path().and_then(Path::file_stem).map(Path::new);
        let stems = stem.into_iter().chain(stem.and_then(Path::file_stem).map(Path::new));
        for mut name in stems.map(|stem| stem.as_os_str().to_owned()) {
            name.push(SUFFIX);
            let read = match reading.open_beside(&name) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => Err(error.into()),
                Ok(mut file) => Symbols::read(Json::new(&mut file), texts),
            };
            let path = reading.path().unwrap_or(Path::new("")).with_file_name(name);
            let error = |fault: Fault| fault.in_input(&path.to_string_lossy(), super::CODEC.reader);
            return read.map_err(|fault| Fault::Other(error(fault).into()));
        }
        Ok(Symbols::default())
    }

    fn read(mut json: Json, texts: &mut Interner) -> Result<Symbols, Fault> {
        let mut symbols = Symbols::default();
        json.members(|json, key| match key {
            "string_table" => json.each(|json| {
                symbols.strings.push(texts.string(json.value::<Text>()?.0));
                Ok(())
            }),
            "data" => json.each(|json| {
                let library: Library = json.value()?;
                let id = library_id(&library.debug_id.0, texts);
                symbols.functions.extend(library.known_addresses.iter().filter_map(
                    |[address, at]| {
                        let Symbol { symbol, frames } = library.symbol_table.get(at.0 as usize)?;
                        let file =
                            frames.iter().flatten().last().and_then(|it| Some(it.file.as_ref()?.0));
                        Some(((id, address.0.into()), (symbol.0, file)))
                    },
                ));
                Ok(())
            }),
            _ => json.skip(),
        })?;
        json.finish().map(|()| symbols)
    }

    /// The name and the file of the function at an address.
    pub fn find(&self, library: StrId, address: u64) -> Option<[StrId; 2]> {
        let &(name, file) = self.functions.get(&(library, address))?;
        let text = |at: u32| self.strings.get(at as usize).copied();
        Some([text(name)?, file.and_then(text).unwrap_or_default()])
    }
}
