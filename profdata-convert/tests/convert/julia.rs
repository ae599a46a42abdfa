use profdata_convert::{Loader, Place};
use profdata_core::Mode;

use crate::support::*;

const REPORT: &str = "
JULIA TIMINGS
Event   , Self Cycles (% of Total), Total Cycles (% of Total)
GC      ,   30 (30.00 %),   45 (45.00 %)
ROOT    ,   70 (70.00 %),  100 (100.00 %)

JULIA COUNTERS
Counter                  , Value
Invalidations            ,                    4
HeapSize                 ,                  -16
ImageSize                ,                 2048
";

fn timings(text: impl AsRef<[u8]>) -> Vec<String> {
    rows(&read_with(Loader::new().mode(Mode::TimeSummary), text))
}

#[test]
fn both_tables_are_found_among_other_output() {
    let text = format!("loading, 1\n{REPORT}done, 2\n");
    assert_eq!(timings(&text), ["GC 30 45", "ROOT 70 100"]);
    assert_eq!(rows(&read_with(Loader::new().mode(Mode::Counters), &text)), [" 4 -16 2048"]);
    assert_eq!(timings(text.replace(',', ";").replace('.', ",")), timings(&text));
    assert_eq!(timings(text.to_uppercase()), timings(&text));
    assert_robust(Loader::new(), text);
}

#[test]
fn a_wrapped_root_is_negative() {
    let text = REPORT.replace("  30 (", "110 (").replace("70 (", "18446744073709551606 (");
    assert_eq!(timings(&text), ["GC 110 45", "ROOT -10 100"]);
    let loaded = load(Loader::new(), text).unwrap();
    assert!(matches!(loaded.notes().warnings(), [only] if only.ends_with("read as -10")));
}

#[test]
fn one_input_gives_at_most_a_hundred_warnings() {
    let wrapped = REPORT.replace("  30 (", "110 (").replace("70 (", "18446744073709551606 (");
    let loaded = load(Loader::new(), wrapped.repeat(500)).unwrap();
    assert_eq!(loaded.notes().warnings().len(), 101);
    assert!(loaded.notes().warnings()[100].ends_with("more warnings are left out"));
}

#[test]
fn a_repeated_report_counts_once_and_another_process_adds() {
    assert_eq!(timings(REPORT.repeat(2)), timings(REPORT));
    let other = REPORT.replace("45 (", "35 (");
    assert_eq!(timings(format!("{REPORT}{other}")), ["GC 60 80", "ROOT 140 200"]);
}

#[test]
fn damage_is_named() {
    assert_eq!(fault(Loader::new(), REPORT.replace("30 (", "3x (")).0, Place::Line(4));
    assert_eq!(
        fault(Loader::new(), REPORT.replace("HeapSize", "oops\nHeapSize")).0,
        Place::Line(10)
    );
    assert_eq!(fault(Loader::new(), &REPORT[..REPORT.len() - 2]).0, Place::Line(11));
    assert!(fault(Loader::new(), REPORT.split("ROOT").next().unwrap()).1.contains("cut short"));
}
