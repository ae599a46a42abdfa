//! What a checkout says of the files of a merge's coverage.

use hashbrown::HashMap;
use profdata_core::raw::{Fact, Item, Keys, Located, Locator, Reported, StrId, split_tag};

use super::paths::Mapper;

/// The stored paths that the checkout renames, or of which it leaves something out.
pub fn locate(
    keys: &Keys,
    locator: &dyn Locator,
    rules: &[(String, String)],
) -> HashMap<StrId, Located> {
    let (sites, mut mapper) = (&keys.rows.coverage, Mapper::new(rules));
    let (mut files, mut last) = (HashMap::<StrId, [Vec<String>; 2]>::new(), None);
    for site in (0..sites.count()).map(|row| sites.get(row)) {
        let rooted = match site.item {
            Item::Fact { fact: fact @ (Fact::Root | Fact::Module), text, .. } => Some((fact, text)),
            _ if last.replace(site.file) == Some(site.file) => continue,
            _ => None,
        };
        let [roots, modules] = files.entry(site.file).or_default();
        match rooted {
            Some((Fact::Root, text)) => {
                roots.extend(
                    keys.strings[text].lines().map(|it| mapper.map(it).unwrap_or(it.into())),
                );
            }
            Some((_, text)) => modules.push(keys.strings[text].to_owned()),
            None => {}
        }
    }
    let mut files = Vec::from_iter(files.into_iter().map(|(id, folders)| {
        let path = split_tag(&keys.strings[id]).0;
        (id, path, mapper.map(path), folders)
    }));
    files.sort_by_key(|file| &keys.strings[file.0]);
    let reported =
        Vec::from_iter(files.iter().map(|(_, path, mapped, [roots, modules])| Reported {
            path: mapped.as_deref().unwrap_or(path),
            roots: roots.iter().map(String::as_str).collect(),
            modules: modules.iter().map(String::as_str).collect(),
        }));
    let each = locator.locate(&reported).into_iter().zip(&files);
    HashMap::from_iter(each.filter_map(|(mut located, (id, path, mapped, folders))| {
        let is_rooted = folders.iter().flatten().any(|folder| folder != ".");
        located.path.take_if(|new| mapped.is_some() || new == path && !is_rooted);
        (located != Located::default()).then_some((*id, located))
    }))
}

/// Whether a file's comments exclude an item.
pub fn excludes(located: &Located, item: Item) -> bool {
    let has = |kind: usize, [first, last]: [u32; 2]| {
        let ranges = &located.excluded_lines[kind];
        ranges
            .get(ranges.partition_point(|it| *it.end() < first))
            .is_some_and(|it| *it.start() <= last)
    };
    match item {
        Item::Line { line }
        | Item::FunctionLines { line, .. }
        | Item::Fact { line: line @ 1.., fact: Fact::Region, .. } => has(0, [line; 2]),
        Item::Branch { line, .. } => has(0, [line; 2]) || has(1, [line; 2]),
        // Go's block begins on the line before its one statement.
        Item::Span(span) if span.covers_lines() && span.statements() == 1 => {
            has(0, [span.start().0, span.start().0.saturating_add(1).min(span.end().0)])
        }
        Item::Span(span) => has(0, [span.start().0; 2]),
        Item::Function { .. } | Item::Fact { .. } => false,
    }
}
