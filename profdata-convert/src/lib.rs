//! Reads and writes other tools' profile formats, and loads many files in parallel.
//!
//! ```
//! use profdata_convert::{Format, Loader, Source, export};
//!
//! let sources = [
//!     Source::bytes("monday", b"main;parse 3\nmain;eval 5\n".to_vec()),
//!     Source::bytes("tuesday", b"main;eval 2\n".to_vec()),
//! ];
//! let merged = Loader::new().load(&sources)?.into_profiles();
//!
//! let mut folded = Vec::new();
//! export(&merged, Format::Folded, &mut folded)?;
//! assert_eq!(folded, b"main;eval 7\nmain;parse 3\n");
//! # Ok::<(), profdata_convert::Error>(())
//! ```

mod error;
mod export;
mod format;
mod formats;
mod load;
mod options;
pub mod reader;
mod shape;
mod text;

pub use error::{Error, Place};
pub use export::export;
pub use format::{Format, UnknownFormat};
pub use load::{Loaded, LoadedPacks, Loader, Notes, Source};
pub use options::Options;
#[doc(inline)]
pub use profdata_core::raw::KeepOfRuns;
pub use shape::Shaping;
