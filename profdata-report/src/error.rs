use std::io;

use profdata_core::{Metric, Mode, list};

/// Why a report was not written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The mode's values are not parts of one whole, so a flame graph would mean nothing.
    #[error("a flame graph of {mode} would mean nothing")]
    #[non_exhaustive]
    NoFlameGraph { mode: Mode },
    /// The metric's values are peaks or troughs, which do not add up to a width.
    #[error("a flame graph of {metric} would mean nothing, since its values are not added")]
    #[non_exhaustive]
    NotAdditive { metric: String },
    /// The two sides of a comparison hold different modes.
    #[error("cannot compare: base holds {}, but head holds {}", list(base), list(head))]
    #[non_exhaustive]
    DifferentModes { base: Vec<Mode>, head: Vec<Mode> },
    /// The two sides of a comparison measure different things.
    #[error("cannot compare: base measures {}, but head measures {}", list(base), list(head))]
    #[non_exhaustive]
    DifferentMetrics { base: Vec<Metric>, head: Vec<Metric> },
    /// Runs count samples that were taken by different clocks or events.
    #[error("cannot compare samples that were taken every {base} with some taken every {head}")]
    #[non_exhaustive]
    DifferentPeriods { base: String, head: String },
    /// A metric that was named is not among those that are compared.
    #[error("no metric or counter that is compared is named {name:?}")]
    #[non_exhaustive]
    UnknownMetric { name: String, known: Vec<String> },
    /// A history is too short to show a change.
    #[error(
        "a history needs at least {needed} runs and 2 values of {key:?}, and has {runs} and {values}"
    )]
    #[non_exhaustive]
    ShortHistory { key: String, needed: usize, runs: usize, values: usize },
    /// One side of a comparison measured nothing.
    #[error("cannot compare: {side} is empty")]
    #[non_exhaustive]
    EmptySide { side: &'static str },
    /// A report of a mode was asked for that is not there.
    #[error("there is no {mode} profile")]
    #[non_exhaustive]
    MissingMode { mode: Mode },
    /// No function or row has this name.
    #[error("no function or row is named {name:?}")]
    #[non_exhaustive]
    UnknownName { name: String, near: Vec<String> },
    /// No run has this label.
    #[error("no run has the label {key:?}")]
    #[non_exhaustive]
    UnknownLabel { key: String },
    /// No profile has the data for the grouping.
    #[error("cannot group by {by}; this input can be grouped by {}", list(possible))]
    #[non_exhaustive]
    CannotGroup { by: String, possible: Vec<String> },
    /// A view needs something that the profile does not have.
    #[error("this {mode} profile has no {what}")]
    #[non_exhaustive]
    Lacks { mode: Mode, what: &'static str },
    /// A pattern is not a regular expression.
    #[error("{pattern:?} is not a regular expression: {reason}")]
    #[non_exhaustive]
    BadPattern { pattern: String, reason: String },
    /// A pattern matches no row.
    #[error("no {noun} matches {pattern:?}")]
    #[non_exhaustive]
    NoMatch { pattern: String, noun: &'static str, near: Vec<String> },
    /// The folder of source files cannot be read.
    #[error("cannot read the source folder {}: {cause}", path.display())]
    #[non_exhaustive]
    SourceFolder { path: std::path::PathBuf, cause: io::Error },
    /// A patch cannot be read.
    #[error("cannot read the patch {name}: {cause}")]
    #[non_exhaustive]
    ReadPatch { name: String, cause: io::Error },
    /// A patch is not a whole unified diff.
    #[error("{name}, line {line}: {reason}")]
    #[non_exhaustive]
    BadPatch { name: String, line: usize, reason: String },
    /// No file of a patch has coverage.
    #[error("{}", match files {
        0 => format!("the patch in {name} is empty"),
        _ => format!("no file that the patch in {name} changes has coverage{}", such_as(sources)),
    })]
    #[non_exhaustive]
    PatchUnmatched { name: String, files: usize, sources: Vec<String>, covered: Option<String> },
    /// A path matches several files equally well.
    #[error("{path} matches several files{}", such_as(candidates))]
    #[non_exhaustive]
    AmbiguousPath { path: String, candidates: Vec<String> },
    /// The lines that a patch adds hold nothing to which a minimum could apply.
    #[error("the patch adds no {kind} that are measured")]
    #[non_exhaustive]
    NothingToMeasure { kind: &'static str },
    /// `profdata.toml` cannot be used.
    #[error("{}, line {line}: {reason}", path.display())]
    #[non_exhaustive]
    BadSettings { path: std::path::PathBuf, line: usize, reason: String },
    /// A check needs a minimum and has none, or one that cannot be.
    #[error("the check needs a minimum between 0% and 100%")]
    BadMinimum,
    /// A line of a covered file is not one that can run.
    #[error("{place} holds no code that is measured")]
    #[non_exhaustive]
    NoCode { place: String },
    /// The form holds one mode, and the answer has several.
    #[error("{form} holds one mode, and the input has {}", list(modes))]
    #[non_exhaustive]
    SeveralModes { form: &'static str, modes: Vec<Mode> },
    /// The answer cannot be written in that form.
    #[error("this answer cannot be written as {form}")]
    #[non_exhaustive]
    NoSuchForm { form: &'static str },
    /// The output could not be written.
    #[error(transparent)]
    Write(#[from] io::Error),
}

/// The first few paths after a colon, if there are any.
pub(crate) fn such_as(paths: &[String]) -> String {
    const MOST: usize = 10;
    match paths.len() {
        0 => String::new(),
        1..=MOST => format!(": {}", paths.join(", ")),
        all => format!(": {} and {} more", paths[..MOST].join(", "), all - MOST),
    }
}
