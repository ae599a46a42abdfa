//! Tests of `profdata-convert` through its public API.

mod callgrind;
mod chrome_trace;
mod cobertura;
mod coverage_merging;
mod cpuprofile;
mod damage;
mod dhat;
mod firefox;
mod folded;
mod go_cover;
mod gperftools;
mod heapprofile;
mod in_memory;
mod istanbul;
mod jacoco;
mod jfr;
mod json;
mod julia;
mod lcov;
mod limits;
#[cfg(feature = "llvm")]
mod llvm;
mod loading;
mod massif;
mod mercury;
mod miden;
mod names;
mod options;
#[cfg(feature = "otlp")]
mod otlp;
mod own_readers;
mod per_test;
#[cfg(feature = "perf-data")]
mod perf_data;
mod perf_script;
mod pprof;
mod pstats;
mod pystats;
mod real_files;
mod speedscope;
mod starlark;
mod sui;
mod support;
mod unread;
