use std::io;

use profdata_core::{Metric, Mode, list};

use crate::{CoverageKind, GroupBy};

/// Why a report was not written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The mode's values are not parts of one whole, so a flame graph would mean nothing.
    #[error("a flame graph of {mode} would mean nothing")]
    #[non_exhaustive]
    NoFlameGraph {
        /// The mode.
        mode: Mode,
    },
    /// The metric's values are peaks or troughs, which do not add up to a width.
    #[error("a flame graph of {metric} would mean nothing, since its values are not added")]
    #[non_exhaustive]
    NotAdditive {
        /// The metric's name.
        metric: String,
    },
    /// The two sides of a comparison hold different modes.
    #[error("cannot compare: base holds {}, but head holds {}", list(base), list(head))]
    #[non_exhaustive]
    DifferentModes {
        /// The base's modes.
        base: Vec<Mode>,
        /// The head's modes.
        head: Vec<Mode>,
    },
    /// The two sides of a comparison measure different things.
    #[error("cannot compare: base measures {}, but head measures {}", list(base), list(head))]
    #[non_exhaustive]
    DifferentMetrics {
        /// The base's metrics.
        base: Vec<Metric>,
        /// The head's metrics.
        head: Vec<Metric>,
    },
    /// Runs count samples that were taken by different clocks or events.
    #[error("cannot compare samples that were taken every {base} with some taken every {head}")]
    #[non_exhaustive]
    DifferentPeriods {
        /// One sampling period, in words.
        base: String,
        /// The other.
        head: String,
    },
    /// A metric that was named is not among those that are compared.
    #[error("no metric or counter that is compared is named {name:?}")]
    #[non_exhaustive]
    UnknownMetric {
        /// The name.
        name: String,
        /// The names that are compared.
        known: Vec<String>,
    },
    /// A history is too short to show a change.
    #[error(
        "a history needs at least {needed} runs and 2 values of {key:?}, and has {runs} and {values}"
    )]
    #[non_exhaustive]
    ShortHistory {
        /// The label's key.
        key: String,
        /// The fewest runs that will do.
        needed: usize,
        /// The number of runs that have the label.
        runs: usize,
        /// The number of its values.
        values: usize,
    },
    /// One side of a comparison measured nothing.
    #[error("cannot compare: {side} is empty")]
    #[non_exhaustive]
    EmptySide {
        /// `base` or `head`.
        side: &'static str,
    },
    /// A report of a mode was asked for that is not there.
    #[error("there is no {mode} profile")]
    #[non_exhaustive]
    MissingMode {
        /// The mode.
        mode: Mode,
    },
    /// No function or row has this name.
    #[error("no function or row is named {name:?}")]
    #[non_exhaustive]
    UnknownName {
        /// The name.
        name: String,
        /// The names most like it.
        near: Vec<String>,
    },
    /// No run has this label.
    #[error("no run has the label {key:?}")]
    #[non_exhaustive]
    UnknownLabel {
        /// The label's key.
        key: String,
    },
    /// No profile has the data for the grouping.
    #[error("cannot group by {by}; this input can be grouped by {}", list(possible))]
    #[non_exhaustive]
    CannotGroup {
        /// What was asked for.
        by: GroupBy,
        /// The groupings that the input has the data for.
        possible: Vec<GroupBy>,
    },
    /// A view needs something that the profile does not have.
    #[error("this {mode} profile has no {what}")]
    #[non_exhaustive]
    Lacks {
        /// The mode.
        mode: Mode,
        /// What is missing, such as `call stacks`.
        what: &'static str,
    },
    /// A pattern is not a regular expression.
    #[error("{pattern:?} is not a regular expression: {reason}")]
    #[non_exhaustive]
    BadPattern {
        /// The pattern.
        pattern: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A pattern matches no row.
    #[error("no {noun} matches {pattern:?}")]
    #[non_exhaustive]
    NoMatch {
        /// The pattern.
        pattern: String,
        /// What it was matched against, such as `function`.
        noun: &'static str,
        /// The names most like it.
        near: Vec<String>,
    },
    /// The folder of source files cannot be read.
    #[error("cannot read the source folder {}: {cause}", path.display())]
    #[non_exhaustive]
    SourceFolder {
        /// The folder.
        path: std::path::PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A patch cannot be read.
    #[error("cannot read the patch {name}: {cause}")]
    #[non_exhaustive]
    ReadPatch {
        /// The patch's name.
        name: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A patch is not a whole unified diff.
    #[error("{name}, line {line}: {reason}")]
    #[non_exhaustive]
    BadPatch {
        /// The patch's name.
        name: String,
        /// The line, from 1.
        line: usize,
        /// What is wrong there.
        reason: String,
    },
    /// No file of a patch has coverage.
    #[error("{}", match files {
        0 => format!("the patch in {name} is empty"),
        _ => format!("no file that the patch in {name} changes has coverage{}", such_as(sources)),
    })]
    #[non_exhaustive]
    PatchUnmatched {
        /// The patch's name.
        name: String,
        /// How many files it changes.
        files: usize,
        /// Those that gain lines and have the extension of a covered file.
        sources: Vec<String>,
        /// The path of one covered file.
        covered: Option<String>,
    },
    /// A path matches several files equally well.
    #[error("{path} matches several files{}", such_as(candidates))]
    #[non_exhaustive]
    AmbiguousPath {
        /// The path.
        path: String,
        /// The files.
        candidates: Vec<String>,
    },
    /// The lines that a patch adds hold nothing to which a minimum could apply.
    #[error("the patch adds no {kind} that are measured{}", match sources.is_empty() {
        true => String::new(),
        false => format!(", and changes source that has no coverage{}", such_as(sources)),
    })]
    #[non_exhaustive]
    NothingToMeasure {
        /// What was to be counted.
        kind: CoverageKind,
        /// The changed source files that have no coverage.
        sources: Vec<String>,
    },
    /// A check needs a minimum and has none, or one that cannot be.
    #[error("the check needs a minimum between 0% and 100%")]
    BadMinimum,
    /// A line of a covered file is not one that can run.
    #[error("{place} holds no code that is measured")]
    #[non_exhaustive]
    NoCode {
        /// As `FILE:LINE`.
        place: String,
    },
    /// The output could not be written.
    #[error(transparent)]
    Write(#[from] io::Error),
}

/// The first few paths after a colon, if there are any.
fn such_as(paths: &[String]) -> String {
    const MOST: usize = 10;
    match paths.len() {
        0 => String::new(),
        1..=MOST => format!(": {}", paths.join(", ")),
        all => format!(": {} and {} more", paths[..MOST].join(", "), all - MOST),
    }
}
