//! Tests of the `profdata` binary, as a user runs it.

mod appending;
mod browsers;
mod comparing;
mod coverage_answers;
mod coverage_gates;
mod double_counting;
mod errors;
mod estimates;
mod example_vm;
mod examples;
mod faults;
mod labels;
mod main_job;
mod manual;
mod per_test;
mod privacy;
mod replacing;
#[cfg(unix)]
mod running;
mod shaping;
mod support;
mod updates;
mod verdicts;
