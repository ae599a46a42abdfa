use profdata_core::*;

use crate::golden;

#[test]
fn profiles_cross_threads() {
    fn shared<T: Send + Sync + Clone>(value: &T) -> T {
        std::thread::scope(|scope| scope.spawn(|| value.clone()).join().unwrap())
    }
    let profile = golden::of_mode(Mode::TimeFlame);
    assert_eq!(shared(&profile), profile);
}

#[test]
fn a_mode_takes_only_its_own_keys() {
    assert!(matches!(TableBuilder::new(Mode::TimeFlame), Err(BuildError::WrongShape { .. })));
    assert!(matches!(CallTreeBuilder::new(Mode::Bytecode), Err(BuildError::WrongShape { .. })));
    let mut builder = TableBuilder::new(Mode::Typecheck).unwrap();
    assert!(matches!(builder.add(["f", "g"], [1]), Err(BuildError::KeyLength { found: 2, .. })));
    assert!(matches!(builder.add(["f"], [1, 2]), Err(BuildError::ValueCount { expected: 1, .. })));
    assert_eq!(builder.build().unwrap().as_table().unwrap().rows().len(), 0);
}

#[test]
fn builders_refuse_what_would_be_ambiguous() {
    let twice = [Metric::new("n", Unit::COUNT), Metric::new("n", Unit::BYTES)];
    let builder = CallTreeBuilder::with_metrics(Mode::Stacks, twice.clone());
    assert!(matches!(builder, Err(BuildError::DuplicateMetric { .. })));
    assert!(matches!(TableBuilder::with_metrics(Mode::Bytecode, []), Err(BuildError::NoMetrics)));

    let mut counters = CountersBuilder::new();
    counters.add(&twice[0], i64::MAX).unwrap();
    assert!(matches!(counters.add(&twice[1], 1), Err(BuildError::DuplicateMetric { .. })));
    counters.add(&twice[0], 1).unwrap();
    assert!(matches!(counters.build(), Err(BuildError::Overflow { .. })));

    let [mut ours, mut theirs] = [(); 2].map(|()| CallTreeBuilder::new(Mode::Stacks).unwrap());
    let frame = theirs.frame(Frame::new("f"));
    assert_eq!(ours.add_sample(&[frame], &[], [1]), Err(BuildError::ForeignFrame));
}

#[test]
fn stacks_give_back_their_frames_and_labels() {
    let profile = golden::of_mode(Mode::TimeFlame);
    let mut stacks = profile.as_tree().unwrap().stacks();
    let stack = stacks.find(|stack| stack.labels().len() == 2).unwrap();
    let main = Frame::new("main").at("main.star", 12).starting_at(10).in_module("vm");
    assert_eq!(stack.frames(), [main, Frame::new("sort").at("list.star", 41).starting_at(50)]);
    let labels = stack.labels().map(|label| format!("{}={label}", label.key()));
    assert_eq!(Vec::from_iter(labels), ["size=-4096", "thread=worker"]);
    assert_eq!(Vec::from_iter(stack.values()), [3, 30_000_000]);
}

#[test]
fn a_table_finds_a_row_by_its_whole_key() {
    let profile = golden::of_mode(Mode::Bytecode);
    let count = |key: &[&str]| profile.as_table().unwrap().row(key)?.values().next();
    assert_eq!(
        [count(&["Add"]), count(&["Add", "main"]), count(&["Mul"])],
        [Some(70), Some(5), None]
    );
}

#[test]
fn units_print_exact_decimals() {
    let hundredths = Unit::COUNT.with_decimals(2).unwrap();
    assert_eq!([125, -5, 300].map(|value| hundredths.exact(value)), ["1.25", "-0.05", "3"]);
    let tenths = Unit::new("ms").with_decimals(1).unwrap();
    assert_eq!((tenths.name(), tenths.exact(15).as_str()), ("milliseconds", "1.5"));
    assert_eq!(Unit::MILLISECONDS.with_decimals(3), Some(Unit::MICROSECONDS));
    assert_eq!(Unit::NANOSECONDS.with_decimals(10), None);
}

#[test]
fn adding_by_stack_handle_gives_what_adding_by_frames_does() {
    let [mut ours, mut theirs] = [(); 2].map(|()| CallTreeBuilder::new(Mode::Stacks).unwrap());
    let [main, sort] = ["main", "sort"].map(|name| ours.frame(Frame::new(name)));
    let in_main = ours.stack(None, main).unwrap();
    let in_sort = ours.stack(Some(in_main), sort).unwrap();
    assert_eq!(ours.stack(Some(in_main), sort), Ok(in_sort));
    ours.stack(Some(in_sort), main).unwrap();
    let labels = [Label::new("thread", "worker")];
    ours.add_to(in_sort, &labels, [2]).unwrap();
    ours.add_to(in_sort, &labels, [3]).unwrap();

    let frames = ["main", "sort"].map(|name| theirs.frame(Frame::new(name)));
    theirs.add_sample(&frames, &labels, [5]).unwrap();
    assert_eq!(theirs.add_to(in_sort, &[], [1]), Err(BuildError::ForeignFrame));
    assert_eq!(theirs.stack(Some(in_main), frames[1]), Err(BuildError::ForeignFrame));
    assert_eq!(theirs.stack(None, main), Err(BuildError::ForeignFrame));
    assert_eq!(ours.build(), theirs.build());
}

/// A profile as a reader of another tool's format makes it, with what no builder takes.
fn as_read(mode: Mode, fill: impl FnOnce(&mut raw::Dictionary, &mut raw::Tally)) -> ProfileData {
    let mut collector = raw::Collector::default();
    let mut input = collector.input(0, "input");
    let (dictionary, tally) = input.begin_run(mode);
    fill(dictionary, tally);
    input.end_run(mode).unwrap();
    input.commit().unwrap();
    collector.finish().unwrap().remove(0)
}

#[test]
fn details_tell_apart_frames_that_compare_equal() {
    let profile = as_read(Mode::Stacks, |dictionary, tally| {
        let [name, system_name, path, build_id] =
            ["sort", "_Z4sortv", "libc.so", "ab12"].map(|text| dictionary.string(text));
        let module = raw::Module { path, build_id, start: 0x1000, limit: 0x3000, file_offset: 64 };
        let module = dictionary.module(module);
        let key = raw::FrameKey { name, system_name, module, column: 7, ..Default::default() };
        let frames =
            [Frame::new("sort").in_module("libc.so").intern(dictionary), dictionary.frame(key)];
        let leaf = frames.iter().fold(raw::NodeId::ROOT, |at, &frame| dictionary.child(at, frame));
        let column = tally.column(&Metric::new("samples", Unit::COUNT));
        tally.add(dictionary.tree_row(leaf, raw::LabelsId(0)), column, 1);
    });
    let stack = profile.as_tree().unwrap().stacks().next().unwrap();
    let [plain, full] = stack.frame_details()[..] else { panic!("{stack:?}") };
    assert_eq!(stack.frames(), [full.frame(), plain.frame()]);
    assert_eq!((plain.column(), plain.linker_name(), plain.build_id()), (None, None, None));
    assert_eq!(
        (full.column(), full.linker_name(), full.build_id()),
        (Some(7), Some("_Z4sortv"), Some("ab12"))
    );
    assert_eq!([plain, full].map(|each| each.module_addresses()), [None, Some(0x1000..0x3000)]);
    assert_eq!(full.module_file_offset(), 64);
}

#[test]
fn an_untouched_peak_or_minimum_is_zero_even_after_its_unit_is_refined() {
    let profile = as_read(Mode::Bytecode, |dictionary, tally| {
        let row = dictionary.named_row("Add", "");
        tally.touch(row);
        for (name, rule) in [("longest", MergeRule::Max), ("shortest", MergeRule::Min)] {
            let column = tally.column(&Metric::new(name, Unit::SECONDS).with_rule(rule));
            tally.add(dictionary.named_row("Mul", ""), column, -2);
            tally.refine(column, &Unit::MILLISECONDS);
        }
    });
    let values = profile.as_table().unwrap().rows().map(|row| Vec::from_iter(row.values()));
    assert_eq!(Vec::from_iter(values), [[0, 0], [-2_000, -2_000]]);
}
