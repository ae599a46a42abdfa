//! A verdict depends on the inputs alone.

use profdata_core::{CallTreeBuilder, Frame, Mode};

use crate::support::Folder;

/// One `parse` triples while its namesake shrinks by as much, so that by name nothing changes.
fn folder() -> Folder {
    let folder = Folder::with(&[
        ("half.info", "SF:a.c\nDA:1,1\nDA:2,0\nend_of_record\n"),
        ("all.info", "SF:a.c\nDA:1,1\nDA:2,1\nend_of_record\n"),
        ("change.diff", "--- a/a.c\n+++ b/a.c\n@@ -1,0 +2 @@\n+x();\n"),
        ("bad", "\0"),
    ]);
    for (side, costs) in [("base", [100, 900]), ("head", [300, 700])] {
        for run in 0..4 {
            let mut tree = CallTreeBuilder::new(Mode::TimeFlame).unwrap();
            for (file, cost) in ["json.rs", "xml.rs"].into_iter().zip(costs) {
                let frame = tree.frame(Frame::new("parse").at(file, 1));
                tree.add_sample(&[frame], &[], [cost * 1_000_000 + run * 1_000]).unwrap();
            }
            let mut profile = tree.build().unwrap();
            profile.metadata_mut().set_label("commit", side);
            std::fs::create_dir_all(folder.path(side)).unwrap();
            profile.write(folder.path(&format!("{side}/{run}"))).unwrap();
        }
    }
    folder
}

#[test]
fn no_output_flag_changes_an_exit_status() {
    let folder = folder();
    let forms = ["", "--json", "--markdown", "--markdown out.md", "--json --markdown out.md"];
    for (line, status) in [
        ("check --base base --head head", 1),
        ("check --base base --head head --group-by name", 0),
        ("check --base base --head base", 0),
        ("check --base base --head all.info", 2),
        ("check --base all.info --head half.info", 1),
        ("check --head half.info --min 50%", 0),
        ("check --head half.info --min 50% --patch change.diff", 1),
        ("history base head --by commit", 0),
        ("history base head --by commit --html out.html", 0),
        ("history base head --by host", 2),
        ("history base head --by host --html out.html", 2),
        ("select half.info all.info", 0),
        ("blame parse base head", 0),
        ("diff base head", 0),
        ("diff base bad", 2),
    ] {
        for form in forms {
            folder.expect(status, &format!("{line} {form}"));
        }
    }
}

#[test]
fn every_form_has_the_same_rows() {
    let folder = folder();
    let rows = folder.json("show base")["profiles"][0]["rows"].as_array().unwrap().len();
    let csv = folder.ok("render base --csv -").lines().count() - 1;
    assert_eq!([rows, csv, folder.ok("show base").matches("parse").count()], [2; 3]);
    let changes = folder.json("history base head --by commit")["changes"].clone();
    assert!(changes.as_array().unwrap().iter().any(|change| change["file"] == "json.rs"));
}

#[test]
fn an_input_that_is_cut_short_passes_no_gate() {
    let callgrind = "creator: callgrind-3.19.0\nevents: Ir\nsummary: 9000\nfl=a.c\nfn=a\n1 1000\n";
    let xdebug = "creator: xdebug 3.2.0\nevents: Time_(10ns)\nfl=a.php\nfn=a\n1 1000\n";
    let perf = "a 1 1.0: 1 cycles:\n\t1 f+0x1 (/a)\n\na 1 2.0: 1 cycles:\n\t1 f+0x1";
    for cut in [callgrind, xdebug, perf] {
        let folder = Folder::with(&[("cut", cut)]);
        assert!(folder.error("check --base cut --head cut").contains("cut is cut short"), "{cut}");
        assert!(folder.expect(0, "show cut --keep-going").1.contains("as far as it goes"));
    }
    let folder = Folder::with(&[("cut.json", r#"{"frames":["run (file:///app.js:1:2"#)]);
    folder.error("show cut.json");
}
