//! A pack's values, run by run.

use profdata_core::*;

use crate::{golden, opcodes};

fn pack_of(runs: &[ProfileData]) -> Pack {
    let mut builder = PackBuilder::new();
    for run in runs {
        builder.add("run", std::slice::from_ref(run)).unwrap();
    }
    builder.build().unwrap().remove(0)
}

fn assert_gives_back(runs: &[ProfileData]) {
    let pack = pack_of(runs);
    assert_eq!(Vec::from_iter((0..).map_while(|at| pack.profile_of_run(at))), runs);
    for name in pack.merged().metrics().iter().map(Metric::name) {
        let totals = runs.iter().map(|run| run.total(name).unwrap_or(0));
        assert_eq!(pack.total_by_run(name), Some(totals.collect()));
    }
}

#[test]
fn a_run_of_any_mode_comes_back_as_it_was_added() {
    for &mode in Mode::ALL {
        assert_gives_back(&[golden::of_mode(mode)]);
    }
}

#[test]
fn a_run_has_only_its_own_rows_counters_and_ratios() {
    let mut labelled = opcodes(&[("Add", 1)]);
    labelled.metadata_mut().set_label("commit", "b");
    assert_gives_back(&[opcodes(&[("Mul", 0), ("Sub", 2)]), opcodes(&[]), labelled]);

    let mut counters = CountersBuilder::new();
    counters.add(&Metric::new("hits", Unit::COUNT), 3).unwrap();
    let first = counters.build().unwrap();
    counters.add(&Metric::new("misses", Unit::COUNT), 1).unwrap();
    counters.add_ratio(Ratio::new("hits per miss", ["hits"], ["misses"]));
    assert_gives_back(&[first, counters.build().unwrap()]);

    let mut heap = TableBuilder::new(Mode::HeapSummaryAllocated).unwrap();
    heap.add(["", "list"], [64, 1]).unwrap();
    let by_type_alone = heap.build().unwrap();
    heap.add(["main", "list"], [64, 1]).unwrap();
    assert_gives_back(&[by_type_alone, heap.build().unwrap()]);
}

#[test]
fn a_row_is_followed_through_the_runs() {
    let pack = pack_of(&[opcodes(&[("Add", 1), ("Mul", 7)]), opcodes(&[("Add", 2)])]);
    assert_eq!(pack.row_by_run(&["Mul"], "count"), Some(vec![7, 0]));
    assert_eq!(pack.row_by_run(&["Sub"], "count"), None);
    assert_eq!(pack.row_by_run(&["Mul"], "time"), None);
    assert_eq!(pack.self_by_run("Mul", "count"), None);
}

#[test]
fn a_function_is_followed_through_recursion_and_in_the_finest_unit() {
    let run = |unit, stacks: &[(&str, i64)]| {
        let metrics = [Metric::new("time", unit)];
        let mut tree = CallTreeBuilder::with_metrics(Mode::TimeFlame, metrics).unwrap();
        stacks.iter().for_each(|&(stack, time)| tree.add(stack.split(';'), [time]).unwrap());
        tree.build().unwrap()
    };
    let pack = pack_of(&[
        run(Unit::MILLISECONDS, &[("main;f", 1), ("main;f;f", 2), ("main;f;g", 4), ("main", 8)]),
        run(Unit::MILLISECONDS, &[("main", 5)]),
        run(Unit::SECONDS, &[("f", 1)]),
    ]);
    assert_eq!(pack.self_by_run("f", "time"), Some(vec![3, 0, 1_000]));
    assert_eq!(pack.inclusive_by_run("f", "time"), Some(vec![7, 0, 1_000]));
    assert_eq!(pack.inclusive_by_run("h", "time"), None);
    assert_eq!(pack.inclusive_by_run("", "time"), None);
}
