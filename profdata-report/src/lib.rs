//! Answers to questions about profdata profiles, in every form.
//!
//! | Question | Answer |
//! |---|---|
//! | What does a profile hold? | [`Show`], or as a flame graph or a page, [`Overview`] |
//! | Where is the cost? | [`Tree`], [`Calls`], [`Listing`] |
//! | What changed, and is it real? | [`Diff`]; [`Verdict`] and [`History`], from a [`Check`] |
//! | Which runs are there, and which matter? | [`RunList`], [`LabelList`], [`Blame`], [`Selection`] |
//! | What did not run? | [`Missed`], with a [`Patch`] for one change |
//!
//! An answer is a plain struct, which is also its JSON. [`Report::write`] renders it in any
//! [`Form`]. Profiles come from `profdata-core`'s builders, or from files through
//! `profdata-convert`.
//!
//! ```
//! use profdata_core::{CallTreeBuilder, Mode, Pack, PackBuilder};
//! use profdata_report::{Check, Diff, DiffOptions, Form, Overview, Report, Style, TextReport};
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
//! Overview::new([head[0].merged()]).write(Form::Flame, Style::default(), &mut svg)?;
//!
//! // What changed?
//! let diff = Diff::new([base[0].merged()], [head[0].merged()], &DiffOptions::default())?;
//! assert_eq!(diff.profiles[0].rows[0].own.sums, [5_010, 10_010]);
//!
//! // Is it more than noise?
//! let verdict = Check::new().threshold(0.05).run(&base, &head)?;
//! assert_eq!(verdict.regressions[0].key, ["sort"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(clippy::missing_errors_doc)]
#![warn(unreachable_pub)]
#![expect(missing_docs, reason = "fields such as `mode` are keys of the JSON, and need no comment")]

// Each module imports only from those that come before it here.
mod error;

mod names;
mod quantity;

mod code;

mod matching;

mod checkout;
mod notes;
mod sources;

mod coverage;

mod rows;

mod stats;

mod answers;

mod render;

pub use answers::*;
pub use checkout::{Checkout, Settings};
pub use coverage::patch::{Patch, PatchCoverage};
pub use coverage::{CoverageKind, FileChanges, Minimum, MissedFile, PartlyTaken, Share, Shares};
pub use error::Error;
pub use notes::describe_filter;
pub use quantity::{Amount, ByMetric};
pub use render::{FLAME_RESOLUTION, Form, Report, Style, TextReport};
pub use rows::{GroupBy, Place, Row, SortBy};
