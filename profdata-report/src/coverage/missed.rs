//! The code that did not run.

use std::cmp::Reverse;

use profdata_core::{Coverage, FileCoverage};
use serde::Serialize;

use super::lines::{Lines, as_pairs, hit_and_missed, joined, size, touches};
use super::{CoverageKind, Shares};

/// What did not run in one file.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MissedFile {
    pub path: String,
    pub coverage: Shares,
    /// Ranges of lines, each as its first and last.
    #[serde(serialize_with = "as_pairs")]
    #[cfg_attr(test, schemars(with = "Vec<(u32, u32)>"))]
    pub missed: Lines,
    pub partly_taken: Vec<PartlyTaken>,
    pub never_called: Vec<String>,
}

/// A line that ran without taking all its branches.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PartlyTaken {
    pub line: u32,
    pub found: usize,
    pub hit: usize,
}

/// The lines, other than the `missed`, that did not take all their branches.
pub(crate) fn partly_taken(file: &FileCoverage, missed: &Lines) -> Vec<PartlyTaken> {
    Vec::from_iter(file.branches().chunk_by(|a, b| a.line() == b.line()).filter_map(|same| {
        let hit = same.iter().filter(|branch| branch.count() > Some(0)).count();
        let (line, found) = (same[0].line(), same.len());
        (hit < found && !touches(missed, line..=line)).then_some(PartlyTaken { line, found, hit })
    }))
}

/// The totals, and the files that missed something, with the most missed lines first.
pub(crate) fn files(coverage: &Coverage, kind: Option<CoverageKind>) -> (Shares, Vec<MissedFile>) {
    let mut files = Vec::from_iter(coverage.files().map(|file| {
        let [_, mut missed] = hit_and_missed(&file);
        let partly_taken = partly_taken(&file, &missed);
        if kind == Some(CoverageKind::Statements) {
            // A statement can be missed on a line that ran.
            let spans = file.spans().filter(|each| each.1 == 0 && each.0.statements() > 0);
            let starts = spans.map(|(span, _)| span.start().0..=span.start().0);
            missed = joined(missed.into_iter().chain(starts));
        }
        let uncalled = file.functions().into_iter().filter(|function| function.count() == 0);
        let never_called = uncalled.map(|function| function.name().to_owned()).collect();
        let (path, coverage) = (file.path().to_owned(), Shares::of_file(&file));
        MissedFile { path, coverage, missed, partly_taken, never_called }
    }));
    let total = files.iter().map(|file| file.coverage).sum();
    files.retain(|it| it.missed.len() + it.partly_taken.len() + it.never_called.len() > 0);
    files.sort_by_cached_key(|file| Reverse((size(&file.missed), file.partly_taken.len())));
    (total, files)
}
