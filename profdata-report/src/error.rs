use std::io;

use profdata_core::Mode;

/// Why a report was not written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The mode's values are not parts of one whole, so a flame graph would mean nothing.
    #[error("a flame graph of {mode} would mean nothing")]
    #[non_exhaustive]
    NoFlameGraph {
        /// The mode.
        mode: Mode,
    },
    /// The metric's values are peaks or troughs, which do not add up to a width.
    #[error("a flame graph of {metric} would mean nothing, since its values are not added")]
    #[non_exhaustive]
    NotAdditive {
        /// The metric's name.
        metric: String,
    },
    /// The output could not be written.
    #[error(transparent)]
    Write(#[from] io::Error),
}
