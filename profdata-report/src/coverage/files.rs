//! Finds a covered file by the end of its path.

use hashbrown::HashMap;
use profdata_core::raw::SEPARATORS;
use profdata_core::{Coverage, FileCoverage};

use crate::Error;

/// The parts of a path, with `.` and `..` worked out.
pub(crate) fn parts(path: &str) -> Vec<&str> {
    resolved(path.split(SEPARATORS))
}

fn resolved<'a>(all: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut parts = Vec::new();
    for part in all {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts
}

pub(crate) fn shared_end(a: &[&str], b: &[&str]) -> usize {
    a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
}

/// How well two paths agree. More is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fit {
    pub parts: usize,
    pub is_whole: bool,
}

pub(crate) struct FileIndex<'a> {
    pub files: Vec<FileCoverage<'a>>,
    /// By file name: a file's position, with its path under each of its roots.
    by_name: HashMap<&'a str, Vec<(usize, Vec<&'a str>)>>,
}

impl<'a> FileIndex<'a> {
    pub(crate) fn new(coverage: &'a Coverage) -> FileIndex<'a> {
        let files = Vec::from_iter(coverage.files());
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (at, file) in files.iter().enumerate() {
            let mut roots = Vec::from_iter(file.roots());
            roots.extend(roots.is_empty().then_some(""));
            for root in roots {
                let texts = [root, file.path()].into_iter();
                let path = resolved(texts.flat_map(|text| text.split(SEPARATORS)));
                by_name.entry(path.last().copied().unwrap_or("")).or_default().push((at, path));
            }
        }
        FileIndex { files, by_name }
    }

    /// Finds the file whose path has `path` as a suffix, or is a suffix of it. The longest match
    /// wins. A tie goes to the file whose root folder contains the others' roots, since only that
    /// can be the project's root.
    pub(crate) fn find(&self, path: &str) -> Result<Option<(usize, Fit)>, Error> {
        let wanted = parts(path);
        let named = wanted.last().and_then(|name| self.by_name.get(name)).into_iter().flatten();
        let mut matches = Vec::from_iter(named.filter_map(|(at, known)| {
            let parts = shared_end(known, &wanted);
            let fit = Fit { parts, is_whole: known.len() == wanted.len() };
            let root = &known[..known.len() - parts];
            (parts == known.len().min(wanted.len())).then_some((*at, fit, root))
        }));
        let best = matches.iter().map(|each| each.1).max();
        matches.retain(|each| Some(each.1) == best);
        let Some(&(at, fit, root)) = matches.iter().min_by_key(|each| each.2.len()) else {
            return Ok(None);
        };
        let is_below = |other: &[&str]| other.len() > root.len() && other.starts_with(root);
        if matches.iter().all(|other| other.0 == at || is_below(other.2)) {
            return Ok(Some((at, fit)));
        }
        matches.dedup_by_key(|each| each.0);
        let candidates = matches.iter().map(|each| self.files[each.0].path().to_owned());
        Err(Error::AmbiguousPath { path: path.to_owned(), candidates: candidates.collect() })
    }
}
