use std::time::Duration;

use profdata_core::*;

use crate::{golden, golden_path, opcodes};

fn timed(name: &str, unit: Unit, value: i64) -> ProfileData {
    let mut builder =
        TableBuilder::with_metrics(Mode::Typecheck, [Metric::new(name, unit)]).unwrap();
    builder.add(["f"], [value]).unwrap();
    builder.build().unwrap()
}

#[test]
fn rows_add_up_by_key_and_zeros_stay() {
    let merged = ProfileData::merge([
        opcodes(&[("Add", 2), ("Nop", 0)]),
        opcodes(&[("Ret", 1), ("Add", 5)]),
    ]);
    let merged = merged.unwrap();
    let rows = merged.as_table().unwrap().rows().map(|row| (row.key()[0], row.values().sum()));
    assert_eq!(Vec::from_iter(rows), [("Add", 7), ("Nop", 0), ("Ret", 1)]);
    assert!(matches!(merged, ProfileData::Bytecode { .. }));
}

#[test]
fn an_empty_list_and_different_modes_are_typed_errors() {
    assert_eq!(ProfileData::merge(Vec::<ProfileData>::new()), Err(MergeError::Empty));
    assert_eq!(PackBuilder::new().add("no profiles", &[]), Err(MergeError::Empty));
    let error = ProfileData::merge([opcodes(&[]), ProfileData::none()]).unwrap_err();
    assert!(matches!(&error, MergeError::DifferentModes { found, .. } if *found == [Mode::None]));
    assert_eq!(
        error.to_string(),
        "cannot merge profile 2: it holds none, but profile 1 holds bytecode"
    );
}

#[test]
fn times_merge_into_the_finer_unit_and_other_units_do_not_merge() {
    let coarse = timed("time", Unit::MILLISECONDS, 3);
    let merged = ProfileData::merge([&coarse, &timed("time", Unit::NANOSECONDS, 5)]).unwrap();
    assert_eq!(
        (merged.total("time"), merged.metrics()[0].unit()),
        (Some(3_000_005), &Unit::NANOSECONDS)
    );
    assert_eq!(
        ProfileData::merge([&timed("time", Unit::NANOSECONDS, 5), &coarse]).unwrap(),
        merged
    );
    for other in [timed("time", Unit::BYTES, 1), timed("cpu", Unit::MILLISECONDS, 1)] {
        let error = ProfileData::merge([&coarse, &other]).unwrap_err();
        assert!(
            matches!(error, MergeError::DifferentMetrics { found, .. } if found == other.metrics())
        );
    }
}

#[test]
fn only_a_final_sum_overflows() {
    let [large, small, back] = [i64::MAX, 1, -5].map(|count| opcodes(&[("Add", count)]));
    let merged = ProfileData::merge([&large, &small, &back]).unwrap();
    assert_eq!(merged.total("count"), Some(i128::from(i64::MAX) - 4));
    assert_eq!(
        ProfileData::merge([&small, &large, &back, &large]).unwrap_err().to_string(),
        "the count of \"Add\" does not fit in 64 bits; the largest values are in profile 2, profile 4"
    );
    let wide = opcodes(&[("Add", i64::MAX), ("Sub", i64::MAX)]);
    assert_eq!(wide.total("count"), Some(2 * i128::from(i64::MAX)));
}

#[test]
fn a_sum_that_passed_128_bits_is_never_given() {
    let finest = timed("time", Unit::SECONDS.with_decimals(18).unwrap(), 0);
    let [up, down] = [i64::MAX, -i64::MAX].map(|value| timed("time", Unit::SECONDS, value));
    // The first 18 fit, so the last 18 would bring a sum that ignored the rest back to 0.
    let inputs = [vec![&finest], vec![&up; 20], vec![&down; 18]].concat();
    assert!(matches!(ProfileData::merge(inputs), Err(MergeError::Overflow { .. })));
}

#[test]
fn an_overflow_names_the_inputs_of_the_largest_magnitude() {
    let inputs = [&[-1, 0][..], &[i64::MIN, i64::MIN], &[-7, 0], &[i64::MIN, i64::MIN]]
        .map(|counts| opcodes(&[("Add", counts[0]), ("Sub", counts[1])]));
    assert!(ProfileData::merge(inputs).unwrap_err().to_string().ends_with("profile 2, profile 4"));
}

#[test]
fn files_and_profiles_are_blamed_in_the_order_given() {
    let mut merger = Merger::new();
    merger.add_file(golden_path("bytecode")).unwrap();
    assert!(merger.add(&ProfileData::none()).unwrap_err().to_string().contains("profile 2: it"));

    let mut packer = PackBuilder::new();
    packer.add("~first", &[opcodes(&[])]).unwrap();
    let error = packer.add("second", &[ProfileData::none()]).unwrap_err();
    assert!(error.to_string().starts_with("cannot merge second"), "{error}");

    let mut packer = PackBuilder::new();
    packer.add("~first", &[opcodes(&[])]).unwrap();
    let error = packer.add_file(golden_path("none")).unwrap_err();
    assert!(error.to_string().ends_with("but ~first holds bytecode"), "{error}");
}

#[test]
fn a_counter_keeps_its_group_when_another_run_gives_none() {
    let runs = ["", "gc", ""].map(|group| {
        let mut builder = CountersBuilder::new();
        builder.add(&Metric::new("marked", Unit::COUNT).with_group(group), 1).unwrap();
        builder.build().unwrap()
    });
    assert_eq!(ProfileData::merge(runs).unwrap().metrics()[0].group(), "gc");
}

#[test]
fn a_refused_input_contributes_nothing() {
    let mut merger = Merger::new();
    merger.add(&timed("time", Unit::SECONDS, 1)).unwrap();
    merger.add(&timed("cpu", Unit::NANOSECONDS, 9)).unwrap_err();
    merger.add(&opcodes(&[("Add", 1)])).unwrap_err();
    assert_eq!(merger.finish().unwrap(), timed("time", Unit::SECONDS, 1));
}

#[test]
fn counters_take_the_union_by_their_rules() {
    let mut builder = CountersBuilder::new();
    let count = |name| Metric::new(name, Unit::COUNT);
    builder.add(&count("misses"), 800).unwrap();
    builder.add(&count("headroom").with_rule(MergeRule::Min), 2).unwrap();
    builder.add(&count("lowest").with_rule(MergeRule::Max), -9).unwrap();
    let merged =
        ProfileData::merge([golden::of_mode(Mode::Counters), builder.build().unwrap()]).unwrap();
    let totals = ["hits", "misses", "headroom", "lowest"].map(|name| merged.total(name).unwrap());
    assert_eq!(totals, [900, 900, -3, -9]);
    assert_eq!(merged.ratio_value(&merged.ratios()[0]), Some(0.5));

    builder.add(&Metric::new("peak", Unit::BYTES), 1).unwrap();
    let clash = ProfileData::merge([golden::of_mode(Mode::Counters), builder.build().unwrap()]);
    assert!(matches!(clash, Err(MergeError::DifferentMetrics { .. })));
}

#[test]
fn metadata_keeps_what_is_true_of_all_runs() {
    let runs = [("a", 20, 5), ("b", 10, 7)].map(|(host, start, period)| {
        let mut profile = opcodes(&[]);
        (profile
            .metadata_mut()
            .set_label("host", host)
            .set_label("commit", "c1")
            .add_producer(host))
        .set_start_nanos(start)
        .set_duration(Duration::from_secs(2))
        .set_period(Period::new(period, "cpu", "nanoseconds"));
        profile
    });
    let merged = ProfileData::merge(runs).unwrap();
    let metadata = merged.metadata();
    assert_eq!(Vec::from_iter(metadata.labels()), [("commit", "c1")]);
    assert_eq!(Vec::from_iter(metadata.producers()), ["a", "b"]);
    assert_eq!((metadata.runs(), metadata.start_nanos()), (2, Some(10)));
    assert_eq!(metadata.duration(), Some(Duration::from_secs(4)));
    assert_eq!(metadata.period().map(Period::value), Some(7));
}

#[test]
fn coverage_saturates_and_a_branch_evaluated_once_is_evaluated() {
    let mut builder = CoverageBuilder::new();
    builder.add_line("a.c", 3, 2);
    builder.add_function("a.c", "main", (0, 0), 4);
    builder.add_branch("a.c", 4, ("e1", "0"), Some(0));
    builder.add_branch("a.c", 4, ("0", "x > 0"), None);
    let merged = ProfileData::merge([golden::of_mode(Mode::Coverage), builder.build()]).unwrap();
    let file = merged.as_coverage().unwrap().files().next().unwrap();
    assert_eq!(Vec::from_iter(file.lines()), [(3, u64::MAX), (700, 0)]);
    assert_eq!(Vec::from_iter(file.branches().iter().map(BranchCount::count)), [Some(5), Some(0)]);
    let main = file.functions()[0];
    assert_eq!((main.count(), main.line(), main.end_line()), (5, Some(2), Some(9)));
}

#[test]
fn two_views_of_a_heap_are_counted_once() {
    assert_eq!(golden::of_mode(Mode::HeapSummaryAllocated).total("space"), Some(96));
}

#[test]
fn a_built_heap_row_with_no_function_is_in_the_total() {
    let mut heap = TableBuilder::new(Mode::HeapSummaryAllocated).unwrap();
    heap.add(["", "list"], [64, 2]).unwrap();
    heap.add(["main", "list"], [64, 2]).unwrap();
    assert_eq!(heap.build().unwrap().total("space"), Some(128));
}

#[test]
fn a_built_statement_has_a_span() {
    let mut statements = TableBuilder::new(Mode::Statement).unwrap();
    let mut is_taken = |span| statements.add(["a.vm", span], [1, 1]).is_ok();
    assert_eq!(["2", "2:5", "2:5-9", "2:5-4:1"].map(&mut is_taken), [true; 4]);
    assert_eq!(["line 2", "2:", "2:5:1", "-2"].map(is_taken), [false; 4]);
}

#[test]
fn timed_and_sampled_flames_merge_and_pack() {
    let [timed, sampled, other] = ["count", "samples", "bytes"].map(|name| {
        let metrics = [Metric::new("time", Unit::NANOSECONDS), Metric::new(name, Unit::COUNT)];
        let mut tree = CallTreeBuilder::with_metrics(Mode::TimeFlame, metrics).unwrap();
        tree.add(["main", name], [10, 1]).unwrap();
        tree.build().unwrap()
    });
    let both = ProfileData::merge([&timed, &sampled]).unwrap();
    assert_eq!(both, ProfileData::merge([&sampled, &timed]).unwrap());
    assert_eq!(["time", "count", "samples"].map(|name| both.total(name).unwrap()), [20, 1, 1]);
    assert_eq!(both.metrics()[0].name(), "time");
    assert!(ProfileData::merge([&both, &other]).is_err());

    let mut pack = PackBuilder::new();
    [timed, sampled].into_iter().for_each(|run| pack.add("a run", &[run]).unwrap());
    assert_eq!(pack.build().unwrap()[0].merged(), &both);
}

#[test]
fn a_very_deep_stack_needs_no_recursion() {
    let mut builder = CallTreeBuilder::new(Mode::Stacks).unwrap();
    builder.add(std::iter::repeat_n("f", 200_000), [3]).unwrap();
    let profile = builder.build().unwrap();
    let merged = ProfileData::from_bytes(&crate::bytes_of(&[profile.clone(), profile])).unwrap();
    assert_eq!(merged[0].as_tree().unwrap().functions()[0].inclusive_values(), [6]);
}
