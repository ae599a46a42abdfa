//! Any bytes, as `coverage-py`.
#![no_main]

use profdata_convert::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| profdata_fuzz::import(Some(Format::CoveragePy), bytes));
