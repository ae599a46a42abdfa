use profdata_convert::{Loader, Place};

use crate::coverage_merging::{functions, merged, paths, warnings};
use crate::lcov::{line_counts, totals};
use crate::support::*;

const PACKAGE: &str = r#"<package name="p/q">
<class name="p/q/A$1"><method name="run" desc="()V" line="2">
<counter type="METHOD" missed="0" covered="1"/></method></class>
<class name="p/q/A" sourcefilename="A.kt"><method name="run" desc="()V" line="5">
<counter type="METHOD" missed="1" covered="0"/></method></class>
<sourcefile name="A.kt"><line nr="2" mi="1" ci="3" mb="1" cb="1"/>
<line nr="5" mi="4" ci="0" mb="0" cb="0"/></sourcefile></package>"#;

fn report(content: &str) -> String {
    format!("<report name=\"r\">{content}</report>\n")
}

#[test]
fn a_real_report_gives_its_own_counters() {
    let text = String::from_utf8(testdata("real/jacoco.xml")).unwrap();
    let counter = |kind: &str| {
        let (_, last) = text.rsplit_once(&format!("type=\"{kind}\"")).unwrap();
        let numbers =
            Vec::from_iter(last.split('"').take(4).filter_map(|it| it.parse::<u64>().ok()));
        (numbers[0] + numbers[1], numbers[1])
    };
    assert_eq!(totals(&read(&text))[..3], ["LINE", "METHOD", "BRANCH"].map(counter));
    assert_robust(Loader::new(), text);
}

#[test]
fn a_class_without_a_source_is_in_that_of_its_outer_class() {
    let profile = read(report(PACKAGE));
    assert_eq!(paths(&profile), ["p/q/A.kt"]);
    assert_eq!(functions(&profile), [("run", Some(2), 1), ("run", Some(5), 0)]);
    assert_eq!(line_counts(&profile), [(2, 1), (5, 0)]);
}

#[test]
fn unlike_files_of_one_path_in_two_groups_stay_apart() {
    let other = PACKAGE.replace("nr=\"5\"", "nr=\"6\"");
    let groups = format!(r#"<group name="api">{PACKAGE}</group><group name="web">{other}</group>"#);
    assert_eq!(paths(&read(report(&groups))), ["api/p/q/A.kt", "web/p/q/A.kt"]);
    let [warning] = warnings(&[report(PACKAGE), report(&other)]).try_into().unwrap();
    assert!(warning.contains("different versions of p/q/A.kt"), "{warning}");
}

#[test]
fn merged_branches_are_said_to_be_a_lower_bound() {
    let profile = merged(&[report(PACKAGE), report(PACKAGE)]);
    assert_eq!(totals(&profile)[2], (2, 1));
    assert!(profile.as_coverage().unwrap().doubts()[0].contains("lower bound"));
}

#[test]
fn bad_and_cut_input_is_named_by_line() {
    for (from, to, line) in [
        ("nr=\"5\"", "nr=\"x\"", 7),
        ("mb=\"1\"", "mb=\"4000000000\"", 6),
        ("<sourcefile name=\"A.kt\">", "<other>", 6),
        ("</report>\n", "", 7),
    ] {
        assert_eq!(
            fault(Loader::new(), report(PACKAGE).replace(from, to)).0,
            Place::Line(line),
            "{to}"
        );
    }
}
