//! Pairs a patch's files with the checkout's, and with covered files.

use hashbrown::HashSet;
use profdata_core::FileCoverage;
use profdata_core::raw::Reported;

use super::{FileChange, Patch};
use crate::coverage::files::{find, paths_of};
use crate::matching::{Extent, Match, resolve};
use crate::{Checkout, Error};

/// The coverage that a changed file has.
pub(crate) enum Covered {
    No,
    /// By its position among the covered files.
    As(usize),
    /// One of these covered paths, or perhaps none.
    Unsure(Vec<String>),
}

impl Patch {
    /// Sets the checkout that holds the patch's new side. It settles which file a path means, and
    /// gives the text around the added lines, the exclusions and the project's settings.
    #[must_use]
    pub fn in_checkout(mut self, checkout: Checkout) -> Patch {
        let new = Vec::from_iter(self.files.iter().filter_map(|change| change.paths[1].as_deref()));
        if !new.iter().all(|path| checkout.has(path)) {
            // As `git diff --relative` gives, the paths may begin in a subfolder.
            let reported =
                Vec::from_iter(new.iter().map(|&path| Reported { path, ..Reported::default() }));
            let own = Vec::from_iter(checkout.files().iter().map(String::as_str));
            let found = resolve(&reported, &own, Extent::Whole);
            if !found.iter().any(|it| matches!(it, Match::File(..))) {
                return self;
            }
            for (change, found) in
                self.files.iter_mut().filter(|it| it.paths[1].is_some()).zip(found)
            {
                let Match::File(file, _) = found else { continue };
                let old = change.paths[1].clone();
                let same = change.paths.iter_mut().filter(|path| **path == old);
                same.for_each(|path| *path = Some(own[file].to_owned()));
            }
        }
        Patch { checkout: Some(checkout), ..self }
    }

    /// Each file that is there before the change (side 0) or after it (side 1), with its path.
    pub(crate) fn match_side(
        &self,
        files: &[FileCoverage],
        side: usize,
    ) -> Vec<(&str, &FileChange, Covered)> {
        let changes = self.files.iter().filter_map(|it| Some((it.paths[side].as_deref()?, it)));
        let mut paths = Vec::from_iter(changes.clone().map(|change| change.0));
        let changed = HashSet::<&str>::from_iter(paths.iter().copied());
        let others = self.checkout.iter().flat_map(Checkout::files).map(String::as_str);
        paths.extend(others.filter(|path| !changed.contains(path)));
        let extent = if self.checkout.is_some() { Extent::Whole } else { Extent::Part };
        Vec::from_iter(changes.zip(find(files, &paths, extent)).map(|((path, change), found)| {
            let covered = match found.only() {
                Some(file) => Covered::As(file),
                None if found.paths.is_empty() => Covered::No,
                None => Covered::Unsure(paths_of(files, &found)),
            };
            (path, change, covered)
        }))
    }

    pub(crate) fn unmatched(&self, files: &[FileCoverage], sources: Vec<String>) -> Error {
        let (name, covered) = (self.name.clone(), files.first().map(|it| it.path().into()));
        Error::PatchUnmatched { name, files: self.files.len(), sources, covered }
    }
}
