//! `profdata run`, with a profiler of our own whose figures do not depend on the machine.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::support::Folder;

/// It copies what the command prints. The times that `run` adds are real, and so under this
/// threshold only the printed stacks can fail.
const PRINTING: [&str; 6] =
    ["--with", r#"sh -c '"$@" > "$0"' {output}"#, "--threshold", "300%", "--detect", "9000%"];
const FAST: &str = "main;parse 4000\nmain;eval 3000\nmain;print 3000\n";
const SLOW: &str = "main;parse 4000\nmain;eval 30000\nmain;print 3000\n";

fn run(folder: &Folder, arguments: &[&str]) -> (i32, String, String) {
    let mut command = folder.command("run");
    let Output { status, stdout, stderr } =
        command.args(PRINTING).args(arguments).output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (status.code().unwrap(), stdout, stderr)
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn script(folder: &Folder, name: &str, text: &str) {
    folder.write(name, format!("#!/bin/sh\n{text}\n"));
    std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn a_command_is_recorded_saved_and_shown() {
    let folder = Folder::with(&[("my stacks", FAST)]);
    script(&folder, "my tools/show it", r#"cat "$1""#);
    let (status, shown, said) =
        run(&folder, &["--runs", "2", "--", "my tools/show it", "my stacks"]);
    assert_eq!((status, &*said), (0, "wrote run.bin\n"));
    assert!(
        ["parse", "wall_time", "cpu_time", "peak_memory"].iter().all(|it| shown.contains(it)),
        "{shown}"
    );
    assert_eq!(folder.total("run.bin --mode stacks"), 20_000);
    assert_eq!(folder.json("blame eval run.bin")["runs"].as_array().unwrap().len(), 2);

    // It replaces its own earlier output, and no other runs.
    assert_eq!(run(&folder, &["--", "cat", "my stacks"]).0, 0);
    folder.ok("pack run.bin --append kept.bin --label day=1");
    let (status, _, said) = run(&folder, &["-o", "kept.bin", "--", "touch", "begun"]);
    assert!(
        status == 2 && said.contains("left as it is") && !folder.path("begun").exists(),
        "{said}"
    );
}

#[test]
fn a_comparison_names_the_function_or_passes() {
    let folder = Folder::with(&[("old one", FAST), ("new one", SLOW)]);
    let compare = |head| {
        run(&folder, &["--json", "-o", "all.bin", "--base", "cat 'old one'", "--head", head])
    };
    let (status, verdict, _) = compare(r#"cat new\ one"#);
    assert_eq!((status, &json(&verdict)["regressions"][0]["key"][0]), (1, &"eval".into()));
    assert!(verdict.contains("group sequential test"));
    folder.expect(1, "check all.bin --base-where side=base --head-where side=head --mode stacks");
    assert_eq!(compare("NAME='a b' cat \"old one\"").0, 0);
}

#[test]
fn a_page_is_named_after_the_commands_and_has_the_verdict() {
    let folder = Folder::with(&[("old", FAST), ("new", SLOW)]);
    let page = || std::fs::read_to_string(folder.path("page.html")).unwrap();
    assert_eq!(run(&folder, &["--html", "page.html", "--", "cat", "old"]).0, 0);
    assert!(page().contains("<title>cat old</title>"));
    let sides = ["--html", "page.html", "--base", "cat old", "--head", "cat new"];
    assert_eq!(run(&folder, &sides).0, 1);
    assert!(page().contains("<title>cat old → cat new</title>"));
    assert!(page().contains(r#""outcome":"failed""#));
}

#[test]
fn a_comparison_that_runs_out_of_time_is_inconclusive() {
    let folder = Folder::with(&[("stacks", FAST)]);
    let (status, verdict, _) =
        run(&folder, &["--max-time", "0", "--base", "cat stacks", "--head", "cat stacks"]);
    assert!(status == 3 && verdict.contains("--max-time"), "{verdict}");
}

#[test]
fn a_failing_command_stops_everything_and_shows_its_output() {
    let folder = Folder::with(&[("stacks", FAST)]);
    script(&folder, "broken", r"printf 'no \033[31m input\n' >&2; exit 7");
    let (status, shown, said) =
        run(&folder, &["-o", "all.bin", "--base", "cat stacks", "--head", "./broken"]);
    assert_eq!((status, &*shown), (2, ""));
    assert!(
        said.contains(" input") && said.contains("./broken ended with exit status: 7"),
        "{said}"
    );
    assert!(!said.contains('\x1b') && !folder.path("all.bin").exists());
    assert!(run(&folder, &["--", "./absent"]).2.contains("no program ./absent"));
    assert!(
        run(&folder, &["--base", "true && true", "--head", "true"]).2.contains("without a shell")
    );
}

#[test]
fn a_profiler_that_is_missing_or_not_permitted_gets_the_cure() {
    let folder = Folder::with(&[]);
    let said = || {
        let output =
            folder.command("run -- /bin/sleep 0").env("PATH", folder.path("")).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(said().contains("linux-perf"));
    script(&folder, "perf", "echo Access is limited. >&2; exit 255");
    assert!(["Access is limited.", "perf_event_paranoid"].iter().all(|it| said().contains(it)));
    assert!(folder.error("run --with nothing -- true").contains("cprofile"));
}

#[test]
fn a_runtime_that_embeds_profdata_records_itself() {
    let folder = Folder::with(&[]);
    let output =
        folder.command("run --json --").arg(crate::support::example("vm")).output().unwrap();
    let shown = json(str::from_utf8(&output.stdout).unwrap());
    let modes = Vec::from_iter(shown["profiles"].as_array().unwrap().iter().map(|it| &it["mode"]));
    assert!(modes.contains(&&"bytecode".into()), "{modes:?}");
    assert!(shown["profiles"].as_array().unwrap().iter().all(|profile| profile["runs"] == 1));
}

fn git(folder: &Folder, arguments: &str) -> String {
    let mut git = Command::new("git");
    git.args([
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
        "-c",
        "commit.gpgsign=false",
    ]);
    let output = git.args(arguments.split(' ')).current_dir(folder.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Nine commits, slow from the sixth on. The `broken` ones have nothing to build.
fn history(broken: &[usize]) -> (Folder, Vec<String>) {
    let folder = Folder::with(&[]);
    git(&folder, "init --quiet");
    let commits = (0..9).map(|number| {
        folder.write("source", if number < 5 { FAST } else { SLOW });
        if broken.contains(&number) {
            std::fs::remove_file(folder.path("source")).unwrap();
        }
        git(&folder, "add --all");
        git(&folder, &format!("commit --quiet --allow-empty -m change-{number}"));
        git(&folder, "rev-parse HEAD")
    });
    let commits = Vec::from_iter(commits);
    (folder, commits)
}

const BISECT: [&str; 8] =
    ["--json", "--commits", "HEAD~8..", "--build", "cp source built", "--", "cat", "built"];

#[test]
fn the_first_slow_commit_is_found_past_those_that_do_not_build() {
    let (folder, commits) = history(&[3, 6]);
    folder.write("source", "an edit that is not committed");
    let (status, verdict, said) = run(&folder, &BISECT);
    let verdict = json(&verdict);
    assert_eq!((status, verdict["commit"].as_str()), (1, Some(&*commits[5])), "{said}");
    assert_eq!(
        (&verdict["regressions"][0]["key"][0], &verdict["or_commits"]),
        (&"eval".into(), &Value::Null)
    );
    assert_eq!(git(&folder, "status --short"), "M source");
    assert_eq!(git(&folder, "worktree list").lines().count(), 1);
}

#[test]
fn a_commit_that_does_not_build_stays_a_suspect() {
    let (folder, commits) = history(&[5]);
    let (_, verdict, said) = run(&folder, &BISECT);
    assert_eq!(
        [&json(&verdict)["commit"], &json(&verdict)["or_commits"][0]],
        [&commits[6], &commits[5]]
    );
    assert!(said.contains("does not build"), "{said}");
    assert!(run(&history(&[8]).0, &BISECT).2.contains("an end of the range"));
}

#[test]
fn ctrl_c_ends_the_children_keeps_the_runs_and_removes_the_work_trees() {
    let (folder, _) = history(&[]);
    // After two warm-ups and two rounds, it starts a child that would outlive it.
    let [count, child] = ["count", "child"].map(|name| folder.path(name).display().to_string());
    let hang = format!("sleep 600 & echo $! > '{child}.new'; mv '{child}.new' '{child}'; wait");
    let bench =
        format!("cat source; echo >> '{count}'; [ $(wc -l < '{count}') -le 6 ] || {{ {hang}; }}");
    let mut command = folder.command("run --commits HEAD~8..HEAD");
    command.args(PRINTING).args(["--", "sh", "-c", &bench]).stderr(Stdio::null());
    let mut running = command.spawn().unwrap();
    while !folder.path("child").exists() {
        assert!(running.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    kill(Pid::from_raw(running.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_eq!(running.wait().unwrap().code(), Some(130));

    let state =
        Command::new("ps").args(["-o", "stat=", "-p", folder.read("child").trim()]).output();
    assert!(matches!(state.unwrap().stdout.first(), None | Some(b'Z')));
    assert_eq!(folder.json("show run.bin --mode stacks")["profiles"][0]["runs"], 4);
    assert_eq!(git(&folder, "worktree list").lines().count(), 1);
}
