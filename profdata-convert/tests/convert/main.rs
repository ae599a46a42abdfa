//! Tests of `profdata-convert` through its public API.

mod folded;
mod loading;
mod pprof;
mod starlark;
mod support;
