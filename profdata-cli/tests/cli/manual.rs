//! The commands in the documents and in the help are run as they are written.

use std::fs;

use crate::support::{Folder, project};

const CPU_PROFILE: &str = r#"{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"},"children":[2]},
{"id":2,"callFrame":{"functionName":"main"}}],"startTime":0,"endTime":7,"samples":[2],"timeDeltas":[0]}"#;

/// Every file that an example names.
fn folder() -> Folder {
    let mut folder = Folder::with(&[
        ("node.cpuprofile", CPU_PROFILE),
        ("py.folded", "main;work 3\n"),
        ("stacks", "main;main.parse 3\n"),
        ("pairs", "Opcode[0],Opcode[1],Count\nAdd,Return,3\n"),
        ("list.txt", "a.bin\nb.bin\n"),
        ("src/a.c", "int main;\nint more;\n"),
        ("main.info", "SF:src/a.c\nDA:1,1\nend_of_record\n"),
        ("tests/1.info", "SF:src/a.c\nDA:1,1\nDA:2,0\nBRDA:1,0,0,1\nend_of_record\n"),
        ("tests/2.info", "SF:src/a.c\nDA:1,1\nDA:2,1\nend_of_record\n"),
        ("reports/1.info", "SF:src/a.c\nDA:1,1\nDA:2,1\nend_of_record\n"),
        ("change.diff", "--- a/src/a.c\n+++ b/src/a.c\n@@ -1,0 +2 @@\n+int more;\n"),
    ]);
    for name in
        "a.bin total.bin before.bin merged.bin shards/1 base/1 head/1 main/1 branch/1".split(' ')
    {
        folder = folder.copy("samples/a.bin", name);
    }
    for name in ["b.bin", "new.bin", "after.bin", "vm.bin", "guest.bin"] {
        folder = folder.copy("samples/b.bin", name);
    }
    let folder =
        folder.copy("golden/v1/all-modes.bin", "run.bin").copy("native/spin.data", "perf.data");
    let folder = folder
        .copy("native/squares-22.profraw", "raw/1")
        .copy("native/shapes-22", "target/debug/app");
    fs::create_dir(folder.path("runs")).unwrap();
    fs::create_dir(folder.path("new")).unwrap();
    for line in [
        "pack stacks --label host=a -o runs/1",
        "pack pairs --label host=a -o pairs.bin",
        "merge stacks -o new/1",
        "merge stacks -o main.bin",
        "convert run.bin --mode time-flame --to pprof -o go.pb.gz",
        "convert run.bin --mode time-flame --to pprof -o cpu.pb.gz",
        "convert stacks --metric alloc_space,samples --to pprof -o heap.pb.gz",
    ] {
        folder.ok(line);
    }
    folder.ok("pack stacks stacks stacks --label commit=1 -o nightly.bin");
    folder.ok("pack nightly.bin stacks stacks stacks --label commit=2 -o nightly.bin");
    folder
}

/// Runs the lines that begin with the command, up to their comments, and counts them.
fn run_examples(text: &str, indent: &str) -> usize {
    let lines =
        text.lines().filter_map(|line| line.strip_prefix(indent)?.strip_prefix("profdata "));
    // `run` needs programs and profilers, and has tests of its own.
    let lines = lines.filter(|line| !line.starts_with("run "));
    let commands = Vec::from_iter(lines.filter_map(|line| line.split("  ").next()));
    if !commands.is_empty() {
        let folder = folder();
        for command in &commands {
            // The samples are too few runs for a verdict.
            let output = folder.command(command).output().unwrap();
            let is_inconclusive = command.starts_with("check") && output.status.code() == Some(3);
            assert!(output.status.success() || is_inconclusive, "{command}: {output:?}");
        }
    }
    commands.len()
}

#[test]
fn the_commands_in_the_documents_run() {
    let pages = fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|kind| kind == "md"));
    let mut commands = 0;
    for page in pages.chain([project("README.md")]) {
        let text = fs::read_to_string(page).unwrap();
        let blocks = text.split("```sh\n").skip(1).filter_map(|block| block.split("```").next());
        commands += run_examples(&String::from_iter(blocks), "");
    }
    assert!(commands >= 20, "{commands}");
}

#[test]
fn the_output_in_the_documents_is_what_the_commands_print() {
    let text = fs::read_to_string(project("docs/finding.md")).unwrap().replace("\r\n", "\n");
    let folder =
        Folder::with(&[]).copy("logs/cpu.pb.gz", "cpu.pb.gz").copy("logs/main.go", "main.go");
    let examples = Vec::from_iter(text.split("```console\n$ profdata ").skip(1));
    assert!(examples.len() >= 4);
    for example in examples {
        let (command, rest) = example.split_once('\n').unwrap();
        assert_eq!(folder.ok(command), rest.split("```").next().unwrap(), "{command}");
    }
}

#[test]
fn the_examples_in_the_help_run() {
    let folder = Folder::with(&[]);
    for command in [
        "", "merge", "render", "show", "convert", "pack", "diff", "check", "history", "blame",
        "select", "verify",
    ] {
        assert!(run_examples(&folder.ok(&format!("{command} --help")), "  ") > 0, "{command}");
    }
}

#[test]
fn completions_and_manual_pages_know_every_flag() {
    let folder = Folder::with(&[]);
    assert!(folder.ok("completions bash").contains("--keep-going"));
    folder.ok("man pages");
    assert!(folder.read("pages/profdata-check.1").contains("threshold"));
}
