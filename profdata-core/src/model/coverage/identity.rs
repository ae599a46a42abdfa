//! Tells which stored paths are one source file, and what to call it.
//!
//! This depends only on the merged rows, so merging is associative whatever it decides.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::checkouts::{self, Absolute};
use super::paths::{SEPARATORS, is_absolute, joined, split_tag, with_slashes, without_dots};
use crate::keys::{Fact, Item, Keys, Kind, StrId};

/// Of the roots that one report gives, only this many are compared.
const MOST_ROOTS: usize = 64;
/// A longer root is no real folder, and is not copied for each of its files.
const LONGEST_ROOT: usize = 4096;

/// One source file.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// The rows of each of its stored paths.
    pub parts: Vec<Range<usize>>,
    /// The texts of the root facts under which its name is its path.
    pub roots: Vec<StrId>,
}

/// A stored path.
struct Part<'a> {
    rows: Range<usize>,
    name: Cow<'a, str>,
    tag: &'a str,
    /// With its modules, which tell files apart in the same way.
    roots: Vec<StrId>,
    is_of_module: bool,
}

/// The files by name.
pub fn files(keys: &Keys) -> BTreeMap<String, Identity> {
    let sites = &keys.rows.coverage;
    let parts = Vec::from_iter(sites.by_file().map(|rows| {
        let (name, tag) = split_tag(&keys.strings[sites.get(rows.start).file]);
        let of = |wanted: Fact| facts(keys, &rows, wanted);
        let roots = of(Fact::Root).chain(of(Fact::Module)).collect();
        let is_of_module = of(Fact::Root).next().is_none();
        Part { name: without_dots(name), tag, roots, is_of_module, rows }
    }));
    let mut sets = DisjointSets::new(parts.len());
    if parts.iter().any(|part| !part.roots.is_empty()) {
        join_rooted(keys, &parts, &mut sets);
        join_rootless(keys, &parts, &mut sets);
    }
    join_checkouts(keys, &parts, &mut sets);
    let mut groups = vec![Vec::new(); parts.len()];
    for (at, part) in parts.iter().enumerate() {
        groups[sets.find(at)].push(part);
    }
    groups.retain(|group| !group.is_empty());
    named(keys, &groups)
}

/// The texts of a stored path's facts of one kind.
fn facts<'k>(
    keys: &'k Keys,
    rows: &Range<usize>,
    wanted: Fact,
) -> impl Iterator<Item = StrId> + use<'k> {
    let sites = &keys.rows.coverage;
    sites.of_kind(rows.clone(), Kind::Fact).filter_map(move |row| match sites.get(row).item {
        Item::Fact { fact, text, .. } if fact == wanted => Some(text),
        _ => None,
    })
}

fn join_checkouts(keys: &Keys, parts: &[Part], sets: &mut DisjointSets) {
    let sites = &keys.rows.coverage;
    let is_alone = |part: &Part| facts(keys, &part.rows, Fact::OnlyOfItsName).eq([StrId(0)]);
    let mut names = HashSet::new();
    let mut alone = parts.iter().filter(|part| is_alone(part));
    if alone.all(|part| names.insert(part.name.rsplit(SEPARATORS).next())) {
        return;
    }
    let absolute = parts.iter().enumerate().filter(|(_, part)| is_absolute(&part.name));
    let files = Vec::from_iter(absolute.map(|(item, part)| {
        let mut code = DefaultHasher::new();
        for row in part.rows.clone() {
            match sites.get(row).item {
                Item::Line { line } => line.hash(&mut code),
                Item::Span(span) => span.start().hash(&mut code),
                _ => {}
            }
        }
        Absolute {
            item,
            path: &part.name,
            code: code.finish(),
            is_only_of_its_name: is_alone(part),
        }
    }));
    checkouts::join(&files, sets);
}

/// Joins the parts with one full path, and those with one name and the same lines.
fn join_rooted(keys: &Keys, parts: &[Part], sets: &mut DisjointSets) {
    let (mut by_path, mut by_lines, mut by_folder) =
        (HashMap::new(), HashMap::new(), HashMap::new());
    let (mut folder_ids, mut folders_of) = (HashMap::new(), HashMap::new());
    for (at, part) in parts.iter().enumerate() {
        let name = with_slashes(&part.name);
        let same_name = *by_lines.entry((name.clone(), "")).or_insert(at);
        if part.roots.is_empty() {
            sets.join_by(&mut by_path, name, at);
            continue;
        }
        sets.join_by(&mut by_lines, (name.clone(), part.tag), at);
        for &root in &part.roots {
            let text = &keys.strings[root];
            let folders: &Vec<usize> = folders_of.entry(root).or_insert_with(|| {
                let folders = text.lines().take(MOST_ROOTS).map(|folder| {
                    let new = folder_ids.len();
                    let folder = with_slashes(without_dots(folder).trim_end_matches(SEPARATORS));
                    *folder_ids.entry(folder).or_insert(new)
                });
                folders.collect()
            });
            folders
                .iter()
                .for_each(|&folder| sets.join_by(&mut by_folder, (folder, same_name), at));
            // Under one of several roots, a name could spell another file's path by chance.
            if folders.len() == 1 && text.len() <= LONGEST_ROOT {
                sets.join_by(&mut by_path, with_slashes(&joined(text, &name)), at);
            }
        }
    }
}

/// Joins a path without a root to the rooted file of that name or, if there are several, to the one
/// with the same lines.
fn join_rootless(keys: &Keys, parts: &[Part], sets: &mut DisjointSets) {
    let lines = |part: &Part| {
        let sites = &keys.rows.coverage;
        sites.of_kind(part.rows.clone(), Kind::Line).map(|row| sites.get(row).item)
    };
    let mut rooted: HashMap<&str, Vec<(usize, &Part)>> = HashMap::new();
    for (at, part) in parts.iter().enumerate().filter(|(_, part)| !part.roots.is_empty()) {
        rooted.entry(&part.name).or_default().push((sets.find(at), part));
    }
    for (at, part) in parts.iter().enumerate().filter(|(_, part)| part.roots.is_empty()) {
        let Some(others) = rooted.get(&*part.name) else { continue };
        let is_one_file = others.iter().all(|other| other.0 == others[0].0);
        if let Some(same) = others.iter().find(|it| is_one_file || lines(it.1).eq(lines(part))) {
            sets.join(same.0, at);
        }
    }
}

/// A file goes by its longest name, with its root in front if another file has that name too.
fn named(keys: &Keys, groups: &[Vec<&Part>]) -> BTreeMap<String, Identity> {
    let leaders = Vec::from_iter(groups.iter().filter_map(|group| {
        group.iter().max_by_key(|it| (!it.roots.is_empty(), it.name.len(), Reverse(&it.name)))
    }));
    let mut bearers: HashMap<&str, usize> = HashMap::new();
    leaders.iter().for_each(|leader| *bearers.entry(&leader.name).or_default() += 1);

    let mut files: BTreeMap<String, Identity> = BTreeMap::new();
    for (group, leader) in groups.iter().zip(leaders) {
        let alike = group.iter().filter(|part| part.name == leader.name);
        let mut roots = Vec::from_iter(alike.flat_map(|part| &part.roots).copied());
        roots.sort_unstable();
        roots.dedup();
        let name = match roots.first().filter(|_| bearers[&*leader.name] > 1) {
            Some(&first) => {
                roots.clear();
                let text = keys.strings[first].chars().take(LONGEST_ROOT);
                joined(&String::from_iter(text.take_while(|&it| it != '\n')), &leader.name)
            }
            None => leader.name.to_string(),
        };
        if leader.is_of_module {
            roots.clear();
        }
        let file = files.entry(name).or_default();
        file.parts.extend(group.iter().map(|part| part.rows.clone()));
        file.roots.extend(roots);
    }
    files
}

/// Union-find: each item's parent.
pub struct DisjointSets(Vec<usize>);

impl DisjointSets {
    pub fn new(items: usize) -> DisjointSets {
        DisjointSets((0..items).collect())
    }

    pub fn find(&mut self, mut item: usize) -> usize {
        while self.0[item] != item {
            self.0[item] = self.0[self.0[item]];
            item = self.0[item];
        }
        item
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b);
    }

    /// Joins `item` to the first that had this key.
    fn join_by<K: Eq + Hash>(&mut self, firsts: &mut HashMap<K, usize>, key: K, item: usize) {
        self.join(*firsts.entry(key).or_insert(item), item);
    }
}
