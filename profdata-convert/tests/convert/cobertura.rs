use profdata_convert::{Error, Format, Loader, Place};
use profdata_core::CoverageBuilder;

use crate::lcov::{line_counts, totals};
use crate::support::*;

const REPORT: &str = r#"<?xml version="1.0"?>
<!DOCTYPE coverage [<!ENTITY name "expanded">]>
<coverage line-rate="0.5"><packages><package><classes>
<class name="A" filename="p/A.java"><methods>
<method name="&lt;init&gt;" signature="()V"><lines><line number="2" hits="3"/></lines></method>
<method name="&lt;init&gt;" signature="(I)V"><lines><line number="5" hits="0"/></lines></method>
</methods><lines>
<line number="2" hits="3" branch="true" condition-coverage="25% (1/4)"></line>
<line number="5" hits="0"/>
</lines></class>
</classes></package></packages></coverage>
"#;

#[test]
fn lines_count_once_and_overloads_stay_apart() {
    let profile = read(REPORT);
    assert_eq!(totals(&profile), [(2, 1), (2, 1), (4, 1), (0, 0)]);
    assert_eq!(line_counts(&profile), [(2, 3), (5, 0)]);
    let functions = profile.as_coverage().unwrap().files().next().unwrap().functions();
    let functions = Vec::from_iter(functions.iter().map(|each| (each.name(), each.count())));
    assert_eq!(functions, [("<init>", 3), ("<init>", 0)]);
    assert_robust(Loader::new(), REPORT);
}

#[test]
fn a_report_survives_a_round_trip() {
    let profile = read(REPORT);
    assert_eq!(read(exported(&profile, Format::Cobertura).0), profile);
}

#[test]
fn no_name_forges_markup() {
    let name = r#"a"/><line number='9' hits='9'/>&"#;
    let mut builder = CoverageBuilder::new();
    builder.add_line(name, 1, u64::MAX);
    builder.add_function(name, name, (1, 0), 2);
    let profile = builder.build();
    assert_eq!(read(exported(&profile, Format::Cobertura).0), profile);
}

#[test]
fn bad_and_cut_input_is_named_by_line() {
    for (from, to, line) in [
        ("p/A.java", "&name;", 4),
        ("filename", "file", 4),
        ("(1/4)", "(5/4)", 8),
        ("(1/4)", "(1/4000000000)", 8),
        (r#""5" hits="0"/>"#, r#""5" hits="x"/>"#, 6),
        ("</class>", "</other>", 10),
        ("</coverage>\n", "", 11),
    ] {
        assert_eq!(fault(Loader::new(), REPORT.replace(from, to)).0, Place::Line(line), "{to}");
    }
}

#[test]
fn clover_is_not_claimed() {
    let clover = r#"<coverage generated="1"><project><line num="1"/></project></coverage>"#;
    assert!(matches!(load(Loader::new(), clover), Err(Error::Unrecognised { .. })));
}

#[test]
fn the_branches_are_bounded_by_the_size_of_the_report() {
    let padded = REPORT.replace("<packages>", &format!("{:20000}<packages>", ""));
    assert_eq!(totals(&read(padded.replace("(1/4)", "(1/70000)")))[2], (70_000, 1));
    let (_, reason) = fault(Loader::new(), padded.replace("(1/4)", "(1/80000)"));
    assert!(reason.contains("past the limit"), "{reason}");
}

#[test]
fn a_branch_without_a_line_gets_one_in_its_place() {
    let profile = read("SF:a.c\nBRDA:2,0,0,5\nBRDA:3,0,0,0\nDA:1,7\nDA:3,8\nend_of_record\n");
    let (bytes, losses) = exported(&profile, Format::Cobertura);
    assert_eq!(line_counts(&read(bytes)), [(1, 7), (2, 1), (3, 8)]);
    assert!(losses.iter().any(|loss| loss == "which lines hold only branches"));
}
