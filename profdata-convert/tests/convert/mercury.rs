use profdata_convert::{Loader, Place};
use profdata_core::Mode;

use crate::support::*;

const FULL: &str = "
Memory profile by procedure
   Cells    Words  Procedure label
  6/60.0%  1.8e+01/60.0%  maze.walk/2-0
  4/40.0%  12/40.0%  maze.turn/1-0

Memory profile by type
   Cells    Words  Procedure label
 10/100.0%  30/100.0%  maze.path/0

Overall memory usage:       10 cells,       30 words
";
const STANDARD: &str = "\
solving... [User time: +0.100s, 0.100s, Real time: +0.200s, 0.200s, C Stack: 2.000k,
#GCs: 1, Heap used since last GC: 1.500k, Total used: 8.000k]
halfway
[User time: +0.300s, 0.400s, Real time: +0.300s, 0.500s, C Stack: 1.000k,
#GCs: 3, total GC time: 0.02s, Heap used since last GC: 0.500k, Total used: 9.000k
Memory profile by procedure
  4/80.0%  12/80.0%  maze.turn/1-0

Memory profile by type
  5/100.0%  15/100.0%  maze.path/0
Overall memory usage:+       5        5 cells, +      15       15 words
]
";

#[test]
fn both_views_are_kept_and_count_once() {
    let profile = read(format!("start 1\n{FULL}end 2\n"));
    assert_eq!(rows(&profile), ["|maze.path/0 30 10", "maze.turn/1-0 12 4", "maze.walk/2-0 18 6"]);
    assert_eq!(profile.total("objects"), Some(10));
    assert_eq!(read(FULL.repeat(2)), profile);
    let heap = Loader::new().mode(Mode::HeapSummaryAllocated);
    assert_eq!(read_with(heap, format!("{STANDARD}{FULL}")), profile);
    assert_robust(Loader::new(), FULL);
}

#[test]
fn standard_reports_give_the_last_totals_and_the_peak_levels() {
    let totals = |text: &str| {
        let profile = read_with(Loader::new().mode(Mode::Counters), text);
        ["user_time", "collections", "gc_time", "c_stack"].map(|name| profile.total(name).unwrap())
    };
    assert_eq!(totals(STANDARD), [400, 3, 20, 2048]);
    assert_eq!(totals(&STANDARD.repeat(2)), [800, 6, 40, 2048]);
    let loaded = load(Loader::new(), STANDARD).unwrap();
    assert!(matches!(loaded.notes().warnings(), [only] if only.ends_with("the top ten")));
    assert_robust(Loader::new(), STANDARD);
}

#[test]
fn damage_is_named() {
    assert_eq!(fault(Loader::new(), FULL.replace("  4/", "  x/")).0, Place::Line(5));
    assert!(fault(Loader::new(), FULL.split("Overall").next().unwrap()).1.contains("cut short"));
    assert_eq!(fault(Loader::new(), STANDARD.trim_end_matches([']', '\n'])).0, Place::Line(4));
    assert_eq!(fault(Loader::new(), STANDARD.replace("\n[User", "\n")).0, Place::Line(5));
    assert_eq!(fault(Loader::new(), STANDARD.replace("C Stack", "Other")).0, Place::Line(1));
    assert!(fault(Loader::new(), "Memory profiling is not enabled.").1.contains("not enabled"));
}
