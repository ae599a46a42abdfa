//! Profiles of language runtimes: the model, exact merging and the file format.
//!
//! ```
//! use profdata_core::{CallTreeBuilder, Mode, ProfileData};
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("run.bin");
//!
//! let mut tree = CallTreeBuilder::new(Mode::TimeFlame)?;
//! tree.add(["main", "parse"], [300])?;
//! tree.add(["main", "eval", "sort"], [1_200])?;
//! let run = tree.build()?;
//! run.write(&path)?;
//!
//! let both = ProfileData::merge([run, ProfileData::read(&path)?])?;
//! assert_eq!(both.total("time"), Some(3_000));
//! for function in both.as_tree().unwrap().functions() {
//!     println!("{}: {} ns", function.name(), function.inclusive_values()[0]);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Build a profile | [`CallTreeBuilder`], [`TableBuilder`], [`CountersBuilder`], [`CoverageBuilder`] |
//! | Build one from interned ids, in batches | [`build::RunBuilder`] |
//! | Record one as a program runs | [`record`], [`zone!`], [`counters!`] |
//! | Read and write files | [`ProfileData::read`], [`ProfileData::write`] |
//! | Look at values | [`CallTree`], [`Table`], [`Coverage`] |
//! | Merge | [`ProfileData::merge`], or [`Merger`] for one input at a time |
//! | Keep runs apart | [`PackBuilder`], [`Pack`] |
//!
//! Other tools' formats are in `profdata-convert`, and reports in `profdata-report`.
//!
//! # Features
//!
//! - `zstd` (default) compresses what is written. It needs a C compiler; reading does not need it.
//! - `cycle-counter` (default) times zones with the processor's cycle counter.
//! - `prefetch` (default) overlaps the cache misses of large merges.
//! - `no-recording` compiles every call into [`record`] to nothing.
//! - `tracy` and `itt` send zones to Tracy and VTune, and `tracing` makes zones of spans.
#![warn(clippy::missing_errors_doc)]

pub mod build;
mod error;
mod file;
mod filter_effect;
mod keys;
#[doc(hidden)]
pub mod limits;
mod merge;
mod metadata;
mod metric;
mod mode;
mod model;
pub mod record;
mod simd;
mod text;
mod unit;

pub use build::{CallTreeBuilder, CountersBuilder, CoverageBuilder, TableBuilder};
pub use error::{BuildError, Damage, Error, MergeError};
pub use file::{AtomicFile, is_native};
pub use filter_effect::FilterEffect;
pub use merge::{Merger, PackBuilder};
pub use metadata::{Metadata, Period};
pub use metric::{MergeRule, Metric, Ratio};
pub use mode::{Mode, UnknownMode};
pub use model::{
    BranchCount, CallTree, Coverage, CoverageSummary, FileCoverage, FoundAndHit, Frame,
    FunctionCount, FunctionValues, Label, Pack, ProfileData, Run, Span, Stack, Table, TableRow,
};
pub use text::{Escaping, list, printable, unguard_cell};
pub use unit::Unit;

/// The inner workings, for the other profdata crates alone. They may change in any release.
#[doc(hidden)]
pub mod raw {
    pub use crate::file::{
        FileLock, PackedRun, Purpose, RecordReader, Unmerged, common_factor, is_stream, packed_runs,
    };
    pub use crate::keys::{
        Dictionary, Edge, Fact, FrameId, FrameKey, Item, Keys, LabelKey, LabelsId, Module,
        ModuleId, Node, RowId, Site, StackId, StackId as NodeId, StrId,
    };
    pub use crate::merge::{Collector, Condition, Digest, Input, KeepOfRuns, Selection, Tally};
    pub use crate::mode::Shape;
    pub use crate::model::{
        Located, Locator, NameNode, NameTree, Point, PointKind, Points, Profile, Reported,
        RunNames, SEPARATORS, is_absolute, split_tag, sums_by_group, without_dots,
    };
    pub use crate::text::guard_cell;
}
