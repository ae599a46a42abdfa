//! Reports of profdata profiles, and the answers that come from comparing them.
//!
//! | Task | Types |
//! |---|---|
//! | Show a profile | [`TextReport`], [`CsvReport`], [`JsonReport`], [`FlameGraph`], [`HtmlReport`] |
//! | Find where the cost is | [`TopDown`], [`Calls`], [`Listing`] |
//! | Compare runs | [`Diff`], [`Check`], [`History`], [`Blame`] |
//! | List a pack's contents | [`RunList`], [`LabelList`] |
//! | Work with coverage | [`Missed`], [`Patch`], [`Check::gate`], [`Selection`] |
//!
//! Profiles come from `profdata-core`'s builders, or from files through `profdata-convert`. Every
//! report writes to an [`io::Write`](std::io::Write).
//!
//! ```
//! use profdata_core::{CallTreeBuilder, Mode, Pack, PackBuilder};
//! use profdata_report::{Check, Diff, DiffOptions, FlameGraph, TextReport};
//!
//! /// Five runs, in which `sort` takes about this many nanoseconds.
//! fn runs(sort: i64) -> Result<Vec<Pack>, Box<dyn std::error::Error>> {
//!     let mut pack = PackBuilder::new();
//!     for run in 0..5 {
//!         let mut tree = CallTreeBuilder::new(Mode::TimeFlame)?;
//!         tree.add(["main", "parse"], [9_000 - run])?;
//!         tree.add(["main", "sort"], [sort + run])?;
//!         pack.add(&format!("run {run}"), &[tree.build()?])?;
//!     }
//!     Ok(pack.build()?)
//! }
//! let (base, head) = (runs(1_000)?, runs(2_000)?);
//!
//! TextReport::new().top(10).write([head[0].merged()], std::io::stdout())?;
//! let mut svg = Vec::new();
//! FlameGraph::new().title("start-up").write(head[0].merged(), &mut svg)?;
//!
//! // What changed?
//! let diff = Diff::new([base[0].merged()], [head[0].merged()], DiffOptions::new())?;
//! assert_eq!(diff.rows(Mode::TimeFlame)[0].exact(), [5_010, 10_010, 5_000]);
//!
//! // Is it more than noise?
//! let verdict = Check::new().threshold(0.05).run(&base, &head)?;
//! assert_eq!(verdict.regressions()[0].key(), ["sort"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(clippy::missing_errors_doc)]

mod compare;
mod coverage;
mod csv;
mod error;
mod filters;
mod flame;
mod group;
mod html;
mod json;
mod labels;
mod names;
mod notes;
mod pairs;
mod patch;
mod quantity;
mod rows;
mod sources;
mod text;
mod views;

pub use self::csv::CsvReport;
pub use compare::{
    Blame, BlamedGroup, BlamedRun, Change, Check, Diff, DiffOptions, DiffRow, History, RunList,
    Step, Verdict,
};
pub use coverage::{CoverageKind, Missed, MissedFile, SelectOptions, SelectedRun, Selection};
pub use error::Error;
pub use filters::{describe_estimate, describe_filter};
pub use flame::FlameGraph;
pub use group::{GroupBy, Place};
pub use html::HtmlReport;
pub use json::JsonReport;
pub use labels::LabelList;
pub use patch::{Patch, PatchCoverage};
pub use rows::SortBy;
pub use text::TextReport;
pub use views::{CallSite, Calls, Cost, ListedFile, ListedLine, Listing, TopDown};
