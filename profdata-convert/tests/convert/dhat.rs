use profdata_convert::{Loader, Place};
use profdata_core::Mode;

use crate::support::*;

fn heap(name: &str) -> [Option<i128>; 3] {
    let text = testdata(name);
    let [all, peak] = [Mode::HeapFlameAllocated, Mode::HeapFlameRetained]
        .map(|mode| read_with(Loader::new().mode(mode), &text));
    assert_robust(Loader::new(), text);
    [all.total("space"), all.total("objects"), peak.total("space")]
}

#[test]
fn real_files_give_the_totals_of_the_tools_summaries() {
    assert_eq!(heap("real/shelf.dhat.json"), [272_792, 14, 272_712].map(Some));
    assert_eq!(heap("real/squares.dhat.json"), [12_064, 3, 12_000].map(Some));
    let copies = read(testdata("real/shelf-copy.dhat.json"));
    assert_eq!(copies.mode(), Mode::Stacks);
    assert_eq!((copies.total("copied"), copies.total("copies")), (Some(1519), Some(37)));
}

#[test]
fn frames_keep_their_places() {
    let loader = Loader::new().mode(Mode::HeapFlameRetained);
    let profile = read_with(loader, testdata("real/squares.dhat.json"));
    let frames = profile.as_tree().unwrap().stacks().next().unwrap().frames();
    let places = Vec::from_iter(frames.iter().map(|f| (f.name(), f.file(), f.line())));
    assert_eq!(places[1], ("rs::squares", Some("squares/src/main.rs"), Some(3)));
    let allocator = "<dhat::Alloc as core::alloc::global::GlobalAlloc>::alloc";
    assert_eq!(places.last(), Some(&(allocator, None, None)));
}

const AD_HOC: &str = r#"{"ftbl": ["[root]", "0x1: f (a.c:2)", "0x2: main (a.c:3)"],
"pps": [{"fs": [1, 2], "tbk": 2, "tb": 60},
{"fs": [2], "tbk": 1, "tb": 1}],
"mode": "ad-hoc", "dhatFileVersion": 2}"#;

#[test]
fn keys_come_in_any_order() {
    let profile = read(AD_HOC);
    assert_eq!(rows(&profile), ["main 1 1", "main|f 60 2"]);
    assert_eq!((profile.total("units"), profile.total("events")), (Some(61), Some(3)));
    assert_eq!(read(AD_HOC.replace("ad-hoc", "rust-ad-hoc")), profile);
}

#[test]
fn version_1_is_a_heap() {
    let text = r#"{"dhatFileVersion":1,"aps":[{"tb":8,"tbk":2,"gb":4,"fs":[]}],"ftbl":["[root]"]}"#;
    let loaded = load(Loader::new(), text).unwrap();
    assert_eq!(Vec::from_iter(loaded.profiles().iter().flat_map(rows)), [" 8 2", " 4"]);
    assert!(loaded.notes().warnings()[0].contains("it has no stacks"));
}

#[test]
fn a_fault_is_named() {
    for (old, new, line, reason) in [
        ("[2]", "[3]", 3, "there is no frame 3"),
        ("60", "-1", 2, "not a whole number in range"),
        ("ad-hoc", "heap", 2, "missing field `gb`"),
        ("ad-hoc", "other", 4, "is not heap, copy or ad-hoc"),
        ("n\": 2", "n\": 3", 4, "its version is 3"),
    ] {
        let (place, found) = fault(Loader::new(), AD_HOC.replace(old, new));
        assert!(place == Place::Line(line) && found.contains(reason), "{place:?}: {found}");
    }
}
