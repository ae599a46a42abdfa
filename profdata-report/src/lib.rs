//! Reports of profdata profiles: terminal tables, CSV, JSON and flame graphs; and diffs, regression
//! checks, blame and coverage gates.
//!
//! ```
//! use profdata_core::{CallTreeBuilder, Mode};
//! use profdata_report::{FlameGraph, TextReport};
//!
//! let mut tree = CallTreeBuilder::new(Mode::TimeFlame)?;
//! tree.add(["main", "eval"], [1_200])?;
//! let profile = tree.build()?;
//!
//! TextReport::new().top(10).write([&profile], std::io::stdout())?;
//! let mut svg = Vec::new();
//! FlameGraph::new().title("start-up").write(&profile, &mut svg)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
