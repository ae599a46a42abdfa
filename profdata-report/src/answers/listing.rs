use std::collections::BTreeMap;
use std::path::PathBuf;

use hashbrown::{HashMap, HashSet};
use profdata_core::{Mode, ProfileData};
use serde::Serialize;

use super::{Cost, ShownMetric};
use crate::Error;
use crate::quantity::Amount;
use crate::rows::{Groups, Level, costs_by_line};
use crate::sources::{Sources, Text};

/// The lines shown before the first line with a cost, and after the last.
const MARGIN: u32 = 2;
/// A longer stretch with no cost is left out, but for its margins.
const LONGEST_GAP: u32 = 12;
const MOST_FILE_BYTES: u64 = 64 << 20;
pub(crate) const NO_FILE: &str = "the profile does not name its file";

/// Source text with the cost of each line: `profdata show --list`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Listing<'a> {
    #[serde(flatten)]
    pub shown: ShownMetric<'a>,
    /// Functions, or files of statements, largest first.
    pub functions: Vec<ListedFile<'a>>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListedFile<'a> {
    #[serde(flatten)]
    pub subject: Cost<'a>,
    /// The file that was read, or else in `missing` the reason why none was.
    pub source: Option<String>,
    pub missing: Option<String>,
    /// The part of the self value that has no line in this file.
    pub without_line: Amount<'a>,
    /// Those that have a cost, and those around them.
    pub lines: Vec<ListedLine<'a>>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListedLine<'a> {
    pub line: u32,
    #[serde(rename = "self")]
    pub own: Amount<'a>,
    /// With all that the line calls. For a statement it is the self value.
    pub inclusive: Amount<'a>,
    pub text: Option<String>,
}

impl<'a> ListedFile<'a> {
    fn new(
        subject: Cost<'a>,
        mut costs: BTreeMap<u32, [i128; 2]>,
        text: Result<&Text, String>,
    ) -> Self {
        let amount = |sum| Amount { sum, ..subject.own };
        let without_line = amount(costs.remove(&0).map_or(0, |values| values[0]));
        costs.retain(|_, values| *values != [0; 2]);
        let text = text.and_then(|text| match costs.last_key_value() {
            Some((&last, _)) if last as usize > text.lines.len() => {
                Err(format!("{} has no line {last}, so it is another version", text.file.display()))
            }
            _ => Ok(text),
        });
        let (missing, text) = (text.clone().err(), text.ok());
        if let Some(text) = text {
            let mut marks = Vec::from_iter(costs.keys().copied().chain(subject.place.start_line));
            marks.sort_unstable();
            let gaps = marks.windows(2).filter(|pair| pair[1] - pair[0] <= LONGEST_GAP);
            let margin = |&line: &u32| {
                let is_start = Some(line) == subject.place.start_line;
                line.saturating_sub(if is_start { 0 } else { MARGIN })..=line.saturating_add(MARGIN)
            };
            let around = marks.iter().map(margin).chain(gaps.map(|pair| pair[0]..=pair[1]));
            let exists = |line: &u32| (1..=text.lines.len()).contains(&(*line as usize));
            around.flatten().filter(exists).for_each(|line| _ = costs.entry(line).or_default());
        }
        let lines = Vec::from_iter(costs.into_iter().map(|(line, values)| {
            let text = text.map(|text| text.lines[line as usize - 1].replace('\t', "    "));
            let [own, inclusive] = values.map(amount);
            ListedLine { line, own, inclusive, text }
        }));
        let source = text.map(|text| text.file.display().to_string());
        ListedFile { subject, source, missing, without_line, lines }
    }
}

impl<'a> Listing<'a> {
    /// Lists the functions that match the regular expression `pattern`; for a `statement` profile,
    /// the files. Sources are found under `folders` by the end of their path.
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
    ) -> Result<Listing<'a>, Error> {
        let (mode, keys) = (profile.mode(), &*profile.raw().keys);
        if mode != Mode::Statement && keys.frames.iter().all(|frame| frame.line == 0) {
            return Err(Error::Lacks { mode, what: "costs by line" });
        }
        let level = if mode == Mode::Statement { Level::Column(0) } else { Level::Function };
        let (shown, subjects) = (ShownMetric::of(profile)?, Groups::new([profile], level));
        let found = shown.matching(&subjects, pattern)?;
        let listed: HashSet<u32> = found.iter().map(|(group, _)| *group).collect();
        let mut costs = costs_by_line(&subjects, |group| listed.contains(&group));

        let (sources, mut texts) = (Sources::new(folders, &[profile])?, HashMap::new());
        let functions = Vec::from_iter(found.into_iter().map(|(group, subject)| {
            let path =
                if mode == Mode::Statement { Some(subject.key[0]) } else { subject.place.file };
            let read = || sources.read(path.ok_or(NO_FILE)?, MOST_FILE_BYTES);
            let text = texts.entry(path).or_insert_with(read);
            let costs = costs.remove(&group).unwrap_or_default().into_iter();
            let costs = costs.map(|(line, values)| (line, values[shown.at])).collect();
            ListedFile::new(subject, costs, text.as_ref().map_err(String::clone))
        }));
        Ok(Listing { shown, functions })
    }
}
