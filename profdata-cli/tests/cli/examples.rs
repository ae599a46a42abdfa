//! The programs in `examples/` use the documented API alone, and must agree with the command.

use std::fs;
use std::process::Command;

use crate::support::{Folder, example};

/// Standard output of an example that must end with `status`.
#[track_caller]
fn run(folder: &Folder, status: i32, line: &str) -> String {
    let (name, arguments) = line.split_once(' ').unwrap();
    let mut program = Command::new(example(name));
    let output = program.args(arguments.split(' ')).current_dir(folder.path("")).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_merge_with_filters_gives_the_commands_bytes() {
    let folder = Folder::with(&[
        ("runs/a", "main;parse;alloc 3\nmain;eval 5\n"),
        ("runs/b", "main;parse 4\n"),
    ]);
    let said = run(&folder, 0, "merge_filtered runs parse alloc ours.bin");
    assert!(said.contains("--focus 'parse' removed 1 stack"), "{said}");
    folder.ok("merge runs --focus parse --hide alloc -o theirs.bin");
    let [ours, theirs] = ["ours.bin", "theirs.bin"].map(|it| fs::read(folder.path(it)).unwrap());
    assert_eq!(ours, theirs);
    assert_eq!(folder.total("ours.bin"), 7);
}

#[test]
fn a_check_and_a_history_find_the_slower_commit() {
    let folder = Folder::with(&[]);
    for (commit, sort) in [("old", 10_000), ("same", 10_000), ("slow", 20_000)] {
        let stacks = format!("main;parse 90000\nmain;sort {sort}\n");
        (0..4).for_each(|at| folder.write(&format!("{commit}/{at}"), &stacks));
        folder.ok(&format!("pack {commit} --append all.bin --label commit={commit}"));
    }
    for (status, head) in [(0, "same"), (1, "slow")] {
        let line =
            format!("check --head all.bin --base-where commit=old --head-where commit={head}");
        let ours = run(&folder, status, &format!("check_runs all.bin commit old {head}"));
        let theirs = folder.expect(status, &line).0;
        // The command goes on to say which runs its conditions removed.
        assert!(ours.contains("total (") && theirs.starts_with(&ours), "{ours}{theirs}");
    }
    let steps = run(&folder, 0, "history_steps all.bin commit");
    assert_eq!(steps, "slow: sort +100%\nslow: total +10%\n");
}

#[test]
fn a_coverage_gate_judges_the_added_lines() {
    let folder = Folder::with(&[
        ("tests.info", "SF:a.c\nDA:1,0\nDA:2,7\nend_of_record\n"),
        ("run.diff", "--- a/a.c\n+++ b/a.c\n@@ -1 +1,2 @@\n one();\n+two();\n"),
        ("missed.diff", "--- a/a.c\n+++ b/a.c\n@@ -1 +1,2 @@\n+one();\n two();\n"),
    ]);
    for (status, patch) in [(0, "run.diff"), (1, "missed.diff")] {
        let line = format!("check --head tests.info --min 80% --patch {patch}");
        let ours = run(&folder, status, &format!("coverage_gate tests.info {patch}"));
        assert_eq!(ours, folder.expect(status, &line).0);
    }
}
