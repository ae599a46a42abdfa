//! Gates, patches, missed lines, and the runs behind a line.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::Folder;

/// An lcov record with a count for each line from 1; `-` is a line without code.
pub fn lcov(path: &str, counts: &str) -> String {
    let lines = (1..).zip(counts.chars()).filter(|each| each.1 != '-');
    let lines = String::from_iter(lines.map(|(line, count)| format!("DA:{line},{count}\n")));
    format!("SF:{path}\n{lines}end_of_record\n")
}

/// A patch that adds `count` lines to a file, of which `first` is the first.
fn adding(path: &str, first: usize, count: usize) -> String {
    let header = format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n");
    format!("{header}@@ -{},0 +{first},{count} @@\n{}", first - 1, "+x\n".repeat(count))
}

fn sources(answer: &Value) -> Vec<&str> {
    answer["runs"].as_array().unwrap().iter().map(|run| run["source"].as_str().unwrap()).collect()
}

#[test]
fn a_minimum_is_exact_and_shows_why_it_failed() {
    let branches = "SF:b.c\nDA:1,1\nBRDA:1,0,0,1\nBRDA:1,0,1,0\nend_of_record\n";
    let near = lcov("a.c", &("1".repeat(2999) + "0"));
    let folder =
        Folder::with(&[("a", &lcov("a.c", "1111111000")), ("b", branches), ("near", &near)]);
    folder.ok("check --head a --min 70%");
    let (out, _) = folder.expect(1, "check --head a --min 70.0001% --json");
    let verdict: Value = serde_json::from_str(&out).unwrap();
    assert_eq!(
        (&verdict["passed"], &verdict["regressions"][0]["head"]),
        (&json!(false), &json!(70))
    );
    let (out, _) = folder.expect(1, "check --head near --min 100%");
    assert!(out.contains("99.96%") && out.contains("a.c: 3000"), "{out}");

    folder.ok("check --head b --min 100%");
    let (out, _) = folder.expect(1, "check --head b --min 51% --metric branches --markdown");
    assert!(out.contains("`b.c: partly taken: 1 (1/2)`"), "{out}");
    folder.ok("check --base b --head b --metric branches");
    folder.expect(1, "check --base a --head a --min 71%");
    folder.write("all", lcov("a.c", &"1".repeat(3000)));
    let (out, _) = folder.expect(1, "check --base all --head near --threshold 0 --min 50%");
    assert!(out.contains("100.0%  99.9%"), "{out}");
}

#[test]
fn a_minimum_over_nothing_never_passes_unasked() {
    let folder = Folder::with(&[
        ("a", &lcov("/ci/a/util.py", "1-")),
        ("stacks", "main 1\n"),
        ("empty", ""),
        ("docs", &adding("README.md", 1, 1)),
        ("comment", &adding("a/util.py", 2, 1)),
        ("other", &adding("b/util.py", 1, 1)),
        ("both", &(adding("a/util.py", 1, 1) + &adding("b/util.py", 1, 1))),
    ]);
    for rest in ["a --min 101%", "a --min 0 --metric branches", "stacks --min 0", "a --patch both"]
    {
        folder.error(&format!("check --head {rest}"));
    }
    let gate = "check --head a --min 80% --patch";
    for patch in ["empty", "docs", "comment"] {
        folder.error(&format!("{gate} {patch}"));
        assert!(folder.ok(&format!("{gate} {patch} --allow-empty")).contains("adds no lines"));
    }
    assert!(folder.expect(1, &format!("{gate} other --allow-empty")).0.contains("b/util.py"));
    let minimum = &folder.json("check --head a --min 50% --patch both")["minimum"];
    assert_eq!(minimum["files_without_coverage"], json!(["b/util.py"]));
    for command in ["show a", "select a", "render a --html page"] {
        folder.error(&format!("{command} --patch docs"));
    }
    assert!(folder.ok("render a --html - --patch other").contains("b/util.py"));
}

#[test]
fn a_patch_is_read_as_it_was_saved_or_refused() {
    let folder = Folder::with(&[("a", &(lcov("/ci/b/é.c", "100") + &lcov("/ci/é.c", "000")))]);
    let hunk = "@@ -1 +1,2 @@\n x\n+y\n\\ No newline at end of file\n";
    let others = "diff --git a/i.png b/i.png\nindex 1..2 100644\nBinary files a/i.png and b/i.png differ\n\
        diff --git a/run b/run\nold mode 100644\nnew mode 100755\n";
    let (old, new) = (r#""a/b/\303\251.c""#, r#""b/b/\303\251.c""#);
    let git = format!("{others}diff --git {old} {new}\n--- {old}\n+++ {new}\n{hunk}");
    for patch in [
        git.clone(),
        format!("\u{feff}{}", git.replace('\n', "\r\n")),
        format!("From 1 Mon\nSubject: x\n\n---\n b/x | 1 +\n\n{git}-- \n2.43\n"),
        format!("diff --git b/é.c b/é.c\n--- b/é.c\n+++ b/é.c\n{hunk}"),
        format!("--- old/b/é.c\t2020-01-01\n+++ new/b/é.c\t2020-01-02\n{hunk}"),
    ] {
        folder.write("p", &patch);
        let files = &folder.json("show a --missed --patch p")["files"];
        assert_eq!((&files[0]["path"], &files[0]["missed"]), (&json!("b/é.c"), &json!([[2, 2]])));
    }
    let mut piped = folder.command("check --head a --min 1% --patch -");
    let status = piped.stdin(File::open(folder.path("p")).unwrap()).output().unwrap().status;
    assert_eq!(status.code(), Some(1));

    let good = adding("b/é.c", 1, 2);
    for (patch, place) in [
        ("hello\n".to_owned(), "p, line 1"),
        (format!("{others}{}", &good[..good.len() - 3]), "p, line 7"),
        (format!("{good}+more\n"), "p, line 4"),
        (format!("{good}junk\n@@ -9,0 +12 @@\n+x\n"), "p, line 8"),
        (format!("{good}@@"), "cut short"),
        (good.repeat(2), "changed twice"),
        (good.split("@@").next().unwrap().to_owned(), "hunks are missing"),
    ] {
        folder.write("p", &patch);
        let error = folder.error("check --head a --min 0 --patch p --allow-empty");
        assert!(error.contains(place), "{error}");
    }
}

#[test]
fn a_path_that_fits_two_files_is_not_guessed() {
    let two = lcov("/ci/a/x.c", "1") + &lcov("/ci/b/x.c", "0");
    let rooted = r#"<coverage><sources><source>/ci/a</source></sources><packages><package><classes>
        <class filename="x.c"><lines><line number="1" hits="1"/></lines></class>
        </classes></package></packages></coverage>"#;
    let folder = Folder::with(&[("two", &two), ("rooted", rooted), ("short", &lcov("x.c", "1"))]);
    let [a, b] = ["a/x.c", "b/x.c"].map(|path| adding(path, 1, 1));
    for (name, patch) in
        [("a", &a), ("b", &b), ("ab", &(a.clone() + &b)), ("x", &adding("x.c", 1, 1))]
    {
        folder.write(name, patch);
    }
    assert!(folder.error("show two --patch x").contains("several files: /ci/a/x.c, /ci/b/x.c"));
    assert!(folder.error("show short --patch ab").contains("several files"));
    folder.ok("check --head rooted --min 100% --patch a");
    folder.expect(1, "check --head rooted --min 100% --patch b");
}

#[test]
fn a_diff_follows_renames_and_shifted_lines() {
    let rename = "diff --git a/old.c b/new.c\nsimilarity index 90%\nrename from old.c\nrename to new.c\n\
        --- a/old.c\n+++ b/new.c\n@@ -1,2 +1,3 @@\n a\n-b\n+c\n+d\n";
    let folder = Folder::with(&[
        ("base", &(lcov("old.c", "11110") + &lcov("gone.c", "1"))),
        ("head", &(lcov("new.c", "110100") + &lcov("fresh.c", "0"))),
        ("p", rename),
    ]);
    let text = folder.ok("diff base head --patch p");
    for part in ["lines: 83.3% (5/6) → 42.8% (3/7)", "gone.c (removed)", "fresh.c (new)"] {
        assert!(text.contains(part), "{text}");
    }
    let row = &folder.json("diff base head --patch p")["profiles"][0]["rows"][0];
    let lines = ["newly_covered", "newly_missed", "no_longer_covered"].map(|key| row[key].clone());
    assert_eq!(lines, [2, 3, 5].map(|line| json!([[line, line]])));
    assert_eq!(row["renamed_from"], "old.c");
    assert!(folder.ok("diff base head --patch p --markdown").contains("| `new.c (was old.c)` |"));
}

#[test]
fn select_and_blame_name_the_runs_behind_lines() {
    // Taking the largest first takes `wide`, which the next two make needless.
    let runs = [
        ("wide", "0111100-0"),
        ("left", "1110000-0"),
        ("right", "0001110-0"),
        ("none", "0000000-0"),
    ];
    let folder = Folder::with(&[("p", &adding("src/a.c", 4, 1)), ("q", &adding("src/a.c", 9, 1))]);
    runs.iter().for_each(|(name, counts)| folder.write(name, lcov("/ci/src/a.c", counts)));
    for all in ["wide left right none", "none right left wide"] {
        let selected = folder.json(&format!("select {all}"));
        assert_eq!(
            (sources(&selected), &selected["runs"][0]["share"]),
            (vec!["left", "right"], &json!(0.5))
        );
        assert_eq!(sources(&folder.json(&format!("select {all} --patch p"))), ["right", "wide"]);
    }
    assert!(folder.ok("select wide left --patch q").contains("none of 2 runs"));
    assert_eq!(sources(&folder.json("blame a.c:2 wide left right none")), ["wide", "left"]);
    assert!(folder.ok("blame a.c:9 wide left").contains("none of 2 runs reached /ci/src/a.c:9"));
    assert!(folder.error("blame a.c:8 wide left").contains("holds no code"));
}

#[test]
fn a_block_stands_for_each_of_its_lines() {
    let blocks = |a, b| format!("mode: set\nm/x/a.go:1.1,4.2 3 {a}\nm/x/a.go:6.1,9.2 1 {b}\n");
    let folder =
        Folder::with(&[("1", &blocks(1, 0)), ("2", &blocks(0, 1)), ("p", &adding("x/a.go", 4, 3))]);
    let totals = &folder.json("show 1 --patch p")["profiles"][0]["coverage"];
    assert_eq!(totals["lines"], json!({"found": 2, "hit": 1}));
    assert_eq!(totals["statements"], json!({"found": 4, "hit": 3}));
    assert_eq!(sources(&folder.json("blame a.go:8 1 2")), ["2"]);
    assert_eq!(sources(&folder.json("select 1 2 --metric lines")), ["1", "2"]);
}

#[test]
fn coverage_that_lists_only_hits_has_no_share() {
    let folder =
        Folder::with(&[("text", "a.star:1:1-5\na.star:2:1-5\n"), ("p", &adding("a.star", 2, 2))]);
    folder.ok("merge text --from starlark --mode coverage -o a");
    for patch in ["", "--patch p"] {
        for command in ["show a", "show a --missed", "diff a a", "render a --html -"] {
            let out = folder.ok(&format!("{command} {patch}"));
            assert!(out.contains("lists only what ran") && !out.contains("100.0%"), "{command}");
        }
        assert!(folder.error(&format!("check --head a --min 0 {patch}")).contains("did not run"));
    }
    assert!(folder.ok("render a --csv -").ends_with(",,2\n"));
}

#[test]
fn every_report_says_that_branches_are_a_lower_bound() {
    let report = r#"<report name="r"><package name="p"><sourcefile name="A.java">
        <line nr="1" mi="0" ci="3" mb="1" cb="1"/></sourcefile></package></report>"#;
    let folder = Folder::with(&[("a", report), ("b", report)]);
    for command in ["show", "show --json", "show --missed", "render --html -"] {
        assert!(folder.ok(&format!("{command} a b")).contains("lower bound"), "{command}");
        assert!(!folder.ok(&format!("{command} a")).contains("lower bound"), "{command}");
    }
}
