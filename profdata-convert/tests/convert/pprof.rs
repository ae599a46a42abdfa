use profdata_convert::{Error, Format, Loader};
use profdata_core::Mode;

use crate::support::*;

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    [bytes, vec![value as u8]].concat()
}

fn number(field: u8, value: u64) -> Vec<u8> {
    [vec![field << 3], varint(value)].concat()
}

fn message(field: u8, parts: &[Vec<u8>]) -> Vec<u8> {
    let content = parts.concat();
    [vec![field << 3 | 2], varint(content.len() as u64), content].concat()
}

fn numbers(field: u8, values: &[u64]) -> Vec<u8> {
    message(field, &Vec::from_iter((1..).zip(values).map(|(field, &value)| number(field, value))))
}

/// Large unordered ids, an inlined call, a bare address, a label, and both ways to write a list.
fn file(leaf_location: u64) -> Vec<u8> {
    let strings =
        ["", "samples", "count", "cpu", "nanoseconds", "main", "less", "m.go", "app", "t", "a"];
    let strings = strings.map(|text| message(6, &[text.into()])).concat();
    let values =
        |samples: i64| [number(2, samples as u64), number(2, (samples * 10) as u64)].concat();
    [
        [numbers(1, &[1, 2]), numbers(1, &[3, 4])].concat(),
        message(2, &[message(1, &[vec![7]]), values(3), numbers(3, &[9, 10])]),
        message(2, &[number(1, leaf_location), number(1, 7), values(-1)]),
        numbers(3, &[4, 0x1000, 0x9000, 0, 8]),
        message(
            4,
            &[
                number(1, 7),
                number(2, 4),
                number(3, 0x1010),
                numbers(4, &[2, 31]),
                numbers(4, &[1 << 40, 12]),
            ],
        ),
        numbers(4, &[900, 4, 0x2abc]),
        [numbers(5, &[1 << 40, 5, 5, 7, 10]), numbers(5, &[2, 6, 6, 7, 30])].concat(),
        strings,
    ]
    .concat()
}

#[test]
fn frames_keep_their_details() {
    let profile = read(file(900));
    assert_eq!((profile.mode(), profile.default_metric_index()), (Mode::TimeFlame, Some(1)));
    assert_eq!(rows(&profile), ["main|less 3 30", "main|less|0x1abc -1 -10"]);
    let frames = profile.as_tree().unwrap().stacks().last().unwrap().frames();
    let details = frames.iter().map(|f| (f.line(), f.start_line(), f.is_inlined(), f.address()));
    let expected = [
        (Some(12), Some(10), false, None),
        (Some(31), Some(30), true, None),
        (None, None, false, Some(0x1abc)),
    ];
    assert_eq!(Vec::from_iter(details), expected);
    assert!(frames.iter().all(|frame| frame.module() == Some("app")));
    assert_eq!(read(gzip(&gzip(&file(900)))), profile);
}

#[test]
fn samples_are_selected_by_label() {
    let selected = read_with(Loader::new().where_label("t", "a").where_label("t", "b"), file(900));
    assert_eq!(rows(&selected), ["main|less 3 30"]);
}

#[test]
fn the_round_trip_loses_nothing() {
    let profile = read(file(900));
    let (bytes, losses) = exported(&profile, Format::Pprof);
    assert_eq!((read(bytes), losses), (profile, vec![]));

    let labelled = read(testdata("golden/v1/time-flame.bin"));
    let again = read(exported(&labelled, Format::Pprof).0);
    assert_eq!((again.metrics(), rows(&again)), (labelled.metrics(), rows(&labelled)));
    assert_eq!(again.metadata().period(), labelled.metadata().period());
    let heap = read(testdata("golden/v1/heap-flame-retained.bin"));
    assert_eq!(read(exported(&heap, Format::Pprof).0).mode(), Mode::HeapFlameRetained);
}

#[test]
fn rounding_is_reported() {
    let (bytes, losses) = exported(&read("a 1.5\nb -0.25\n"), Format::Pprof);
    assert_eq!(rows(&read(bytes)), ["a 2", "b 0"]);
    assert_eq!(losses, ["the fractions of samples, which are rounded"]);
}

#[test]
fn a_damaged_file_is_refused() {
    assert_eq!(fault(Loader::new(), file(901)).1, "there is no location 901");
    let whole = file(900);
    crate::damage::assert_survives_damage(&Loader::new(), &whole);
    for length in 0..whole.len() {
        load(Loader::new().format(Format::Pprof), &whole[..length]).unwrap_err();
    }
    let zipped = gzip(&whole);
    assert!(matches!(load(Loader::new(), &zipped[..zipped.len() - 1]), Err(Error::Read { .. })));
}

/// One sample of 3 `unit`, at 0x234 in a mapping of the file's second page.
fn unsymbolized(path: &str, start: u64, unit: &str) -> Vec<u8> {
    [
        numbers(1, &[1, 2]),
        numbers(2, &[1, 3]),
        numbers(3, &[1, start, start + 0x1000, 0x1000, 3]),
        numbers(4, &[1, 1, start + 0x234]),
        ["", "cost", unit, path].map(|text| message(6, &[text.into()])).concat(),
    ]
    .concat()
}

#[test]
fn an_address_is_the_one_that_addr2line_takes() {
    for (path, start, address) in [
        ("a.so", 0x7f00_0000_1000, 0x1234),
        ("a.so", 0x40_1000, 0x1234),
        ("app", 0x5655_6000, 0x1234),
        ("app", 0x40_1000, 0x40_1234),
        ("app", 0x20_2000, 0x20_2234),
        ("vmlinux", 0xffff_ffff_8100_0000, 0xffff_ffff_8100_0234),
    ] {
        let profile = read(unsymbolized(path, start, "count"));
        assert_eq!(leaves(&profile), [(&*format!("{address:#x}"), Some(path), Some(address))]);
        assert_eq!(read(exported(&profile, Format::Pprof).0), profile);
    }
    let [one, other] = [1 << 40, 1 << 41].map(|start| read(unsymbolized("a.so", start, "count")));
    assert_eq!(one, other);
}

#[test]
fn larger_units_convert() {
    for (unit, name, total) in [
        ("kilobytes", "bytes", 3 << 10),
        ("MB", "bytes", 3 << 20),
        ("hours", "seconds", 3 * 3600),
        ("µs", "microseconds", 3),
        ("ms", "milliseconds", 3),
        ("widgets", "widgets", 3),
    ] {
        let profile = read(unsymbolized("app", 0, unit));
        assert_eq!(
            (profile.metrics()[0].unit().name(), profile.total("cost")),
            (name, Some(total))
        );
    }
}

#[test]
fn a_real_heap_profile_gives_the_totals_of_pprof() {
    let profile = read(testdata("real/go-heap.pb.gz"));
    assert_eq!(profile.total("alloc_space"), Some(43_256));
    assert_eq!(profile.total("inuse_space"), Some(18_464));
    assert!(rows(&profile).contains(&"runtime.main|main.main|main.page 10 40960 4 16384".into()));
}

/// One sample. Its locations are split by `;` from the root, and their inlined calls by `+`.
fn with_patterns(stack: &str, drop: &str, keep: &str) -> Vec<u8> {
    let mut strings = vec!["", "samples", "count", drop, keep];
    let (mut tables, mut sample) = (Vec::new(), vec![number(2, 1)]);
    for (id, calls) in (1..).zip(stack.rsplit(';')) {
        let mut location = vec![number(1, id)];
        for name in calls.rsplit('+') {
            let function = strings.len() as u64;
            strings.push(name);
            tables.extend(numbers(5, &[function, function]));
            location.push(numbers(4, &[function]));
        }
        tables.extend(message(4, &location));
        sample.push(number(1, id));
    }
    let strings = strings.iter().flat_map(|&text| message(6, &[text.into()])).collect();
    [numbers(1, &[1, 2]), message(2, &sample), tables, strings, number(7, 3), number(8, 4)].concat()
}

#[test]
fn frames_are_dropped_as_pprof_prunes_them() {
    for (stack, drop, keep, expected) in [
        ("main;new;f;new;g", "new", "", "main"),
        ("main;renew;newer", "new", "", "main|renew|newer"),
        ("main;rt.panic;f;rt.gc", r"rt\..*", r"rt\.panic", "main|rt.panic|f"),
        ("main;f", "", "f", "main|f"),
        ("new;new;main;new", "new", "", "new|new|main"),
        ("main;f+new+g;h", "new", "", "main|f"),
        ("main;new+f;g", "new", "", "main"),
        ("f+new;g", "new", "", "f|g"),
        ("main;.new(int)", "new", "", "main"),
        ("main;T::operator()(int)", r"T::operator\(\)", "", "main"),
        ("main;(anonymous namespace)::f(int)", ".*::f", "", "main"),
        ("main;v<int>::{lambda}", r"v\<int\>::{lambda}", "", "main"),
        ("main;new[]", r"\Qnew[]\E", "", "main"),
        ("main;a[]", "[[:alpha:]][][]{2}", "", "main"),
    ] {
        let profile = read(with_patterns(stack, drop, keep));
        assert_eq!(rows(&profile), [format!("{expected} 1")], "{stack}");
        assert_eq!(read(exported(&profile, Format::Pprof).0), profile, "{stack}");
    }
    let sample = with_patterns("main;f+new(int)+g;h", r"[mn]ew|\Qa\E{2}", "f.*");
    crate::damage::assert_survives_damage(&Loader::new(), &sample);
}

#[test]
fn a_pattern_that_cannot_be_used_drops_nothing() {
    for pattern in ["f|(", "f|(.{999}){999}"] {
        let loaded = load(Loader::new(), with_patterns("main;f", pattern, "")).unwrap();
        assert_eq!(rows(&loaded.profiles()[0]), ["main|f 1"]);
        assert!(loaded.notes().warnings()[0].contains("are not applied"), "{pattern}");
    }
}

#[test]
fn an_export_names_the_executable_before_its_libraries() {
    let sources = ["/lib/libc.so.6", "/opt/app"].map(|path| {
        profdata_convert::Source::bytes(path, unsymbolized(path, 0x7f00_0000, "count"))
    });
    let loaded = Loader::new().load(&sources).unwrap();
    let (gzipped, mut bytes) = (exported(&loaded.profiles()[0], Format::Pprof).0, Vec::new());
    std::io::copy(&mut flate2::read::GzDecoder::new(&gzipped[..]), &mut bytes).unwrap();
    let exported: Mappings = prost::Message::decode(&bytes[..]).unwrap();
    let paths = exported.mappings.iter().map(|mapping| &exported.strings[mapping.path as usize]);
    assert_eq!(Vec::from_iter(paths), ["/opt/app", "/lib/libc.so.6"]);
}

#[derive(prost::Message)]
struct Mappings {
    #[prost(message, repeated, tag = "3")]
    mappings: Vec<Mapping>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
}

#[derive(prost::Message)]
struct Mapping {
    #[prost(uint32, tag = "5")]
    path: u32,
}

/// Packed ids are scanned a block at a time, so each width is tried at every offset of a block.
#[test]
fn packed_ids_of_every_width_may_stand_anywhere() {
    let ids = [1, 127, 128, 16_383, 16_384, 1 << 40];
    let tables = ids.iter().zip(1..).flat_map(|(&id, function)| {
        let location = message(4, &[numbers(4, &[function]), number(1, id)]);
        [location, message(5, &[number(2, 2 + function), number(1, function)])].concat()
    });
    let strings = ["", "samples", "count"].map(String::from).into_iter();
    let strings = strings.chain(ids.map(|id| id.to_string()));
    let strings = strings.flat_map(|text| message(6, &[text.into()]));
    let head = Vec::from_iter(numbers(1, &[1, 2]).into_iter().chain(tables).chain(strings));
    let sample = |packed: Vec<u8>| message(2, &[message(1, &[packed]), number(2, 1)]);
    let pprof = || Loader::new().format(Format::Pprof);
    for (offset, id) in (0..140).flat_map(|offset| ids.map(|id| (offset, id))) {
        let stack = [vec![1; offset], vec![id], [128, 127, 16_383].repeat(offset % 30)].concat();
        let names = Vec::from_iter(stack.iter().rev().map(u64::to_string)).join("|");
        let packed = Vec::from_iter(stack.into_iter().flat_map(varint));
        for file in [[sample(packed.clone()), head.clone()], [head.clone(), sample(packed.clone())]]
        {
            assert_eq!(rows(&read_with(pprof(), file.concat())), [format!("{names} 1")]);
        }
        let cut_in_a_number = [sample([packed, vec![0x81]].concat()), head.clone()].concat();
        assert!(matches!(load(pprof(), cut_in_a_number), Err(Error::Invalid { .. })));
    }
}
