use profdata_convert::{Loader, Place};
use profdata_core::Unit;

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
cfn=(2) fib'2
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
fn=(3) fib
0x80 6 32 16
totals: 32 16
";

fn warnings(text: &str) -> Vec<String> {
    load(Loader::new(), text).unwrap().notes().warnings().to_vec()
}

#[test]
fn own_costs_add_up_over_parts_and_recursion() {
    let profile = read(DUMP);
    assert_eq!(rows(&profile), ["(below main) 1 2", "(below main) 4 0", "fib 24 33"]);
    let frames = profile.as_tree().unwrap().stacks().map(|stack| stack.frames()[0]);
    let places = frames.map(|frame| (frame.file().unwrap(), frame.line().unwrap()));
    assert_eq!(Vec::from_iter(places), [("app.c", 5), ("fib.h", 7), ("app.c", 6)]);
    assert_eq!(warnings(DUMP), [""; 0]);
    assert_robust(Loader::new(), DUMP);
}

#[test]
fn costs_are_checked_against_the_stated_totals() {
    let expected = "input: the costs of \"Dr\" add up to 3, but totals: says 4";
    assert_eq!(warnings(&DUMP.replace("totals: 13 3", "totals: 13 4")), [expected]);
    let cachegrind = "desc: I1 cache: 64 B\ncmd: a\nevents: Ir Dr\nfl=a.c\nfn=f\n1 . 2\n";
    assert!(warnings(cachegrind)[0].contains("cut short"));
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
