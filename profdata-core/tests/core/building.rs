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
