//! Reads, merges, shapes, compares and renders.
#![no_main]

use profdata_convert::{Loader, Shaping, Source};
use profdata_fuzz::{PRINTED, write};
use profdata_report::{Check, Diff, DiffOptions, Form, Overview};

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
    write(&Overview { packs: head.packs(), ..Overview::new(&after) }, &[Form::Page]);
    if let Ok(diff) = Diff::new(&before, &after, &DiffOptions::default()) {
        write(&diff, &PRINTED);
        write(&diff, &[Form::Page]);
    }
    if let Ok(verdict) = Check::new().run(base.packs(), head.packs()) {
        write(&verdict, &PRINTED);
    }
});
