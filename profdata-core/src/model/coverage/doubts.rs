//! Warnings that merged coverage figures may mislead.

use std::collections::BTreeSet;

use super::{Coverage, FileCoverage};
use crate::keys::{Fact, Item, Kind};

/// After this many files, the rest are only counted.
const MOST_NAMED: usize = 20;

impl Coverage {
    /// What a reader of the figures should know, in words: that runs measured different versions
    /// of a source file, or that the branches taken are a lower bound.
    pub fn doubts(&self) -> Vec<String> {
        self.version_conflicts().into_iter().chain(self.lower_bound()).collect()
    }

    #[doc(hidden)]
    pub fn version_conflicts(&self) -> Vec<String> {
        let mut conflicts = self.files().filter_map(|it| Some((it.path(), it.version_conflict()?)));
        let mut sentences =
            Vec::from_iter(conflicts.by_ref().take(MOST_NAMED).map(|(path, sign)| {
                format!("the runs seem to have measured different versions of {path}: {sign}")
            }));
        if let more @ 1.. = conflicts.count() {
            sentences.push(format!("the same goes for {more} more source files"));
        }
        sentences
    }

    fn lower_bound(&self) -> Option<String> {
        let lines: usize = self.files().map(|file| file.unsure_branches().len()).sum();
        let plural = if lines == 1 { "" } else { "s" };
        (lines > 0).then(|| {
            format!(
                "the branches taken are a lower bound: on {lines} line{plural}, it is not \
                 known whether runs took the same ones"
            )
        })
    }
}

impl FileCoverage<'_> {
    /// A sign that runs measured different versions of the file.
    #[doc(hidden)]
    pub fn version_conflict(&self) -> Option<String> {
        let has_runs = self.profile.metadata.runs() > 1;
        self.other_checksum().or_else(|| has_runs.then(|| self.moved_code())?)
    }

    fn other_checksum(&self) -> Option<String> {
        let versions = self.facts(Fact::Version);
        let mut lines =
            Vec::from_iter(versions.map(|(line, it)| (line, it.starts_with(Fact::LISTED))));
        lines.sort_unstable();
        lines.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| match pair[0].0 {
            0 => "they describe it differently".to_owned(),
            line => format!("line {line} has two checksums"),
        })
    }

    fn moved_code(&self) -> Option<String> {
        self.overlapping_blocks().or_else(|| self.moved_function()).or_else(|| self.shifted_lines())
    }

    /// Go's blocks do not overlap in one version.
    fn overlapping_blocks(&self) -> Option<String> {
        self.facts(Fact::CounterMode).next()?;
        let blocks = || self.spans().map(|(span, _)| span).filter(|span| span.covers_lines);
        let (a, b) = blocks().zip(blocks().skip(1)).find(|(a, b)| b.start() < a.end())?;
        Some(format!("the blocks {a} and {b} overlap"))
    }

    fn moved_function(&self) -> Option<String> {
        if self.has(Fact::Namesakes) {
            return None;
        }
        let places = || {
            self.items(Kind::FunctionLines).filter_map(|(item, _)| match item {
                Item::FunctionLines { name, line, .. } => Some((name, line)),
                _ => None,
            })
        };
        let (a, b) = places().zip(places().skip(1)).find(|(a, b)| a.0 == b.0 && a.1 != b.1)?;
        Some(format!("{} is on line {} and on line {}", &self.strings[a.0], a.1, b.1))
    }

    /// Detects shifted lines. A run may list only part of a file, so two count as different
    /// versions only if each lacks a line within its own range.
    fn shifted_lines(&self) -> Option<String> {
        let stored = &self.profile.keys.rows.coverage;
        let is_root = |row| matches!(stored.get(row).item, Item::Fact { fact: Fact::Root, .. });
        let parts = Some(&self.file.identity.parts).filter(|parts| parts.len() > 1)?;
        let rooted =
            parts.iter().filter(|&rows| stored.of_kind(rows.clone(), Kind::Fact).any(is_root));
        let lists = Vec::from_iter(rooted.map(|rows| {
            let lines = stored.of_kind(rows.clone(), Kind::Line);
            BTreeSet::from_iter(lines.map(|row| stored.get(row).item))
        }));
        let lacks = |ours: &BTreeSet<Item>, theirs: &BTreeSet<Item>| {
            theirs.difference(ours).any(|it| ours.first() < Some(it) && Some(it) < ours.last())
        };
        let is_shifted = |pair: &[_]| lacks(&pair[0], &pair[1]) && lacks(&pair[1], &pair[0]);
        lists.windows(2).any(is_shifted).then(|| "they list different lines".to_owned())
    }
}
