use profdata_core::build::{Decimal, Draft, LabelsId, StackId};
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
    assert_eq!(Draft::new(Mode::Stacks).build(), Err(BuildError::NoMetrics));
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
fn adding_by_stack_id_gives_what_adding_by_frames_does() {
    let [mut ours, mut theirs] = [(); 2].map(|()| CallTreeBuilder::new(Mode::Stacks).unwrap());
    let [main, sort] = ["main", "sort"].map(|name| ours.frame(Frame::new(name)));
    let in_main = ours.call(StackId::ROOT, main);
    let in_sort = ours.call(in_main, sort);
    assert_eq!(ours.call(in_main, sort), in_sort);
    ours.call(in_sort, main);
    let labels = [Label::new("thread", "worker")];
    ours.add_to(in_sort, &labels, [2]).unwrap();
    ours.add_to(in_sort, &labels, [3]).unwrap();

    let frames = ["main", "sort"].map(|name| theirs.frame(Frame::new(name)));
    theirs.add_sample(&frames, &labels, [5]).unwrap();
    assert_eq!(ours.build(), theirs.build());
}

#[test]
fn a_frame_keeps_every_detail() {
    let plain = Frame::new("sort").in_module("libc.so");
    let full = plain.at_column(7).with_linker_name("_Z4sortv").with_build_id("ab12").at_address(64);
    let mut tree = CallTreeBuilder::new(Mode::Stacks).unwrap();
    let stack = [plain, full].map(|frame| tree.frame(frame));
    tree.add_sample(&stack, &[], [1]).unwrap();
    let profile = tree.build().unwrap();
    let frames = profile.as_tree().unwrap().stacks().next().unwrap().frames();
    assert_eq!(frames, [plain, full]);
    let details =
        frames.iter().map(|it| (it.column(), it.linker_name(), it.build_id(), it.address()));
    assert_eq!(
        Vec::from_iter(details),
        [(None, None, None, None), (Some(7), Some("_Z4sortv"), Some("ab12"), Some(64))]
    );
}

#[test]
fn batches_and_parts_give_what_single_calls_do() {
    let samples = Metric::new("samples", Unit::COUNT);
    let part = std::thread::scope(|scope| {
        let helper = scope.spawn(|| {
            let mut part = Draft::new(Mode::Stacks);
            let mut run = part.run();
            run.metric(&samples);
            let names = run.strings(&[b"sort", b"main"]);
            let frames = Vec::from_iter(names.into_iter().map(|name| run.frame_of_name(name).0));
            let stacks = run.stacks([&frames[..], &frames[1..]].into_iter());
            let rows = run.stack_rows(&stacks, |_| LabelsId::NONE);
            run.add_rows(&rows, |_| [2, 5].into_iter());
            part
        });
        helper.join().unwrap()
    });
    let mut whole = Draft::new(Mode::Stacks);
    whole.run().absorb(&part);
    whole.run().absorb(&part);

    let mut expected = CallTreeBuilder::with_metrics(Mode::Stacks, [samples]).unwrap();
    expected.add(["main", "sort"], [4]).unwrap();
    expected.add(["main"], [10]).unwrap();
    assert_eq!(whole.build(), expected.build());
}

#[test]
fn an_untouched_peak_or_minimum_is_zero_even_after_its_unit_is_refined() {
    let mut draft = Draft::new(Mode::Bytecode);
    let mut run = draft.run();
    let [untouched, row] = ["Add", "Mul"].map(|opcode| run.table_row(opcode, ""));
    run.add_all(untouched, [0; 0]);
    for (name, rule) in [("longest", MergeRule::Max), ("shortest", MergeRule::Min)] {
        let mut metric = run.decimal_metric(&Metric::new(name, Unit::SECONDS).with_rule(rule), 3);
        for seconds in ["-2", "-1.999"] {
            run.add_decimal(row, &mut metric, Decimal::parse(seconds.as_bytes()).unwrap(), 1)
                .unwrap();
        }
    }
    let profile = draft.build().unwrap();
    let values = profile.as_table().unwrap().rows().map(|row| Vec::from_iter(row.values()));
    assert_eq!(Vec::from_iter(values), [[0, 0], [-1_999, -2_000]]);
}
