//! For each shape: the round trip, and that order and grouping change no byte.

use std::collections::BTreeMap;
use std::time::Duration;

use profdata_core::*;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::bytes_of;

fn name() -> impl Strategy<Value = &'static str> {
    select(vec!["", "a", "b", "b2", "main", "é;\n"])
}

fn with_metadata(
    profile: impl Strategy<Value = ProfileData>,
) -> impl Strategy<Value = ProfileData> {
    let facts = (vec((name(), name()), 0..3), option::of(name()), option::of(-5i64..5), 0u64..3);
    (profile, facts).prop_map(|(mut profile, (labels, text, number, runs))| {
        let metadata = profile.metadata_mut().set_runs(runs);
        for (key, value) in labels {
            metadata.set_label(key, value);
        }
        if let Some(text) = text {
            metadata.add_producer(text).set_default_metric(text);
        }
        if let Some(number) = number {
            metadata.set_start_nanos(number).set_period(Period::new(number, "cpu", "ns"));
            metadata.set_duration(Duration::from_nanos(number.unsigned_abs()));
        }
        profile
    })
}

/// The same three metrics in any order, with times in any unit.
fn metrics() -> impl Strategy<Value = Vec<Metric>> {
    let units = select(vec![Unit::NANOSECONDS, Unit::MILLISECONDS, Unit::SECONDS]);
    units.prop_flat_map(|unit| {
        let peak = Metric::new("peak", unit.clone()).with_rule(MergeRule::Max);
        Just(vec![Metric::new("time", unit), Metric::new("n", Unit::COUNT), peak]).prop_shuffle()
    })
}

fn values() -> impl Strategy<Value = [i64; 3]> {
    [-1000i64..1000, -1000..1000, -1000..1000]
}

fn table() -> impl Strategy<Value = ProfileData> {
    with_metadata((metrics(), vec(([name(), name()], values()), 0..8)).prop_map(
        |(metrics, rows)| {
            let mut builder = TableBuilder::with_metrics(Mode::Bytecode, metrics).unwrap();
            rows.into_iter().for_each(|(key, values)| builder.add(key, values).unwrap());
            builder.build().unwrap()
        },
    ))
}

fn counters() -> impl Strategy<Value = ProfileData> {
    with_metadata((metrics(), 0usize..4, values(), name()).prop_map(
        |(metrics, count, values, text)| {
            let mut builder = CountersBuilder::new();
            for (metric, value) in metrics.into_iter().zip(values).take(count) {
                builder.add(&metric.with_group(text), value).unwrap();
            }
            builder.add_ratio(Ratio::new(text, ["n"], ["time"]));
            builder.build().unwrap()
        },
    ))
}

fn tree() -> impl Strategy<Value = ProfileData> {
    let frame = (name(), name(), 0u32..3, any::<bool>());
    let sample = (vec(frame, 0..6), vec((name(), option::of(0i64..2)), 0..3), values());
    with_metadata((metrics(), vec(sample, 0..10)).prop_map(|(metrics, samples)| {
        let mut builder = CallTreeBuilder::with_metrics(Mode::Stacks, metrics).unwrap();
        for (frames, labels, values) in samples {
            let stack = frames.into_iter().map(|(name, file, line, is_bare)| {
                let frame = Frame::new(name);
                builder.frame(if is_bare {
                    frame
                } else {
                    frame.at(file, line).in_module(file).inlined()
                })
            });
            let stack = Vec::from_iter(stack);
            let labels = labels.into_iter().map(|(key, number)| {
                number.map_or(Label::new(key, "x"), |number| Label::numeric(key, number, "x"))
            });
            builder.add_sample(&stack, &Vec::from_iter(labels), values).unwrap();
        }
        builder.build().unwrap()
    }))
}

fn coverage() -> impl Strategy<Value = ProfileData> {
    let count = select(vec![0, 1, 6, u64::MAX / 2, u64::MAX]);
    let item = (0u8..5, name(), name(), 0u32..9, 0u32..9, count);
    with_metadata(vec(item, 0..12).prop_map(|items| {
        let mut builder = CoverageBuilder::new();
        for (kind, file, name, line, end, count) in items {
            let span = Span::new((line, 1), (end, 2));
            match kind {
                0 => builder.add_line(file, line, count),
                1 => builder.add_function(file, name, (line, end), count),
                2 => builder.add_branch(file, line % 2, ("0", name), (end > 3).then_some(count)),
                3 => builder.add_span(file, span, count),
                _ => builder.add_span(file, span.covering_lines(), count),
            }
        }
        builder.build()
    }))
}

/// Some profiles, the same in another order, and a place at which to split them.
fn inputs(
    profile: impl Strategy<Value = ProfileData>,
) -> impl Strategy<Value = (Vec<ProfileData>, Vec<ProfileData>, usize)> {
    vec(profile, 2..6)
        .prop_flat_map(|all| (Just(all.clone()), Just(all.clone()).prop_shuffle(), 1..all.len()))
}

fn check_laws((profiles, shuffled, split): (Vec<ProfileData>, Vec<ProfileData>, usize)) {
    let reread = |bytes: &[u8]| ProfileData::from_bytes(bytes).unwrap().pop().unwrap();
    let stored = |profile: &ProfileData| bytes_of(std::slice::from_ref(profile));
    for profile in &profiles {
        assert_eq!(&reread(&stored(profile)), profile);
        assert_eq!(&ProfileData::merge([profile]).unwrap(), profile);
    }
    let expected = stored(&ProfileData::merge(&profiles).unwrap());
    assert_eq!(stored(&ProfileData::merge(&shuffled).unwrap()), expected, "order");

    let halves =
        <[_; 2]>::from(shuffled.split_at(split)).map(|half| ProfileData::merge(half).unwrap());
    let regrouped = ProfileData::merge(halves.map(|half| reread(&stored(&half)))).unwrap();
    assert_eq!(stored(&regrouped), expected, "grouping");

    let joined: Vec<u8> = shuffled.iter().flat_map(stored).collect();
    assert_eq!(stored(&reread(&joined)), expected, "files joined end to end");

    let (mut builder, mut packed) = (PackBuilder::new(), Vec::new());
    shuffled.chunks(1).for_each(|run| builder.add("run", run).unwrap());
    Pack::write_to(&builder.build().unwrap(), &mut packed).unwrap();
    assert_eq!(stored(&reread(&packed)), expected, "pack");
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn tables_obey_the_laws(inputs in inputs(table())) {
        check_laws(inputs);
    }

    #[test]
    fn counters_obey_the_laws(inputs in inputs(counters())) {
        check_laws(inputs);
    }

    #[test]
    fn call_trees_obey_the_laws(inputs in inputs(tree())) {
        check_laws(inputs);
    }

    #[test]
    fn coverage_obeys_the_laws(inputs in inputs(coverage())) {
        check_laws(inputs);
    }

    #[test]
    fn function_values_agree_with_a_count_over_the_stacks(profile in tree()) {
        let (tree, at) = (profile.as_tree().unwrap(), profile.metric_index("n").unwrap());
        let mut expected: BTreeMap<&str, (i128, i128)> = BTreeMap::new();
        for stack in tree.stacks() {
            let value = i128::from(stack.values().nth(at).unwrap());
            let names: Vec<&str> = stack.frames().iter().map(Frame::name).collect();
            for (depth, name) in names.iter().enumerate() {
                let sums = expected.entry(name).or_default();
                sums.0 += if depth + 1 == names.len() { value } else { 0 };
                sums.1 += if names[..depth].contains(name) { 0 } else { value };
            }
        }
        let functions = tree.functions();
        let found = functions.iter().map(|f| (f.name(), (f.self_values()[at], f.inclusive_values()[at])));
        prop_assert_eq!(BTreeMap::from_iter(found), expected);
    }

    #[test]
    fn sites_add_up_and_sort_however_their_files_take_turns(
        turns in vec((name(), vec((0u32..4, 0u32..2, 0u32..4), 1..8)), 1..12),
    ) {
        let mut builder = CoverageBuilder::new();
        let mut expected = BTreeMap::new();
        for (file, spans) in turns {
            for (line, column, end) in spans {
                let span = Span::new((line, column), (end, 2));
                builder.add_span(file, span, 1);
                *expected.entry((file, span)).or_default() += 1;
            }
        }
        let profile = builder.build();
        let files = profile.as_coverage().unwrap().files();
        let found = files.flat_map(|file| file.spans().map(move |(span, count)| ((file.path(), span), count)));
        prop_assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
    }

    #[test]
    fn a_line_takes_its_own_count_and_its_highest_span(
        own in vec((0u32..12, 0u64..5), 0..4),
        spans in vec((0u32..12, 0u32..5, 0u64..5), 1..5),
    ) {
        let mut builder = CoverageBuilder::new();
        let mut expected = BTreeMap::new();
        for (column, &(line, length, count)) in (0..).zip(&spans) {
            builder.add_span("f", Span::new((line, column), (line + length, 9)).covering_lines(), count);
            for line in line..=line + length {
                expected.entry(line).and_modify(|old: &mut u64| *old = count.max(*old)).or_insert(count);
            }
        }
        for (line, count) in own {
            builder.add_line("f", line, count);
            *expected.entry(line).or_default() += count;
        }
        let profile = builder.build();
        let file = profile.as_coverage().unwrap().files().next().unwrap();
        prop_assert_eq!(file.summary().lines().found(), expected.len() as u64);
        prop_assert_eq!(Vec::from_iter(file.lines()), Vec::from_iter(expected));
    }
}
