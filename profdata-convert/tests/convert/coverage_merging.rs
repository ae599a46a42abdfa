//! What makes two files, functions or branches the same, whichever format they come in.

use profdata_convert::{Format, KeepOfRuns, Loader, Shaping, Source};
use profdata_core::raw::{PointKind, Points};
use profdata_core::{FileCoverage, ProfileData};

use crate::lcov::{line_counts, totals};
use crate::support::*;

fn sources(inputs: &[impl AsRef<[u8]>]) -> Vec<Source> {
    inputs.iter().map(|input| Source::bytes("input", input.as_ref().to_vec())).collect()
}

/// The merge, which must be the same backwards and through stored files.
#[track_caller]
pub fn merged(inputs: &[impl AsRef<[u8]>]) -> ProfileData {
    let all = Loader::new().load(&sources(inputs)).unwrap().into_profiles().remove(0);
    let stored = |profile: ProfileData| read(exported(&profile, Format::Native).0);
    let one_by_one = inputs.iter().rev().map(read).map(stored);
    let one_by_one = one_by_one.reduce(|a, b| stored(ProfileData::merge([a, b]).unwrap()));
    assert_eq!(one_by_one.as_ref(), Some(&all));
    all
}

pub fn warnings(inputs: &[impl AsRef<[u8]>]) -> Vec<String> {
    Loader::new().load(&sources(inputs)).unwrap().notes().warnings().to_vec()
}

pub fn files(profile: &ProfileData) -> Vec<FileCoverage<'_>> {
    profile.as_coverage().unwrap().files().collect()
}

pub fn paths(profile: &ProfileData) -> Vec<&str> {
    files(profile).iter().map(FileCoverage::path).collect()
}

pub fn functions(profile: &ProfileData) -> Vec<(&str, Option<u32>, u64)> {
    let all = files(profile).into_iter().flat_map(|file| file.functions());
    all.map(|function| (function.name(), function.line(), function.count())).collect()
}

fn tracefile(path: &str, records: &str) -> String {
    format!("SF:{path}\n{}\nend_of_record\n", records.replace(' ', "\n"))
}

fn report(roots: &[&str], classes: &[String]) -> String {
    let roots = String::from_iter(roots.iter().map(|root| format!("<source>{root}</source>")));
    let classes = classes.concat();
    format!("<coverage><sources>{roots}</sources><packages>{classes}</packages></coverage>")
}

fn class(name: &str, file: &str, content: &str) -> String {
    format!(r#"<class name="{name}" filename="{file}">{content}</class>"#)
}

fn lines(file: &str, lines: &[(u32, u64)]) -> String {
    let lines = lines.iter().map(|(at, hits)| format!(r#"<line number="{at}" hits="{hits}"/>"#));
    class("c", file, &String::from_iter(lines))
}

fn branching(attributes: &str, conditions: &[(&str, &str)]) -> String {
    let conditions = String::from_iter(conditions.iter().zip(7..).map(|((kind, share), at)| {
        format!(r#"<condition number="{at}" type="{kind}" coverage="{share}"/>"#)
    }));
    format!(r#"<line number="2" hits="1" branch="true" {attributes}>{conditions}</line>"#)
}

fn branch_report(figures: &str, more: &str, conditions: &[(&str, &str)]) -> String {
    let attributes = format!(r#"condition-coverage="0% ({figures})" {more}"#);
    report(&[], &[class("c", "m", &branching(&attributes, conditions))])
}

#[test]
fn functions_of_one_name_are_told_apart_by_their_lines() {
    let both = tracefile("a", "FN:2,f FN:5,f FN:9,g FNDA:3,f FNDA:0,f FNDA:1,g");
    let reordered = tracefile("a", "FNDA:1,g FN:9,g FN:5,f FN:2,f FNDA:0,f FNDA:4,f");
    let only_later = tracefile("a", "FNL:0,5,7 FNA:0,2,f");
    let inputs = [both, reordered, only_later];
    let profile = merged(&inputs);
    let expected = [("f", Some(2), 7), ("f", Some(5), 2), ("g", Some(9), 2)];
    assert_eq!(functions(&profile), expected);
    assert_eq!(warnings(&inputs), [""; 0]);

    assert!(exported_text(&profile, Format::Lcov).contains("FN:2,f\nFN:5,f (line 5)\n"));
    for format in [Format::Lcov, Format::Cobertura] {
        assert_eq!(functions(&read(exported(&profile, format).0)), expected);
    }
}

#[test]
fn a_function_without_a_line_gets_one_only_in_the_export() {
    let profile = read(tracefile("a", "FN:,f FN:-1,-1,g FN:0,h FNDA:4,f FNDA:1,i DA:3,4"));
    let expected = [("f", None, 4), ("g", None, 0), ("h", None, 0), ("i", None, 1)];
    assert_eq!(functions(&profile), expected);
    assert!(exported_text(&profile, Format::Lcov).contains("FN:3,f (no line)\nFN:3,g (no line)\n"));
    for format in [Format::Lcov, Format::Cobertura] {
        assert_eq!(read(exported(&profile, format).0), profile);
    }
}

#[test]
fn methods_on_one_line_are_named_in_full_in_any_order() {
    let method = |owner, hits| {
        let line = format!(r#"<line number="4" hits="{hits}"/>"#);
        class(owner, "a", &format!(r#"<method name="run" signature="()">{line}</method>{line}"#))
    };
    let inputs = [[method("A", 1), method("B", 0)], [method("B", 0), method("A", 2)]];
    let profile = merged(&inputs.map(|classes| report(&[], &classes)));
    assert_eq!(functions(&profile), [("A.run()", Some(4), 3), ("B.run()", Some(4), 0)]);
}

#[test]
fn the_root_element_decides_whether_a_line_of_a_method_alone_counts() {
    let content =
        r#"<method name="f"><line number="1" hits="0"/></method><line number="2" hits="1"/>"#;
    let text = report(&[], &[class("c", "a", content)]);
    for (claim, found) in
        [("lines-valid='1'", 1), ("lines-valid='2'", 2), ("line-rate='1'", 1), ("", 2)]
    {
        let profile = read(text.replace("<coverage", &format!("<coverage {claim}")));
        assert_eq!(totals(&profile)[0], (found, 1), "{claim}");
    }
}

#[test]
fn dot_segments_make_no_other_file() {
    let spellings = ["src/a.c", "./src/a.c", "lib/../src/./a.c", ".//src/a.c", "../src/a.c"];
    let inputs = spellings.map(|path| tracefile(path, "DA:1,1"));
    let profile = merged(&inputs);
    assert_eq!(paths(&profile), ["../src/a.c", "src/a.c"]);
    assert_eq!(line_counts(&profile), [(1, 1), (1, 4)]);
    assert_eq!(paths(&read(tracefile(r"C:\a\..\..\b\.\c", "DA:1,1"))), [r"C:\..\b\c"]);

    let shaping = Shaping::new().map_path("src", "new").focus("^new/").unwrap();
    let shaped = Loader::new().shaping(shaping).load(&sources(&inputs)).unwrap().into_profiles();
    assert_eq!((paths(&shaped[0]), line_counts(&shaped[0])), (vec!["new/a.c"], vec![(1, 4)]));
}

#[test]
fn roots_tell_which_files_are_the_same() {
    let at = |root, file, listed: &[(u32, u64)]| report(&[root], &[lines(file, listed)]);
    let api = at("/r/api", "u.py", &[(1, 1), (2, 0)]);
    let web = at("/r/web/", "u.py", &[(1, 0)]);
    let elsewhere = at("/ci/7/api", "u.py", &[(1, 0), (2, 1)]);
    let from_above = at("/r", "api/u.py", &[(1, 5)]);

    let profile = merged(&[&api, &elsewhere]);
    assert_eq!((paths(&profile), line_counts(&profile)), (vec!["u.py"], vec![(1, 1), (2, 1)]));
    assert_eq!(Vec::from_iter(files(&profile)[0].roots()), ["/ci/7/api", "/r/api"]);
    assert_eq!(paths(&merged(&[&api, &web])), ["/r/api/u.py", "/r/web/u.py"]);

    // The first joins the last two, whichever of them are merged first.
    let profile = merged(&[&api, &web, &elsewhere, &from_above]);
    assert_eq!(paths(&profile), ["api/u.py", "u.py"]);
    assert_eq!(line_counts(&profile), [(1, 6), (2, 1), (1, 0)]);

    for path in ["u.py", "/r/api/u.py"] {
        assert_eq!(paths(&merged(&[&api, &tracefile(path, "DA:9,1")])), ["u.py"]);
    }
    let nested =
        report(&["/r", "/r/api"], &[lines("u.py", &[(1, 1)]), lines("api/u.py", &[(2, 1)])]);
    assert_eq!(paths(&read(nested)), ["api/u.py", "u.py"]);
}

#[test]
fn roots_are_mapped_and_exported() {
    let text = report(&["/r/a &amp; b"], &[lines("u.py", &[(1, 1)])]);
    let profile = read(&text);
    assert_eq!(read(exported(&profile, Format::Cobertura).0), profile);
    assert_eq!(exported(&profile, Format::Lcov).1, ["the folders to which the paths are relative"]);

    let mapped = read_with(Loader::new().shaping(Shaping::new().map_path("/r", "/s")), &text);
    assert_eq!(Vec::from_iter(files(&mapped)[0].roots()), ["/s/a & b"]);
    let rootless = exported_text(&read(tracefile("a", "DA:1,1")), Format::Cobertura);
    assert!(
        rootless.contains(&format!("<source>{}<?", std::env::current_dir().unwrap().display()))
    );
}

#[test]
fn a_branch_is_missed_only_if_every_run_names_it() {
    let run = |missed| branch_report("1/3", &format!(r#"missing-branches="{missed}""#), &[]);
    let [a, b, c] = ["3,4", "4,exit", "3,exit"].map(run);
    assert_eq!(totals(&merged(&[&a, &a]))[2], (3, 1));
    assert_eq!(totals(&merged(&[&a, &b, &c]))[2], (3, 3));
    let two = merged(&[&a, &b]);
    assert_eq!((totals(&two)[2], two.as_coverage().unwrap().doubts()), ((3, 2), vec![]));
    assert_eq!(two.total("count"), Some(4));

    let export = exported_text(&two, Format::Cobertura);
    assert_eq!([&a, &c].map(|it| totals(&merged(&[&export, it]))[2]), [(3, 2), (3, 3)]);
}

#[test]
fn conditions_merge_one_by_one() {
    let run = |figures, shares: [&str; 2]| {
        branch_report(figures, "", &[("jump", shares[0]), ("switch", shares[1])])
    };
    let (first, second) = (run("2/5", ["100%", "0%"]), run("3/5", ["0%", "100%"]));
    assert_eq!(totals(&merged(&[&first, &second]))[2], (5, 5));

    let part = run("1/5", ["0%", "33,33%"]);
    let profile = merged(&[&first, &part, &part]);
    assert_eq!(totals(&profile)[2], (5, 3));
    let [doubt] = profile.as_coverage().unwrap().doubts().try_into().unwrap();
    assert!(doubt.contains("lower bound: on 1 line,"), "{doubt}");

    let grcov = |counts: [&str; 2]| {
        report(&[], &[class("c", "m", &branching("", &counts.map(|count| ("jump", count))))])
    };
    assert_eq!(totals(&read(grcov(["1", "0"])))[2], (2, 1));
    assert_eq!(totals(&merged(&[grcov(["1", "0"]), grcov(["0", "1"])]))[2], (2, 2));
}

#[test]
fn each_class_has_its_own_branches_on_a_line() {
    let of = |name, figures| {
        class(name, "m", &branching(&format!("condition-coverage='({figures})'"), &[]))
    };
    let (outer, lambda) = (of("Cart", "2/2"), of("Cart$sum$1", "0/2"));
    let reports = [
        &[outer.clone(), lambda.clone()][..],
        &[lambda.clone(), outer.clone()],
        &[outer],
        &[lambda],
    ];
    let profile = merged(&reports.map(|classes| report(&[], classes)));
    assert_eq!(totals(&profile)[2], (4, 2));
    let export = exported_text(&profile, Format::Lcov);
    let blocks = export.lines().filter_map(|line| line.strip_prefix("BRDA:2,")?.split(',').next());
    assert_eq!(blocks.filter(|block| block.parse::<u32>().is_ok()).count(), 4);
}

#[test]
fn odd_branch_records_count_as_their_producers_mean() {
    let marked = tracefile("a", "BRDA:1,0,0,9 BRDA:1,eU0,1,0");
    let unmarked = tracefile("a", "BRDA:1,0,0,NaN BRDA:1,0,1,0");
    assert_eq!(totals(&merged(&[&marked, &unmarked]))[2], (1, 1));
    assert_eq!(warnings(&[unmarked]), ["input: counts that are not a number are read as 0"]);
    assert_eq!(totals(&read(tracefile("a", "BA:7,2 BA:7,1 BA:8,0")))[2], (3, 1));
}

#[test]
fn starlark_does_not_know_what_it_missed() {
    let profile = read("a.star:1:1-9\n");
    assert!(files(&read(exported(&profile, Format::Native).0))[0].lists_only_hits());
    assert!(!files(&read(tracefile("a", "DA:1,1")))[0].lists_only_hits());
}

#[test]
fn different_versions_of_a_source_are_named() {
    let cobertura = |listed: [u32; 3]| report(&["/r"], &[lines("a.c", &listed.map(|at| (at, 1)))]);
    for (one, other, sign) in [
        (
            tracefile("a.c", "DA:3,1,eA=="),
            tracefile("a.c", "DA:3,1,eQ"),
            "line 3 has two checksums",
        ),
        (
            tracefile("a.c", "VER:1 DA:3,1"),
            tracefile("a.c", "VER:2 DA:3,1"),
            "they describe it differently",
        ),
        (tracefile("a.c", "FN:3,f"), tracefile("a.c", "FN:4,f"), "f is on line 3 and on line 4"),
        (
            "a.c:3.2,6.2 2 1\n".into(),
            "a.c:4.2,7.2 2 1\n".into(),
            "the blocks 3:2-6:2 and 4:2-7:2 overlap",
        ),
        (cobertura([1, 2, 4]), cobertura([2, 3, 5]), "they list different lines"),
    ] {
        let expected = format!("the runs seem to have measured different versions of a.c: {sign}");
        assert_eq!(warnings(&[&one, &other]), std::slice::from_ref(&expected));
        assert_eq!(merged(&[&one, &other]).as_coverage().unwrap().doubts(), [expected]);
        assert_eq!(warnings(&[&one, &one]), [""; 0]);
    }
    assert_eq!(warnings(&[cobertura([1, 2, 4]), cobertura([6, 7, 9])]), [""; 0]);
}

#[test]
fn runs_that_keep_less_reach_the_same_points() {
    let dense = |step: u32| {
        let records =
            (1..=99).map(|line| format!("DA:{line},{}", 300 * u32::from(line % step == 0)));
        tracefile(if step == 2 { "./m" } else { "m" }, &Vec::from_iter(records).join(" "))
    };
    let missing = |target| branch_report("1/2", &format!("missing-branches='{target}'"), &[]);
    let inputs =
        sources(&[dense(2), dense(50), missing(3), missing(4), branch_report("2/2", "", &[])]);
    for (keep, count) in [(KeepOfRuns::All, 300), (KeepOfRuns::Hits, 300), (KeepOfRuns::Reached, 1)]
    {
        let packs = Loader::new().keep_of_runs(keep).load_packs(&inputs).unwrap().into_packs();
        assert_eq!(packs[0].merged(), &Loader::new().load(&inputs).unwrap().profiles()[0]);
        let points = Points::new(packs[0].merged().as_coverage().unwrap());
        let of = |run: usize, kind| {
            let hits = points.hit_by(&packs[0].runs()[run]).into_iter();
            Vec::from_iter(hits.filter(|hit| points.all()[hit.0].kind == kind))
        };
        let lines = |run| {
            of(run, PointKind::Line).into_iter().map(|(at, n)| (*points.all()[at].lines.start(), n))
        };
        assert!(lines(0).eq((2..99).step_by(2).map(|line| (line, count))));
        assert!(lines(1).eq([(50, count)]));
        let [first, second, both] = [2, 3, 4].map(|run| of(run, PointKind::Branch));
        assert!(first != second && first.iter().chain(&second).all(|hit| both.contains(hit)));
    }
}

#[test]
fn the_golden_file_of_facts_reads_as_it_was_written() {
    let profile = read(testdata("golden/v1-sources/coverage.bin"));
    assert_eq!(paths(&profile), ["a.c", "b.go", "c.js", "d.py", "e.star"]);
    assert_eq!(totals(&profile), [(6, 6), (2, 1), (5, 4), (3, 3)]);
    assert_eq!(line_counts(&profile), [(3, 2), (1, 1), (2, 1), (1, 4), (2, 2), (5, 2)]);
    assert!(files(&profile)[3].roots().eq(["/r"]) && files(&profile)[4].lists_only_hits());
    let [version, bound] = profile.as_coverage().unwrap().doubts().try_into().unwrap();
    assert!(version.ends_with("a.c: line 3 has two checksums") && bound.contains("on 1 line"));
}
