//! The C library. `include/profdata_api.h` is generated from these files, and
//! `include/profdata.h` states the rules that make each pointer here safe to use.
#![allow(unsafe_code, non_camel_case_types, non_upper_case_globals)]
#![allow(clippy::missing_safety_doc, reason = "the rules are the same for every function")]

mod boundary;
mod bytes;
mod code;
mod control;
mod counters;
mod handles;
mod ids;
mod locks;
mod process;
mod profiler;
mod sampling;
mod tallies;
mod zones;
