//! The `libs` of a profile.

use serde::Deserialize;

use super::symbols::library_id;
use crate::formats::address::Mapping;
use crate::reader::{Counted, Fault, Interner, StrId};
use crate::text::json::{Json, Number, Text};

#[derive(Deserialize)]
struct Record<'a> {
    #[serde(borrow)]
    path: Option<Text<'a>>,
    name: Option<Text<'a>>,
    #[serde(rename = "breakpadId")]
    id: Option<Text<'a>>,
    start: Option<Number>,
    end: Option<Number>,
    offset: Option<Number>,
}

#[derive(Default)]
pub struct Libraries {
    /// The path and the id of each, in the order of the input.
    pub all: Counted<Vec<[StrId; 2]>>,
    /// By address. Only a Gecko profile needs them.
    mappings: Counted<Vec<Mapping<StrId>>>,
}

impl Libraries {
    pub fn read(json: &mut Json, texts: &mut Interner) -> Result<Libraries, Fault> {
        let mut libraries = Libraries::default();
        json.each(|json| {
            let record: Record = json.value()?;
            let path = record.path.filter(|path| !path.0.is_empty()).or(record.name);
            let path = texts.string(path.unwrap_or_default().0);
            let [start, limit, file_offset] = [record.start, record.end, record.offset]
                .map(|number| number.and_then(|it| it.0.rounded()?.try_into().ok()).unwrap_or(0));
            libraries.all.push([path, library_id(&record.id.unwrap_or_default().0, texts)]);
            let mapping = Mapping { start, limit, file_offset, file: path };
            libraries.mappings.extend((start < limit).then_some(mapping));
            Ok(())
        })?;
        libraries.mappings.sort_by_key(|mapping| mapping.start);
        Ok(libraries)
    }

    /// The library at a run-time address, and the address within it.
    pub fn locate<'a>(&self, address: u64, texts: &'a Interner) -> Option<(&'a str, u64)> {
        let mapping = Mapping::find(&self.mappings, address)?;
        let path = &texts[mapping.file];
        Some((path, mapping.unrelocated(address, path)))
    }
}
