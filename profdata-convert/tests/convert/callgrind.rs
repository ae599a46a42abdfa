use profdata_convert::{Loader, Place};
use profdata_core::{ProfileData, Unit};

use crate::support::*;

const DUMP: &str = "\
version: 1
positions: instr line
events: Ir Dr
summary: 99 9

ob=(1) app
fl=(1) app.c
fn=(1) (below main)
0x10 5 1 2
cfi=(2) fib.h
cfn=(2) fib
calls=3 0x80 40
+4 * 1000 1000
jcnd=1/2 +8 +9
* *
fi=(2)
+0x2 +2 4
fn=(2)
-3 -1 8 1
totals: 13 3

part: 2
events: Dr Ir
fn=(3) fib'2
0x80 6 32 16
totals: 32 16
";

fn warnings(text: &str) -> Vec<String> {
    load(Loader::new(), text).unwrap().notes().warnings().to_vec()
}

#[test]
fn own_costs_add_up_over_parts_and_recursion() {
    let profile = read(DUMP);
    let expected = ["(below main) 1 2", "(below main)|fib 24 33", "(below main) 4 0"];
    assert_eq!(rows(&profile), expected);
    let frames = profile.as_tree().unwrap().stacks().filter_map(|stack| stack.frames().pop());
    let places = frames.map(|frame| (frame.file().unwrap(), frame.line().unwrap()));
    assert_eq!(Vec::from_iter(places), [("app.c", 5), ("app.c", 6), ("fib.h", 7)]);
    assert_eq!(warnings(DUMP), [""; 0]);
    assert_robust(Loader::new(), DUMP);
}

#[test]
fn costs_are_checked_against_the_stated_totals() {
    let expected = "input: the costs of \"Dr\" add up to 3, but totals: says 4";
    assert_eq!(warnings(&DUMP.replace("totals: 13 3", "totals: 13 4")), [expected]);
    let cachegrind = "desc: I1 cache: 64 B\ncmd: a\nevents: Ir Dr\nfl=a.c\nfn=f\n1 . 2\n";
    assert!(cut_short(Loader::new(), cachegrind).0.contains("no totals"));
    assert!(warnings(&format!("{cachegrind}summary: 0 2\n")).is_empty());
}

#[test]
fn only_the_depth_of_recursion_leaves_a_name() {
    let text = "events: Ir\nfn=f'2'main\n1 1\nfn=g<'2'>\n1 2\nfn=h<'a>'12\n1 3\n";
    assert_eq!(rows(&read(text)), ["f'main 1", "g<'2'> 2", "h<'a> 3"]);
}

#[test]
fn xdebug_names_its_units() {
    let text = "version: 1\ncreator: xdebug 3.3.0\nevents: Time_(10ns) Memory_(bytes)\n\
        fl=(1) a.php\nfn=(1) {main}\n1 25 -8\n\nsummary: 30 4096\n";
    let profile = read(text);
    assert_eq!(profile.metrics()[0].unit().factor_to(&Unit::NANOSECONDS), Some(10));
    assert_eq!(profile.total("Memory_(bytes)"), Some(-8));
    assert!(warnings(text).is_empty());
}

#[test]
fn bad_lines_are_named() {
    for bad in ["1 2 3", "1 x", "+ 1", "fn=(9)", "fx=a", "stray", "calls=", "events: A A"] {
        let text = format!("events: Ir\nfn=f\n{bad}\n");
        assert_eq!(fault(Loader::new(), text).0, Place::Line(3), "{bad}");
    }
    assert_eq!(fault(Loader::new(), "events: Ir\nfn=f\ncalls=1 2\n").0, Place::End);
}

#[test]
fn many_events_times_many_rows_are_refused() {
    let events: String = (0..40_000).map(|at| format!(" e{at}")).collect();
    let costs = "+1 1\n".repeat(1000);
    let text = format!("version: 1\nevents: a\nfn=f\n{costs}events:{events}\n");
    assert!(fault(Loader::new(), text).1.contains("past the limit"));
}

#[test]
fn threads_and_functions_without_a_symbol_are_kept() {
    let text = "version: 1\nthread: 2\nevents: Ir\nob=/a.so\nfn=0x0000000000001139\n0 5\n";
    assert_eq!(thread_total(text, "2", "Ir"), Some(5));
    assert_eq!(leaves(&read(text)), [("0x0000000000001139", Some("/a.so"), Some(0x1139))]);
}

/// A function's inclusive value in the first metric.
pub fn inclusive(profile: &ProfileData, name: &str) -> i64 {
    let stacks = profile.as_tree().unwrap().stacks();
    let holding = stacks.filter(|stack| stack.frames().iter().any(|frame| frame.name() == name));
    holding.map(|stack| stack.values().next().unwrap()).sum()
}

/// A function with its self cost, and its callees with their inclusive costs.
fn function(name: &str, own: i64, calls: &[(&str, i64)]) -> String {
    let calls = calls.iter().map(|(to, cost)| format!("cfn={to}\ncalls=1 1\n1 {cost}\n"));
    format!("fn={name}\n1 {own}\n{}", String::from_iter(calls))
}

fn graph(functions: &[String]) -> String {
    format!("events: Ir\n{}", functions.concat())
}

#[test]
fn a_real_file_has_the_inclusive_costs_of_callgrind_annotate() {
    let text = testdata("real/callgrind.out");
    let profile = read(&text);
    let costs = ["main", "total", "large", "small"].map(|name| inclusive(&profile, name));
    assert_eq!((profile.total("Ir"), costs), (Some(3780), [3780, 3540, 3056, 717]));
    assert!(profile.metadata().has_estimated_paths());
    assert_robust(Loader::new(), text);
}

#[test]
fn a_function_is_shared_among_its_callers() {
    let text = graph(&[
        function("a", 1, &[("f", 30)]),
        function("b", 0, &[("f", 60)]),
        function("f", 40, &[("g", 80), ("f", 500)]),
        function("g", 80, &[]),
    ]);
    let expected = ["a 1", "a|f 10", "a|f|g 20", "b|f 20", "b|f|g 40", "f 10", "f|g 20"];
    assert_eq!(rows(&read(text)), expected);
    assert!(!read(graph(&[function("f", 1, &[])])).metadata().has_estimated_paths());
}

/// A function's inclusive value in the first metric, as reports give it.
pub fn stated(profile: &ProfileData, name: &str) -> i128 {
    let functions = profile.as_tree().unwrap().functions();
    functions.iter().find(|it| it.name() == name).unwrap().inclusive_values()[0]
}

#[test]
fn a_cycle_has_the_values_of_its_outermost_calls() {
    let profile = read(graph(&[
        function("main", 1, &[("even", 60), ("log", 40)]),
        function("even", 20, &[("odd", 40)]),
        function("odd", 5, &[("even'2", 35)]),
        function("even'2", 25, &[("odd'2", 400)]),
        function("odd'2", 10, &[("even'2", 300)]),
        function("log", 40, &[]),
    ]));
    for (name, value) in [("main", 101), ("even", 60), ("odd", 40)] {
        assert_eq!((stated(&profile, name), inclusive(&profile, name)), (value.into(), value));
    }
}

#[test]
fn a_caller_is_not_drawn_over_what_only_another_reaches() {
    let profile = read(graph(&[
        function("main", 0, &[("parse", 50), ("run", 50)]),
        function("parse", 0, &[("loop", 50)]),
        function("run", 0, &[("step", 50)]),
        function("loop", 11, &[("step", 10), ("lex", 30)]),
        function("step", 59, &[("loop", 1)]),
        function("lex", 30, &[]),
    ]));
    for (name, cost) in [("parse", 50), ("run", 50), ("loop", 51)] {
        assert_eq!(stated(&profile, name), cost.into());
        assert!(inclusive(&profile, name).abs_diff(cost) <= 1, "{name} is drawn within 1%");
    }
}

#[test]
fn freed_memory_keeps_its_sign() {
    let text = graph(&[
        function("a", 0, &[("f", 30)]),
        function("b", 0, &[("f", -20)]),
        function("f", 50, &[("free", -40)]),
        function("free", -40, &[]),
    ]);
    let profile = read(text);
    assert_eq!(["a", "b", "f", "free"].map(|name| stated(&profile, name)), [30, -20, 10, -40]);
}

#[test]
fn xdebug_has_real_stacks_whatever_its_calls_say_of_memory() {
    let text = "version: 1\ncreator: xdebug 3.3.0\nevents: Time_(10ns) Memory_(bytes)\n\
        fn=read\n1 1 800\nfn=load\n1 2 0\ncfn=read\ncalls=1 0 0\n2 1 800\n\
        fn=load\n1 3 0\ncfn=load\ncalls=1 0 0\n3 3 0\nfn=read\n1 4 0\n\
        fn={main}\n1 5 0\ncfn=load\ncalls=1 0 0\n8 6 0\ncfn=read\ncalls=1 0 0\n9 4 0\nsummary: 15 9\n";
    let profile = read(text);
    let stacks = [
        "{main} 0.05 0",
        "{main}|load 0.03 0",
        "{main}|load|load 0.02 0",
        "{main}|load|load|read 0.01 800",
        "{main}|read 0.04 0",
    ];
    assert_eq!(rows(&profile), stacks);
    assert!(!profile.metadata().has_estimated_paths());
    assert_robust(Loader::new(), text);
}

#[test]
fn a_trillion_paths_give_few_stacks_and_exact_inclusive_costs() {
    let name = |level: i64, side: &str| format!("{side}{level}");
    let level = |at: i64| {
        let callees = [name(at + 1, "l"), name(at + 1, "r")];
        let calls = callees.each_ref().map(|callee| (callee.as_str(), 500 * (39 - at)));
        ["l", "r"].map(|side| function(&name(at, side), 1000, &calls))
    };
    let profile = read(graph(&Vec::from_iter((0..40).flat_map(level))));
    assert!(rows(&profile).len() < 3000);
    for at in [0, 7, 20, 39] {
        assert_eq!(inclusive(&profile, &name(at, "r")), 1000 * (40 - at));
    }
}

#[test]
fn many_callers_of_a_long_chain_are_joined_with_a_warning() {
    let callers = (0..2000).map(|at| function(&format!("c{at}"), 0, &[("f0", 1)]));
    let chain =
        (0..2000).map(|at| function(&format!("f{at}"), 0, &[(&format!("f{}", at + 1), 2000)]));
    let text = graph(&Vec::from_iter(callers.chain(chain).chain([function("f2000", 2000, &[])])));
    let loaded = load(Loader::new(), text).unwrap();
    assert!(loaded.notes().warnings()[0].contains("too many paths"));
    assert_eq!(loaded.profiles()[0].total("Ir"), Some(2000));
}

#[test]
fn other_producers_and_options_are_read() {
    let named = read("event: ns : Nanoseconds\nevents: ns\nfn=f\n1 2\n");
    assert_eq!(*named.metrics()[0].unit(), Unit::NANOSECONDS);
    let loose =
        "events: Ir\nfl=a\nfn=f\nfrfn=(8)\ncob=(2)\ncfn=g\ncalls=1 9\n4 5\nfl=b\nfn=g\n9 5\n";
    assert_eq!(rows(&read(loose)), ["f|g 5"]);
    let blocks = read("events: Ir\nfn=f\nbb=0x1000 2 1\nln=7\n3 10\n");
    assert_eq!(blocks.as_tree().unwrap().stacks().next().unwrap().frames()[0].line(), Some(7));
}
