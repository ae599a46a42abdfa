//! Tests of the `profdata` binary, as a user runs it.

mod comparing;
mod errors;
mod example_vm;
mod main_job;
mod shaping;
mod support;
