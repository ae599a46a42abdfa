//! Call paths that are estimated from call edges.

use crate::support::Folder;

const NOTE: &str = "estimated from call edges";

#[test]
fn every_view_of_a_stored_profile_says_that_it_is_estimated() {
    let folder = Folder::with(&[]).copy("real/cprofile-3.13.prof", "run.prof");
    folder.ok("merge run.prof -o run.bin");
    for commit in 0..6 {
        folder.ok(&format!("pack run.bin --append all.bin --label commit={commit}"));
    }
    for line in [
        "show run.bin",
        "show run.bin --tree",
        "show run.bin --calls total",
        "show run.bin --list total",
        "diff run.bin run.bin",
        "check --base all.bin --head all.bin",
        "history all.bin --by commit",
        "blame total all.bin",
    ] {
        assert!(folder.ok(line).contains(NOTE), "{line}");
        assert!(folder.ok(&format!("{line} --json")).contains(NOTE), "{line} --json");
    }
    for command in ["render run.bin", "diff run.bin run.bin"] {
        let (_, said) = folder.expect(0, &format!("{command} --flame f --html h --csv c"));
        for text in [said, folder.read("f"), folder.read("h")] {
            assert!(text.contains(NOTE), "{command}");
        }
    }
    assert!(folder.expect(0, "convert run.bin --to folded -o out").1.contains(NOTE));
}
