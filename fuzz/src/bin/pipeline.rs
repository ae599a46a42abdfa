//! Reads, merges, shapes, compares and renders.
#![no_main]

use profdata_convert::{Loader, Shaping, Source};
use profdata_report::{Check, Diff, DiffOptions, HtmlReport};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let sources = [bytes, &bytes[..bytes.len() * 3 / 4], bytes]
        .map(|part| Source::bytes("input", part.to_vec()));
    let loader = Loader::new().keep_going(true).threads(1.try_into().unwrap());
    let shaped =
        loader.clone().shaping(Shaping::new().invert(true).demangle(true).map_path("/", "x"));
    let (Ok(base), Ok(head)) = (loader.load_packs(&sources), shaped.load_packs(&sources)) else {
        return;
    };
    let [before, after] = [&base, &head]
        .map(|side| Vec::from_iter(side.packs().iter().map(|pack| pack.merged().clone())));
    profdata_fuzz::report_all(&before);
    HtmlReport::new().write_packs(head.packs(), std::io::sink()).unwrap();
    if let Ok(diff) = Diff::new(&before, &after, DiffOptions::new()) {
        diff.write_json(std::io::sink()).unwrap();
        HtmlReport::new().write_diff(&diff, std::io::sink()).unwrap();
    }
    if let Ok(verdict) = Check::new().run(base.packs(), head.packs()) {
        verdict.write_text(std::io::sink()).unwrap();
    }
});
