//! One module for each format. Each has a `CODEC`, which `format.rs` lists.

mod address;
#[cfg(any(feature = "llvm", feature = "perf-data"))]
pub mod bytes;
mod call_graph;
pub mod callgrind;
pub mod chrome_trace;
pub mod cobertura;
mod coverage;
pub mod coverage_py;
pub mod cpuprofile;
pub mod dhat;
pub mod firefox;
pub mod folded;
pub mod gcov;
pub mod go_cover;
pub mod gperftools;
pub mod heapprofile;
pub mod istanbul;
pub mod jacoco;
pub mod jfr;
pub mod julia;
pub mod lcov;
#[cfg(feature = "llvm")]
pub mod llvm;
pub mod massif;
pub mod mercury;
pub mod miden;
pub mod native;
#[cfg(feature = "otlp")]
pub mod otlp;
#[cfg(feature = "perf-data")]
pub mod perf_data;
pub mod perf_script;
pub mod pprof;
mod protobuf;
pub mod pstats;
pub mod pystats;
pub mod speedscope;
pub mod starlark;
pub mod sui;
mod symbolizer;
mod varint;

use profdata_core::Label;

use crate::reader::{LabelsId, RunBuilder};

/// The label of the thread on which a sample was taken.
const THREAD: &str = "thread";

/// The labels of a thread's samples: its name, unless that is empty.
fn thread_labels(name: &str, run: &mut RunBuilder) -> LabelsId {
    if name.is_empty() { LabelsId::NONE } else { run.labels(&[Label::new(THREAD, name)]) }
}
