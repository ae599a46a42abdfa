use std::io::Read;

use profdata_convert::{Loader, Place, Source};
use profdata_core::{Mode, ProfileData};

use crate::damage::assert_survives_damage;
use crate::support::{cut_short, fault, leaves, load, read, read_with, rows, testdata};

const TIME: Mode = Mode::TimeFlame;
const HEAP: Mode = Mode::HeapFlameAllocated;

/// A recording of `bench/Requests.java`.
fn real(name: &str) -> Vec<u8> {
    let (packed, mut bytes) = (testdata(&format!("real/{name}.jfr.gz")), Vec::new());
    flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
    bytes
}

fn total(profile: &ProfileData) -> Option<i128> {
    profile.total(if profile.mode() == TIME { "samples" } else { "space" })
}

fn warnings(loader: Loader, bytes: impl AsRef<[u8]>) -> String {
    load(loader, bytes).unwrap().notes().warnings().join("\n")
}

/// Except that in `jdk17` a thread's first allocation sample has at most the mean of its others.
#[test]
fn real_recordings_have_the_totals_of_jfr_print() {
    for (name, mode, all, first_worker) in [
        ("jdk11", TIME, 8, 2),
        ("jdk11", HEAP, 20_342_496, 8_828_576),
        ("jdk17", TIME, 6, 1),
        ("jdk17", HEAP, 18_434_975, 11_970_568),
        ("jdk25-cpu-time", TIME, 10, 6),
        ("async-profiler", TIME, 12, 2),
        ("async-profiler", HEAP, 8_388_608, 8_388_608),
        ("async-profiler-wall", TIME, 211, 8),
    ] {
        let (bytes, loader) = (real(name), Loader::new().mode(mode));
        assert_eq!(total(&read_with(loader.clone(), &bytes)), Some(all), "{name}");
        let worker = read_with(loader.where_label("thread", "worker-0"), &bytes);
        assert_eq!(total(&worker), Some(first_worker), "{name}");
    }
}

#[test]
fn samples_of_different_periods_merge_as_times() {
    let sources = ["jdk11", "jdk25-cpu-time"].map(|name| Source::bytes(name, real(name)));
    let merged = Loader::new().mode(TIME).load(&sources).unwrap();
    let profile = &merged.profiles()[0];
    assert_eq!(profile.metrics()[profile.default_metric_index().unwrap()].name(), "time");
    assert_eq!(profile.total("time").map(|it| (it + 500_000) / 1_000_000), Some(8 * 10 + 10 * 20));
}

#[test]
fn native_code_locks_and_live_objects_are_apart_from_cpu_time() {
    let totals = |mode, metrics: [&str; 2]| {
        let profile = read_with(Loader::new().mode(mode), real("jdk25-waits"));
        metrics.map(|metric| profile.total(metric).unwrap())
    };
    assert_eq!(totals(TIME, ["time", "native_time"]), [10_000_000, 100_000_000]);
    assert_eq!(totals(Mode::HeapFlameRetained, ["space", "objects"]), [41_943_680, 40]);
    let [delay, waits] = totals(Mode::Stacks, ["delay", "contentions"]);
    assert_eq!((delay / 1000, waits), (90_139, 2));
    let parked = read_with(
        Loader::new().mode(Mode::Stacks).where_label("state", "idle"),
        real("jdk25-waits"),
    );
    assert_eq!(parked.total("delay").map(|it| it / 1000), Some(50_071));
    assert!(warnings(Loader::new(), real("jdk25-waits")).contains("--mode heap-flame-retained"));

    let asleep = read_with(
        Loader::new().mode(TIME).where_label("state", "idle"),
        real("async-profiler-wall"),
    );
    assert!((100..211).contains(&total(&asleep).unwrap()));
}

#[test]
fn a_class_tells_its_source_file() {
    let profile = read(small("a/B$C$1"));
    let frames = profile.as_tree().unwrap().stacks().last().unwrap().frames();
    assert_eq!(frames[1].file(), Some("a/B.java"));
}

#[test]
fn a_recording_that_an_earlier_release_stored_merges_with_a_new_one() {
    let old = Source::bytes("old", testdata("golden/v1-java/jdk11.bin"));
    let merged = Loader::new().load(&[old, Source::bytes("new", real("jdk11"))]).unwrap();
    let totals = ["samples", "time"].map(|metric| merged.profiles()[0].total(metric));
    assert_eq!(totals, [Some(16), Some(160_000_000)]);
}

#[test]
fn the_period_comes_from_the_settings() {
    for (name, millis, kind) in [
        ("jdk11", 10, "cpu"),
        ("jdk25-cpu-time", 20, "cpu"),
        ("async-profiler", 20, "cpu"),
        ("async-profiler-wall", 100, "wall"),
    ] {
        let profile = read_with(Loader::new().mode(TIME), real(name));
        let period = profile.metadata().period().unwrap();
        assert_eq!((period.value(), period.kind()), (millis * 1_000_000, kind), "{name}");
    }
}

#[test]
fn native_frames_have_a_library_and_allocations_a_type() {
    let time = read_with(Loader::new().mode(TIME), real("async-profiler"));
    let is_jvm =
        |(name, module, _): &(&str, _, _)| !name.contains('.') && *module == Some("libjvm.so");
    assert!(leaves(&time).iter().any(is_jvm));
    let heap = read_with(Loader::new().mode(HEAP), real("async-profiler"));
    assert_eq!(leaves(&heap), [("byte[]", None, None)]);
}

#[test]
fn samples_that_give_way_and_truncated_stacks_are_reported() {
    let said = warnings(Loader::new(), real("jdk17"));
    assert!(said.contains("207 jdk.ObjectAllocationInNewTLAB events are left out"), "{said}");
    assert!(said.contains("stackdepth"), "{said}");
    let said = warnings(Loader::new(), real("async-profiler"));
    assert!(said.contains("103 profiler.WallClockSample events are left out"), "{said}");
    assert_eq!(warnings(Loader::new(), real("jdk11")), "");
}

#[test]
fn concatenated_recordings_add_up_as_separate_files_do() {
    let files = ["jdk11", "jdk25-cpu-time", "async-profiler", "jdk17"].map(real);
    let sources = files.clone().map(|bytes| Source::bytes("input", bytes));
    for (mode, expected) in [(TIME, 36), (HEAP, 47_166_079)] {
        let joined = read_with(Loader::new().mode(mode), files.concat());
        let merged = Loader::new().mode(mode).load(&sources).unwrap();
        assert_eq!(total(&joined), Some(expected));
        assert_eq!(rows(&joined), rows(&merged.profiles()[0]));
    }
}

fn numbers(values: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for mut value in values.iter().copied() {
        for _ in 0..8 {
            if value >= 0x80 {
                bytes.push(value as u8 | 0x80);
                value >>= 7;
            }
        }
        bytes.push(value as u8);
    }
    bytes
}

fn utf8(text: &str) -> Vec<u8> {
    [&numbers(&[3, text.len() as u64]), text.as_bytes()].concat()
}

/// The size is padded to four bytes, as the JDK does.
fn event(body: &[u8]) -> Vec<u8> {
    let size = body.len() + 4;
    [&[size as u8 | 0x80, (size >> 7) as u8 | 0x80, (size >> 14) as u8 | 0x80, 0], body].concat()
}

/// Each type's id, name and fields. A field is `name:type`, with `*` for a key or `[` for an array.
/// No producer orders the fields like this.
const TYPES: [(u64, &str, &str); 13] = [
    (2, "long", ""),
    (3, "boolean", ""),
    (4, "double", ""),
    (5, "java.lang.String", ""),
    (6, "java.lang.Thread", "javaName:5 osName:5"),
    (7, "java.lang.Class", "name:5"),
    (8, "jdk.types.Method", "name:5 type:7*"),
    (9, "jdk.types.FrameType", "description:5"),
    (10, "jdk.types.StackFrame", "type:9* lineNumber:2 method:8*"),
    (11, "jdk.types.StackTrace", "frames:10[ truncated:3"),
    (12, "jdk.ExecutionSample", "stackTrace:11* load:4 sampledThread:6*"),
    (13, "jdk.NativeMethodSample", "stackTrace:11*"),
    (14, "Endless", "next:14"),
];

fn metadata() -> Vec<u8> {
    let (mut strings, mut tree) = (Vec::new(), Vec::new());
    let mut element = |tag: &str, attributes: &[[&str; 2]], children: usize| {
        let mut index = |text: &str| {
            strings.push(utf8(text));
            strings.len() as u64 - 1
        };
        tree.extend([index(tag), attributes.len() as u64]);
        tree.extend(attributes.as_flattened().iter().map(|text| index(text)));
        tree.push(children as u64);
    };
    element("root", &[], 1);
    element("metadata", &[], TYPES.len());
    for (id, name, fields) in TYPES {
        let fields = Vec::from_iter(fields.split(' ').filter_map(|field| field.split_once(':')));
        element("class", &[["id", &id.to_string()], ["name", name]], fields.len());
        for (name, of) in fields {
            let mut attributes = vec![["name", name], ["class", of.trim_end_matches(['*', '['])]];
            attributes.extend(of.ends_with('*').then_some(["constantPool", "true"]));
            attributes.extend(of.ends_with('[').then_some(["dimension", "1"]));
            element("field", &attributes, 0);
        }
    }
    event(
        &[numbers(&[0, 0, 0, 0, strings.len() as u64]), strings.concat(), numbers(&tree)].concat(),
    )
}

/// A checkpoint with one constant.
fn constant(of: u64, key: u64, value: &[u8]) -> Vec<u8> {
    event(&[&numbers(&[1, 0, 0, 0, 0, 1, of, 1, key]), value].concat())
}

fn sample(stack: u64, thread: u64) -> Vec<u8> {
    event(&[numbers(&[12, stack]), vec![0xff; 8], numbers(&[thread])].concat())
}

fn chunk(events: &[Vec<u8>]) -> Vec<u8> {
    let (events, metadata) = (events.concat(), metadata());
    let metadata_at = 68 + events.len() as u64;
    let header = [metadata_at + metadata.len() as u64, 68, metadata_at, 5, 7, 0, 1];
    let header = header.map(u64::to_be_bytes);
    [b"FLR\0\0\x02\0\x01", header.as_flattened(), &[0, 0, 0, 1], &events, &metadata].concat()
}

/// Three samples, then their constants, with a string in each encoding.
fn small(class: &str) -> Vec<u8> {
    chunk(&[
        sample(1, 1),
        sample(u64::MAX, 2),
        sample(0, 0),
        constant(11, 1, &numbers(&[2, 1, 12, 1, 0, u64::from(u32::MAX), 2, 0])),
        constant(11, u64::MAX, &numbers(&[1, 0, 3, 2, 1])),
        constant(8, 1, b"\x05\x04caf\xe9\x01"),
        constant(8, 2, &numbers(&[4, 3, 0x3bb, 0xd835, 0xdc65, 1])),
        constant(7, 1, &[2, 9]),
        constant(5, 9, &utf8(class)),
        constant(9, 1, &utf8("Inlined")),
        constant(6, 1, &[utf8("main"), vec![1]].concat()),
        constant(6, 2, &[vec![0], utf8("GC")].concat()),
    ])
}

#[test]
fn fields_are_read_as_the_metadata_lays_them_out() {
    let profile = read(small("a/B"));
    assert_eq!(rows(&profile), ["[truncated]|a.B.λ𝑥 1", "[unknown] 1", "a.B.λ𝑥|a.B.café 1"]);
    let frames = profile.as_tree().unwrap().stacks().last().unwrap().frames();
    let facts = Vec::from_iter(frames.iter().map(|frame| (frame.line(), frame.is_inlined())));
    assert_eq!(facts, [(None, false), (Some(12), true)]);
    let without_java_name = read_with(Loader::new().where_label("thread", "GC"), small("a/B"));
    assert_eq!(rows(&without_java_name), ["[truncated]|a.B.λ𝑥 1"]);
}

#[test]
fn each_chunk_has_its_own_constants() {
    let profile = read([small("A"), small("B")].concat());
    assert_eq!(rows(&profile)[..2], ["A.λ𝑥|A.café 1", "B.λ𝑥|B.café 1"]);
    assert_eq!(profile.metadata().duration().unwrap().as_nanos(), 14);
}

#[test]
fn a_torn_tail_is_an_error_unless_told_to_keep_going() {
    let (whole, mut never_finished) = (small("A"), small("A"));
    never_finished[16..32].fill(0);
    for (tail, reason) in [
        (&whole[..2], "cut off"),
        (&whole[..whole.len() - 1], "cut off"),
        (&never_finished[..], "never finished"),
        (b"text", "no chunk"),
    ] {
        let bytes = [&whole, tail].concat();
        let (place, said) = fault(Loader::new(), &bytes);
        assert!(place == Place::Byte(whole.len() as u64) && said.contains(reason), "{said}");
        assert_eq!(total(&read_with(Loader::new().keep_going(true), &bytes)), Some(3));
        assert!(warnings(Loader::new().keep_going(true), &bytes).contains(reason));
    }
}

#[test]
fn the_chunk_of_a_killed_jvm_is_read_to_its_last_flush() {
    let mut bytes = [small("A"), sample(1, 1)].concat();
    bytes[64] = 3;
    assert_eq!(total(&cut_short(Loader::new(), &bytes).1.profiles()[0]), Some(3));
}

#[test]
fn without_a_period_native_samples_are_counted() {
    let profile = read(chunk(&vec![event(&[13, 1]); 2]));
    assert_eq!(
        ["samples", "native_samples", "time"].map(|it| profile.total(it)),
        [Some(0), Some(2), None]
    );
}

#[test]
fn hostile_chunks_are_refused() {
    let mut huge = small("A");
    huge[8] = 1;
    let lines = (0..2000).flat_map(|line| [0, line, 1]);
    let frames = numbers(&Vec::from_iter([2000].into_iter().chain(lines).chain([0])));
    let long_name = [utf8(&"x".repeat(1 << 16)), vec![0]].concat();
    for (bytes, reason) in [
        (huge, "1 GiB"),
        (chunk(&[vec![0]]), "size does not fit"),
        (chunk(&[constant(14, 1, &[0])]), "32 levels"),
        (chunk(&[constant(11, 1, &numbers(&[1 << 40]))]), "past the end"),
        (chunk(&[constant(99, 1, &[0])]), "not declared"),
        (chunk(&[constant(5, 1, &[6])]), "unknown encoding"),
        (chunk(&[sample(1, 0), constant(11, 1, &frames), constant(8, 1, &long_name)]), "256 times"),
    ] {
        let (_, said) = fault(Loader::new(), bytes);
        assert!(said.contains(reason), "{said}");
    }
}

#[test]
fn a_string_that_refers_to_itself_is_empty() {
    let bytes = chunk(&[sample(0, 1), constant(6, 1, &[2, 1, 0]), constant(5, 1, &[2, 1])]);
    assert_eq!(rows(&read(bytes)), ["[unknown] 1"]);
}

#[test]
fn damage_causes_no_panic() {
    assert_survives_damage(&Loader::new(), &small("a/B"));
    assert_survives_damage(&Loader::new(), &real("async-profiler"));
}
