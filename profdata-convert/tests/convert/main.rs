//! Tests of `profdata-convert` through its public API.

mod callgrind;
mod chrome_trace;
mod cobertura;
mod coverage_merging;
mod cpuprofile;
mod damage;
mod folded;
mod go_cover;
mod heapprofile;
mod istanbul;
mod jacoco;
mod julia;
mod lcov;
mod limits;
mod loading;
mod mercury;
mod miden;
mod names;
mod options;
mod perf_script;
mod pprof;
mod pystats;
mod speedscope;
mod starlark;
mod sui;
mod support;
