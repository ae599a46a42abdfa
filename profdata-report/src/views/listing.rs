use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use profdata_core::{Mode, ProfileData, printable};
use serde::Serialize;

use super::{Cost, CostJson, ShownMetric, ShownMetricJson, matching, write_rest};
use crate::Error;
use crate::group::{Groups, Level};
use crate::json::{Exact, write_document};
use crate::rows::{Row, of_side_where};
use crate::sources::{Sources, Text};
use crate::text::{Grid, Style};

/// The lines shown before the first line with a cost, and after the last.
const MARGIN: u32 = 2;
/// A longer stretch with no cost is left out, but for its margins.
const LONGEST_GAP: u32 = 12;
const MOST_FILE_BYTES: u64 = 64 << 20;
pub const NO_FILE: &str = "the profile does not name its file";

/// By line and then by metric, the self and inclusive value. Line 0 holds what has no line in the
/// subject's file.
pub type LineCosts = BTreeMap<u32, Vec<[i128; 2]>>;

/// The lines of those functions, or files of statements, that are listed.
pub fn costs_by_line(
    subjects: &Groups,
    is_listed: impl Fn(u32) -> bool,
) -> HashMap<u32, LineCosts> {
    let lines = Groups::new([subjects.profile(0)], Level::Line);
    let (metrics, mut costs) = (subjects.profile(0).metrics(), HashMap::<u32, LineCosts>::new());
    for row in of_side_where(&lines, 0, |line| is_listed(subjects.holding(&lines, line))) {
        let subject = subjects.holding(&lines, row.group);
        let line = row.place.line.filter(|_| row.place.file == subjects.place(subject).file);
        let line = line.or_else(|| row.key.get(1)?.parse().ok()).unwrap_or(0);
        let sums = costs.entry(subject).or_default().entry(line).or_default();
        sums.resize(metrics.len(), [0; 2]);
        for (at, sum) in sums.iter_mut().enumerate() {
            *sum = [0, 1].map(|kind| sum[kind] + own_and_inclusive(&row)[kind][at]);
        }
    }
    costs
}

/// A statement calls nothing, so its inclusive values are its own.
pub fn own_and_inclusive<'r>(row: &'r Row) -> [&'r [i128]; 2] {
    [&row.values, row.inclusive.as_ref().unwrap_or(&row.values)]
}

/// Source text with the cost of each line, in the default metric.
#[derive(Clone, Debug)]
pub struct Listing<'a> {
    shown_metric: ShownMetric<'a>,
    files: Vec<ListedFile<'a>>,
    matches: usize,
}

/// One function of a [`Listing`], or one file of statements.
#[derive(Clone, Debug)]
pub struct ListedFile<'a> {
    subject: Cost<'a>,
    source: Result<PathBuf, String>,
    lines: Vec<ListedLine>,
    /// The self value of frames that have no line in this file.
    unplaced: i128,
}

/// One line of a [`ListedFile`]. Values are in steps of the metric's unit.
#[derive(Clone, Debug)]
pub struct ListedLine {
    number: u32,
    values: [i128; 2],
    text: Option<String>,
}

impl ListedLine {
    /// The line's number, from 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The self value.
    pub fn own(&self) -> i128 {
        self.values[0]
    }

    /// The value with all that the line calls. For a statement it is the self value.
    pub fn inclusive(&self) -> i128 {
        self.values[1]
    }

    /// The source text, if it was found.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }
}

impl<'a> ListedFile<'a> {
    fn new(
        subject: Cost<'a>,
        mut costs: BTreeMap<u32, [i128; 2]>,
        text: Result<&Text, String>,
    ) -> Self {
        let unplaced = costs.remove(&0).map_or(0, |values| values[0]);
        costs.retain(|_, values| *values != [0; 2]);
        let text = text.and_then(|text| match costs.last_key_value() {
            Some((&last, _)) if last as usize > text.lines.len() => {
                Err(format!("{} has no line {last}, so it is another version", text.file.display()))
            }
            _ => Ok(text),
        });
        if let Ok(text) = text {
            let mut marks = Vec::from_iter(costs.keys().copied().chain(subject.place.start_line));
            marks.sort_unstable();
            let gaps = marks.windows(2).filter(|pair| pair[1] - pair[0] <= LONGEST_GAP);
            let margin = |&line: &u32| {
                let is_start = Some(line) == subject.place.start_line;
                line.saturating_sub(if is_start { 0 } else { MARGIN })..=line.saturating_add(MARGIN)
            };
            let around = marks.iter().map(margin).chain(gaps.map(|pair| pair[0]..=pair[1]));
            for line in
                around.flatten().filter(|&line| (1..=text.lines.len()).contains(&(line as usize)))
            {
                costs.entry(line).or_default();
            }
        }
        let lines = costs.into_iter().map(|(number, values)| {
            let text = text
                .as_ref()
                .ok()
                .map(|text| text.lines[number as usize - 1].replace('\t', "    "));
            ListedLine { number, values, text }
        });
        ListedFile {
            subject,
            lines: lines.collect(),
            source: text.map(|it| it.file.clone()),
            unplaced,
        }
    }

    /// The function or file, with all its cost.
    pub fn subject(&self) -> &Cost<'a> {
        &self.subject
    }

    /// The source file that was read.
    ///
    /// # Errors
    ///
    /// The reason, in words, why no file was read.
    pub fn source(&self) -> Result<&Path, &str> {
        self.source.as_deref().map_err(String::as_str)
    }

    /// The lines that have a cost, and those around them, in order.
    pub fn lines(&self) -> &[ListedLine] {
        &self.lines
    }
}

/// What `profdata show --list --json` prints. Later releases may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ListDocument<'a> {
    #[serde(flatten)]
    shown_metric: ShownMetricJson<'a>,
    /// Functions, or files of statements, largest first.
    functions: Vec<FileJson<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct FileJson<'a> {
    #[serde(flatten)]
    subject: CostJson<'a>,
    /// The file that was read, or else the reason why none was.
    source: Option<String>,
    missing: Option<&'a str>,
    /// Those that have a cost, and those around them.
    lines: Vec<LineJson<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct LineJson<'a> {
    line: u32,
    #[serde(rename = "self")]
    own: Exact,
    inclusive: Exact,
    text: Option<&'a str>,
}

impl<'a> Listing<'a> {
    /// Lists the `top` largest functions that match the regular expression `pattern`; for a
    /// `statement` profile, the files. Sources are found under `folders` by the end of their path.
    ///
    /// # Errors
    ///
    /// [`Error::Lacks`] if the profile has no lines or its default metric is not a sum,
    /// [`Error::BadPattern`] or [`Error::NoMatch`] if the pattern is invalid or matches nothing,
    /// and [`Error::SourceFolder`] if a folder cannot be read.
    pub fn new(
        profile: &'a ProfileData,
        pattern: &str,
        folders: &[PathBuf],
        top: usize,
    ) -> Result<Listing<'a>, Error> {
        let (mode, keys) = (profile.mode(), &*profile.raw().keys);
        if mode != Mode::Statement && keys.frames.iter().all(|frame| frame.line == 0) {
            return Err(Error::Lacks { mode, what: "costs by line" });
        }
        let level = if mode == Mode::Statement { Level::Column(0) } else { Level::Function };
        let (shown_metric, subjects) = (ShownMetric::of(profile)?, Groups::new([profile], level));
        let mut found = matching(&subjects, &shown_metric, pattern)?;
        let matches = found.len();
        found.truncate(top);

        let listed: HashSet<u32> = found.iter().map(|(group, _)| *group).collect();
        let mut costs = costs_by_line(&subjects, |group| listed.contains(&group));

        let (sources, mut texts) = (Sources::new(folders, &[profile])?, HashMap::new());
        let files = found.into_iter().map(|(group, subject)| {
            let path =
                if mode == Mode::Statement { Some(subject.name) } else { subject.place.file };
            let text = texts
                .entry(path)
                .or_insert_with(|| sources.read(path.ok_or(NO_FILE)?, MOST_FILE_BYTES));
            let costs = costs.remove(&group).unwrap_or_default().into_iter();
            let costs = costs.map(|(line, values)| (line, values[shown_metric.at])).collect();
            ListedFile::new(subject, costs, text.as_ref().map_err(String::clone))
        });
        Ok(Listing { shown_metric, files: files.collect(), matches })
    }

    /// The functions or files, largest first.
    pub fn files(&self) -> &[ListedFile<'a>] {
        &self.files
    }

    /// Writes the listing for a terminal.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_text(&self, out: impl Write) -> Result<(), Error> {
        let (out, shown_metric) = (&mut io::BufWriter::new(out), &self.shown_metric);
        shown_metric.write_heading(out)?;
        let here = Path::new(".").canonicalize().unwrap_or_default();
        let kinds = if shown_metric.mode == Mode::Statement { 1 } else { 2 };
        for ListedFile { subject, source, lines, unplaced } in &self.files {
            let (value, share) =
                (shown_metric.text(subject.inclusive), shown_metric.share(subject.inclusive));
            writeln!(out, "\n{}: {value}, {share} of the total", printable(&subject.label))?;
            let title = match source {
                Ok(file) => file.strip_prefix(&here).unwrap_or(file).display().to_string(),
                Err(reason) => {
                    format!(
                        "no source for {}: {reason}",
                        subject.place.file.unwrap_or(subject.name)
                    )
                }
            };
            let headings = ["self", "inclusive"][..kinds].iter().chain(&["line"]);
            let mut grid = Grid::new(headings.map(ToString::to_string).collect(), &title);
            for (at, line) in lines.iter().enumerate() {
                if source.is_ok() && at > 0 && lines[at - 1].number + 1 < line.number {
                    grid.push([&vec![String::new(); kinds][..], &["…".into()]].concat(), "");
                }
                let figures = line.values[..kinds].iter().map(|&value| shown_metric.cell(value));
                let figures = figures.chain([line.number.to_string()]).collect();
                grid.push(figures, line.text().unwrap_or_default());
            }
            grid.write(Style::default(), out)?;
            if *unplaced != 0 {
                writeln!(
                    out,
                    "{} of its self value has no line here",
                    shown_metric.text(*unplaced)
                )?;
            }
        }
        write_rest(self.files.len(), self.matches, out)?;
        Ok(out.flush()?)
    }

    /// Writes JSON in the shape of `schemas/list.json`.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_json(&self, out: impl Write) -> Result<(), Error> {
        let shown_metric = &self.shown_metric;
        let functions = self.files.iter().map(|file| FileJson {
            subject: shown_metric.cost_json(&file.subject),
            source: file.source().ok().map(|path| path.display().to_string()),
            missing: file.source().err(),
            lines: Vec::from_iter(file.lines.iter().map(|line| LineJson {
                line: line.number,
                own: shown_metric.exact(line.own()),
                inclusive: shown_metric.exact(line.inclusive()),
                text: line.text(),
            })),
        });
        let document =
            ListDocument { shown_metric: shown_metric.json(), functions: functions.collect() };
        Ok(write_document(&document, out)?)
    }
}

#[test]
fn the_published_schema_matches_the_output() {
    crate::json::assert_published::<ListDocument>("list.json");
}
