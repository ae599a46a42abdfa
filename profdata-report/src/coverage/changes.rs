//! What changed in each source file's coverage.

use std::collections::BTreeMap;

use profdata_core::{FileCoverage, ProfileData};
use serde::Serialize;

use super::files::{find, paths_of};
use super::lines::{Lines, as_pairs, hit_and_missed, size, within, without};
use super::patch::{Covered, FileChange, Patch};
use super::{Share, Shares, among};
use crate::Error;
use crate::matching::Extent;

/// How the coverage of one file differs. Lines are ranges, each as its first and last. With a
/// patch they have the head's numbers.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileChanges {
    #[serde(serialize_with = "as_pairs")]
    #[cfg_attr(test, schemars(with = "Vec<(u32, u32)>"))]
    pub newly_covered: Lines,
    #[serde(serialize_with = "as_pairs")]
    #[cfg_attr(test, schemars(with = "Vec<(u32, u32)>"))]
    pub no_longer_covered: Lines,
    /// Code that only the head has, and that did not run.
    #[serde(serialize_with = "as_pairs")]
    #[cfg_attr(test, schemars(with = "Vec<(u32, u32)>"))]
    pub newly_missed: Lines,
    pub coverage: BothShares,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
}

/// The coverage of two sides. A side that lacks the file has none.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BothShares {
    pub base: Option<Shares>,
    pub head: Option<Shares>,
}

impl BothShares {
    pub(crate) fn sides(&self) -> [Shares; 2] {
        [self.base, self.head].map(Option::unwrap_or_default)
    }
}

impl FileChanges {
    /// The lines that changed, under their headings.
    pub(crate) fn lists(&self) -> [(&'static str, &Lines); 3] {
        [
            ("newly covered", &self.newly_covered),
            ("no longer covered", &self.no_longer_covered),
            ("new and missed", &self.newly_missed),
        ]
    }

    pub(crate) fn count(&self) -> u64 {
        self.lists().iter().map(|list| size(list.1)).sum()
    }
}

/// A file's path, how many of its lines ran on each side, and what changed.
pub(crate) type Compared<'a> = (&'a str, [i128; 2], FileChanges);

/// A file on both sides, and what the patch does to it.
#[derive(Default)]
pub(crate) struct Versions<'a, 'p> {
    pub files: [Option<FileCoverage<'a>>; 2],
    pub change: Option<&'p FileChange>,
}

/// Each file of either side. What is doubtful goes into `notes`.
pub(crate) fn compare<'a>(
    profiles: [&'a ProfileData; 2],
    patch: Option<&Patch>,
    notes: &mut Vec<String>,
) -> Result<Vec<Compared<'a>>, Error> {
    let all = pair(profiles, patch, notes)?.into_iter();
    Ok(all.map(|(path, versions)| versions.compare(path, patch.is_some())).collect())
}

/// Pairs the files of two sides, under the head's paths.
pub(crate) fn pair<'a, 'p>(
    profiles: [&'a ProfileData; 2],
    patch: Option<&'p Patch>,
    notes: &mut Vec<String>,
) -> Result<BTreeMap<&'a str, Versions<'a, 'p>>, Error> {
    let [base, head] = profiles.map(|it| among([it]).map(|all| Vec::from_iter(all.files())));
    let (base, head) = (base?, head?);
    let mut paths = Vec::from_iter(base.iter().map(FileCoverage::path));
    let in_head = Vec::from_iter(head.iter().map(FileCoverage::path));
    for (found, &path) in find(&base, &in_head, Extent::Whole).iter().zip(&in_head) {
        match found.only() {
            Some(at) => paths[at] = path,
            None if found.paths.is_empty() => {}
            None => {
                let candidates = paths_of(&base, found);
                notes.push(Error::AmbiguousPath { path: path.into(), candidates }.to_string());
            }
        }
    }
    let mut changes = vec![None; base.len()];
    if let Some(patch) = patch {
        let covered = |files: &[FileCoverage], side| {
            let each = patch.match_side(files, side).into_iter();
            Vec::from_iter(each.filter_map(|(path, change, covered)| match covered {
                Covered::As(at) => Some((path, (at, change))),
                _ => None,
            }))
        };
        let (old, new) = (covered(&base, 0), BTreeMap::from_iter(covered(&head, 1)));
        // A patch that touches only tests matches no covered file and still changes coverage, so
        // this is a note and not an error.
        if old.is_empty() && new.is_empty() {
            notes.push(patch.unmatched(&head, Vec::new()).to_string());
        }
        for (_, (at, change)) in old {
            let followed = change.paths[1].as_deref().and_then(|path| new.get(path));
            paths[at] = followed.map_or(paths[at], |new| in_head[new.0]);
            changes[at] = Some(change);
        }
    }
    let of_head = |file: &FileCoverage<'a>| Versions { files: [None, Some(*file)], change: None };
    let mut all = BTreeMap::from_iter(head.iter().map(|file| (file.path(), of_head(file))));
    for ((file, path), change) in base.into_iter().zip(paths).zip(changes) {
        let is_taken = all.get(path).is_some_and(|it| it.files[0].is_some());
        let versions = all.entry(if is_taken { file.path() } else { path }).or_default();
        (versions.files[0], versions.change) = (Some(file), change);
    }
    Ok(all)
}

impl<'a> Versions<'a, '_> {
    /// If the patch changes the file, the base's share of the lines that stay.
    pub(crate) fn kept_lines(&self) -> Option<Share> {
        let (change, before) = (self.change?, hit_and_missed(self.files[0].as_ref()?));
        let [hit, missed] = before.map(|lines| size(&change.shift(&lines)));
        Some(Share { found: hit + missed, hit, lists_only_hits: false })
    }

    fn compare(&self, path: &'a str, has_patch: bool) -> Compared<'a> {
        let [base, [hit, missed]] =
            self.files.map(|file| file.as_ref().map(hit_and_missed).unwrap_or_default());
        let sizes = [&base[0], &hit].map(|lines| size(lines).into());
        let [was_hit, was_missed] =
            base.map(|lines| self.change.map(|change| change.shift(&lines)).unwrap_or(lines));
        // With a patch, line numbers are mapped to the head's, so a deleted line is not lost
        // coverage.
        let lists_misses = !self.files[1].is_some_and(|file| file.lists_only_hits());
        let no_longer_covered = match has_patch && lists_misses {
            true => was_hit.iter().flat_map(|range| within(&missed, range.clone())).collect(),
            false => without(&was_hit, &hit),
        };
        let is_renamed = self.change.is_some_and(|it| it.paths[0] != it.paths[1]);
        let old_path = self.files[0].filter(|_| is_renamed && self.files[1].is_some());
        let [base, head] = self.files.map(|file| file.as_ref().map(Shares::of_file));
        let changes = FileChanges {
            newly_covered: without(&hit, &was_hit),
            newly_missed: without(&without(&missed, &was_missed), &was_hit),
            no_longer_covered,
            coverage: BothShares { base, head },
            renamed_from: old_path.map(|file| file.path().to_owned()),
        };
        (path, sizes, changes)
    }
}
