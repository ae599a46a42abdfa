//! Any bytes, as the format in `FUZZ_FORMAT` or as whichever claims them.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let format = std::env::var("FUZZ_FORMAT").ok().map(|name| name.parse().unwrap());
    profdata_fuzz::import(format, bytes);
});
