use std::{fmt, io};

use profdata_core::limits::MAX_INVERTED_FRAMES;
use profdata_core::{MergeError, Mode, list};

use crate::{Format, Loss};

/// Anything that can go wrong in loading or exporting.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input could not be read or inflated.
    #[error("cannot read {input}: {cause}")]
    #[non_exhaustive]
    Read {
        /// The input's name.
        input: String,
        /// What went wrong.
        cause: io::Error,
    },
    /// A folder or a list names no file.
    #[error("{input} holds no files")]
    #[non_exhaustive]
    NoFiles {
        /// The folder or list.
        input: String,
    },
    /// A label is taken from each input's path, and one lacks it.
    #[error("the path {input} has no value for the label {key}")]
    #[non_exhaustive]
    NoLabelInPath {
        /// The input's name.
        input: String,
        /// The label's key.
        key: String,
    },
    /// An input is empty, and its format was not given.
    #[error("{input} is empty, so its format cannot be told")]
    #[non_exhaustive]
    Empty {
        /// The input's name.
        input: String,
    },
    /// An input's content is in none of the formats.
    #[error("{input} is {}", what_it_is(start, *advice))]
    #[non_exhaustive]
    Unrecognised {
        /// The input's name.
        input: String,
        /// Its first few characters.
        start: String,
        /// If the format is well known: which it is, and how to convert it.
        advice: Option<&'static str>,
    },
    /// An input breaks the rules of its format.
    #[error("{input}: {place}: bad {format} input: {reason}")]
    #[non_exhaustive]
    Invalid {
        /// The input's name.
        input: String,
        /// The name of the format as which it was read.
        format: &'static str,
        /// Where the fault is.
        place: Place,
        /// What the fault is.
        reason: String,
    },
    /// An input is known to lack its end, so its costs are too low.
    #[error("{input} is cut short: {reason}")]
    #[non_exhaustive]
    CutShort {
        /// The input's name.
        input: String,
        /// What shows it.
        reason: String,
    },
    /// An input holds only counters, and the binary that explains them is missing or was rebuilt.
    #[error("cannot map {input} to its source: {reason}")]
    #[non_exhaustive]
    NoBinary {
        /// The input's name.
        input: String,
        /// Which binary is wanted, and what was found.
        reason: String,
    },
    /// A merge lies among inputs, some of which it holds.
    #[error("{input} is an earlier merge that seems to hold {other}, which would then count twice")]
    #[non_exhaustive]
    Overlap {
        /// The merge.
        input: String,
        /// One of the other inputs.
        other: String,
    },
    /// An output would have replaced something that cannot be got back.
    #[error("{output} is left as it is: {loss}")]
    #[non_exhaustive]
    WouldLose {
        /// The file's name.
        output: String,
        /// What it is.
        loss: Loss,
    },
    /// An input could be of several modes, and none of them was given.
    #[error("{input} does not say its mode, which is one of {}", list(modes))]
    #[non_exhaustive]
    ModeNeeded {
        /// The input's name.
        input: String,
        /// The modes that it could be.
        modes: Vec<Mode>,
    },
    /// A format cannot hold a mode, or is only read.
    #[error("cannot write {mode} as {format}; it can be written as {}", list(possible))]
    #[non_exhaustive]
    CannotExport {
        /// The format that was asked for.
        format: Format,
        /// The profile's mode.
        mode: Mode,
        /// The formats that can hold it.
        possible: Vec<Format>,
    },
    /// A format holds one mode, and there are several or none.
    #[error("a {format} file holds one mode, and the input has {}", list(modes))]
    #[non_exhaustive]
    OneModeOnly {
        /// The format that was asked for.
        format: Format,
        /// The modes at hand.
        modes: Vec<Mode>,
    },
    /// A filter is not a regular expression.
    #[error("'{pattern}' is not a regular expression: {reason}")]
    #[non_exhaustive]
    BadPattern {
        /// The filter.
        pattern: String,
        /// What is wrong with it.
        reason: String,
    },
    /// The value of an option is not in the form that it takes.
    #[error("bad --{option} '{value}': {reason}")]
    #[non_exhaustive]
    BadOption {
        /// The option's name.
        option: &'static str,
        /// What it was given.
        value: String,
        /// What is wrong with that.
        reason: String,
    },
    /// The stacks have too many frames in all to be inverted.
    #[error("the stacks are past the limit of {MAX_INVERTED_FRAMES} frames for inverting")]
    TooLargeToInvert,
    /// A file was left as it is, because an update would have lost some of it.
    #[error("{input} is left as it is: {cause}")]
    #[non_exhaustive]
    NotUpdated {
        /// The file's name.
        input: String,
        /// Why it could not be read whole, or added to.
        cause: Box<Error>,
    },
    /// A file holds records from a later release, which cannot be converted or weighted.
    #[error("{input} holds records from a newer profdata, which can only be kept as they are")]
    #[non_exhaustive]
    NewerRecords {
        /// The file's name.
        input: String,
    },
    /// The output could not be written.
    #[error(transparent)]
    Write(io::Error),
    /// A profdata file is damaged.
    #[error(transparent)]
    Native(profdata_core::Error),
    /// The inputs do not merge.
    #[error(transparent)]
    Merge(#[from] MergeError),
}

fn what_it_is(start: &str, advice: Option<&str>) -> String {
    advice.map_or(format!("in no format that profdata knows; it begins {start:?}"), str::to_owned)
}

impl From<profdata_core::Error> for Error {
    fn from(error: profdata_core::Error) -> Error {
        match error {
            profdata_core::Error::Merge(error) => Error::Merge(error),
            other => Error::Native(other),
        }
    }
}

/// A place in an input, after it is inflated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// A line, from 1.
    Line(u64),
    /// A byte, from 0.
    Byte(u64),
    /// The fault shows only once all is read.
    End,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Line(line) => write!(f, "line {line}"),
            Place::Byte(offset) => write!(f, "at byte {offset}"),
            Place::End => f.write_str("at the end"),
        }
    }
}
