use profdata_convert::{Loader, Place};
use profdata_core::Mode;

use crate::support::*;

const HEADER: &str = "desc: (none)\ncmd: ./app\ntime_unit: i\n";
const ROOT: &str = "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.";

/// A snapshot whose root has one child, unless it is empty.
fn snapshot(number: u32, bytes: u64, kind: &str, call: &str) -> String {
    let tree = format!("n1: {bytes} {ROOT}\n n0: {bytes} 0x4A: {call}\n");
    format!(
        "#---\nsnapshot={number}\n#---\ntime={number}.5\nmem_heap_B={bytes}\nmem_heap_extra_B=8\n\
         mem_stacks_B=0\nheap_tree={kind}\n{}",
        if kind == "empty" { "" } else { &tree }
    )
}

fn file(snapshots: &[(u64, &str)]) -> String {
    let each = (0..).zip(snapshots);
    let each =
        each.map(|(at, &(bytes, kind))| snapshot(at, bytes, kind, &format!("f{at} (a.c:1)")));
    HEADER.to_owned() + &String::from_iter(each)
}

fn rows_and_warnings(text: &str) -> (Vec<String>, String) {
    let loaded = load(Loader::new(), text).unwrap();
    (rows(&loaded.profiles()[0]), loaded.notes().warnings().join("\n"))
}

#[test]
fn a_real_file_gives_the_peak_of_ms_print() {
    let text = testdata("real/shelf.massif");
    let profile = read(&text);
    assert_eq!((profile.mode(), profile.total("space")), (Mode::HeapFlameRetained, Some(272_712)));
    let expected = [
        "0x401ab9f|_dl_init|call_init|call_init|0x48f87b9 72704",
        "[below threshold] 8",
        "main|long* shop::stock<long>(int, void (*)(int))|shop::Shelf::operator()(int) const 160000",
        "main|shop::Shelf::operator()(int) const 40000",
    ];
    assert_eq!(rows(&profile), expected);
    assert_eq!(load(Loader::new(), &text).unwrap().notes().warnings(), [""; 0]);
    assert_eq!(read(text.repeat(2)).total("space"), Some(2 * 272_712));
    assert_robust(Loader::new(), text);
}

#[test]
fn a_place_is_told_from_a_name() {
    for (call, expected) in [
        ("f(int) (a.cc:7)", ("f(int)", Some("a.cc"), Some(7), None)),
        ("f(void (*)(int))", ("f(void (*)(int))", None, None, None)),
        ("g<int (long)> (in /a (b)/c.so)", ("g<int (long)>", None, None, Some("/a (b)/c.so"))),
        ("(below main) (start.c:3)", ("(below main)", Some("start.c"), Some(3), None)),
        ("<(A, B) as T>::f (C:\\a.rs:2:9)", ("<(A, B) as T>::f", Some("C:\\a.rs"), Some(2), None)),
        ("main (/opt/app)", ("main", None, None, Some("/opt/app"))),
        ("??? (???)", ("0x4a", None, None, None)),
        ("???", ("0x4a", None, None, None)),
    ] {
        let profile = read(snapshot(0, 1, "peak", call));
        let frame = profile.as_tree().unwrap().stacks().next().unwrap().frames()[0];
        assert_eq!((frame.name(), frame.file(), frame.line(), frame.module()), expected);
    }
}

#[test]
fn a_doubtful_snapshot_is_named() {
    let peak = file(&[(9, "peak")]);
    for (text, row, warning) in [
        (file(&[(5, "detailed"), (7, "detailed"), (9, "empty")]), "f1 7", "snapshot 1, with 7"),
        (file(&[(0, "detailed"), (9, "empty"), (5, "empty")]), " 9", "--detailed-freq=1"),
        (file(&[(5, "peak"), (9, "detailed")]), "f0 5", "another has 9"),
        (peak.replace("stacks_B=0", "stacks_B=64"), "f0 9", "64 bytes of thread stacks"),
        (peak.replace("(heap allocation", "(page allocation"), "f0 9", "--pages-as-heap"),
        (peak.replace("n1: 9", "n1: 8"), "f0 9", "fewer bytes than their callers"),
        (peak + &snapshot(1, 90, "detailed", "g").replace(ROOT, "curBk : x"), "f0 9", "(curB)"),
    ] {
        let (rows, warnings) = rows_and_warnings(&text);
        assert_eq!(rows, [row]);
        assert!(warnings.contains(warning), "{warnings}");
    }
}

#[test]
fn heaptrack_counts_children_that_it_leaves_out() {
    let text = file(&[(9, "detailed")]).replace("(none)", "heaptrack").replace("n1: 9", "n3: 12");
    let (rows, warnings) = rows_and_warnings(&text);
    assert_eq!(rows, [" 3", "f0 9"]);
    assert!(warnings.contains("heaptrack gave 3 bytes no stack"), "{warnings}");
    let header_last = snapshot(0, 9, "detailed", "f").replace("n1:", "n3:") + HEADER;
    assert_eq!(read(header_last).total("space"), Some(9));
}

#[test]
fn a_cut_file_is_read_only_if_its_peak_is_whole() {
    let text = file(&[(5, "detailed"), (9, "peak"), (7, "detailed")]);
    let before = |mark: &str| &text[..text.find(mark).unwrap()];
    for mark in ["hot=2", "mem_heap_B=7", " n0: 7", "0: 7"] {
        let (rows, warnings) = rows_and_warnings(before(mark));
        assert_eq!(rows, ["f1 9"]);
        assert!(warnings.contains("cut off"), "{mark}: {warnings}");
    }
    for mark in ["snapshot=0", "mem_heap_B=9", "n1: 9"] {
        assert!(fault(Loader::new(), before(mark)).1.contains("snapshot"));
    }
    for mark in [" n0: 9", " 0x4A: f1"] {
        assert!(fault(Loader::new(), before(mark)).1.contains("may be cut off"), "{mark}");
    }
}

#[test]
fn a_broken_line_is_named() {
    let text = file(&[(5, "peak"), (3, "empty")]);
    for (old, new, line) in [("B=5", "B=x", 8), (" n0:", "  n0:", 13), ("n1:", "n0:", 13)] {
        assert_eq!(fault(Loader::new(), text.replace(old, new)).0, Place::Line(line), "{new}");
    }
}
