//! One module for each format. Each has a `CODEC`, which `format.rs` lists.

pub mod callgrind;
pub mod chrome_trace;
pub mod cobertura;
pub mod cpuprofile;
pub mod folded;
pub mod go_cover;
pub mod heapprofile;
pub mod julia;
pub mod lcov;
pub mod mercury;
pub mod miden;
pub mod native;
pub mod perf_script;
pub mod pprof;
pub mod pystats;
pub mod speedscope;
pub mod starlark;
pub mod sui;
