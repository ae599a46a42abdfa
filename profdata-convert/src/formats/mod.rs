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

use profdata_core::raw::{Dictionary, LabelKey, LabelsId};

/// The label of the thread on which a sample was taken.
const THREAD: &str = "thread";

/// The set of these labels, less those that have no value.
fn text_labels(labels: &[(&str, &[u8])], dictionary: &mut Dictionary) -> LabelsId {
    let known = labels.iter().filter(|(_, value)| !value.is_empty());
    let mut labels = Vec::from_iter(known.map(|(key, value)| LabelKey {
        key: dictionary.string(key),
        text: dictionary.string(value),
        number: None,
    }));
    dictionary.label_set(&mut labels)
}
