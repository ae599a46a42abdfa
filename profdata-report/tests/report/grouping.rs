//! What a row is, and the views that lead to a line.

use std::fs;

use profdata_core::{CallTreeBuilder, Frame, Mode, ProfileData, TableBuilder};
use profdata_report::{
    Blame, Calls, Check, Cost, Diff, DiffOptions, Form, GroupBy, Listing, Overview, Show, SortBy,
    Tree,
};
use serde_json::{Value, json};

use crate::comparing::pack;
use crate::{json, show, stacks, written};

/// Stacks of frames such as `name@file:start:line`, with `|` between them.
pub fn placed(stacks: &[(&str, i64)]) -> ProfileData {
    let mut builder = CallTreeBuilder::new(Mode::Stacks).unwrap();
    for (stack, samples) in stacks {
        let frames = Vec::from_iter(stack.split('|').map(|text| {
            let (name, place) = text.split_once('@').unwrap_or((text, ""));
            let mut parts = place.split(':');
            let file = parts.next().unwrap();
            let [start, line] = [(); 2].map(|()| parts.next().map_or(0, |it| it.parse().unwrap()));
            builder.frame(match file.ends_with(".so") {
                true => Frame::new(name).in_module(file),
                false => Frame::new(name).at(file, line).starting_at(start),
            })
        }));
        builder.add_sample(&frames, &[], [*samples]).unwrap();
    }
    builder.build().unwrap()
}

/// The text report's rows as `name self inclusive`.
fn shown(profile: &ProfileData, by: GroupBy) -> Vec<String> {
    let text = written(&show(profile, &by.to_string()).unwrap(), Form::Text);
    let row = |line: &str| {
        let words = Vec::from_iter(line.split_whitespace());
        format!("{} {} {}", words[4..].join(" "), words[0], words[2])
    };
    text.lines().skip(4).map(row).collect()
}

fn rows(profile: &ProfileData, by: GroupBy, sort: SortBy) -> Value {
    json(&Show::new([profile], &by, sort, &[]).unwrap())["profiles"][0]["rows"].take()
}

fn changes(base: &ProfileData, head: &ProfileData, group_by: GroupBy) -> Vec<[i128; 2]> {
    let diff = Diff::new([base], [head], &DiffOptions { group_by, ..Default::default() }).unwrap();
    let rows = diff.profiles[0].rows.iter().map(|row| row.own.sums);
    let mut rows = Vec::from_iter(rows.filter(|sums| *sums != [0; 2]));
    rows.sort();
    rows
}

fn sample() -> ProfileData {
    placed(&[
        ("main@src/main.rs:1:3|new@src/a/mod.rs:10:11", 9),
        ("main@src/main.rs:1:4|new@src/b/mod.rs:10:12", 7),
        ("main@src/main.rs:1:4|new@src/b/mod.rs:30:31|main@src/main.rs:1:3", 5),
        ("main@src/main.rs:1:4|[unknown]@/lib/libz.so", 3),
        ("main|[unknown]@/lib/libc.so", 2),
    ])
}

#[test]
fn a_row_shows_as_much_of_its_place_as_tells_it_apart() {
    assert_eq!(
        shown(&sample(), GroupBy::Auto),
        [
            "new (a/mod.rs) 9 9",
            "new (b/mod.rs:10) 7 7",
            "main 5 26",
            "[unknown] (libz.so) 3 3",
            "[unknown] (libc.so) 2 2",
            "new (b/mod.rs:30) 0 5"
        ]
    );
    assert_eq!(shown(&sample(), GroupBy::Name), ["new 16 21", "main 5 26", "[unknown] 5 5"]);
    assert_eq!(
        shown(&sample(), GroupBy::File),
        ["src/a/mod.rs 9 9", "src/b/mod.rs 7 12", "src/main.rs 5 24", "(no file) 5 5"]
    );
    assert!(shown(&sample(), GroupBy::Line).contains(&"main (main.rs:3) 5 14".to_owned()));
    assert_eq!(shown(&sample(), GroupBy::Module)[1], "/lib/libz.so 3 3");
}

#[test]
fn every_report_uses_the_grouping() {
    let (profile, by) = (sample(), GroupBy::Function);
    let label = "new (b/mod.rs:10)";
    let overview = Overview::new([&profile]);
    assert!(written(&overview, Form::Flame).contains(label));
    assert!(written(&overview, Form::Page).contains(label));
    let csv = written(&overview, Form::Csv);
    assert!(
        csv.starts_with("function,file,start line,module,samples,inclusive samples\n"),
        "{csv}"
    );
    assert!(csv.contains("\nnew,src/b/mod.rs,10,,7,7\n"), "{csv}");

    let packs = pack([profile]);
    let blamed = |name, by| Blame::of(&packs, name, &by).unwrap().runs[0].value.sum;
    assert_eq!([blamed(label, by.clone()), blamed("new", by)], [7, 21]);
    assert_eq!([blamed("b/mod.rs", GroupBy::File), blamed("main.rs:4", GroupBy::Line)], [12, 15]);
}

#[test]
fn json_keeps_names_as_keys_and_adds_the_place_that_a_row_agrees_in() {
    let by_name = rows(&sample(), GroupBy::Name, SortBy::Inclusive);
    assert_eq!(
        [&by_name[0]["key"], &by_name[0]["file"]],
        [&json!(["main"]), &json!("src/main.rs")]
    );
    assert_eq!([&by_name[1]["key"], &by_name[1]["file"]], [&json!(["new"]), &Value::Null]);
    let first = &rows(&sample(), GroupBy::Line, SortBy::Own)[0];
    assert_eq!(
        [&first["key"], &first["line"], &first["start_line"]],
        [&json!(["new"]), &json!(11), &json!(10)]
    );
}

#[test]
fn two_builds_line_up_across_checkouts_and_moves() {
    let build = |root: &str, shift: u32| {
        let at = |file: &str, line: u32| {
            format!("f@{root}/{file}:{}:{}", line + shift, line + shift + 1)
        };
        let stacks =
            [at("index.js", 10), at("index.js", 50), at("index.js", 90), at("lib/index.js", 10)];
        placed(&Vec::from_iter(stacks.iter().map(String::as_str).zip(1..)))
    };
    let same = [1, 2, 3, 4].map(|value| [value; 2]);
    // By 40 lines, each closure lands where the next one was.
    for shift in [0, 3, 40] {
        for by in [GroupBy::Function, GroupBy::Line] {
            assert_eq!(changes(&build("/ci/1", 0), &build("/ci/2", shift), by), same, "{shift}");
        }
    }
    let base = pack((0..4).map(|run| build(&format!("/ci/{run}"), 7 * run)));
    let head = pack((4..8).map(|run| build(&format!("/ci/{run}"), 31)));
    let verdict = Check::new().group_by(GroupBy::Function).run(&base, &head).unwrap();
    assert!(verdict.regressions.is_empty() && verdict.improvements.is_empty(), "{verdict:?}");
}

#[test]
fn any_number_of_closures_line_up_after_a_shift() {
    let build = |shifts: [u32; 2]| {
        let start = |at: u32| 10 + 7 * at + at % 3 + shifts[usize::from(at >= 700)];
        let stacks = Vec::from_iter((0..2000).map(|at| format!("f@a.js:{}", start(at))));
        placed(&Vec::from_iter(stacks.iter().map(String::as_str).zip(1..)))
    };
    let changes = changes(&build([0, 0]), &build([3, 40]), GroupBy::Function);
    assert!(changes.len() == 2000 && changes.iter().all(|[base, head]| base == head));
}

#[test]
fn a_new_closure_or_another_file_is_another_function() {
    let base = placed(&[("f@a.js:10", 1), ("f@a.js:50", 2), ("g@a.js:1", 3)]);
    let head = placed(&[("f@a.js:10", 1), ("f@a.js:30", 9), ("f@a.js:50", 2), ("g@b.js:1", 3)]);
    assert_eq!(changes(&base, &head, GroupBy::Function), [[0, 3], [0, 9], [1, 1], [2, 2], [3, 0]]);
}

#[test]
fn inlined_code_under_its_callers_name_stays_with_that_function() {
    let mut builder = CallTreeBuilder::new(Mode::Stacks).unwrap();
    for (file, line) in [("slice.go", 180), ("slice.go", 190), ("z.go", 180)] {
        let frame = Frame::new("runtime.grow").at(file, line).starting_at(178).in_module("exe");
        let frame = builder.frame(frame);
        builder.add_sample(&[frame], &[], [1]).unwrap();
    }
    let profile = builder.build().unwrap();
    assert_eq!(shown(&profile, GroupBy::Function), ["runtime.grow 3 3"]);
    assert_eq!(shown(&profile, GroupBy::Line).len(), 3);
    let listing = Listing::new(&profile, "grow", &[]).unwrap();
    assert_eq!(listing.functions[0].subject.place.file, Some("slice.go"));
    assert_eq!(listing.functions[0].lines[0].own.sum, 1);
}

#[test]
fn a_table_is_summed_over_the_columns_that_are_left_out() {
    let mut table = TableBuilder::new(Mode::Bytecode).unwrap();
    for (key, count) in [(["Add", "f"], 1), (["Add", "g"], 2), (["Ret", "f"], 4)] {
        table.add(key, [count]).unwrap();
    }
    let table = table.build().unwrap();
    let csv = |by: &str| written(&show(&table, by).unwrap(), Form::Csv);
    assert_eq!(csv("Opcode"), "opcode,count\nRet,4\nAdd,3\n");
    assert_eq!(csv("procedure"), "procedure,count\nf,5\ng,2\n");
    assert_eq!(csv("procedure,opcode"), csv("name"));

    let refusal = |by: &str, profile| show(profile, by).unwrap_err().to_string();
    assert!(refusal("line", &table).ends_with("grouped by name, opcode, procedure"));
    assert!(refusal("file", &stacks(&[("a", 1)])).ends_with("grouped by name, function"));
}

fn costs(costs: &[Cost]) -> Vec<String> {
    costs.iter().map(|it| format!("{} {} {}", it.label, it.own, it.inclusive)).collect()
}

#[test]
fn the_tree_is_largest_first_and_says_what_it_leaves_out() {
    let profile = stacks(&[("m|a", 10), ("m|b|c", 50), ("m|b|d", 1), ("m", 9), ("z", 30)]);
    let text = written(&Tree::new(&profile, &GroupBy::Auto, 0.05).unwrap(), Form::Text);
    let lines = [
        "         70  70.0%     9  m",
        "         51  51.0%        ├ b",
        "         50  50.0%    50  │ └ c",
        "         10  10.0%    10  └ a",
        "         30  30.0%    30  z",
        "left out 1 frame under 5% of the total",
    ];
    assert_eq!(Vec::from_iter(text.lines().skip(3)), lines);

    let profile = placed(&[("a@x|b@x|c@y", 1), ("a@x|c@y", 2)]);
    let by_file = Tree::new(&profile, &GroupBy::File, 0.0).unwrap();
    let frames = Vec::from_iter(by_file.frames.into_iter().map(|frame| frame.cost));
    assert_eq!(costs(&frames), ["x 0 3", "y 3 3"]);
}

#[test]
fn a_call_counts_once_in_a_stack() {
    let profile = stacks(&[("m|a|b|a|b", 4), ("m|a|a", 2), ("n|a|c", 1)]);
    let calls = Calls::new(&profile, "^a$", &GroupBy::Auto).unwrap();
    let [a] = &calls.functions[..] else { panic!("{calls:?}") };
    assert_eq!(costs(std::slice::from_ref(&a.function)), ["a 2 7"]);
    assert_eq!(costs(&a.callers), ["m 0 6", "b 0 4", "n 0 1"]);
    assert_eq!(costs(&a.callees), ["b 4 4", "c 1 1"]);
    assert!(written(&calls, Form::Text).contains("these calls overlap"));

    let refusal = |pattern| Calls::new(&profile, pattern, &GroupBy::Auto).unwrap_err().to_string();
    assert_eq!(refusal("zz"), r#"no function matches "zz""#);
    assert!(refusal("a(").ends_with("not a regular expression: unclosed group"));
    let profile = sample();
    let pasted = Calls::new(&profile, "new (a/mod.rs)", &GroupBy::Auto).unwrap();
    assert_eq!(pasted.functions[0].function.own.sum, 9);
}

#[test]
fn source_is_found_by_the_end_of_its_path_and_never_guessed() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    for (folder, path) in [(0, "util.py"), (0, "app.py"), (1, "main/java/org/A.java")] {
        let file = folders[folder].path().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "\u{feff}one\r\n\ttwo\r\nthree\r\n").unwrap();
    }
    let folders = folders.each_ref().map(|folder| folder.path().to_owned());
    let profile = placed(&[
        ("run@/ci/app.py:1:2|ours@/ci/util.py:1:3", 5),
        ("run@/ci/app.py:1:2", 2),
        ("theirs@/usr/lib/util.py:1:2", 1),
        ("java@org/A.java:0:1", 1),
        ("stale@/ci/app.py:1:40", 1),
    ]);
    let listed = |name| Listing::new(&profile, name, &folders).unwrap().functions[0].clone();
    let run = listed("run");
    let lines = run
        .lines
        .iter()
        .map(|it| (it.line, it.own.sum, it.inclusive.sum, it.text.as_deref().unwrap()));
    assert_eq!(Vec::from_iter(lines), [(1, 0, 0, "one"), (2, 2, 7, "    two"), (3, 0, 0, "three")]);
    assert!(listed("ours").source.is_some() && listed("java").source.is_some());
    assert_eq!(listed("theirs").missing.unwrap(), "it is not in the source folder");
    assert!(listed("stale").missing.unwrap().ends_with("so it is another version"));
    assert_eq!(listed("stale").lines[0].own.sum, 1);

    let no_lines = Listing::new(&stacks(&[("a", 1)]), "a", &folders).map(drop).unwrap_err();
    assert_eq!(no_lines.to_string(), "this stacks profile has no costs by line");
}

#[test]
fn statements_are_listed_by_line() {
    let mut table = TableBuilder::new(Mode::Statement).unwrap();
    for (span, time) in [("2:1-5", 3), ("2:7-9", 4), ("10:1-2", 1)] {
        table.add(["a.star", span], [time, 1]).unwrap();
    }
    let table = table.build().unwrap();
    let listing = Listing::new(&table, "a.star", &[]).unwrap();
    let lines = listing.functions[0].lines.iter().map(|line| (line.line, line.own.sum));
    assert_eq!(Vec::from_iter(lines), [(2, 7), (10, 1)]);
}
