//! Decides what counts of the lines that a patch adds.

use std::fmt;
use std::ops::RangeInclusive;

use hashbrown::HashSet;
use profdata_core::raw::Fact;
use profdata_core::{Coverage, FileCoverage, Span};

use super::matching::Covered;
use super::source::Source;
use super::{FileChange, Patch};
use crate::code::{self, Kind, Language, Line, family};
use crate::coverage::lines::{Lines, joined, line_counts, size, touches};
use crate::error::such_as;
use crate::quantity::counted;
use crate::{Checkout, Error};

/// A source file to which a patch adds lines.
pub(crate) struct Added<'a> {
    pub path: &'a str,
    pub change: &'a FileChange,
    /// `None` if no report lists it.
    pub file: Option<FileCoverage<'a>>,
    /// The added lines that count if they have a count.
    pub lines: Lines,
    /// The counts of those that the report does not list.
    pub inferred: Vec<(u32, u64)>,
}

/// A file whose added code may or may not have run.
pub(crate) struct Unknown<'a> {
    pub path: &'a str,
    /// The most lines that could count.
    pub lines: u64,
    why: Why,
}

enum Why {
    NoReport,
    Ambiguous(Vec<String>),
    OtherVersion(String),
}

impl fmt::Display for Unknown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, family) = (self.path, family(self.path));
        match &self.why {
            Why::NoReport => write!(
                f,
                "no report has any {family}, and {path} gains code; add that report, or exclude the file in profdata.toml"
            ),
            Why::Ambiguous(paths) => write!(
                f,
                "it is not clear which file is {path}{}; --source or --map-path settles it",
                such_as(paths)
            ),
            Why::OtherVersion(sign) => {
                write!(f, "the report may be of another version of {path}: {sign}")
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Survey<'a> {
    pub added: Vec<Added<'a>>,
    pub unknown: Vec<Unknown<'a>>,
    /// Whether any file of the patch has coverage.
    pub is_matched: bool,
    tests: usize,
}

impl Survey<'_> {
    pub(crate) fn unlisted(&self) -> Vec<String> {
        self.added.iter().filter(|it| it.file.is_none()).map(|it| it.path.to_owned()).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.is_matched && self.added.is_empty() && self.unknown.is_empty()
    }

    /// What became of the files that no report lists, and of tests.
    pub(crate) fn notes(&self) -> impl Iterator<Item = String> {
        let unlisted = self.unlisted();
        let missed = (!unlisted.is_empty()).then(|| {
            let files = counted(unlisted.len(), "source file");
            format!(
                "counted as missed the code of {files} that no report lists{}",
                such_as(&unlisted)
            )
        });
        let tests =
            (self.tests > 0).then(|| format!("left out {}", counted(self.tests, "test file")));
        missed.into_iter().chain(tests)
    }

    pub(crate) fn refuse_ambiguity(&self) -> Result<(), Error> {
        self.unknown.iter().try_for_each(|unknown| match &unknown.why {
            Why::Ambiguous(paths) => {
                Err(Error::AmbiguousPath { path: unknown.path.into(), candidates: paths.clone() })
            }
            _ => Ok(()),
        })
    }
}

impl Patch {
    pub(crate) fn survey<'a>(&'a self, coverage: &'a Coverage) -> Survey<'a> {
        let files = Vec::from_iter(coverage.files());
        let measured = HashSet::<&str>::from_iter(files.iter().map(|file| family(file.path())));
        let (settings, mut survey) =
            (self.checkout.as_ref().map(Checkout::settings), Survey::default());
        let is_package =
            |folder: &str| self.checkout.as_ref().is_some_and(|it| it.is_package(folder));
        for (path, change, covered) in self.match_side(&files, 1) {
            survey.is_matched |= matches!(covered, Covered::As(_));
            let has_report = !family(path).is_empty() && measured.contains(family(path));
            let is_source = !matches!(covered, Covered::No)
                || (has_report || Language::of(path).is_some())
                    && !code::is_support(path, is_package);
            if change.added.is_empty() || !is_source || settings.is_some_and(|it| it.excludes(path))
            {
                continue;
            }
            if settings.map_or_else(|| code::is_test(path), |it| it.is_test(path)) {
                survey.tests += 1;
                continue;
            }
            let source = Source::new(self, path, change);
            let code = source.added_code();
            let why = match covered {
                Covered::As(at) => {
                    let file = files[at];
                    let sign =
                        file.version_conflict().or_else(|| source.other_version(&file, change));
                    match sign.filter(|_| source.added().next().is_some()) {
                        Some(sign) => Why::OtherVersion(sign),
                        None => {
                            survey.added.push(Added::listed(path, change, file, &source));
                            continue;
                        }
                    }
                }
                _ if code.is_empty() => continue,
                Covered::Unsure(paths) => Why::Ambiguous(paths),
                Covered::No if !has_report => Why::NoReport,
                Covered::No => {
                    let inferred = code.iter().cloned().flatten().map(|line| (line, 0)).collect();
                    survey.added.push(Added { path, change, file: None, lines: code, inferred });
                    continue;
                }
            };
            survey.unknown.push(Unknown { path, lines: size(&change.added), why });
        }
        survey
    }

    /// For each covered file, the lines whose runs the change may affect: those that it adds, and
    /// the listed lines around a deletion or around added code that is not listed.
    pub(crate) fn affected(
        &self,
        files: &[FileCoverage],
    ) -> Result<(Vec<Lines>, Vec<String>), Error> {
        let (mut affected, mut unlisted, mut is_matched) =
            (vec![Vec::new(); files.len()], Vec::new(), false);
        let measured = HashSet::<&str>::from_iter(files.iter().map(|file| family(file.path())));
        for (path, change, covered) in self.match_side(files, 1) {
            match covered {
                Covered::As(at) => {
                    is_matched = true;
                    affected[at] = around(&files[at], change, &Source::new(self, path, change));
                }
                Covered::Unsure(candidates) => {
                    return Err(Error::AmbiguousPath { path: path.into(), candidates });
                }
                Covered::No => {
                    unlisted.extend(measured.contains(family(path)).then(|| path.to_owned()))
                }
            }
        }
        if is_matched { Ok((affected, unlisted)) } else { Err(self.unmatched(files, unlisted)) }
    }
}

/// A file's listed lines with their counts.
struct Listed(Vec<(RangeInclusive<u32>, u64)>);

impl Listed {
    /// The last listed line that is not after this one, with its count.
    fn up_to(&self, line: u32) -> Option<(u32, u64)> {
        let (lines, count) =
            &self.0[self.0.partition_point(|it| *it.0.start() <= line).checked_sub(1)?];
        Some((line.min(*lines.end()), *count))
    }

    fn from(&self, line: u32) -> Option<u32> {
        Some(line.max(*self.0.get(self.0.partition_point(|it| *it.0.end() < line))?.0.start()))
    }

    fn count(&self, line: u32) -> Option<u64> {
        self.up_to(line).filter(|found| found.0 == line).map(|found| found.1)
    }

    /// The listed line, with its count, of the statement that a line continues.
    fn of_statement(&self, line: Line, spans: &[(Span, u64)]) -> Option<(u32, u64)> {
        // The statement that began last holds no others, if it reaches this far.
        let before = spans.partition_point(|it| it.0.start().0 < line.number).checked_sub(1);
        let leaf = before.map(|at| spans[at]).filter(|(span, _)| {
            let next = spans.get(before.unwrap_or(0) + 1);
            line.number <= span.end().0 && next.is_none_or(|it| it.0.start() >= span.end())
        });
        let first = self.count(line.statement).map(|count| (line.statement, count));
        let nearest = self.up_to(line.number).filter(|found| found.0 >= line.statement);
        leaf.map(|(span, count)| (span.start().0, count)).or(first).or(nearest)
    }
}

fn statements(file: &FileCoverage) -> Vec<(Span, u64)> {
    // LLVM lists each line of a region, except those that were not compiled.
    let spans = file.spans().take(if file.has(Fact::Region) { 0 } else { usize::MAX });
    spans.filter(|(span, _)| span.statements() > 0 && !span.covers_lines()).collect()
}

impl<'a> Added<'a> {
    fn listed(
        path: &'a str,
        change: &'a FileChange,
        file: FileCoverage<'a>,
        source: &Source,
    ) -> Added<'a> {
        let (listed, spans) = (Listed(line_counts(&file)), statements(&file));
        let own = || source.added().filter(|line| !line.is_test);
        let unlisted =
            own().filter(|it| it.kind == Kind::Code && listed.count(it.number).is_none());
        let inferred =
            unlisted.filter_map(|it| Some((it.number, listed.of_statement(it, &spans)?.1)));
        let lines = joined(own().map(|line| line.number..=line.number));
        Added { path, change, file: Some(file), lines, inferred: inferred.collect() }
    }
}

fn around(file: &FileCoverage, change: &FileChange, source: &Source) -> Lines {
    let (listed, spans) = (Listed(line_counts(file)), statements(file));
    let neighbours =
        |next: u32| [listed.up_to(next.saturating_sub(1)).map(|it| it.0), listed.from(next)];
    let added = source.added().flat_map(|line| match listed.count(line.number) {
        Some(_) => [Some(line.number), None],
        None => match listed.of_statement(line, &spans) {
            Some((first, _)) => [Some(first), Some(line.number)],
            None if line.kind == Kind::Bare => [Some(line.number), None],
            None => neighbours(line.number),
        },
    });
    let is_replaced =
        |next: u32| touches(&change.added, next..=next) && listed.count(next).is_some();
    let deleted =
        change.deletions.iter().filter(|&&it| !is_replaced(it)).flat_map(|&it| neighbours(it));
    joined(added.chain(deleted).flatten().map(|line| line..=line))
}
