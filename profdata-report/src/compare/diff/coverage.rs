//! What changed in each source file's coverage.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use profdata_core::{FileCoverage, Unit};

use super::{DiffRow, ModeDiff, Pair};
use crate::coverage::among;
use crate::coverage::files::FileIndex;
use crate::coverage::lines::{Lines, hit_and_missed, size, within, without};
use crate::coverage::share::{Share, Shares};
use crate::patch::FileChange;
use crate::{CoverageKind, Error, Patch};

/// How one file differs. With a patch, lines have the head's numbers.
#[derive(Clone, Debug, Default)]
pub struct LineChanges {
    pub newly_covered: Lines,
    pub no_longer_covered: Lines,
    /// Code that the base did not have, and that did not run.
    pub newly_missed: Lines,
    /// `None` on a side that lacks the file.
    pub shares: [Option<Shares>; 2],
    pub renamed_from: Option<String>,
}

impl LineChanges {
    pub fn count(&self) -> u64 {
        size(&self.newly_covered) + size(&self.no_longer_covered) + size(&self.newly_missed)
    }

    pub fn is_change(&self) -> bool {
        self.count() > 0 || self.shares[0] != self.shares[1] || self.renamed_from.is_some()
    }

    pub fn status(&self) -> Option<&'static str> {
        match self.shares {
            [None, _] => Some("new"),
            [_, None] => Some("removed"),
            _ => self.renamed_from.as_ref().map(|_| "renamed"),
        }
    }
}

/// Both sides' shares, with enough decimals to differ if they do.
pub fn spell_shares(shares: [Share; 2]) -> [String; 2] {
    let differ =
        |&decimals: &u32| shares[0].percent_with(decimals) != shares[1].percent_with(decimals);
    let decimals = (1..10).find(differ).unwrap_or(1);
    shares.map(|share| share.spell(decimals))
}

impl ModeDiff<'_> {
    /// The totals of both sides, if this is coverage.
    pub(crate) fn coverage_totals(&self) -> Option<[Shares; 2]> {
        let files = || self.rows.iter().filter_map(|row| row.lines.as_deref());
        files().next()?;
        Some([0, 1].map(|side| files().filter_map(|file| file.shares[side]).sum()))
    }

    /// For each kind that a side has, as in `100.0% (2/2) → 40.0% (2/5)`.
    pub(crate) fn coverage_changes(&self) -> Vec<(CoverageKind, String)> {
        let totals = self.coverage_totals().unwrap_or_default();
        let kinds = totals.into_iter().sum::<Shares>().kinds().into_iter();
        kinds.map(|kind| (kind, spell_shares(totals.map(|it| it.get(kind))).join(" → "))).collect()
    }
}

/// A file on both sides, and what the patch does to it.
#[derive(Default)]
struct Versions<'a, 'p> {
    files: [Option<FileCoverage<'a>>; 2],
    change: Option<&'p FileChange>,
}

pub fn compare<'a>(diff: &mut ModeDiff<'a>, patch: Option<&Patch>) -> Result<(), Error> {
    let [base, head] = diff.sides.profiles.map(|profile| among([profile]).map(FileIndex::new));
    let (base, head) = (base?, head?);
    let mut all: BTreeMap<&'a str, Versions> = BTreeMap::new();
    let (mut before, mut new_paths) = (vec![None; base.files.len()], BTreeMap::new());
    if let Some(patch) = patch {
        let (old, new) = (patch.match_side(&base, 0)?, patch.match_side(&head, 1)?);
        // A patch that touches only tests matches no covered file and still changes coverage, so
        // this is a note and not an error.
        if old.is_empty() && new.is_empty() {
            diff.notes.push(patch.unmatched(&head, Vec::new()).to_string());
        }
        diff.notes.extend(new.notes());
        let changed = head.files.iter().zip(new.changes);
        new_paths
            .extend(changed.filter_map(|(file, it)| Some((it?.paths[1].as_ref()?, file.path()))));
        before = old.changes;
    }
    for file in &head.files {
        all.entry(file.path()).or_default().files[1] = Some(*file);
    }
    for (file, change) in base.files.iter().zip(before) {
        let followed = change.and_then(|change| new_paths.get(change.paths[1].as_ref()?).copied());
        let versions = all.entry(followed.unwrap_or(file.path())).or_default();
        (versions.files[0], versions.change) = (Some(*file), change);
    }

    let mut total = [0; 2];
    for (path, versions) in all {
        let (sizes, lines) = versions.compare(patch.is_some());
        total = [0, 1].map(|side| total[side] + sizes[side]);
        diff.rows.push(DiffRow::named(path, &Unit::COUNT, sizes, None, Some(lines)));
    }
    diff.rows.sort_by_cached_key(|row| Reverse(row.lines.as_deref().map(LineChanges::count)));
    (diff.metric, diff.total) = (Some("covered lines"), Some(Pair::new(&Unit::COUNT, total, None)));
    Ok(())
}

impl Versions<'_, '_> {
    /// How many lines ran on each side, and what changed.
    fn compare(&self, has_patch: bool) -> ([i128; 2], LineChanges) {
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
        let changes = LineChanges {
            newly_covered: without(&hit, &was_hit),
            newly_missed: without(&without(&missed, &was_missed), &was_hit),
            no_longer_covered,
            shares: self.files.map(|file| file.as_ref().map(Shares::of_file)),
            renamed_from: old_path.map(|file| file.path().to_owned()),
        };
        (sizes, changes)
    }
}
