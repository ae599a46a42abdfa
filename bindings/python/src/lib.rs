//! The native module, which `python/profdata` wraps in the public API. Anything slow releases the
//! GIL.

mod build;
mod errors;
mod job;
mod load;
mod options;
mod profiles;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `profdata` command, and returns its exit status.
#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| profdata_cli::run(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::build::{counters, coverage, rows};
    #[pymodule_export]
    use super::command;
    #[pymodule_export]
    use super::job::{Job, Patch};
    #[pymodule_export]
    use super::load::{expand, label_values, load, load_part, load_whole};
    #[pymodule_export]
    use super::options::{check_options, default_options};
    #[pymodule_export]
    use super::profiles::Profiles;
}
