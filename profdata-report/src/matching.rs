//! The one resolver of coverage's paths, against a checkout, a patch or another report.
//!
//! A path that ends like a file votes for a mapping from the rest of itself to the rest of the
//! file's path. Only the mappings that the other paths do not contradict are used. Time is linear
//! in the number of the paths' parts.

use std::hash::Hash;

use hashbrown::{HashMap, HashSet};
use profdata_core::raw::{Reported, SEPARATORS, is_absolute};

use crate::code::{GO, JVM, family};

/// The first part of an absolute path.
const TOP: &str = "/";
/// Where runtimes and package managers keep code that is not the project's.
const LIBRARY_FOLDERS: [&str; 16] = [
    "/usr/lib/",
    "/usr/lib64/",
    "/usr/include/",
    "/usr/share/",
    "/usr/local/lib/",
    "/usr/local/go/",
    "/lib/python",
    "/Lib/",
    "/site-packages/",
    "/dist-packages/",
    "/node_modules/",
    "/gems/",
    "/pkg/mod/",
    "/.cargo/",
    "/rustc/",
    "/lib/ruby/",
];
/// A project may be tested as a package that is installed in one of these.
const INSTALLED: [&str; 2] = ["site-packages", "dist-packages"];

/// How much of a project the files are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    Whole,
    Part,
}

/// How well a path fits a file. More is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fit {
    is_exact: bool,
    /// For a package's path: its parts that agree, and the folders that its module is named after.
    package: (usize, usize),
    /// Whether some path can only be explained by this mapping. If none can, its votes.
    support: (bool, usize),
}

/// What a reported path stands for.
#[derive(Clone, Debug)]
pub(crate) enum Match {
    None,
    File(usize, Fit),
    /// Any one of these, or perhaps none.
    Unsure(Vec<usize>),
    /// A path of the project at which there is no file.
    Missing(String),
}

/// The reported paths that stand for a file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Claimants {
    pub paths: Vec<usize>,
    /// `None` if they only may.
    fit: Option<Fit>,
}

impl Claimants {
    pub(crate) fn only(&self) -> Option<usize> {
        self.paths.first().copied().filter(|_| self.paths.len() == 1 && self.fit.is_some())
    }
}

pub(crate) fn is_library(path: &str) -> bool {
    let is_in_one = |path: String| LIBRARY_FOLDERS.iter().any(|folder| path.contains(folder));
    !path.is_empty() && is_in_one(format!("/{}", path.replace('\\', "/")))
}

/// The parts of a path under a folder, with `.` and `..` worked out.
pub(crate) fn parts<'a>(folder: &'a str, path: &'a str) -> Vec<&'a str> {
    let folder = if is_absolute(path) { "" } else { folder };
    let mut parts = Vec::from_iter((is_absolute(path) || is_absolute(folder)).then_some(TOP));
    for part in folder.split(SEPARATORS).chain(path.split(SEPARATORS)) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop_if(|last| *last != TOP),
            _ => parts.push(part),
        }
    }
    parts
}

/// The ways to read a path: under each root, and without Go's major version or a JVM module.
fn spellings<'a>(file: &Reported<'a>) -> Vec<Vec<&'a str>> {
    let mut all = Vec::from_iter(file.roots.iter().map(|root| parts(root, file.path)));
    let (bare, family) = (parts("", file.path), family(file.path));
    let is_version = |it: &str| it.strip_prefix('v').is_some_and(|it| it.parse::<u32>().is_ok());
    if let Some(at) = bare.iter().position(|it| family == GO && is_version(it)) {
        all.push([&bare[..at], &bare[at + 1..]].concat());
    }
    let in_module =
        file.modules.iter().filter_map(|it| file.path.strip_prefix(it)?.strip_prefix('/'));
    all.extend(in_module.map(|path| parts("", path)));
    all.extend((file.roots.is_empty() || family == JVM).then_some(bare));
    all
}

/// A reported path as one list of parts.
struct Spelling<'a> {
    of: usize,
    family: &'a str,
    parts: Vec<&'a str>,
    is_library: bool,
}

impl<'a> Spelling<'a> {
    /// The folders that it is in, outermost first.
    fn folders(&self) -> impl Iterator<Item = Folder<'_>> {
        let first = usize::from(self.parts.first() == Some(&TOP));
        (first..self.parts.len()).map(|end| (self.family, &self.parts[..end]))
    }

    fn is_package(&self) -> bool {
        self.family == JVM && self.parts.first() != Some(&TOP)
    }
}

/// A reported folder. Each family of languages has its own, since it has its own producer.
type Folder<'a> = (&'a str, &'a [&'a str]);

/// That a path is a file, because `from` stands for `to`.
#[derive(Clone, Copy)]
struct Claim<'a> {
    path: &'a Spelling<'a>,
    file: usize,
    from: Folder<'a>,
    to: &'a [&'a str],
}

impl Claim<'_> {
    fn shared(&self) -> usize {
        self.path.parts.len() - self.from.1.len()
    }

    fn is_exact(&self) -> bool {
        self.from.1 == self.to
    }
}

/// For each key, how many reported paths have it. They must come in order.
fn tally<K: Hash + Eq>(keys: impl Iterator<Item = (K, usize)>) -> HashMap<K, usize> {
    let mut counts = HashMap::<K, (usize, Option<usize>)>::new();
    for (key, path) in keys {
        let (count, last) = counts.entry(key).or_default();
        *count += usize::from(last.replace(path) != Some(path));
    }
    counts.into_iter().map(|(key, (count, _))| (key, count)).collect()
}

/// The files' paths, from their last parts back.
#[derive(Default)]
struct SuffixTrie<'a> {
    children: HashMap<(usize, &'a str), usize>,
    /// For each node but the root: the files that end so, and the one that has no other parts.
    nodes: Vec<(Vec<usize>, Option<usize>)>,
}

impl<'a> SuffixTrie<'a> {
    fn insert(&mut self, file: usize, parts: &[&'a str]) {
        let mut node = usize::MAX;
        for (at, part) in parts.iter().enumerate().rev() {
            node = *self.children.entry((node, part)).or_insert(self.nodes.len());
            self.nodes.resize_with(self.nodes.len().max(node + 1), Default::default);
            self.nodes[node].0.push(file);
            self.nodes[node].1 = self.nodes[node].1.or((at == 0).then_some(file));
        }
    }

    /// The files that end like a path, each with the number of parts that agree.
    fn candidates(&self, path: &[&'a str], may_both_differ: bool) -> Vec<(usize, usize)> {
        let (mut node, mut shared, mut found) = (usize::MAX, 0, Vec::new());
        for part in path.iter().rev() {
            let Some(&child) = self.children.get(&(node, *part)) else { break };
            (node, shared) = (child, shared + 1);
            found.extend(self.nodes[node].1.map(|file| (file, shared - usize::from(*part == TOP))));
        }
        match self.nodes.get(node) {
            Some((files, whole)) if shared == path.len() || may_both_differ && files.len() == 1 => {
                found
                    .extend(files.iter().filter(|it| Some(**it) != *whole).map(|&it| (it, shared)));
            }
            _ => {}
        }
        found
    }
}

/// Finds the file that each reported path stands for.
pub(crate) fn resolve(reported: &[Reported], files: &[&str], extent: Extent) -> Vec<Match> {
    let paths = Vec::from_iter(reported.iter().enumerate().flat_map(|(of, file)| {
        spellings(file).into_iter().map(move |parts| {
            let is_library = is_library(&parts.join("/"));
            Spelling { of, family: family(file.path), parts, is_library }
        })
    }));
    let names = HashSet::<&str>::from_iter(paths.iter().filter_map(|it| it.parts.last().copied()));
    let files = Vec::from_iter(files.iter().map(|path| {
        let is_named = path.rsplit(SEPARATORS).next().is_some_and(|name| names.contains(name));
        if is_named { parts("", path) } else { Vec::new() }
    }));
    let own = paths.iter().filter(|path| !path.is_library);
    let sizes = tally(own.flat_map(|path| path.folders().map(|folder| (folder, path.of))));
    let mut claims = claims(&paths, &files, extent);
    drop_contradicted(&mut claims, &sizes, extent, files.len());

    let mut matches = vec![Match::None; reported.len()];
    if extent == Extent::Whole {
        apply_mappings(&paths, &files, &mut claims, &mut matches);
    }
    let votes = tally(claims.iter().map(|it| ((it.from, it.to), it.path.of)));
    let by_path = || claims.chunk_by(|a, b| a.path.of == b.path.of);
    let forced = by_path().filter(|all| all.iter().all(|it| it.file == all[0].file)).flatten();
    let forced = HashSet::<_>::from_iter(forced.map(|it| (it.from, it.to)));
    for all in by_path() {
        let modules =
            Vec::from_iter(reported[all[0].path.of].modules.iter().map(|it| it.to_lowercase()));
        let fit = |claim: &Claim| {
            let names_module =
                |it: &&&str| modules.iter().any(|name| name.ends_with(&it.to_lowercase()));
            let package = (claim.shared(), claim.to.iter().filter(names_module).count());
            let mapping = (claim.from, claim.to);
            Fit {
                is_exact: claim.is_exact(),
                package: if claim.path.is_package() { package } else { (0, 0) },
                support: match forced.contains(&mapping) {
                    _ if claim.path.is_package() => (true, 0),
                    true => (true, 0),
                    false => (false, votes[&mapping]),
                },
            }
        };
        let best = all.iter().map(fit).max().unwrap_or_default();
        let winners = Vec::from_iter(all.iter().filter(|claim| fit(claim) == best));
        let (first, count) = (winners[0], votes[&(winners[0].from, winners[0].to)]);
        // With few files to go by, a lone match may be a namesake in a subfolder.
        let has_outsiders =
            first.path.folders().next().and_then(|it| sizes.get(&it)) > sizes.get(&first.from);
        let is_weak = first.shared() == 1 || first.path.parts[0] != TOP && first.from.0 != GO;
        let is_lone = extent == Extent::Part && count == 1 && has_outsiders && is_weak;
        matches[first.path.of] = match winners.iter().all(|it| it.file == first.file) {
            true if !is_lone || first.path.is_package() => {
                Match::File(first.file, Fit { support: (true, count), ..best })
            }
            _ => Match::Unsure(winners.iter().map(|it| it.file).collect()),
        };
    }
    matches
}

fn claims<'a>(paths: &'a [Spelling], files: &'a [Vec<&str>], extent: Extent) -> Vec<Claim<'a>> {
    let mut trie = SuffixTrie::default();
    files.iter().enumerate().for_each(|(file, parts)| trie.insert(file, parts));
    let mut claims = Vec::new();
    for path in paths {
        // Kotlin's folders leave out the root package, and Java's may not.
        let is_java = path.parts.last().is_some_and(|name| name.ends_with(".java"));
        let may_differ = if path.is_package() { !is_java } else { extent == Extent::Whole };
        for (file, shared) in trie.candidates(&path.parts, may_differ) {
            let [from, to] = [&path.parts, &files[file]].map(|it| &it[..it.len() - shared]);
            let is_source_root =
                |it: &&str| ["kotlin", "java", "scala", "groovy", "src"].contains(it);
            let is_possible = match from.last() {
                _ if from == to => true,
                Some(_) if path.is_package() => to.last().is_none_or(is_source_root),
                Some(last) if path.is_library => {
                    INSTALLED.contains(last) || !is_library(&(from.join("/") + "/"))
                }
                _ => true,
            };
            claims.extend(is_possible.then_some(Claim {
                path,
                file,
                from: (path.family, from),
                to,
            }));
        }
    }
    claims
}

/// Drops the mappings of a folder whose files are mostly not the project's, and those of a folder
/// inside another that is mapped.
fn drop_contradicted(
    claims: &mut Vec<Claim>,
    sizes: &HashMap<Folder, usize>,
    extent: Extent,
    files: usize,
) {
    if extent == Extent::Whole {
        let found = tally(claims.iter().map(|it| (it.from, it.path.of)));
        let votes = tally(claims.iter().map(|it| ((it.from, it.to), it.path.of)));
        claims.retain(|it| {
            let is_guess = it.shared() == 1 && !it.to.is_empty() && !it.from.1.is_empty();
            let is_known = 2 * found[&it.from] >= sizes.get(&it.from).copied().unwrap_or(0);
            it.is_exact()
                || it.path.is_package()
                || is_known && (!is_guess || votes[&(it.from, it.to)] > 1 || files == 1)
        });
    }
    let exact = tally(claims.iter().filter(|it| it.is_exact()).map(|it| (it.from, it.path.of)));
    let is_common = |it: &Claim| 2 * exact[&it.from] >= sizes.get(&it.from).copied().unwrap_or(0);
    let mapped =
        claims.iter().filter(|it| !it.is_exact() || extent == Extent::Part || is_common(it));
    let mapped = HashSet::<Folder>::from_iter(mapped.map(|it| it.from));
    claims.retain(|it| {
        let mut outer = it.path.folders().take_while(|folder| folder.1.len() < it.from.1.len());
        let is_nested = !it.path.is_library && outer.any(|folder| mapped.contains(&folder));
        let is_below_root = extent == Extent::Part && exact.contains_key(&it.from);
        it.is_exact() || it.path.is_package() || !is_nested && !is_below_root
    });
}

/// Tries the strongest mapping of each folder on all its paths, since the ends of some tell nothing.
fn apply_mappings<'a>(
    paths: &'a [Spelling],
    files: &'a [Vec<&str>],
    claims: &mut Vec<Claim<'a>>,
    matches: &mut [Match],
) {
    let mut strongest = HashMap::<Folder, (usize, &[&str])>::new();
    let mapped = claims.iter().filter(|it| !it.path.is_package() && !it.from.1.is_empty());
    for ((from, to), votes) in tally(mapped.map(|it| ((it.from, it.to), it.path.of))) {
        let best = strongest.entry(from).or_default();
        *best = (votes, to).max(*best);
    }
    let numbers = HashMap::<&[&str], usize>::from_iter(files.iter().map(Vec::as_slice).zip(0..));
    for path in paths.iter().filter(|path| !path.is_library) {
        let Some((from, to)) = path.folders().find_map(|it| Some((it, strongest.get(&it)?.1)))
        else {
            continue;
        };
        let mapped = [to, &path.parts[from.1.len()..]].concat();
        match numbers.get(&mapped[..]) {
            Some(&file) => claims.push(Claim { path, file, from, to }),
            None => matches[path.of] = Match::Missing(mapped.join("/")),
        }
    }
    claims.sort_by_key(|claim| claim.path.of);
}

/// For each of `files` files, the paths that fit it best.
pub(crate) fn claimants(matches: &[Match], files: usize) -> Vec<Claimants> {
    let mut all = vec![Claimants::default(); files];
    for (path, found) in matches.iter().enumerate() {
        let (files, fit) = match found {
            Match::File(file, fit) => (std::slice::from_ref(file), Some(*fit)),
            Match::Unsure(files) => (&files[..], None),
            Match::None | Match::Missing(_) => continue,
        };
        for &file in files {
            let known = &mut all[file];
            if fit > known.fit {
                *known = Claimants { paths: Vec::new(), fit };
            }
            known
                .paths
                .extend((fit == known.fit && known.paths.last() != Some(&path)).then_some(path));
        }
    }
    all
}
