//! The code that did not run.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::ops::RangeInclusive;

use profdata_core::{Coverage, FileCoverage, FilterEffect, Mode, ProfileData};
use serde::Serialize;

use super::CoverageKind;
use super::lines::{Lines, hit_and_missed, joined, pairs, size, spell, touches};
use super::share::{Shares, SharesJson};
use crate::Error;
use crate::filters::sentences;
use crate::json::write_document;
use crate::quantity::{counted, grouped};
use crate::text::{Grid, Prose};

/// The missed lines and partly taken branches of each file, with the most missed lines first.
#[derive(Clone, Debug)]
pub struct Missed {
    pub(crate) total: Shares,
    /// What the table's figures count.
    pub(crate) kind: CoverageKind,
    files: Vec<MissedFile>,
    notes: Vec<String>,
    top: usize,
}

/// What did not run in one file.
#[derive(Clone, Debug)]
pub struct MissedFile {
    path: String,
    shares: Shares,
    lines: Lines,
    branches: Vec<PartlyTaken>,
    functions: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PartlyTaken {
    pub line: u32,
    pub found: usize,
    pub hit: usize,
}

/// The lines, other than the `missed`, that did not take all their branches.
pub fn partly_taken(file: &FileCoverage, missed: &Lines) -> Vec<PartlyTaken> {
    Vec::from_iter(file.branches().chunk_by(|a, b| a.line() == b.line()).filter_map(|same| {
        let hit = same.iter().filter(|branch| branch.count() > Some(0)).count();
        let (line, found) = (same[0].line(), same.len());
        (hit < found && !touches(missed, line..=line)).then_some(PartlyTaken { line, found, hit })
    }))
}

impl MissedFile {
    fn of(file: &FileCoverage) -> MissedFile {
        let [_, lines] = hit_and_missed(file);
        let functions = file.functions().into_iter().filter(|function| function.count() == 0);
        MissedFile {
            path: file.path().to_owned(),
            shares: Shares::of_file(file),
            branches: partly_taken(file, &lines),
            functions: functions.map(|function| function.name().to_owned()).collect(),
            lines,
        }
    }

    /// The path, as the coverage has it.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The lines that hold code and did not run.
    pub fn lines(&self) -> &[RangeInclusive<u32>] {
        &self.lines
    }

    /// Each line that ran without taking all its branches, with how many it took and has.
    pub fn partly_taken(&self) -> impl Iterator<Item = (u32, usize, usize)> {
        self.branches.iter().map(|each| (each.line, each.hit, each.found))
    }

    /// The names of the functions that were never called.
    pub fn functions(&self) -> &[String] {
        &self.functions
    }

    fn sentence(&self, kind: CoverageKind) -> String {
        let branches = self.partly_taken().map(|(line, hit, of)| format!("{line} ({hit}/{of})"));
        // Missed lines already show where a function was not called.
        let names_functions = kind == CoverageKind::Functions || self.lines.is_empty();
        let parts = [
            ("", spell(&self.lines)),
            ("partly taken: ", Vec::from_iter(branches).join(", ")),
            ("never called: ", if names_functions { self.functions.join(", ") } else { "".into() }),
        ];
        let parts = parts.iter().filter(|part| !part.1.is_empty());
        let parts = Vec::from_iter(parts.map(|(what, places)| format!("{what}{places}")));
        format!("{}: {}", self.path, parts.join("; "))
    }
}

impl Missed {
    /// Lists what the coverage among `profiles` missed. To list a change's lines alone, give it
    /// the result of [`Patch::limit`](crate::Patch::limit).
    ///
    /// # Errors
    ///
    /// [`Error::MissingMode`] if no profile is coverage.
    pub fn new<'a>(profiles: impl IntoIterator<Item = &'a ProfileData>) -> Result<Missed, Error> {
        Ok(Missed::of(super::among(profiles)?, None))
    }

    pub(crate) fn of(coverage: &Coverage, kind: Option<CoverageKind>) -> Missed {
        let mut files = Vec::from_iter(coverage.files().map(|file| MissedFile::of(&file)));
        let total: Shares = files.iter().map(|file| file.shares).sum();
        if kind == Some(CoverageKind::Statements) {
            // A statement can be missed on a line that ran.
            for (missed, file) in files.iter_mut().zip(coverage.files()) {
                let spans = file.spans().filter(|each| each.1 == 0 && each.0.statements() > 0);
                let starts = spans.map(|(span, _)| span.start().0..=span.start().0);
                missed.lines = joined(missed.lines.drain(..).chain(starts));
            }
        }
        files.retain(|it| it.lines.len() + it.branches.len() + it.functions.len() > 0);
        files.sort_by_cached_key(|file| Reverse((size(&file.lines), file.branches.len())));
        let partial = coverage.files().filter(FileCoverage::lists_only_hits).count();
        let mut notes = coverage.doubts();
        notes.extend((partial > 0).then(|| {
            format!("what {} missed is unknown: only what ran is listed", counted(partial, "file"))
        }));
        Missed { total, kind: kind.unwrap_or(total.main_kind()), files, notes, top: usize::MAX }
    }

    /// Shows this many files.
    #[must_use]
    pub fn top(mut self, files: usize) -> Missed {
        self.top = files;
        self
    }

    /// Says in the reports what these filters removed.
    #[must_use]
    pub fn filters(mut self, effects: &[FilterEffect]) -> Missed {
        self.notes.extend(sentences(effects, Mode::Coverage));
        self
    }

    /// The files in which something was missed.
    pub fn files(&self) -> &[MissedFile] {
        &self.files
    }

    pub(crate) fn write_files(&self, out: &mut Prose) -> io::Result<()> {
        if self.files.is_empty() {
            return Ok(());
        }
        let mut grid = Grid::new(vec![self.kind.to_string(), "hit".into()], "missed lines");
        for file in self.files.iter().take(self.top) {
            let share = file.shares.get(self.kind);
            grid.push(vec![share.fraction(), share.percent()], &file.sentence(self.kind));
        }
        out.grid(&grid)?;
        if self.top < self.files.len() {
            let (part, whole) = (grouped(self.top), counted(self.files.len(), "file"));
            out.line(&format!("showing the {part} of {whole} that missed most"))?;
        }
        Ok(())
    }

    fn write(&self, mut out: Prose) -> Result<(), Error> {
        out.headline(&self.total.sentence())?;
        self.write_files(&mut out)?;
        let main = self.total.get(self.kind);
        if self.files.is_empty() && main.whole() > Some(0) {
            out.line("no line was missed")?;
        }
        self.notes.iter().try_for_each(|note| out.line(note))?;
        Ok(out.finish()?)
    }

    /// Writes the list for a terminal.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_text(&self, mut out: impl Write) -> Result<(), Error> {
        self.write(Prose::text(&mut out))
    }

    /// Writes a summary for a pull request.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_markdown(&self, mut out: impl Write) -> Result<(), Error> {
        self.write(Prose::markdown(&mut out))
    }

    pub(crate) fn files_json(&self) -> Vec<MissedJson<'_>> {
        Vec::from_iter(self.files.iter().take(self.top).map(|file| MissedJson {
            path: &file.path,
            coverage: file.shares.json(),
            missed: pairs(&file.lines),
            partly_taken: &file.branches,
            never_called: &file.functions,
        }))
    }

    /// Writes JSON in the shape of `schemas/missed.json`.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_json(&self, out: impl Write) -> Result<(), Error> {
        let (coverage, files) = (self.total.json(), self.files_json());
        Ok(write_document(&MissedDocument { coverage, files, notes: &self.notes }, out)?)
    }
}

/// What `profdata show --missed --json` prints. Later releases may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct MissedDocument<'a> {
    /// The totals, by kind: lines, functions, branches and statements.
    coverage: SharesJson,
    /// Those that missed something, with the most missed lines first.
    files: Vec<MissedJson<'a>>,
    notes: &'a [String],
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MissedJson<'a> {
    path: &'a str,
    coverage: SharesJson,
    /// Ranges of lines, each as its first and last.
    missed: Vec<(u32, u32)>,
    /// The lines that ran without taking all their branches.
    partly_taken: &'a [PartlyTaken],
    never_called: &'a [String],
}

#[test]
fn the_published_schema_matches_the_output() {
    crate::json::assert_published::<MissedDocument>("missed.json");
}
