//! One module for each format. Each has a `CODEC`, which `format.rs` lists.

mod address;
mod call_graph;
pub mod callgrind;
pub mod chrome_trace;
pub mod cobertura;
mod coverage;
pub mod cpuprofile;
pub mod dhat;
pub mod firefox;
pub mod folded;
pub mod go_cover;
pub mod gperftools;
pub mod heapprofile;
pub mod istanbul;
pub mod jacoco;
pub mod jfr;
pub mod julia;
pub mod lcov;
pub mod massif;
pub mod mercury;
pub mod miden;
pub mod native;
pub mod perf_script;
pub mod pprof;
pub mod pstats;
pub mod pystats;
pub mod speedscope;
pub mod starlark;
pub mod sui;
mod varint;

use profdata_core::Label;

use crate::reader::{LabelsId, RunBuilder};

/// The label of the thread on which a sample was taken.
const THREAD: &str = "thread";

/// The labels of a thread's samples: its name, unless that is empty.
fn thread_labels(name: &str, run: &mut RunBuilder) -> LabelsId {
    if name.is_empty() { LabelsId::NONE } else { run.labels(&[Label::new(THREAD, name)]) }
}
