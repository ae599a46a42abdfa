//! Coverage and statement times by source file, with the text of the files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use profdata_core::raw::printable;
use profdata_core::{FileCoverage, Mode, ProfileData};

use serde::Serialize;

use super::HtmlReport;
use super::data::{Bar, Column, Names, Table};
use super::tables::keyed;
use crate::SortBy;
use crate::coverage::share::Shares;
use crate::group::{Groups, Level, first_line};
use crate::quantity::{self, counted, grouped};
use crate::rows::{self, Row};
use crate::sources::Sources;

const MOST_FILES: usize = 10_000;
const MOST_FILE_BYTES: u64 = 4 << 20;
const MOST_BYTES: u64 = 64 << 20;
const MOST_MARKS: usize = 2_000_000;

#[derive(Serialize)]
pub struct Files {
    pub table: Table,
    /// For each row of the table.
    pub sources: Vec<Source>,
}

#[derive(Serialize)]
pub struct Source {
    pub lines: Vec<String>,
    /// Why there are no lines.
    pub missing: Option<String>,
    /// For each metric: runs of lines, as first, last, value and text.
    pub marks: Vec<Vec<(u32, u32, f64, String)>>,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    folders: Vec<PathBuf>,
}

impl HtmlReport {
    /// Shows source text beside coverage and statement times. Each call adds a folder, in which
    /// files are found by the end of their path. Nothing outside the folders is read.
    #[must_use]
    pub fn source(mut self, folder: impl Into<PathBuf>) -> HtmlReport {
        self.files.folders.push(folder.into());
        self
    }
}

/// Source files, up to what a page can hold.
pub struct Texts<'a> {
    sources: Sources<'a>,
    bytes: u64,
    marks: usize,
}

impl<'a> Texts<'a> {
    pub fn new(
        options: &'a Options,
        profiles: &[&'a ProfileData],
    ) -> Result<Texts<'a>, crate::Error> {
        Ok(Texts { sources: Sources::new(&options.folders, profiles)?, bytes: 0, marks: 0 })
    }

    fn read(&mut self, path: &str) -> Result<Vec<String>, String> {
        let text = self.sources.read(path, MOST_FILE_BYTES.min(MOST_BYTES - self.bytes))?;
        self.bytes += text.bytes;
        Ok(text.lines.iter().map(|line| printable(line).into()).collect())
    }

    fn source(&mut self, path: &str, marks: Vec<Vec<(u32, u32, f64, String)>>) -> Source {
        self.marks += marks.iter().map(Vec::len).sum::<usize>();
        if self.marks > MOST_MARKS {
            let missing = Some("its lines and their counts would make the report too large".into());
            return Source { lines: vec![], missing, marks: vec![] };
        }
        let (lines, missing) =
            self.read(path).map_or_else(|reason| (vec![], Some(reason)), |lines| (lines, None));
        Source { lines, missing, marks }
    }
}

pub fn of(groups: &Groups, sources: &mut Texts, names: &mut Names) -> Option<Files> {
    let profile = groups.profile(0);
    match profile.as_coverage() {
        Some(coverage) => Some(of_coverage(coverage.files().collect(), sources, names)),
        None => (profile.mode() == Mode::Statement).then(|| of_statements(profile, sources, names)),
    }
}

fn of_coverage(mut files: Vec<FileCoverage>, sources: &mut Texts, names: &mut Names) -> Files {
    let left_out = files.drain(files.len().min(MOST_FILES)..).count();
    let shares = Vec::from_iter(files.iter().map(Shares::of_file));
    let columns = shares.iter().copied().sum::<Shares>().kinds().into_iter().map(|kind| {
        let each = || shares.iter().map(move |file| file.get(kind));
        Column {
            heading: kind.to_string(),
            metric: None,
            values: each()
                .map(|it| it.whole().map_or(0.0, |of| it.hit as f64 / of.max(1) as f64))
                .collect(),
            texts: each().map(|it| format!("{}  {:>6}", it.fraction(), it.percent())).collect(),
            bar: Bar::Level,
            whole: 1.0,
        }
    });
    let table = Table {
        title: "Files".to_owned(),
        keys: vec![("file".to_owned(), files.iter().map(|file| names.id(file.path())).collect())],
        columns: columns.collect(),
        note: (left_out > 0).then(|| format!("Left out: the last {}.", counted(left_out, "file"))),
    };
    let sources = files.iter().map(|file| {
        let path = sources.sources.under_root(file);
        sources.source(&path, vec![coverage_marks(file)])
    });
    Files { table, sources: sources.collect() }
}

/// A statement that does not cover its lines is shown on its first, where the least count wins.
fn coverage_marks(file: &FileCoverage) -> Vec<(u32, u32, f64, String)> {
    let mut runs = file.line_runs();
    if runs.is_empty() {
        let spans = Vec::from_iter(file.spans().map(|(span, count)| (span.start().0, count)));
        let by_line = spans.chunk_by(|a, b| a.0 == b.0).filter_map(|same| same.iter().min());
        runs = by_line.map(|&(line, count)| (line..=line, count)).collect();
    }
    runs.into_iter()
        .map(|(lines, count)| (*lines.start(), *lines.end(), count as f64, grouped(count)))
        .collect()
}

fn of_statements(profile: &ProfileData, sources: &mut Texts, names: &mut Names) -> Files {
    let (all, metrics) = (rows::by_name(profile), profile.metrics());
    let files = rows::sorted(&Groups::new([profile], Level::Column(0)), SortBy::Own);
    let mut by_line: BTreeMap<&str, BTreeMap<u32, Vec<&Row>>> = BTreeMap::new();
    for row in &all {
        let line = row.key.get(1).and_then(|span| first_line(span).parse().ok());
        if let Some(line) = line {
            by_line.entry(row.key[0]).or_default().entry(line).or_default().push(row);
        }
    }
    let table = keyed(profile, "Files", &["file"], &files, names);
    let sources = files.iter().take(table.keys[0].1.len()).map(|file| {
        let path = file.key.first().copied().unwrap_or_default();
        let marks = metrics.iter().enumerate().map(|(at, metric)| {
            let lines = by_line.get(path).into_iter().flatten();
            let sums = lines.map(|(&line, rows)| {
                (line, metric.rule().total(rows.iter().map(|row| row.values[at])))
            });
            sums.map(|(line, sum)| (line, line, sum as f64, quantity::value(metric.unit(), sum)))
                .collect()
        });
        sources.source(path, marks.collect())
    });
    Files { sources: sources.collect(), table }
}
