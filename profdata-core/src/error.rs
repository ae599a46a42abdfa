use std::io;
use std::path::PathBuf;

use crate::text::list;
use crate::{Metric, Mode};

/// Anything that can go wrong in this crate.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file could not be written. An older file at its path is unchanged.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The bytes are not a whole, valid profdata file.
    #[error("{input}: at byte {offset}: {damage}")]
    #[non_exhaustive]
    Damaged {
        /// The file's name.
        input: String,
        /// Where the record at fault begins.
        offset: u64,
        /// What is wrong there.
        damage: Damage,
    },
    /// One profile was asked for, and the file holds several.
    #[error("{input} holds several modes: {}", list(modes))]
    #[non_exhaustive]
    SeveralModes {
        /// The file's name.
        input: String,
        /// The modes in it.
        modes: Vec<Mode>,
    },
    /// Profiles could not be merged.
    #[error(transparent)]
    Merge(#[from] MergeError),
    /// A profile could not be built.
    #[error(transparent)]
    Build(#[from] BuildError),
}

/// The ways in which a profdata file can be bad.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Damage {
    /// There are no bytes at all.
    #[error("the file is empty")]
    Empty,
    /// No record begins here.
    #[error("this is not a profdata record")]
    NotProfdata,
    /// The file is one of LLVM's, which share the name.
    #[error("this is an LLVM profile, which only llvm-profdata and llvm-cov read")]
    LlvmProfile,
    /// The file ends inside a record.
    #[error("the record is cut short")]
    Truncated,
    /// Of the records that were written together, some are missing.
    #[error("{written} records were written together, and only {found} of them are here")]
    #[non_exhaustive]
    MissingRecords {
        /// How many were written.
        written: u16,
        /// How many are there.
        found: u16,
    },
    /// A record's header does not match its checksum.
    #[error("the record's header does not match its checksum")]
    HeaderChecksum,
    /// A record's body does not match its checksum.
    #[error("the record's body does not match its checksum")]
    BodyChecksum,
    /// The record uses a version, mode, codec or required section from a later release.
    #[error("the record was written by a newer profdata: it uses {feature}")]
    #[non_exhaustive]
    Newer {
        /// What this release does not know.
        feature: String,
    },
    /// The record is past a limit.
    #[error("the record is past the limit of {limit} {what}")]
    #[non_exhaustive]
    TooLarge {
        /// What is counted.
        what: &'static str,
        /// The most that is allowed.
        limit: u64,
    },
    /// The checksums hold, but the content breaks the format's rules.
    #[error("the record is malformed: {reason}")]
    #[non_exhaustive]
    Malformed {
        /// The rule that is broken.
        reason: String,
    },
}

/// Why profiles do not merge. An input is named by its file, or else as `profile 3`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MergeError {
    /// There were no profiles.
    #[error("there is nothing to merge")]
    Empty,
    /// Two inputs hold different modes.
    #[error("cannot merge {input}: it holds {}, but {other} holds {}", list(found), list(expected))]
    #[non_exhaustive]
    DifferentModes {
        /// The input that was refused.
        input: String,
        /// Its modes.
        found: Vec<Mode>,
        /// An earlier input.
        other: String,
        /// That input's modes.
        expected: Vec<Mode>,
    },
    /// Two inputs differ in the names, base units or merge rules of their metrics.
    #[error(
        "cannot merge {input}: it measures {}, but {other} measures {}",
        list(found),
        list(expected)
    )]
    #[non_exhaustive]
    DifferentMetrics {
        /// The input that was refused.
        input: String,
        /// Its metrics; of counters, the one at fault.
        found: Vec<Metric>,
        /// An earlier input.
        other: String,
        /// That input's metrics.
        expected: Vec<Metric>,
    },
    /// A merged value does not fit in an `i64`.
    #[error(
        "the {metric} of {row} does not fit in 64 bits; the largest values are in {}",
        list(inputs)
    )]
    #[non_exhaustive]
    Overflow {
        /// The metric's name.
        metric: String,
        /// The row's key.
        row: String,
        /// The one or two inputs with the largest values of that metric.
        inputs: Vec<String>,
    },
    /// An input lacks the mode that was asked for.
    #[error("{input} holds {}, and no {wanted}", list(found))]
    #[non_exhaustive]
    MissingMode {
        /// The input.
        input: String,
        /// The mode that was asked for.
        wanted: Mode,
        /// The modes that it holds.
        found: Vec<Mode>,
    },
    /// An input lacks the metric that was asked for.
    #[error("{input} has no metric {}; it measures {}", wanted.join(" or "), list(found))]
    #[non_exhaustive]
    MissingMetric {
        /// The input.
        input: String,
        /// The names that were asked for.
        wanted: Vec<String>,
        /// The metrics that it has.
        found: Vec<Metric>,
    },
    /// A run of a pack was to get a label, and has another value for its key.
    #[error("cannot label the runs of {input}: one is already labelled {label}")]
    #[non_exhaustive]
    Relabelled {
        /// The pack.
        input: String,
        /// The label that the run has, as `key=value`.
        label: String,
    },
    /// No run and no sample has the labels that were asked for.
    #[error("no run or sample is labelled {labels}; {known}")]
    #[non_exhaustive]
    NothingSelected {
        /// The labels, as `key=value`.
        labels: String,
        /// The keys or values that the inputs have, in words.
        known: String,
    },
}

/// Why a builder refused a call. The builder is unchanged by it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The mode needs another builder.
    #[error("a {mode} profile is not built with {builder}")]
    #[non_exhaustive]
    WrongShape {
        /// The mode.
        mode: Mode,
        /// The builder that was tried.
        builder: &'static str,
    },
    /// A key has more parts than its mode has key columns.
    #[error("a {mode} key has at most {} parts, not {found}", mode.key_columns().len())]
    #[non_exhaustive]
    KeyLength {
        /// The mode.
        mode: Mode,
        /// The number of parts given.
        found: usize,
    },
    /// A statement's key does not say where in its file it is.
    #[error("{text:?} is not a span such as 2, 2:5, 2:5-9 or 2:5-4:1")]
    #[non_exhaustive]
    NotASpan {
        /// What was given.
        text: String,
    },
    /// There is not exactly one value for each metric.
    #[error("got {found} values for {expected} metrics")]
    #[non_exhaustive]
    ValueCount {
        /// The number of metrics.
        expected: usize,
        /// The number of values.
        found: usize,
    },
    /// Two metrics have the same name.
    #[error("two different metrics are named {name:?}")]
    #[non_exhaustive]
    DuplicateMetric {
        /// The name.
        name: String,
    },
    /// A list of metrics is empty.
    #[error("a profile needs at least one metric")]
    NoMetrics,
    /// A sum does not fit in an `i64`.
    #[error("the {metric} of {row} does not fit in 64 bits")]
    #[non_exhaustive]
    Overflow {
        /// The metric's name.
        metric: String,
        /// The row's key.
        row: String,
    },
}
