use profdata_convert::{Loader, Place};

use crate::coverage_merging::{functions, merged, warnings};
use crate::lcov::{line_counts, totals};
use crate::support::*;

fn place(line: u32, column: u32) -> String {
    format!(r#"{{"start":{{"line":{line},"column":{column}}},"end":{{"line":9,"column":null}}}}"#)
}

/// Two statements and two functions on line 1, and a decision with this id.
fn report([first, second]: [u64; 2], id: u32) -> String {
    let (a, b) = (place(1, 0), place(1, 20));
    format!(
        r#"{{"a.js":
{{"statementMap":{{"0":{a},"1":{b}}},"s":{{"0":{first},"1":{second}}},
"fnMap":{{"0":{{"name":"f","decl":{a}}},"1":{{"name":"f","decl":{b}}}}},"f":{{"0":{first},"1":0}},
"branchMap":{{"{id}":{{"type":"if","loc":{a}}}}},"b":{{"{id}":[{first},{second}]}}}}}}"#
    )
}

#[test]
fn a_real_report_gives_the_figures_of_the_same_run_s_tracefile() {
    let text = testdata("real/istanbul.json");
    let (profile, tracefile) = (read(&text), read(testdata("real/nyc.info")));
    assert_eq!(totals(&profile)[..3], totals(&tracefile)[..3]);
    assert_eq!(line_counts(&profile), line_counts(&tracefile));
    assert_eq!(functions(&profile), functions(&tracefile));
    assert_robust(Loader::new(), text);
}

#[test]
fn lines_are_derived_after_merging_and_decisions_match_by_place() {
    let profile = merged(&[report([3, 0], 0), report([0, 2], 7)]);
    assert_eq!(totals(&profile), [(1, 1), (2, 1), (2, 2), (2, 2)]);
    assert_eq!(line_counts(&profile), [(1, 3)]);
    assert_eq!(functions(&profile), [("f:0", Some(1), 3), ("f:20", Some(1), 0)]);
}

#[test]
fn statements_in_one_place_stay_two_and_tell_of_another_version() {
    let (text, same) = (report([3, 0], 0), report([3, 0], 0).replace("20", "0"));
    assert_eq!(totals(&read(&same))[3], (2, 1));
    assert!(warnings(&[text, same])[0].contains("different versions of a.js"));
}

#[test]
fn a_wrapped_file_is_read_and_a_missing_count_is_refused() {
    let text = report([3, 0], 0);
    assert_eq!(read(text.replace(":\n", ":{\"data\":") + "}"), read(&text));
    let (place, reason) = fault(Loader::new(), text.replace("\"s\":{\"0\"", "\"s\":{\"5\""));
    assert_eq!(
        (place, &*reason),
        (Place::Line(1), "in \"a.js\": s has no count for the id 0 of statementMap")
    );
}
