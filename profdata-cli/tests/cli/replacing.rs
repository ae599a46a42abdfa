//! What an output may replace.

use std::io::Write;

use crate::support::Folder;

const LCOV: &str = "SF:a.c\nDA:1,1\nDA:2,0\nend_of_record\n";
const PATCH: &str = "--- a/a.c\n+++ b/a.c\n@@ -0,0 +1 @@\n+x\n";

fn folder() -> Folder {
    let folder = Folder::with(&[
        ("old/x", "main;parse 3\n"),
        ("new/x", "main;eval 5\n"),
        ("a.info", LCOV),
        ("b.info", LCOV),
        ("change.diff", PATCH),
        ("list", "old/x\n"),
        ("app.nettrace", "Nettrace and so on"),
    ]);
    folder.ok("pack old -o history.bin --label commit=1");
    folder.ok("merge old -o run.bin");
    folder
}

#[test]
fn nothing_is_lost_unless_that_is_forced() {
    for (line, file, reason) in [
        ("render new --flame run.bin", "run.bin", "it is a native profile"),
        ("render new --csv app.nettrace", "app.nettrace", "it is a profile"),
        ("render new --html old/x", "old/x", "it is a folded profile"),
        ("render old --flame old/x", "old/x", "an input too"),
        ("diff old new --markdown run.bin", "run.bin", "profile"),
        ("check a.info a.info --markdown history.bin", "history.bin", "profile"),
        ("blame main old --markdown run.bin", "run.bin", "profile"),
        ("select a.info --markdown b.info", "b.info", "it is a lcov profile"),
        ("show a.info --patch change.diff --markdown change.diff", "change.diff", "an input too"),
        ("merge @list -o list", "list", "an input too"),
        ("merge a.info -o run.bin --to lcov", "run.bin", "native profile"),
        ("merge new -o b.info", "b.info", "lcov profile"),
        ("convert a.info --to cobertura -o a.info", "a.info", "lcov profile"),
        ("merge old new -o old/x", "old/x", "an input too"),
        ("merge new -o history.bin", "history.bin", "1 of its runs"),
        ("merge history.bin new -o history.bin", "history.bin", "1 of its runs"),
        ("convert history.bin --to native -o history.bin", "history.bin", "1 of its runs"),
        ("pack new -o history.bin --label commit=1", "history.bin", "--append"),
        ("pack old -o history.bin --label commit=2", "history.bin", "--append"),
    ] {
        let folder = folder();
        let (before, said) = (folder.bytes(file), folder.error(line));
        assert!(said.contains(reason) && said.contains("--force"), "{line}: {said}");
        assert_eq!(folder.bytes(file), before, "{line}");
        folder.ok(&format!("{line} --force"));
        assert_ne!(folder.bytes(file), before, "{line}");
    }
}

#[test]
fn a_command_replaces_its_own_earlier_output() {
    let folder = folder().copy("samples/a.bin", "modes.bin");
    for line in [
        "render new --flame new/out.svg",
        "render old --csv out.csv --html out.html",
        "render a.info --csv out.csv",
        "diff old run.bin --csv out.csv --markdown out.md --flame out.svg",
        "check a.info a.info --markdown out.md",
        "show a.info --markdown out.md",
        "convert old --to pprof -o out.pb.gz",
        "convert old --mode time-flame --to speedscope -o out.json",
        "merge old",
        "pack old -o history.bin --label commit=1",
        "pack old -o old/all.bin",
    ] {
        (0..2).for_each(|_| _ = folder.ok(line));
    }
    folder.write("old/x", "main;parse 4\n");
    folder.ok("pack old/x -o history.bin --label commit=1");
    assert_eq!(folder.total("history.bin"), 4);
}

#[test]
fn the_csv_of_every_mode_is_a_report() {
    let folder = Folder::with(&[]);
    for entry in std::fs::read_dir(crate::support::project("testdata/golden/v1")).unwrap() {
        let path = entry.unwrap().path();
        for profile in profdata_core::ProfileData::read_all(&path).unwrap_or_default() {
            profile.write(folder.path("run.bin")).unwrap();
            folder.ok("render run.bin --csv out.csv");
        }
    }
    assert!(folder.path("out.csv").exists());
}

#[test]
fn a_running_total_keeps_its_format_and_compression() {
    let folder = folder();
    folder.ok("merge a.info b.info -o a.info");
    assert!(folder.read("a.info").contains("DA:1,2\n"));

    folder.ok("convert old --to pprof -o default.pgo");
    folder.ok("merge default.pgo new -o default.pgo");
    assert_eq!(folder.total("default.pgo --from pprof"), 8);

    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(b"main 1\n").unwrap();
    folder.write("total.gz", zipped.finish().unwrap());
    folder.ok("merge total.gz new -o total.gz");
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(&folder.bytes("total.gz")[..]));
    assert_eq!(text.unwrap(), "main 1\nmain;eval 5\n");
}
