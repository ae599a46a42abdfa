//! Reads and writes other tools' profile formats, and loads many files in parallel.
//!
//! This merges two runs, leaves out garbage collection, and writes the result:
//!
//! ```
//! use profdata_convert::{Format, Loader, Shaping, Source, export};
//!
//! // `Source::file` and `Source::expand` name files and folders. Content decides the format.
//! let sources = [
//!     Source::bytes("monday", b"main;parse 3\nmain;eval 5\nmain;gc 1\n".to_vec()),
//!     Source::bytes("tuesday", b"main;eval 2\n".to_vec()),
//! ];
//! let loaded = Loader::new().shaping(Shaping::new().ignore("^gc$")?).load(&sources)?;
//! for warning in loaded.notes().warnings() {
//!     eprintln!("warning: {warning}");
//! }
//!
//! let mut folded = Vec::new();
//! for loss in export(loaded.profiles(), Format::Folded, &mut folded)? {
//!     eprintln!("the output lacks {loss}");
//! }
//! assert_eq!(folded, b"main;eval 7\nmain;parse 3\n");
//! # Ok::<(), profdata_convert::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | read one file of any [`Format`] | [`Source::load`] |
//! | merge many, or keep their runs apart | [`Loader::load`], [`Loader::load_packs`] |
//! | write a merge or a pack, or add to one | [`Loader::write`] |
//! | filter or rename profiles in memory | [`Shaping::apply`] |
//! | take the command's options from flags or JSON | [`Options`] |
//! | write another tool's format | [`export()`] |
//! | read a format of your own | [`reader`] |
//!
//! The feature `clap` makes [`Options`] a set of command-line flags. `llvm`, `otlp` and
//! `perf-data` add the formats of those names, and the last also finds the names of addresses.

#![warn(clippy::missing_errors_doc)]

mod binaries;
mod error;
mod export;
mod format;
mod formats;
mod load;
mod options;
mod output;
pub mod reader;
mod shape;
mod text;

pub use error::{Error, Place};
pub use export::export;
pub use format::{Format, UnknownFormat};
pub use load::{DEFAULT_MERGE_FILE, Loaded, LoadedPacks, Loader, Notes, Source, Target};
pub use options::Options;
pub use output::{Content, Loss, Output};
#[doc(inline)]
pub use profdata_core::raw::KeepOfRuns;
pub use shape::Shaping;
