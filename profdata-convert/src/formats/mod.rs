//! One module for each format. Each has a `CODEC`, which `format.rs` lists.

pub mod folded;
pub mod native;
pub mod pprof;
pub mod starlark;
