use serde_json::json;

use crate::example_vm::run_vm;
use crate::support::Folder;

fn packed() -> Folder {
    let folder = Folder::with(&[
        ("a", "m;f 10\nm;g 5\n"),
        ("b", "m;f 12.5\n"),
        ("c", "m;f 40\nm;h 1\n"),
        ("bad", "?"),
    ]);
    folder.ok("pack a b -o all --label commit=old");
    folder.ok("pack all c -o all --label commit=new");
    folder
}

#[test]
fn a_pack_grows_and_gives_exactly_the_numbers_of_its_inputs() {
    let folder = packed();
    let runs = &folder.json("show all --runs")["runs"];
    let listed = runs
        .as_array()
        .unwrap()
        .iter()
        .map(|run| json!([run["source"], run["labels"]["commit"], run["totals"]["samples"]]));
    assert_eq!(
        Vec::from_iter(listed),
        [json!(["a", "old", 15]), json!(["b", "old", 12.5]), json!(["c", "new", 41])]
    );
    for (from_pack, from_files) in
        [("all", "a b c"), ("all --where commit=old", "a b"), ("all --hide f", "a b c --hide f")]
    {
        let rows = |inputs| folder.json(&format!("show {inputs}"))["profiles"][0]["rows"].clone();
        assert_eq!(rows(from_pack), rows(from_files));
    }
    folder.error("pack all bad -o all");
    assert!(folder.ok("show all --runs").contains("3 sources"));
    assert!(folder.error("merge all -o all").contains("3 of its runs would be lost"));
}

#[test]
fn runs_that_come_from_a_pack_get_a_label_too() {
    let folder = packed();
    folder.ok("pack all -o other --label host=x");
    assert_eq!(folder.json("show other --where host=x")["profiles"][0]["runs"], 3);
}

#[test]
fn commands_that_update_one_file_at_once_lose_no_run() {
    let folder = packed();
    let updates = Vec::from_iter((0..8).map(|_| {
        folder.command("pack all a -o all").stderr(std::process::Stdio::null()).spawn().unwrap()
    }));
    assert!(updates.into_iter().all(|mut update| update.wait().unwrap().success()));
    assert_eq!(folder.json("show all")["profiles"][0]["runs"], 11);
}

#[test]
fn diff_check_and_blame_print_their_json() {
    let folder = packed();
    let first = &folder.json("diff a c")["profiles"][0]["rows"][0];
    assert_eq!(
        json!([first["key"], first["base"], first["head"], first["delta"]]),
        json!([["f"], 10, 40, 30])
    );

    let verdict: serde_json::Value =
        serde_json::from_str(&folder.expect(1, "check --base a b --head c --json").0).unwrap();
    let keys = verdict["regressions"].as_array().unwrap().iter().map(|each| each["key"].clone());
    assert_eq!(
        (&verdict["passed"], Vec::from_iter(keys)),
        (&json!(false), vec![json!(["f"]), json!([])])
    );
    let picked = "all --base-where commit=old --head-where commit=new";
    assert!(
        folder.expect(1, &format!("check --head {picked}")).0.contains("base has 2 runs, head 1")
    );
    assert_eq!(folder.json(&format!("diff {picked}"))["profiles"][0]["rows"][0]["head"], 40);
    assert!(folder.error("history all --by commit").contains("needs at least 6 runs"));
    folder.ok("pack a a a --label commit=z --append years");
    folder.ok("pack c c c c --label commit=y --append years");
    let change = &folder.json("history years --by commit")["changes"][0];
    assert_eq!(
        json!([change["at"], change["key"], change["base"], change["head"]]),
        json!(["y", ["f"], 10, 40])
    );
    assert!(
        folder.expect(3, "check c c --markdown").0.starts_with("### Profile check inconclusive")
    );

    let blamed = folder.json("blame m all --hide h --by commit");
    assert_eq!(
        blamed["runs"][0],
        json!({"source": "c", "labels": {"commit": "new"}, "value": 41, "outlier": false})
    );
    assert_eq!(blamed["groups"][1], json!({"label": "old", "runs": 2, "value": 13.75}));
    assert!(folder.error("blame M all").contains("hint: near names: m"));
}

#[test]
fn diff_and_check_take_their_sides_alike_and_compare_per_run() {
    let folder = Folder::with(&[]);
    for (side, cost) in [("base", 1000), ("head", 2000)] {
        (0..3).for_each(|run| folder.write(&format!("{side}/{run}"), format!("m;f {cost}\n")));
    }
    for sides in ["base head", "--base base/0 base/1 base/2 --head head"] {
        let row = &folder.json(&format!("diff {sides}"))["profiles"][0]["rows"][0];
        let verdict = folder.expect(1, &format!("check {sides} --json")).0;
        let change =
            &serde_json::from_str::<serde_json::Value>(&verdict).unwrap()["regressions"][0];
        assert_eq!(
            json!([row["base"], row["head"], change["base"], change["head"]]),
            json!([1000, 2000, 1000, 2000])
        );
    }
    for line in ["diff base", "check base", "check --base base", "diff --head head"] {
        assert!(folder.error(line).contains("needs a base and a head"), "{line}");
    }
}

#[test]
fn one_call_packs_a_history_that_the_checkout_puts_in_order() {
    let folder = Folder::with(&[]);
    let git = "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false";
    let commit = format!("{git} commit -q --allow-empty -m $n; git rev-parse --short=10 HEAD");
    let listed =
        folder.shell(&format!("git init -q; for n in 1 2 3 4 5 6 7 8; do {commit}; done")).stdout;
    let commits = Vec::from_iter(str::from_utf8(&listed).unwrap().lines());
    for (commit, at) in commits.iter().zip(0..) {
        let stacks = format!("m;f {}\nm;g 9000\n", if at < 5 { 1000 } else { 2000 });
        (0..2).for_each(|run| folder.write(&format!("runs/{commit}/host-{run}.1.txt"), &stacks));
    }
    folder.ok(
        "pack runs -o all.bin --label commit={dir} --label run={stem} --label n={/-([0-9])[.]/}",
    );
    let history = folder.json("history all.bin --by commit");
    let step = &history["changes"][0];
    assert_eq!(
        json!([history["ordered_by"], step["at"], step["after"]]),
        json!(["ancestry", commits[5], commits[4]])
    );
    let labels = &folder.json("show all.bin --runs")["runs"][1]["labels"];
    assert_eq!(json!([labels["run"], labels["n"]]), json!(["host-1.1", "1"]));
    assert!(
        folder
            .error("pack runs -o other.bin --label a={/xyz/}")
            .contains("has no value for the label a")
    );
}

#[test]
fn what_cannot_be_compared_never_passes() {
    let folder = packed().copy("golden/v1/coverage.bin", "coverage");
    folder.write("two", "m;f 1 2\n");
    for arguments in [
        "coverage",
        "two",
        "a --where host=x",
        "a --focus nothing",
        "a --threshold 0.05",
        "a --weight 2:b",
    ] {
        folder.error(&format!("check --base a --head {arguments}"));
    }
}

#[test]
fn fusing_the_top_pair_saves_the_predicted_dispatches() {
    let folder = Folder::with(&[]);
    run_vm(&folder, "plain", "--size 200");
    let shown = folder.json("show plain --mode bytecode-pairs");
    let top = &shown["profiles"][0]["advice"]["fuse"][0];
    let [first, next] = [0, 1].map(|at| top["key"][at].as_str().unwrap());
    run_vm(&folder, "fused", &format!("--size 200 --fuse {first},{next}"));
    let saved = folder.total("plain --mode bytecode") - folder.total("fused --mode bytecode");
    assert!(saved > 1000 && top["saves_at_most"] == saved);
    assert!(
        folder.ok("show plain --mode bytecode-pairs").contains(&format!("  {first} + {next}\n"))
    );
}
