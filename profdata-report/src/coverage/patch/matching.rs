//! Pairs a patch's files with covered files.

use std::path::Path;

use hashbrown::HashSet;

use super::{FileChange, Patch};
use crate::Error;
use crate::coverage::files::{FileIndex, Fit};

pub(crate) struct Matched<'p> {
    /// For each covered file, what the patch does to it.
    pub changes: Vec<Option<&'p FileChange>>,
    /// The source files that gain lines and have no coverage.
    pub unmeasured: Vec<String>,
    doubts: Vec<String>,
}

impl Matched<'_> {
    pub(crate) fn is_empty(&self) -> bool {
        self.changes.iter().all(Option::is_none)
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = String> {
        let unmeasured = self.unmeasured.iter();
        let named = unmeasured.map(|path| format!("{path} is changed, and has no coverage"));
        named.chain(self.doubts.iter().cloned())
    }
}

impl Patch {
    /// Matches the paths before the change (side 0) or after it (side 1).
    pub(crate) fn match_side(&self, index: &FileIndex, side: usize) -> Result<Matched<'_>, Error> {
        let extensions = index.files.iter().filter_map(|file| Path::new(file.path()).extension());
        let extensions: HashSet<_> = extensions.collect();
        let (mut claims, mut left) = (Vec::new(), Vec::new());
        for change in &self.files {
            let Some(path) = change.paths[side].as_deref() else { continue };
            match index.find(path)? {
                Some((file, fit)) => claims.push((file, fit, path, change)),
                None => left.push((path, change)),
            }
        }
        claims.sort_by_key(|&(file, fit, ..)| (file, std::cmp::Reverse(fit)));

        let (mut changes, mut doubts) = (vec![None; index.files.len()], Vec::new());
        for rivals in claims.chunk_by(|a, b| a.0 == b.0) {
            let (file, fit, path, change) = rivals[0];
            let covered = index.files[file].path();
            let equals =
                Vec::from_iter(rivals.iter().filter(|it| it.1 == fit).map(|it| it.2.into()));
            if equals.len() > 1 {
                return Err(Error::AmbiguousPath { path: covered.into(), candidates: equals });
            }
            if fit == (Fit { parts: 1, is_whole: false }) && path != covered {
                doubts.push(format!("{path} is matched to {covered} by its name alone"));
            }
            changes[file] = Some(change);
            left.extend(rivals[1..].iter().map(|each| (each.2, each.3)));
        }
        left.retain(|(path, change)| {
            let is_source = Path::new(path).extension().is_some_and(|it| extensions.contains(it));
            is_source && !change.added.is_empty()
        });
        let unmeasured = left.into_iter().map(|(path, _)| path.to_owned()).collect();
        Ok(Matched { changes, unmeasured, doubts })
    }

    /// Matches the paths after the change, of which one must have coverage.
    pub(crate) fn match_some(&self, index: &FileIndex) -> Result<Matched<'_>, Error> {
        match self.match_side(index, 1)? {
            matched if matched.is_empty() => Err(self.unmatched(index, matched.unmeasured)),
            matched => Ok(matched),
        }
    }

    pub(crate) fn unmatched(&self, index: &FileIndex, sources: Vec<String>) -> Error {
        let (name, covered) = (self.name.clone(), index.files.first().map(|it| it.path().into()));
        Error::PatchUnmatched { name, files: self.files.len(), sources, covered }
    }
}
