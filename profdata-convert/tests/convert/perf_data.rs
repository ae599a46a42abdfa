//! The expected figures are those of `perf script`.

use profdata_convert::{Format, Loader, Source};
use profdata_core::ProfileData;

use crate::damage::assert_survives_damage;
use crate::support::*;

fn with_spin() -> Loader {
    Loader::new().binary(testdata_path("native"))
}

fn folded(profile: &ProfileData) -> String {
    let stored = exported(profile, Format::Native).0;
    exported_text(&read_with(Loader::new().metric(["samples"]), stored), Format::Folded)
}

#[test]
fn dwarf_stacks_have_inlined_frames_and_lines() {
    let file = Source::file(testdata_path("native/spin.data"));
    let loaded = with_spin().load(&[file]).unwrap();
    let profile = &loaded.profiles()[0];
    assert_eq!(folded(profile), "_start;work;heavy;mix 10\n_start;work;light;mix 3\n");
    assert_eq!(profile.total("cpu-clock"), Some(26_000_000));
    let stack = profile.as_tree().unwrap().stacks().next().unwrap().frames();
    let lines = Vec::from_iter(stack.iter().map(|it| (it.file(), it.line(), it.is_inlined())));
    let expected = [(19, false), (12, false), (7, false), (4, true)];
    assert_eq!(lines, expected.map(|(line, inlined)| (Some("spin.c"), Some(line), inlined)));
    assert_eq!(loaded.notes().warnings(), [""; 0]);
    assert_eq!(&read_with(with_spin(), gzip(&testdata("native/spin.data"))), profile);
}

#[test]
fn a_compressed_pipe_is_read_with_its_labels() {
    let loader = with_spin().where_label("comm", "spin");
    let profile = read_with(loader, testdata("native/spin-piped.data"));
    assert_eq!(folded(&profile), "_start;work;heavy;mix 9\n_start;work;light;mix 3\n");
}

#[test]
fn a_binary_with_another_build_id_is_not_used() {
    let (folder, mut binary) = (tempfile::tempdir().unwrap(), testdata("native/spin"));
    let note = binary.windows(8).position(|it| it == b"\x03\0\0\0GNU\0").unwrap();
    binary[note + 8] ^= 1;
    std::fs::write(folder.path().join("spin"), binary).unwrap();
    let loaded = load(Loader::new().binary(folder.path()), testdata("native/spin.data")).unwrap();
    assert_eq!(leaves(&loaded.profiles()[0])[0], ("0x236", Some("/opt/demo/spin"), Some(0x236)));
    let warnings = loaded.notes().warnings().join("\n");
    assert!(warnings.contains("/opt/demo/spin") && warnings.contains("13 of 13"), "{warnings}");
}

#[test]
fn the_same_symbols_name_the_addresses_of_other_formats() {
    let bare = read(testdata("native/spin.data"));
    for format in [
        Format::Pprof,
        #[cfg(feature = "otlp")]
        Format::Otlp,
    ] {
        let named = read_with(with_spin(), exported(&bare, format).0);
        assert_eq!(folded(&named), "heavy;mix 10\nlight;mix 3\n");
    }

    let words: [u64; 11] = [0, 3, 0, 100, 0, 5, 1, 0x5555_0257, 0, 1, 0];
    let mapped = |path: &str| {
        let mapping = format!("55550000-55551000 r-xp 00000000 08:01 7 {path}\n");
        [words.map(u64::to_le_bytes).concat(), mapping.into()].concat()
    };
    assert_eq!(folded(&read_with(with_spin(), mapped("/elsewhere/spin"))), "heavy;mix 5\n");
    // With no build id, a file that only has the recorded path may be another.
    let here = testdata_path("native/spin").canonicalize().unwrap();
    assert_eq!(folded(&read(mapped(here.to_str().unwrap()))), "0x257 5\n");
}

/// A pipe's records, each as its type and its words. Its one event has a thread, a time and a chain.
fn pipe(records: &[(u32, Vec<u64>)]) -> Vec<u8> {
    let event = (64, vec![64 << 32 | 1, 0, 10, 0b10_0110, 0, 1 << 18, 0, 0]);
    let each = [&event].into_iter().chain(records).flat_map(|(kind, words)| {
        [u64::from(*kind) | (8 + 8 * words.len() as u64) << 48].into_iter().chain(words.clone())
    });
    b"PERFILE2"
        .iter()
        .copied()
        .chain([16].into_iter().chain(each).flat_map(u64::to_le_bytes))
        .collect()
}

#[test]
fn records_apply_in_the_order_of_their_times() {
    let (parent, child) = (7 << 32 | 7, 8 << 32 | 8);
    let map = |path: &[u8; 8], time| {
        (1, vec![parent, 0x7000_0000, 0x1000, 0, u64::from_le_bytes(*path), parent, time])
    };
    let sample = |task, time, address| (9, vec![task, time, 1, address]);
    let bytes = pipe(&[
        sample(child, 5, 0x7000_0010),
        sample(parent, 5, 0x7000_0020),
        (68, vec![]),
        map(b"/first\0\0", 1),
        (7, vec![7 << 32 | 8, 7 << 32 | 8, 2, child, 2]),
        map(b"/later\0\0", 3),
        (2, vec![0, 41, parent, 6]),
    ]);
    let loaded = load(Loader::new(), &bytes).unwrap();
    let expected = [("0x10", Some("/first"), Some(0x10)), ("0x20", Some("/later"), Some(0x20))];
    assert_eq!(leaves(&loaded.profiles()[0]), expected);
    assert!(loaded.notes().warnings().iter().any(|it| it.contains("lost 41 samples")));
    assert_eq!(
        read_with(Loader::new().where_label("process", "8"), &bytes).total("cpu-clock"),
        Some(10)
    );
    assert_survives_damage(&Loader::new(), &bytes);
}

#[test]
fn generated_code_is_named_by_the_perf_map_beside_the_recording() {
    let (folder, task) = (tempfile::tempdir().unwrap(), 7 << 32 | 7);
    let anonymous = (1, vec![task, 0x7000, 0x1000, 0, u64::from_le_bytes(*b"//anon\0\0"), task, 1]);
    let bytes = pipe(&[anonymous, (9, vec![task, 2, 2, 0x7010, 0x7120])]);
    std::fs::write(folder.path().join("perf.data"), bytes).unwrap();
    let map = "7000 80 replaced\n7000 20 JS:*fib app.js:1\n7100 20 main\n";
    std::fs::write(folder.path().join("perf-7.map"), map).unwrap();
    let loaded = Source::file(folder.path().join("perf.data")).load().unwrap();
    assert_eq!(rows(&loaded.profiles()[0]), ["main|JS:*fib app.js:1 10 1"]);
}

#[test]
fn a_cut_recording_says_so() {
    let bytes = testdata("native/spin.data");
    let (_, loaded) = cut_short(Loader::new(), &bytes[..3000]);
    assert!(
        loaded.profiles()[0].total("samples").is_some_and(|samples| (1..13).contains(&samples))
    );
    assert_survives_damage(&Loader::new(), &bytes);
    assert_survives_damage(&Loader::new(), &testdata("native/spin-piped.data"));
}
