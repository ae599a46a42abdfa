use profdata_convert::{Format, Loader, Place};
use profdata_core::Mode;

use crate::damage::assert_survives_damage;
use crate::support::*;

/// A program at `base` whose second record has its leaf twice.
fn words(base: u64) -> Vec<u64> {
    let (leaf, caller) = (base + 0x1010, base + 0x1101);
    [&[0, 3, 0, 100, 0][..], &[5, 2, leaf, caller], &[2, 3, leaf, leaf, caller], &[0, 1, 0]]
        .concat()
}

fn file(words: &[u64], base: u64, encode: fn(u64) -> Vec<u8>) -> Vec<u8> {
    let (text, end) = (base + 0x1000, base + 0x2000);
    let mappings = format!(
        "build=/opt/my app\n{text:x}-{end:x} r-xp 00001000 08:01 7    $build (deleted)\n\
         {base:x}-{text:x} r--p 00000000 08:01 7    $build\nsomething else\n"
    );
    words.iter().flat_map(|&word| encode(word)).chain(mappings.bytes()).collect()
}

fn little_64(word: u64) -> Vec<u8> {
    word.to_le_bytes().into()
}

#[test]
fn a_real_file_gives_the_samples_of_pprof() {
    // The machine that runs this test may have the very C library, and would name its frames.
    let mut bytes = testdata("real/spin.prof");
    while let Some(at) = memchr::memmem::find(&bytes, b"/usr/") {
        bytes[at..][..5].copy_from_slice(b"/old/");
    }
    let loaded = load(Loader::new(), &bytes).unwrap();
    let profile = &loaded.profiles()[0];
    assert_eq!((profile.mode(), profile.default_metric_index()), (Mode::TimeFlame, Some(1)));
    assert_eq!((profile.total("samples"), profile.total("cpu")), (Some(19), Some(19_000_000)));
    assert_eq!(rows(profile)[0], "0x1060|0x27304|0x27249|0x118c|0x1157|0x1139 3 3000000");
    #[cfg(feature = "perf-data")]
    assert!(loaded.notes().warnings()[0].contains("--binary"));
    assert_eq!(&read(exported(profile, Format::Pprof).0), profile);
    assert_survives_damage(&Loader::new(), &bytes);
}

#[test]
fn any_machine_and_load_address_give_the_same_frames() {
    let encodings: [fn(u64) -> Vec<u8>; 4] = [
        little_64,
        |word| word.to_be_bytes().into(),
        |word| (word as u32).to_le_bytes().into(),
        |word| (word as u32).to_be_bytes().into(),
    ];
    for (base, encode) in (0x5500_0000..).step_by(0x7000).zip(encodings) {
        let bytes = file(&words(base), base, encode);
        let profile = read(&bytes);
        assert_eq!(rows(&profile), ["0x1100|0x1010 7 700000"]);
        assert_eq!(leaves(&profile), [("0x1010", Some("/opt/my app"), Some(0x1010))]);
        assert_survives_damage(&Loader::new(), &bytes);
    }
    let fixed = read(file(&words(0x40_0000), 0x40_0000, little_64));
    assert_eq!(rows(&fixed), ["0x401100|0x401010 7 700000"]);
}

#[test]
fn a_cut_file_says_so() {
    let bytes = file(&words(0), 0, little_64);
    let (reason, loaded) = cut_short(Loader::new(), &bytes[..9 * 8]);
    assert_eq!(loaded.profiles()[0].total("samples"), Some(5));
    assert!(reason.contains("without its mappings"));
    let cut = (Place::Byte(11 * 8), "it is cut off in a record".to_owned());
    assert_eq!(fault(Loader::new(), &bytes[..11 * 8 + 3]), cut);
}

#[test]
fn numbers_past_a_limit_are_refused() {
    for (at, value, reason) in
        [(3, 0, "sampling period"), (5, 1 << 60, "too large"), (6, u64::MAX, "past the limit")]
    {
        let mut words = words(0);
        words[at] = value;
        assert!(fault(Loader::new(), file(&words, 0, little_64)).1.contains(reason), "{reason}");
    }
}

#[test]
fn a_second_frame_that_all_samples_share_is_the_signal_handler() {
    let base = 0x5555_0000_0000;
    let [handler, first, second] = [0x1ff1, 0x1101, 0x1201].map(|offset| base + offset);
    let records = [[5, 3, base + 0x1010, handler, first], [2, 3, base + 0x1020, handler, second]];
    let words = [&[0, 3, 0, 100, 0], records.as_flattened(), &[0, 1, 0]].concat();
    let stacks = ["0x1100|0x1010 5 500000", "0x1200|0x1020 2 200000"];
    assert_eq!(rows(&read(file(&words, base, little_64))), stacks);
}
