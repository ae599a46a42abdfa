//! Turns either section of coverage into rows.

use hashbrown::HashMap;

use super::decode::Sections;
use super::decode_keys::{offset, string_ids};
use super::{malformed, newer, wire};
use crate::keys::{Fact, Item, Keys, Site, Sites};
use crate::{Damage, Span};

pub fn sites(sections: &Sections, keys: &Keys) -> Result<Sites, Damage> {
    let invalid = || malformed("the coverage section holds a value out of range");
    let mut sites = Vec::new();
    if !sections.has(wire::SOURCES) {
        for file in sections.get::<wire::Coverage>(wire::COVERAGE)?.files {
            let first = sites.len();
            add_items(&file, keys, &mut sites).ok_or_else(invalid)?;
            locate_functions(&mut sites[first..]);
        }
        return Ok(sites.into_iter().collect());
    }
    let string = string_ids(keys);
    for wire::Source { file, facts } in sections.get::<wire::Sources>(wire::SOURCES)?.files {
        add_items(&file, keys, &mut sites).ok_or_else(invalid)?;
        for wire::Fact { kind, line, text } in facts {
            let fact =
                *Fact::ALL.get(kind as usize).ok_or_else(|| newer(format!("fact {kind}")))?;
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

fn add_items(
    wire::File { path, items }: &wire::File,
    keys: &Keys,
    sites: &mut Vec<Site>,
) -> Option<()> {
    let text = string_ids(keys);
    let file = text(*path)?;
    let mut last = 0;
    let mut step = |by| offset(last, by).inspect(|&line| last = line);
    for item in items {
        let item = match *item {
            wire::Item::Line { line_step } => Item::Line { line: step(line_step)? },
            wire::Item::Function { name } => Item::Function { name: text(name)? },
            wire::Item::FunctionLines { name, line, end_line } => {
                Item::FunctionLines { name: text(name)?, line, end_line }
            }
            wire::Item::Branch { line_step, block, branch, evaluated } => {
                let (block, branch) = (text(block)?, text(branch)?);
                Item::Branch { line: step(line_step)?, block, branch, evaluated }
            }
            wire::Item::Span {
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
