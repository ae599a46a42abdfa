use crate::support::Folder;

fn folder() -> Folder {
    Folder::with(&[
        ("a", "main;std::sort;less 4\nmain;std::sort 2\nmain;gc 1\n"),
        ("b", "main;gc 10\n"),
    ])
}

fn folded(folder: &Folder, arguments: &str) -> String {
    folder.ok(&format!("convert {arguments} --to folded -o -"))
}

#[test]
fn a_weight_is_that_many_copies() {
    let folder = folder();
    folder.ok("merge a b b b -o copies");
    for weighted in ["a --weight 3:b", "a b --weight 3:./b", "--weight 1:a --weight 3:b"] {
        folder.ok(&format!("merge {weighted} -o weighted"));
        assert_eq!(folder.ok("show weighted --json"), folder.ok("show copies --json"));
    }
    for bad in ["0:a", "1.5:a", "a", "2:a --weight 3:a", "9223372036854775807:a"] {
        folder.error(&format!("show --weight {bad}"));
    }
}

#[test]
fn focus_keeps_stacks_and_hide_gives_cost_to_callers() {
    let folder = folder();
    assert_eq!(folded(&folder, "a --focus sort"), "main;std::sort 2\nmain;std::sort;less 4\n");
    assert_eq!(folded(&folder, "a --hide ^std::"), "main 2\nmain;gc 1\nmain;less 4\n");
    assert_eq!(folded(&folder, "a --focus sort --hide sort --invert"), "less;main 4\nmain 2\n");
    assert!(
        folder.error("show a --focus (").contains("is not a regular expression: unclosed group")
    );
}

#[test]
fn every_report_says_what_was_removed() {
    let folder = folder();
    let focus = "--focus 'sort' removed 1 stack with 1 of samples";
    let hide = "--hide 'std' removed 1 function, whose callers got 2 of samples";
    for command in ["show", "show --json", "render --csv -", "merge -o out", "render --flame -"] {
        let (out, said) = folder.expect(0, &format!("{command} a --focus sort --hide std"));
        let all = (out + &said).replace("&apos;", "'");
        assert!(all.contains(focus) && all.contains(hide), "{command}: {all}");
    }
}

#[test]
fn filters_apply_to_rows_counters_and_files() {
    let folder = folder().copy("golden/v1/all-modes.bin", "run");
    assert_eq!(folder.total("run --mode bytecode --hide ^main$"), 70);
    let counters = folder.ok("render run --mode counters --focus cache --hide miss --csv -");
    assert_eq!(counters, "counter,group,unit,value\nhits,cache,count,900\n");
    assert!(folder.ok(r"show run --mode coverage --focus \.go$").contains("removed 2 files"));
}

#[test]
fn checkouts_land_on_one_path() {
    let folder = Folder::with(&[(
        "c",
        "/ci/1/src/a.star:1:1\nC:\\Work\\src\\a.star:1:1\n/ci/10/b.star:1:1\nsrc\\a.star:1:1\n",
    )]);
    let line = "convert c --to starlark -o - --map-path /ci/1= --map-path c:/work/= --map-path = --map-path /no=x";
    let (out, said) = folder.expect(0, line);
    assert_eq!(out, "/ci/10/b.star:1:1\nsrc/a.star:1:1\n");
    assert!(said.contains("no source path begins with /no"));
}

#[test]
fn rust_and_cpp_names_are_demangled() {
    let folder = Folder::with(&[(
        "m",
        "_ZN2vm3run17h0123456789abcdefE;_ZN3foo3barEi 1\n_ZN2vm3run17hfedcba9876543210E;_Zbad 2\n",
    )]);
    assert_eq!(folded(&folder, "m --demangle"), "vm::run;_Zbad 2\nvm::run;foo::bar(int) 1\n");
}

#[test]
fn a_v8_profile_merges_with_pprof_once_the_metric_is_named() {
    let v8 = r#"{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"},"children":[2]},
        {"id":2,"callFrame":{"functionName":"main"}}],"startTime":0,"endTime":7,"samples":[2],"timeDeltas":[0]}"#;
    let folder = Folder::with(&[("v8", v8)]).copy("golden/v1/time-flame.bin", "run");
    folder.ok("convert run --to pprof -o go");
    assert!(folder.error("show v8 go").contains("--metric time,cpu"));
    assert_eq!(folder.total("v8 go --metric time,cpu"), 3_100_007_000);
}

#[test]
fn ignore_drops_whole_stacks_rows_and_files() {
    let folder = folder().copy("golden/v1/all-modes.bin", "run");
    assert_eq!(folded(&folder, "a --ignore sort"), "main;gc 1\n");
    assert_eq!(folded(&folder, "a --focus sort --ignore less --hide less"), "main;std::sort 2\n");
    let shown = folder.ok("show a --ignore sort");
    assert!(shown.contains("--ignore 'sort' removed 2 stacks with 6 of samples"), "{shown}");
    assert_eq!(folder.total("run --mode bytecode --ignore ^main$"), 70);
    assert!(folder.ok(r"show run --mode coverage --ignore \.go$").contains("removed 1 file"));
}

#[test]
fn rename_rewrites_names_in_order_and_before_filters() {
    let folder = Folder::with(&[("a", "f_1;operator== 1\nf_22;operator== 2\ng 4\n")]);
    for (options, expected) in [
        (r"--rename _\d+=", "f;operator== 3\ng 4\n"),
        (r"--rename (.)_\d+=${1}x --rename fx=a=b --focus a=b", "a=b;operator== 3\n"),
        (r"--rename r\=\==r.eq --focus f_1", "f_1;operator.eq 1\n"),
        ("--rename [=]+=$$ --focus f_1", "f_1;operator$ 1\n"),
        ("--rename g= --focus g", "g 4\n"),
    ] {
        assert_eq!(folded(&folder, &format!("a {options}")), expected, "{options}");
    }
    assert!(folder.ok("show a --rename f=h").contains("--rename 'f=h' changed 2 names"));
    for (bad, words) in
        [("f", "expected REGEX=TEXT"), ("(=x", "unclosed group"), ("(f)=$1x", "no group 1x")]
    {
        assert!(folder.error(&format!("show a --rename {bad}")).contains(words), "{bad}");
    }
}

#[test]
fn each_pattern_that_matches_nothing_is_named() {
    let options = "--focus main --focus w --ignore x --hide y --rename z=a --rename gc=GC";
    let said = folder().expect(0, &format!("show a {options}")).1;
    let unmatched = ["--rename 'z=a'", "--focus 'w'", "--ignore 'x'", "--hide 'y'"];
    let expected = unmatched.map(|flag| format!("warning: {flag} matches nothing\n"));
    assert_eq!(said, expected.concat());
}
