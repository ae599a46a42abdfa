use std::num::NonZeroUsize;

use profdata_convert::{Error, Format, Loader, Shaping, Source};
use profdata_core::{
    CoverageBuilder, MergeError, Metric, Mode, Pack, ProfileData, TableBuilder, Unit,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

fn sources(inputs: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<Source> {
    let named = inputs.into_iter().enumerate();
    named.map(|(at, bytes)| Source::bytes(format!("file{at}"), bytes.as_ref().to_vec())).collect()
}

fn folded(rows: &[(u8, u8, u32)]) -> Vec<u8> {
    rows.iter().flat_map(|(a, b, count)| format!("f{a};f{b} {count}.{a}\n").into_bytes()).collect()
}

fn pairs(rows: &[(u8, u8, u32)]) -> Vec<u8> {
    let lines = rows.iter().map(|(a, b, count)| format!("op{a},op{b},{count}\n"));
    format!("Opcode[0],Opcode[1],Count\n{}", String::from_iter(lines)).into()
}

fn coverage(rows: &[(u8, u8, u32)]) -> Vec<u8> {
    let mut builder = CoverageBuilder::new();
    rows.iter()
        .for_each(|&(a, b, count)| builder.add_line(&format!("f{a}"), b.into(), count.into()));
    exported(&builder.build(), Format::Native).0
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_number_of_threads_changes_no_byte(files in vec(vec((0u8..9, 0u8..9, 0u32..99), 1..20), 8..24)) {
        for shape in [folded, pairs, coverage] {
            let sources = sources(files.iter().map(|rows| shape(rows)));
            let merged = [1, 2, 7].map(|threads| {
                // A pause after each input makes every thread take some.
                let pause = || std::thread::sleep(std::time::Duration::from_micros(200));
                let loader = Loader::new().threads(NonZeroUsize::new(threads).unwrap()).on_input_done(pause);
                exported(&loader.load(&sources).unwrap().profiles()[0], Format::Native).0
            });
            let one_by_one = ProfileData::merge(files.iter().map(|rows| read(shape(rows)))).unwrap();
            prop_assert!(merged.iter().all(|bytes| *bytes == exported(&one_by_one, Format::Native).0));
        }
    }
}

#[test]
fn an_input_that_fails_half_way_leaves_no_trace() {
    let inputs = sources(["a 1\n", "a 0.5\nnew;frames 0\nbroken\n", "\0\0\0", "a 2\n"]);
    let error = Loader::new().load(&inputs).unwrap_err();
    assert!(error.to_string().starts_with("file1: line 3: "), "{error}");

    let loaded = Loader::new().keep_going(true).load(&inputs).unwrap();
    assert_eq!(loaded.profiles(), [ProfileData::merge([read("a 1"), read("a 2")]).unwrap()]);
    assert!(matches!(
        loaded.notes().skipped(),
        [Error::Invalid { .. }, Error::Unrecognised { .. }]
    ));
    Loader::new().keep_going(true).load(&inputs[1..3]).unwrap_err();
}

#[test]
fn salvage_resumes_after_a_torn_record() {
    let record = testdata("golden/v1/bytecode.bin");
    let file = [&record[..], &record[..60], &record, &record[..10]].concat();
    assert!(matches!(load(Loader::new(), &file), Err(Error::Native(_))));
    let loaded = load(Loader::new().keep_going(true), &file).unwrap();
    assert_eq!(
        (loaded.profiles()[0].total("count"), loaded.notes().skipped().len()),
        (Some(150), 2)
    );
}

#[test]
fn salvage_gives_up_after_a_thousand_damaged_parts() {
    let record = testdata("golden/v1/bytecode.bin");
    let salvage = |torn| {
        load(Loader::new().keep_going(true), [&record[..60].repeat(torn), &record[..]].concat())
    };
    assert_eq!(salvage(1000).unwrap().notes().skipped().len(), 1000);
    assert!(matches!(salvage(1001), Err(Error::Native(_))));
}

#[test]
fn a_weighted_value_never_wraps_around() {
    // In billionths, this is 2^128.
    let huge = Source::bytes("huge", format!("a {}", 1u64 << 56).into_bytes());
    let huge = huge.weighted((1 << 63).try_into().unwrap());
    let fine = Source::bytes("fine", b"a 0.000000001".to_vec());
    for inputs in [[huge.clone(), fine.clone(), fine.clone()], [fine.clone(), huge, fine]] {
        let error = Loader::new().threads(1.try_into().unwrap()).load(&inputs).unwrap_err();
        assert!(matches!(error, Error::Merge(MergeError::Overflow { .. })));
    }
}

#[test]
fn inputs_hold_the_same_modes_unless_one_is_picked() {
    let inputs =
        sources(["all-modes", "bytecode"].map(|name| testdata(&format!("golden/v1/{name}.bin"))));
    let error = Loader::new().keep_going(true).load(&inputs).unwrap_err();
    assert!(
        matches!(error, Error::Merge(MergeError::DifferentModes { input, .. }) if input == "file1")
    );
    let picked = Loader::new().mode(Mode::Bytecode).load(&inputs).unwrap();
    assert_eq!(picked.profiles()[0].total("count"), Some(150));
    let error = Loader::new().mode(Mode::Coverage).load(&inputs).unwrap_err();
    assert_eq!(error.to_string(), "file1 holds bytecode, and no coverage");
}

#[test]
fn a_metric_may_have_several_names() {
    let inputs = sources([testdata("golden/v1/time-flame.bin"), b"main 5\n".to_vec()]);
    let loader = Loader::new().mode(Mode::TimeFlame);
    let merged = loader.clone().metric(["hits", "samples"]).load(&inputs).unwrap().into_profiles();
    assert_eq!((merged[0].metrics().len(), merged[0].total("hits")), (1, Some(315)));
    let error = loader.metric(["cpu"]).load(&inputs).unwrap_err();
    assert_eq!(error.to_string(), "file1 has no metric cpu; it measures samples (count)");
}

#[test]
fn labels_select_runs_first_and_then_samples() {
    let pack = testdata("golden/v1/pack.bin");
    let samples = |labels: &[(&str, &str)]| {
        let loader = labels
            .iter()
            .fold(Loader::new(), |loader, (key, value)| loader.where_label(*key, *value));
        load(loader.mode(Mode::TimeFlame), &pack)
            .map(|loaded| loaded.profiles()[0].total("samples"))
    };
    assert_eq!(samples(&[("host", "b")]).unwrap(), Some(930));
    assert_eq!(samples(&[("host", "a"), ("size", "-4096")]).unwrap(), Some(3));
    assert_eq!(samples(&[("host", "a"), ("thread", "worker")]).unwrap(), Some(303));
    let nothing = samples(&[("host", "c")]);
    assert!(matches!(nothing, Err(Error::Merge(MergeError::NothingSelected { .. }))));

    let either = Loader::new().where_label("host", "a").where_label("host", "b");
    let error = load(either, pairs(&[(1, 2, 3)])).unwrap_err();
    assert!(error.to_string().starts_with("no run or sample is labelled host=a or b; the "));
}

#[test]
fn a_picked_metric_keeps_no_trace_of_the_others() {
    let mut alone =
        TableBuilder::with_metrics(Mode::Statement, [Metric::new("count", Unit::COUNT)]).unwrap();
    alone.add(["main.star", "2:5-4:1"], [3]).unwrap();
    let picked = read_with(Loader::new().metric(["count"]), testdata("golden/v1/statement.bin"));
    assert_eq!(picked, alone.build().unwrap());
}

#[test]
fn only_merging_a_pack_loses_its_runs() {
    let [pack, plain] =
        ["pack", "bytecode"].map(|name| sources([testdata(&format!("golden/v1/{name}.bin"))]));
    assert_eq!(Loader::new().load(&pack).unwrap().notes().losses().len(), 1);
    assert!(Loader::new().load(&plain).unwrap().notes().losses().is_empty());
    assert!(Loader::new().load_packs(&pack).unwrap().notes().losses().is_empty());
}

#[test]
fn each_run_of_a_pack_keeps_its_lines_that_never_ran() {
    let packed = |number: &str, inputs: &[&[u8]]| {
        let loader = Loader::new().label("n", number).threads(NonZeroUsize::MIN);
        let mut bytes = Vec::new();
        Pack::write_to(loader.load_packs(&sources(inputs)).unwrap().packs(), &mut bytes).unwrap();
        bytes
    };
    let run = b"SF:a\nDA:1,0\nDA:2,1\nend_of_record\n";
    let second = read_with(
        Loader::new().where_label("n", "2"),
        [packed("1", &[run]), packed("2", &[run])].concat(),
    );
    let file = second.as_coverage().unwrap().files().next().unwrap();
    assert_eq!(Vec::from_iter(file.lines()), [(1, 0), (2, 1)]);
}

#[test]
fn a_line_that_never_ran_is_kept_whichever_input_brings_it() {
    let inputs = sources([1, 2].map(|line| format!("SF:a\nDA:{line},0\nend_of_record\n")));
    let loaded = Loader::new().threads(NonZeroUsize::MIN).load(&inputs).unwrap();
    let file = loaded.profiles()[0].as_coverage().unwrap().files().next().unwrap();
    assert_eq!(Vec::from_iter(file.lines()), [(1, 0), (2, 0)]);
}

#[test]
fn threads_that_select_nothing_change_nothing() {
    let (wanted, loader) =
        (testdata("golden/v1/time-flame.bin"), Loader::new().where_label("host", "a"));
    let mut other = read(&wanted);
    other.metadata_mut().set_label("host", "b");
    let other = exported(&other, Format::Native).0;
    let inputs = sources([vec![&wanted], vec![&other; 6]].concat());
    // The pause gives each thread an input, and the first to begin is the last to end.
    let pauses = std::sync::atomic::AtomicU64::new(7);
    let pause = move || {
        let steps = pauses.fetch_sub(1, std::sync::atomic::Ordering::Relaxed);
        std::thread::sleep(std::time::Duration::from_millis(10 * steps));
    };
    let loaded = loader.threads(7.try_into().unwrap()).on_input_done(pause).load(&inputs);
    assert_eq!(loaded.unwrap().profiles(), [read(wanted)]);
}

#[test]
fn one_input_may_pass_64_bits_if_the_sum_does_not() {
    let inputs = sources([format!("a {0}\na {0}\n", i64::MAX), format!("a -{}\n", i64::MAX)]);
    let loaded = Loader::new().load(&inputs).unwrap();
    assert_eq!(loaded.profiles()[0].total("samples"), Some(i64::MAX.into()));
}

#[test]
fn folders_and_lists_stand_for_their_files() {
    let root = tempfile::tempdir().unwrap();
    let path = |name: &str| root.path().join(name);
    std::fs::create_dir_all(path("runs/deep")).unwrap();
    assert!(matches!(Source::expand(path("runs")), Err(Error::NoFiles { .. })));
    for name in ["runs/b", "runs/deep/a", "runs/.hidden"] {
        std::fs::write(path(name), "f 1\n").unwrap();
    }
    let list = format!("\u{feff}{}\r\n\r\n{}\r\n", path("runs").display(), path("x").display());
    std::fs::write(path("list"), list).unwrap();
    let found = Source::expand(format!("@{}", path("list").display())).unwrap();
    let found: Vec<_> = found.iter().map(|source| source.path().unwrap()).collect();
    assert_eq!(found, ["runs/b", "runs/deep/a", "x"].map(path));
}

#[test]
fn an_impossible_export_names_the_formats_that_work() {
    let profiles = [read(testdata("golden/v1/bytecode.bin"))];
    let error = profdata_convert::export(&profiles, Format::Pprof, Vec::new()).unwrap_err();
    assert!(
        matches!(error, Error::CannotExport { possible, .. } if possible.contains(&Format::Starlark))
    );
}

#[test]
fn a_report_is_found_after_a_log_that_looks_like_stacks() {
    let report = exported_text(&read(testdata("golden/v1/bytecode.bin")), Format::Miden);
    assert_eq!(read("finished step 7\n".repeat(5_000) + &report).mode(), Mode::Bytecode);
}

#[test]
fn every_member_of_a_gzip_file_counts() {
    let [one, two] = ["a 1\n", "a 2\n"].map(|text| gzip(text.as_bytes()));
    let longer = gzip(b"a 40\n");
    for (members, total) in
        [([&one, &one], 2), ([&one, &two], 3), ([&one, &longer], 41), ([&longer, &one], 41)]
    {
        assert_eq!(read(members.map(Vec::as_slice).concat()).total("samples"), Some(total));
    }
    let with_tail = [&one[..], b"not gzip at all", &4u32.to_le_bytes()].concat();
    assert!(matches!(load(Loader::new(), with_tail), Err(Error::Read { .. })));
}

#[test]
fn any_input_may_be_in_zstd() {
    let text = b"main;eval 5\n";
    let zstd = |bytes: &[u8]| zstd::encode_all(bytes, 3).unwrap();
    let skippable = b"\x50\x2a\x4d\x18\x01\0\0\0x".to_vec();
    let native = exported(&read(text), Format::Native).0;
    for bytes in [zstd(text), zstd(&gzip(text)), zstd(&native), [skippable, zstd(text)].concat()] {
        assert_eq!(read(bytes), read(text));
    }
    assert_eq!(read(zstd(text).repeat(3)).total("samples"), Some(15));

    let cut = load(Loader::new(), &zstd(text)[..12]).unwrap_err().to_string();
    assert!(cut.contains("input: its zstd data is damaged or cut short"), "{cut}");
    let bomb = [zstd(text), zstd(&vec![b'#'; 8 << 20]).repeat(4000)].concat();
    let refusal = load(Loader::new().format(Format::Pprof), bomb).unwrap_err().to_string();
    assert!(refusal.contains("with zstd, and inflates past the limit"), "{refusal}");
}

#[test]
fn inputs_that_hold_nothing_are_named_and_many_share_one_warning() {
    let warnings = |texts: &[&str]| {
        let source =
            |(at, text): (u32, &&str)| Source::bytes(at.to_string(), text.as_bytes().into());
        let sources = Vec::from_iter((0..).zip(texts).map(source));
        let loader = Loader::new().format(Format::Lcov).threads(1.try_into().unwrap());
        loader.load(&sources).unwrap().notes().warnings().to_vec()
    };
    let unhit = "SF:a.c\nDA:1,0\nend_of_record\n";
    assert!(warnings(&[unhit, unhit]).is_empty());
    assert_eq!(warnings(&[unhit, "TN:\n"]), ["1: it holds no samples or counts"]);
    assert_eq!(warnings(&[""; 9]), ["0, and 8 more inputs: it holds no samples or counts"]);
}

#[test]
fn what_does_not_merge_is_kept_apart_in_any_order() {
    let as_bytes = |text: &str| {
        let loaded = load(Loader::new().metric(["bytes", "samples"]), text).unwrap();
        exported(&loaded.profiles()[0], Format::Native).0
    };
    let kinds = [
        [coverage(&[(1, 1, 1)]), coverage(&[(1, 2, 0)])],
        [as_bytes("a;x 5\n"), as_bytes("hidden;y 7\n")],
        [b"a;b 1\n".to_vec(), b"a;hidden;c 2\n".to_vec()],
    ];
    let loader = Loader::new().shaping(Shaping::new().hide("hidden").unwrap());
    let alone = kinds.iter().map(|kind| loader.load(&sources(kind)).unwrap().into_profiles());
    let mut alone = Vec::from_iter(alone.flatten());
    alone.sort_by_key(ProfileData::mode);

    let mut inputs = sources(kinds.concat());
    assert!(matches!(loader.load(&inputs), Err(Error::Merge(_))));
    for threads in (1..=12).filter_map(NonZeroUsize::new) {
        inputs.rotate_left(1);
        inputs.swap(0, threads.get() % 6);
        let pause = || std::thread::sleep(std::time::Duration::from_micros(200));
        let loader = loader.clone().keep_apart(true).threads(threads).on_input_done(pause);
        assert_eq!(loader.load(&inputs).unwrap().profiles(), alone);
        let packs = loader.load_packs(&inputs).unwrap().into_packs();
        assert!(packs.iter().all(|pack| pack.runs().len() == 2));
        assert_eq!(Vec::from_iter(packs.into_iter().map(Pack::into_merged)), alone);
    }
}
