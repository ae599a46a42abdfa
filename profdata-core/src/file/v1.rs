//! What format version 1 stored in another way: lists, strings and coverage. It is only read.

use hashbrown::HashMap;
use serde::Deserialize;

use super::block_coding::fact;
use super::decode_keys::{self, offset, string_ids};
use super::list::{List, Number};
use super::sections::Sections;
use super::wire;
use crate::keys::{FrontCoded, Item, Keys, Site, Sites};
use crate::{Damage, Span};

const COVERAGE: u32 = 7;
const SOURCES: u32 = 9;

#[derive(Deserialize)]
struct Coverage {
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    path: u32,
    items: Vec<StoredItem>,
}

/// A line step is the change from the last line that an item of the same file gave.
#[derive(Deserialize)]
enum StoredItem {
    Line {
        line_step: i64,
    },
    Function {
        name: u32,
    },
    FunctionLines {
        name: u32,
        line: u32,
        end_line: u32,
    },
    Branch {
        line_step: i64,
        block: u32,
        branch: u32,
        evaluated: bool,
    },
    Span {
        line_step: i64,
        column: u32,
        end_line_offset: i64,
        end_column: u32,
        statements: u32,
        covers_lines: bool,
    },
}

/// Takes the place of [`Coverage`] for what that cannot hold.
#[derive(Deserialize)]
struct Sources {
    files: Vec<Source>,
}

#[derive(Deserialize)]
struct Source {
    file: File,
    facts: Vec<StoredFact>,
}

#[derive(Deserialize)]
struct StoredFact {
    kind: u32,
    line: u32,
    text: u32,
}

impl List<'_> for Vec<u64> {
    fn count(&self) -> usize {
        self.len()
    }

    fn is_all_zero(&self) -> bool {
        self.iter().all(|&number| number == 0)
    }

    fn decode_into<T: Number, U>(&self, out: &mut Vec<U>, convert: impl Fn(T) -> U) -> Option<()> {
        T::try_from(self.iter().fold(0, |bits, number| bits | number)).ok()?;
        out.clear();
        out.extend(self.iter().map(|&number| convert(number.try_into().unwrap_or_default())));
        Some(())
    }
}

pub fn strings<'a>(sections: &Sections<'a>) -> Result<Option<FrontCoded<'a>>, Damage> {
    let (lengths, text): (Vec<u32>, &[u8]) = sections.get(wire::STRINGS)?;
    Ok(FrontCoded::new(vec![0; lengths.len()], lengths, text.into()))
}

pub fn sites(sections: &Sections, keys: &Keys) -> Result<Sites, Damage> {
    let invalid = || decode_keys::invalid("coverage");
    let mut sites = Vec::new();
    if !sections.has(SOURCES) {
        for file in sections.get::<Coverage>(COVERAGE)?.files {
            let first = sites.len();
            add_items(&file, keys, &mut sites).ok_or_else(invalid)?;
            locate_functions(&mut sites[first..]);
        }
        return Ok(sites.into_iter().collect());
    }
    let string = string_ids(keys.strings.count());
    for Source { file, facts } in sections.get::<Sources>(SOURCES)?.files {
        add_items(&file, keys, &mut sites).ok_or_else(invalid)?;
        for StoredFact { kind, line, text } in facts {
            let fact = fact(kind)?;
            let (file, text) = string(file.path).zip(string(text)).ok_or_else(invalid)?;
            sites.push(Site { file, item: Item::Fact { line, fact, text } });
        }
    }
    Ok(sites.into_iter().collect())
}

/// In the older section, a name that has a row without lines is one function, at its earliest.
fn locate_functions(file: &mut [Site]) {
    let mut places = HashMap::new();
    for site in &*file {
        if let Item::Function { name } = site.item {
            places.insert(name, (0, 0));
        }
    }
    for site in &*file {
        if let Item::FunctionLines { name, line, end_line } = site.item
            && let Some(place) = places.get_mut(&name)
            && (place.0 == 0 || line < place.0 || *place == (line, 0))
        {
            *place = (line, end_line);
        }
    }
    for site in file {
        if let Item::Function { name } | Item::FunctionLines { name, .. } = site.item
            && let Some(&(line @ 1.., end_line)) = places.get(&name)
        {
            site.item = Item::FunctionLines { name, line, end_line };
        }
    }
}

fn add_items(File { path, items }: &File, keys: &Keys, sites: &mut Vec<Site>) -> Option<()> {
    let text = string_ids(keys.strings.count());
    let file = text(*path)?;
    let mut last = 0;
    let mut step = |by| offset(last, by).inspect(|&line| last = line);
    for item in items {
        let item = match *item {
            StoredItem::Line { line_step } => Item::Line { line: step(line_step)? },
            StoredItem::Function { name } => Item::Function { name: text(name)? },
            StoredItem::FunctionLines { name, line, end_line } => {
                Item::FunctionLines { name: text(name)?, line, end_line }
            }
            StoredItem::Branch { line_step, block, branch, evaluated } => {
                let (block, branch) = (text(block)?, text(branch)?);
                Item::Branch { line: step(line_step)?, block, branch, evaluated }
            }
            StoredItem::Span {
                line_step,
                column,
                end_line_offset,
                end_column,
                statements,
                covers_lines,
            } => {
                let line = step(line_step)?;
                let end_line = offset(line, end_line_offset)?;
                Item::Span(Span { line, column, end_line, end_column, statements, covers_lines })
            }
        };
        sites.push(Site { file, item });
    }
    Some(())
}
