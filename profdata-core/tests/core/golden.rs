//! Files of each format version. They are never written again: each must read as this for ever.

use std::time::Duration;

use profdata_core::*;

use crate::{bytes_of, golden_path};

fn table(mode: Mode, rows: &[(&[&str], &[i64])]) -> ProfileData {
    let mut draft = build::Draft::new(mode);
    let mut run = draft.run();
    mode.standard_metrics().iter().for_each(|metric| _ = run.metric(metric));
    for (key, values) in rows {
        let row = run.table_row(key[0], key.get(1).unwrap_or(&""));
        run.add_all(row, values.iter().copied());
    }
    draft.build().unwrap()
}

fn counters() -> ProfileData {
    let mut builder = CountersBuilder::new();
    let count = |name| Metric::new(name, Unit::COUNT);
    builder.add(&count("hits").with_group("cache"), 900).unwrap();
    builder.add(&count("misses").with_group("cache"), 100).unwrap();
    builder.add(&Metric::new("peak", Unit::BYTES).with_rule(MergeRule::Max), 1 << 40).unwrap();
    builder.add(&count("headroom").with_rule(MergeRule::Min), -3).unwrap();
    builder.add(&Metric::new("load", Unit::new("jobs").with_decimals(2).unwrap()), 125).unwrap();
    builder.add_ratio(Ratio::new("hit rate", ["hits"], ["hits", "misses"]).in_percent());
    builder.build().unwrap()
}

fn time_flame(scale: i64) -> ProfileData {
    let metrics = [Metric::new("samples", Unit::COUNT), Metric::new("cpu", Unit::NANOSECONDS)];
    let mut tree = CallTreeBuilder::with_metrics(Mode::TimeFlame, metrics).unwrap();
    let main = tree.frame(Frame::new("main").at("main.star", 12).starting_at(10).in_module("vm"));
    let sort = tree.frame(Frame::new("sort").at("list.star", 41).starting_at(50));
    let less = tree.frame(Frame::new("less [u8; 8] é").inlined());
    let labels = [Label::new("thread", "worker"), Label::numeric("size", -4096, "bytes")];
    let mut add = |stack: &[build::FrameId], labels: &[Label], samples: i64| {
        tree.add_sample(stack, labels, [samples * scale, samples * scale * 10_000_000]).unwrap();
    };
    add(&[], &[], 1);
    add(&[main], &[], 2);
    add(&[main, sort], &labels, 3);
    add(&[main, sort], &[], 4);
    add(&[main, sort, sort, less], &labels[..1], 300);
    add(&[main, less], &[], 0);
    let mut profile = tree.build().unwrap();
    (profile.metadata_mut().add_producer("examplevm 1.0").set_label("host", "a"))
        .set_default_metric("cpu")
        .set_start_nanos(1_700_000_000_000_000_000)
        .set_duration(Duration::from_secs(4))
        .set_period(Period::new(10_000_000, "cpu", "nanoseconds"));
    profile
}

fn heap_flame(mode: Mode, bytes: i64) -> ProfileData {
    let mut tree = CallTreeBuilder::new(mode).unwrap();
    let stack = [Frame::new("main"), Frame::value_type("list")].map(|frame| tree.frame(frame));
    tree.add_sample(&stack, &[], [bytes, 2]).unwrap();
    tree.build().unwrap()
}

fn stacks() -> ProfileData {
    let mut tree = CallTreeBuilder::new(Mode::Stacks).unwrap();
    tree.add(["a", "b"], [i64::MAX]).unwrap();
    tree.add(["a", "c"], [i64::MIN]).unwrap();
    for leaf in 0..300 {
        tree.add(["wide", &format!("leaf{leaf}")], [leaf]).unwrap();
    }
    tree.build().unwrap()
}

/// Keys with columns that are long enough to be compressed apart.
pub fn columns() -> ProfileData {
    let mut tree = CallTreeBuilder::new(Mode::Stacks).unwrap();
    let frames = Vec::from_iter((0..1_500u32).map(|at| {
        let random = at.wrapping_mul(0x9e37_79b1).rotate_left(9).wrapping_mul(0x85eb_ca6b);
        let (name, file) = (format!("f{at}_{:x}", random >> 22), format!("{}.c", at % 7));
        [0, 1].map(|call| tree.frame(Frame::new(&name).at(&file, random % 400 + call)))
    }));
    for at in 0..frames.len() {
        let stack = [frames[at % 11][0], frames[at][0], frames[at * 7 % frames.len()][1]];
        tree.add_sample(&stack, &[], [1 + at as i64 % 3]).unwrap();
    }
    tree.build().unwrap()
}

fn coverage() -> ProfileData {
    let mut builder = CoverageBuilder::new();
    builder.add_line("a.c", 3, u64::MAX);
    builder.add_line("a.c", 700, 0);
    builder.add_function("a.c", "main", (2, 9), 1);
    builder.add_branch("a.c", 4, ("0", "x > 0"), Some(5));
    builder.add_branch("a.c", 4, ("e1", "0"), None);
    builder.add_span("b.go", Span::new((5, 2), (7, 3)).with_statements(4).covering_lines(), 6);
    builder.add_span("c.star", Span::new((1, 1), (1, 9)), 0);
    builder.build()
}

pub fn of_mode(mode: Mode) -> ProfileData {
    match mode {
        Mode::None => ProfileData::none(),
        Mode::Bytecode => {
            table(mode, &[(&["Add"], &[70]), (&["Add", "main"], &[5]), (&["Nop"], &[0])])
        }
        Mode::BytecodePairs => table(mode, &[(&["Add", "Ret"], &[9]), (&["Load", "Add"], &[60])]),
        Mode::Statement => table(mode, &[(&["main.star", "2:5-4:1"], &[1_500, 3])]),
        Mode::Typecheck => table(mode, &[(&["main"], &[250_000])]),
        Mode::TimeSummary => table(mode, &[(&["gc"], &[40, 40, 2]), (&["main"], &[60, 100, 1])]),
        Mode::HeapSummaryAllocated => {
            table(mode, &[(&["main"], &[96, 3]), (&["", "list"], &[96, 3])])
        }
        Mode::HeapSummaryRetained => table(mode, &[(&["main", "list"], &[32, 1])]),
        Mode::Counters => counters(),
        Mode::TimeFlame => time_flame(1),
        Mode::HeapFlameAllocated => heap_flame(mode, 96),
        Mode::HeapFlameRetained => heap_flame(mode, -32),
        Mode::Stacks => stacks(),
        Mode::Coverage => coverage(),
        _ => panic!("{mode} needs a golden file"),
    }
}

fn packs() -> Vec<Pack> {
    let mut other_counters = CountersBuilder::new();
    other_counters.add(&Metric::new("evictions", Unit::COUNT), 7).unwrap();
    let mut second = time_flame(3);
    second.metadata_mut().set_label("host", "b");
    let mut builder = PackBuilder::new();
    builder.add("first.bin", &[counters(), time_flame(1)]).unwrap();
    builder.add("second.bin", &[other_counters.build().unwrap(), second]).unwrap();
    builder.build().unwrap()
}

#[test]
fn each_mode_reads_as_it_was_written() {
    for &mode in Mode::ALL {
        assert_eq!(ProfileData::read(golden_path(mode.name())).unwrap(), of_mode(mode), "{mode}");
    }
}

#[test]
fn a_file_of_all_modes_reads_whole() {
    let all: Vec<ProfileData> = Mode::ALL.iter().map(|&mode| of_mode(mode)).collect();
    assert_eq!(ProfileData::read_all(golden_path("all-modes")).unwrap(), all);
    let error = ProfileData::read(golden_path("all-modes")).unwrap_err();
    assert!(matches!(error, Error::SeveralModes { modes, .. } if modes == Mode::ALL));
}

#[test]
fn a_pack_reads_as_its_runs_or_as_their_merge() {
    let read = Pack::read_all(golden_path("pack")).unwrap();
    assert_eq!(read, packs());
    let runs = read[1].runs().iter().map(|run| (run.source(), run.metadata().label("host")));
    assert_eq!(Vec::from_iter(runs), [("first.bin", Some("a")), ("second.bin", Some("b"))]);

    let merged = ProfileData::read_all(golden_path("pack")).unwrap();
    assert_eq!((merged[0].total("hits"), merged[0].total("evictions")), (Some(900), Some(7)));
    assert_eq!(merged[1].total("samples"), Some(4 * 310));
    assert_eq!(merged[1].metadata().label("host"), None);
}

#[test]
fn files_of_version_2_read_as_those_of_version_1() {
    let path = |name: &str| golden_path("").with_file_name(format!("../{name}.bin"));
    for (new, old) in [
        ("all-modes", "v1/all-modes"),
        ("pack", "v1/pack"),
        ("edges", "v1-edges/pack"),
        ("estimates", "v1-estimates/pack"),
        ("listings", "v1-listings/pack"),
        ("sources", "v1-sources/coverage"),
    ] {
        let new = path(&format!("v2/{new}"));
        assert_eq!(std::fs::read(&new).unwrap()[8], 2);
        let [new, old] = [new, path(old)].map(|file| ProfileData::read_all(file).unwrap());
        assert_eq!(new, old);
    }
    assert_eq!(Pack::read_all(path("v2/pack")).unwrap(), packs());
    assert_eq!(ProfileData::read(path("v2/blocks")).unwrap(), crate::repeats::shard(1..=8, 120, 0));
    assert_eq!(ProfileData::read(path("v2/columns")).unwrap(), columns());
}

#[test]
fn files_of_both_versions_merge() {
    for &mode in Mode::ALL.iter().filter(|&&mode| mode != Mode::Stacks) {
        let (old, new) =
            (std::fs::read(golden_path(mode.name())).unwrap(), bytes_of(&[of_mode(mode)]));
        let all = ProfileData::merge(vec![of_mode(mode); 4]).unwrap();
        assert_eq!(ProfileData::from_bytes(&[&old[..], &new, &old, &new].concat()).unwrap(), [all]);
    }
}
