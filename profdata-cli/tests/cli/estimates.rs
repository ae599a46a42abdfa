//! Profiles of call edges: stated inclusive values, and estimated call paths.

use serde_json::Value;

use crate::support::Folder;

const NOTE: &str = "estimated from call edges";
/// As `pstats` has them: the `cumtime` of `term`, and of the calls of `expression` by `factor`.
const TERM: i64 = 23_901_959;
const NESTED: i64 = 23_899_916;

fn folder() -> Folder {
    let folder = Folder::with(&[]).copy("real/cycle.prof", "run.prof");
    folder.ok("merge run.prof -o run.bin");
    for commit in 0..6 {
        folder.ok(&format!("pack run.bin --append all.bin --label commit={commit}"));
    }
    folder
}

fn named<'a>(rows: &'a Value, name: &str) -> &'a Value {
    rows.as_array().unwrap().iter().find(|row| row["key"][0] == name).unwrap()
}

#[test]
fn a_stated_total_is_no_function() {
    let shown = folder().json("show run.prof");
    let rows = shown["profiles"][0]["rows"].as_array().unwrap();
    assert!(rows.len() > 3 && rows.iter().all(|row| row["key"][0] != ""));
}

#[test]
fn stated_values_survive_storing_merging_and_renaming() {
    let folder = folder().copy("golden/v1-edges/pack.bin", "golden.bin");
    for (inputs, expected) in [
        ("run.prof", TERM),
        ("run.bin --demangle --hide number", TERM),
        ("all.bin", 6 * TERM),
        ("all.bin --where commit=3 --group-by name", TERM),
        ("golden.bin", TERM + 23_512_000),
    ] {
        let shown = folder.json(&format!("show {inputs}"));
        assert_eq!(named(&shown["profiles"][0]["rows"], "term")["inclusive"]["time"], expected);
    }
    let calls = folder.json("show all.bin --calls expression");
    assert_eq!(named(&calls["functions"][0]["callers"], "factor")["inclusive"], 6 * NESTED);
    let diff = folder.json("diff run.bin run.prof");
    assert_eq!(named(&diff["profiles"][0]["rows"], "term")["inclusive"]["head"], TERM);
    assert_eq!(folder.json("blame term all.bin")["runs"][0]["value"], TERM);
}

#[test]
fn only_what_is_estimated_says_so() {
    let folder = folder().copy("golden/v1-estimates/pack.bin", "old.bin");
    for (line, is_estimated) in [
        ("show run.bin", false),
        ("show run.bin --calls term", false),
        ("diff run.bin run.bin", false),
        ("check --base all.bin --head all.bin", false),
        ("history all.bin --by commit", false),
        ("blame term all.bin", false),
        ("show run.bin --tree", true),
        ("show run.bin --group-by file", true),
        ("show run.bin --focus term", true),
        ("show old.bin", true),
    ] {
        assert_eq!(folder.ok(line).contains(NOTE), is_estimated, "{line}");
        assert_eq!(folder.ok(&format!("{line} --json")).contains(NOTE), is_estimated, "{line}");
    }
    for command in ["render run.bin", "diff run.bin run.bin"] {
        folder.ok(&format!("{command} --flame f --html h"));
        assert!(folder.read("f").contains(NOTE) && folder.read("h").contains(NOTE), "{command}");
    }
    assert!(folder.expect(0, "convert run.bin --to folded -o out").1.contains("estimated"));
}
