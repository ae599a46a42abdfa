//! Any bytes, as the format in `FUZZ_FORMAT` or as whichever claims them.
#![no_main]

use profdata_convert::{Loader, Source};
use profdata_core::ProfileData;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let format = std::env::var("FUZZ_FORMAT").ok().map(|name| name.parse().unwrap());
    let loader =
        format.into_iter().fold(Loader::new(), Loader::format).threads(1.try_into().unwrap());
    if let Ok(loaded) = loader.load(&[Source::bytes("input", bytes.to_vec())]) {
        let mut stored = Vec::new();
        match ProfileData::write_to(loaded.profiles(), &mut stored) {
            Ok(()) => assert_eq!(ProfileData::from_bytes(&stored).unwrap(), loaded.profiles()),
            Err(error) => assert!(error.to_string().contains("past the limit"), "{error}"),
        }
    }
});
