//! The gate in a checkout of several languages.

use serde_json::{Value, json};

use crate::coverage_answers::lcov;
use crate::support::Folder;

/// A patch that creates a file.
fn creating(path: &str, text: &str) -> String {
    let lines = String::from_iter(text.lines().map(|line| format!("+{line}\n")));
    let header = format!("diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n");
    format!("{header}+++ b/{path}\n@@ -0,0 +1,{} @@\n{lines}", text.lines().count())
}

/// A patch that adds one line of a text.
fn adding(path: &str, text: &str, line: usize) -> String {
    let added = text.lines().nth(line - 1).unwrap();
    format!("--- a/{path}\n+++ b/{path}\n@@ -{},0 +{line} @@\n+{added}\n", line - 1)
}

fn checkout(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(files);
    folder.write(".git", "");
    folder
}

fn verdict(folder: &Folder, status: i32, arguments: &str) -> Value {
    serde_json::from_str(&folder.expect(status, &format!("check {arguments} --json")).0).unwrap()
}

fn files(folder: &Folder, arguments: &str) -> Vec<String> {
    let shown = folder.json(&format!("show {arguments}"));
    let rows = shown["profiles"][0]["rows"].as_array().unwrap().iter();
    let lines = |row: &Value| row["coverage"]["lines"].clone();
    let mut all = Vec::from_iter(rows.map(|row| {
        format!("{} {}/{}", row["key"][0].as_str().unwrap(), lines(row)["hit"], lines(row)["found"])
    }));
    all.sort();
    all
}

#[test]
fn every_producers_paths_are_named_from_the_root() {
    let jacoco = r#"<report name="r"><package name="org/shop"><sourcefile name="Cart.java">
        <line nr="1" mi="0" ci="3"/></sourcefile></package></report>"#;
    let folder = checkout(&[
        ("go/go.mod", "module example.org/kit/v2\n"),
        ("go/kit.go", ""),
        ("java/src/main/java/org/shop/Cart.java", ""),
        ("py/shop/cart.py", ""),
        ("c/src/a.c", ""),
        ("js/api/src/index.js", ""),
        ("js/web/src/index.js", ""),
        ("js/api/out/lcov.info", &lcov("src/index.js", "10")),
        ("js/web/out/lcov.info", &lcov("src/index.js", "000")),
        ("shards/go", "mode: set\nexample.org/kit/v2/kit.go:1.1,1.9 1 1\n"),
        ("shards/java", jacoco),
        ("shards/py", &lcov("shop/cart.py", "1")),
        ("shards/c1", &(lcov("/ci/1/c/src/a.c", "10") + &lcov("/usr/include/a.c", "1"))),
        ("shards/c2", &lcov("/build/src/a.c", "01")),
    ]);
    let inputs = "shards js/api/out js/web/out";
    let expected = [
        "/usr/include/a.c 1/1",
        "c/src/a.c 2/2",
        "go/kit.go 1/1",
        "java/src/main/java/org/shop/Cart.java 1/1",
        "js/api/src/index.js 1/2",
        "js/web/src/index.js 0/3",
        "py/shop/cart.py 1/1",
    ];
    assert_eq!(files(&folder, inputs), expected);
    folder.ok(&format!("merge {inputs} -o all.bin"));
    assert_eq!(files(&folder, "all.bin"), expected);
    assert_eq!(files(&folder, "all.bin --focus ^py/"), expected[6..]);
    assert!(files(&folder, "all.bin --group-by folder").contains(&"js 1/5".to_owned()));
}

#[test]
fn a_package_does_not_take_the_hits_of_its_namesake() {
    let folder = checkout(&[
        ("old/src/index.js", "run();\n"),
        ("new/src/index.js", "run();\n"),
        ("old/out/lcov.info", &lcov("src/index.js", "1")),
        ("moved.info", &lcov("src/index.js", "1")),
        ("p", &creating("new/src/index.js", "run();\n")),
    ]);
    assert_eq!(verdict(&folder, 1, "old/out --min 80% --patch p")["minimum"]["hit"], 0);
    let (said, _) = folder.expect(3, "check moved.info --min 80% --patch p");
    assert!(said.contains("--map-path"), "{said}");
    folder.ok("check moved.info --min 80% --patch p --map-path src=new/src");
    folder.write("other.info", lcov("src/index.js", "0"));
    let (_, warning) = folder.expect(3, "check --head moved.info other.info --min 80%");
    assert!(warning.contains("several files for 1 of"), "{warning}");
}

#[test]
fn only_the_code_of_an_unlisted_file_counts_as_missed() {
    for (path, text, missed) in [
        (
            "n.py",
            "\"\"\"A\nb.\"\"\"\nimport os\n\n# c\ndef f(a):\n    return g(\n        a,\n    )\n",
            json!([[6, 8]]),
        ),
        (
            "n.c",
            "#include <a.h>\n/* a\n b */\nstruct s {\n  int a;\n};\nint g(void);\nint f(void)\n{\n  return '}';\n}\n",
            json!([[8, 8], [10, 10]]),
        ),
        (
            "n.rs",
            "use a::{\n    b,\n};\nfn f<'a>() {\n    g(\"//\");\n}\n#[cfg(test)]\nmod tests {\n    fn t() {\n        f();\n    }\n}\n",
            json!([[4, 5]]),
        ),
        (
            "n.go",
            "package n\nimport (\n\t\"os\"\n)\ntype T struct {\n\ta int\n}\nfunc f() {\n\tg()\n}\n",
            json!([[8, 9]]),
        ),
        (
            "n.ts",
            "import { a } from 'b';\nexport interface I {\n  a: string;\n}\nconst s = `\n// text\n`;\n",
            json!([[5, 7]]),
        ),
        ("n.h", "int f(int a,\n      int b);\ntypedef struct {\n  int a;\n} s;\n", Value::Null),
        ("tests/n.py", "f()\n", Value::Null),
        ("n_test.go", "package n\nfunc f() {\n\tg()\n}\n", Value::Null),
        ("setup.py", "setup()\n", Value::Null),
        ("shop/docs/setup.py", "setup()\n", json!([[1, 1]])),
    ] {
        let other = format!("a/other.{}", path.rsplit('.').next().unwrap());
        let folder = Folder::with(&[("r", &lcov(&other, "1")), ("p", &creating(path, text))]);
        let found =
            verdict(&folder, (!missed.is_null()).into(), "r --min 80% --patch p --allow-empty");
        assert_eq!(found["minimum"]["files"][0]["missed"], missed, "{path}");
    }
}

#[test]
fn what_is_unknown_does_not_pass_and_fails_only_if_its_best_case_does() {
    let both = creating("a.c", "a();\nb();\n") + &creating("b.py", "c()\n");
    let folder =
        Folder::with(&[("all", &lcov("a.c", "11")), ("none", &lcov("a.c", "00")), ("p", &both)]);
    let (said, _) = folder.expect(3, "check all --min 50% --patch p");
    assert!(said.contains("no report has any Python"), "{said}");
    folder.expect(1, "check none --min 50% --patch p");

    let half = r#"<report name="r"><package name="p"><sourcefile name="A.java">
        <line nr="1" mi="0" ci="3" mb="3" cb="1"/></sourcefile></package></report>"#;
    let folder = Folder::with(&[("t/1", half), ("t/2", half)]);
    for (min, status) in [(25, 0), (50, 3), (51, 1)] {
        folder.expect(status, &format!("check t --metric branches --min {min}%"));
    }
}

#[test]
fn a_report_of_another_version_is_inconclusive() {
    let text = "def f():\n    a()\n\n# note\ndef g():\n    b()\n    c()\n";
    let folder = checkout(&[
        ("a.py", text),
        ("p", &(adding("a.py", text, 6) + "@@ -5,0 +7 @@\n+    c()\n")),
    ]);
    for (counts, status) in [("11--111", 0), ("11--111--1", 3), ("11-1111", 3), ("11", 3)] {
        folder.write("r", lcov("a.py", counts));
        folder.expect(status, "check r --min 80% --patch p --allow-empty");
    }
    folder.write("r", lcov("a.py", "11--111"));
    folder.write("a.py", text.replace("b()", "other()"));
    folder.expect(3, "check r --min 80% --patch p");
}

#[test]
fn a_report_of_the_patchs_old_side_is_inconclusive() {
    let function = "int f(void) {\n  a();\n  b();\n}\n\n";
    let text = function.repeat(2) + &function.replace("a();", "a();\n  c();") + &function.repeat(3);
    let folder = checkout(&[("a.c", &text), ("p", &adding("a.c", &text, 13))]);
    for (third, status) in [("1111--", 0), ("111--", 3)] {
        folder.write("r", lcov("a.c", &("111--".repeat(2) + third + &"111--".repeat(3))));
        folder.expect(status, "check r --min 80% --patch p");
    }
}

#[test]
fn a_continued_line_is_its_statement_for_gates_and_for_select() {
    let text = "a()\nb(\n    1,\n    2,\n)\nc()\n";
    let deletion = "--- a/a.py\n+++ b/a.py\n@@ -7 +6,0 @@\n-d()\n";
    let folder = checkout(&[
        ("a.py", text),
        ("p", &adding("a.py", text, 4)),
        ("q", deletion),
        ("t/b", &lcov("a.py", "01---0")),
        ("t/c", &lcov("a.py", "10---1")),
    ]);
    assert_eq!(verdict(&folder, 0, "t/b --min 100% --patch p")["minimum"]["found"], 1);
    let (said, _) = folder.expect(1, "check t/c --min 100% --patch p --annotate");
    assert!(said.ends_with(
        "::warning file=a.py,line=4,endLine=4,title=Coverage::No test ran added line 4\n"
    ));
    for (patch, test) in [("p", "t/b"), ("q", "t/c")] {
        let runs = &folder.json(&format!("select t --patch {patch}"))["runs"];
        assert_eq!((&runs[0]["source"], &runs[1]), (&json!(test), &Value::Null));
    }
}

#[test]
fn settings_and_comments_say_what_counts() {
    let marked =
        "a();\nb(); // LCOV_EXCL_LINE\n// LCOV_EXCL_START\nc();\n// LCOV_EXCL_STOP\nd();\n";
    let report = lcov("src/a.c", "10-0-1") + &lcov("src/pay/b.c", "10") + &lcov("src/x.pb.c", "00");
    let settings = "exclude = [\"*.pb.c\"]\nmin = \"75%\"\n";
    let folder = checkout(&[
        ("src/a.c", marked),
        ("src/pay/b.c", ""),
        ("src/x.pb.c", ""),
        ("r", &report),
        ("profdata.toml", settings),
    ]);
    assert_eq!(files(&folder, "r"), ["src/a.c 2/2", "src/pay/b.c 1/2"]);
    assert!(folder.ok("convert r --to lcov -o -").contains("x.pb.c"));
    assert!(folder.ok("render r --badge -").contains("coverage: 75.0%"));
    folder.ok("check r");
    folder.expect(1, "check r --min 76%");
    for (path, status) in [("src/a.c", 0), ("src/pay", 1), ("src/typo", 3)] {
        folder.write("profdata.toml", format!("{settings}[minimums]\n\"{path}\" = \"90%\"\n"));
        assert!(folder.expect(status, "check r").0.contains(path));
    }
    folder.write("profdata.toml", format!("{settings}exlude = []\n"));
    let error = folder.error("show r");
    assert!(error.contains("profdata.toml, line 3") && error.contains("exlude"), "{error}");
}

#[test]
fn a_base_is_paired_across_checkouts_and_deleted_code_is_no_fall() {
    let side = |root: &str, a: &str| {
        lcov(&format!("{root}/src/a.c"), a) + &lcov(&format!("{root}/src/b.c"), &"1".repeat(200))
    };
    let folder = Folder::with(&[
        ("base", &side("/ci/1", "1111111100")),
        ("fell", &side("/ci/2", "1100000000")),
        ("shrank", &side("/ci/2", "1100")),
        ("shard", &lcov("/ci/1/src/b.c", &"1".repeat(200))),
    ]);
    assert_eq!(verdict(&folder, 1, "base fell")["regressions"][0]["key"][0], "/ci/2/src/a.c");
    folder.ok("check base shrank");
    ["src/a.c", "src/b.c"].iter().for_each(|path| folder.write(path, ""));
    folder.expect(3, "check base shard --source .");
}

#[test]
fn a_history_of_coverage_merges_the_shards_of_each_commit() {
    let runs =
        [("1/a", "1100"), ("1/b", "0011"), ("2/a", "1111"), ("3/a", "1000"), ("3/b", "0100")];
    let folder = Folder::with(&[]);
    runs.iter()
        .for_each(|(name, counts)| folder.write(&format!("runs/{name}"), lcov("a.c", counts)));
    folder.ok("pack runs -o all.bin --label commit={dir}");
    let history = folder.json("history all.bin --by commit --html page");
    let steps = history["changes"].as_array().unwrap().iter();
    let steps =
        Vec::from_iter(steps.map(|it| json!([it["at"], it["key"], it["base"], it["head"]])));
    assert_eq!(steps, [json!(["3", ["a.c"], 100, 50]), json!(["3", [], 100, 50])]);
}

#[test]
fn markdown_fits_a_comment() {
    let report = String::from_iter((0..200).map(|at| lcov(&format!("{at}.c"), &"10".repeat(400))));
    let said = Folder::with(&[("r", &report)]).ok("show r --missed --top 200 --markdown");
    assert!(said.len() <= 65_536 && said.ends_with("to fit a comment.\n"));
}
