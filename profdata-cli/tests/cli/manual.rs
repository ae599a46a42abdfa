use std::fs;

use crate::support::{Folder, project};

#[test]
fn the_readmes_commands_run() {
    let folder = Folder::with(&[]).copy("samples/a.bin", "a.bin").copy("samples/b.bin", "b.bin");
    let readme = fs::read_to_string(project("README.md")).unwrap();
    let commands =
        readme.lines().filter_map(|line| line.strip_prefix("profdata ")?.split('#').next());
    let printed = Vec::from_iter(commands.map(|command| folder.ok(command)));
    assert!(printed.len() >= 5 && folder.path("report.html").exists());
}

#[test]
fn completions_and_manual_pages_know_every_flag() {
    let folder = Folder::with(&[]);
    assert!(folder.ok("completions bash").contains("--keep-going"));
    folder.ok("man pages");
    assert!(folder.read("pages/profdata-check.1").contains("threshold"));
}
