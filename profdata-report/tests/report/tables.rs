use profdata_core::{CoverageBuilder, Mode, ProfileData};
use profdata_report::{Form, TextReport};

use crate::{golden, show, stacks, written};

fn text(profile: &ProfileData, top: usize) -> String {
    let mut bytes = Vec::new();
    TextReport::new().top(top).write([profile], &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn csv(profile: &ProfileData) -> String {
    written(&show(profile, "auto").unwrap(), Form::Csv)
}

fn json(profile: &ProfileData) -> String {
    written(&show(profile, "auto").unwrap(), Form::Json)
}

#[test]
fn a_call_tree_shows_totals_shares_and_what_is_left_out() {
    let expected = "\
time-flame: 1 run, by examplevm 1.0, host=a
total: samples 310, cpu 3.1 s

  self cpu  share  inclusive  share  function
       3 s  96.8%        3 s  96.8%  less [u8; 8] é
     70 ms   2.3%     3.07 s  99.0%  sort
showing 2 of 3 functions (99.0% of self cpu)
samples with no stack hold 10 ms
";
    assert_eq!(text(&golden(Mode::TimeFlame), 2), expected);
}

#[test]
fn counters_show_in_groups_with_their_ratios() {
    let report = text(&golden(Mode::Counters), 9);
    let cache = "  value  share  cache\n    900  90.0%  hits  ← dominant\n    100  10.0%  misses\n";
    assert!(report.contains(cache) && report.contains("  90.0%  hit rate\n"), "{report}");
    assert!(csv(&golden(Mode::Counters)).ends_with("load,,jobs,1.25\nhit rate,,ratio,0.9\n"));
}

#[test]
fn a_heap_summary_shows_by_function_and_by_type() {
    let report = text(&golden(Mode::HeapSummaryAllocated), 9);
    for line in [
        "total: space 96 B, objects 3",
        "96 B  100.0%        3  main",
        "96 B  100.0%        3  list",
    ] {
        assert!(report.contains(line), "{report}");
    }
}

#[test]
fn coverage_shows_found_and_hit() {
    let profile = golden(Mode::Coverage);
    let totals = "total: lines 80.0% (4/5), functions 100.0% (1/1), branches 50.0% (1/2), statements 80.0% (4/5)";
    assert!(text(&profile, 9).contains(totals));
    assert_eq!(csv(&profile).lines().nth(1), Some("a.c,2,1,1,1,2,1,0,0"));
    let shown: serde_json::Value = serde_json::from_str(&json(&profile)).unwrap();
    assert_eq!(
        shown["profiles"][0]["coverage"]["lines"],
        serde_json::json!({"found": 5, "hit": 4})
    );
}

#[test]
fn json_numbers_are_exact() {
    let json = json(&stacks(&[("m|a", i64::MAX), ("m|b", i64::MAX)]));
    assert!(json.contains(
        r#"{"key":["m"],"values":{"samples":0},"inclusive":{"samples":18446744073709551614}}"#
    ));
    assert!(self::json(&golden(Mode::Counters)).contains(r#""unit":"jobs","total":1.25"#));
}

#[test]
fn names_stay_text() {
    let profile = stacks(&[("=cmd()|a,\"b\"\u{1b}[2J\u{202e}", -2), ("", 1)]);
    let expected = "function,file,start line,module,samples,inclusive samples\n\"a,\"\"b\"\"\u{1b}[2J\u{202e}\",,,,-2,-2\n'=cmd(),,,,0,-2\n,,,,1,1\n";
    assert_eq!(csv(&profile), expected);
    assert!(text(&profile, 9).contains("a,\"b\"\\u{1b}[2J\\u{202e}\n"));
}

#[test]
fn every_mode_has_every_report_even_when_empty() {
    let empty = [stacks(&[]), stacks(&[("a", 0)]), CoverageBuilder::new().build()];
    for profile in Mode::ALL.iter().map(|&mode| golden(mode)).chain(empty) {
        let (text, csv) = (text(&profile, 9), csv(&profile));
        assert!(text.starts_with(profile.mode().name()) && !text.contains("NaN"), "{text}");
        assert!(csv::Reader::from_reader(csv.as_bytes()).records().all(|row| row.is_ok()));
        let shown: serde_json::Value = serde_json::from_str(&json(&profile)).unwrap();
        assert_eq!(shown["profiles"][0]["mode"], profile.mode().name());
    }
}
