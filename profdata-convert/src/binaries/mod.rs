//! The executables and libraries that inputs refer to. Nothing is fetched from a network.

#[cfg(feature = "perf-data")]
mod binary;
#[cfg(feature = "perf-data")]
mod dwarf;
#[cfg(any(feature = "llvm", feature = "perf-data"))]
mod listing;
#[cfg(feature = "perf-data")]
mod search;
#[cfg(feature = "perf-data")]
mod table;
#[cfg(feature = "perf-data")]
pub mod unwind;

use std::path::PathBuf;

#[cfg(any(feature = "llvm", feature = "perf-data"))]
pub use listing::{Listed, map};
#[cfg(feature = "perf-data")]
pub use {
    binary::{Binary, Symbol},
    search::{Wanted, is_running, vdso_build_id},
    table::SymbolTable,
};

/// What all the inputs and threads of a load share, so that each binary is read once.
#[derive(Debug, Default)]
pub struct Binaries {
    /// The files and folders that the user named.
    #[cfg_attr(not(any(feature = "llvm", feature = "perf-data")), allow(dead_code))]
    named: Vec<PathBuf>,
    #[cfg(any(feature = "llvm", feature = "perf-data"))]
    listed: std::sync::OnceLock<Vec<Listed>>,
    #[cfg(feature = "llvm")]
    pub plans: crate::formats::llvm::Plans,
    #[cfg(feature = "perf-data")]
    opened: search::Opened,
}

impl Binaries {
    #[allow(clippy::needless_update)]
    pub fn new(named: &[PathBuf]) -> Binaries {
        Binaries { named: named.to_vec(), ..Binaries::default() }
    }
}
