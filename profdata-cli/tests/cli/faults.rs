//! Whatever stops a command, its output is the old file or the new one, whole.
#![cfg(unix)]

use std::process::Command;
use std::time::Instant;

use crate::support::Folder;

fn folder() -> Folder {
    let large = String::from_iter((0..2_000).map(|leaf| format!("main;function{leaf} 1\n")));
    Folder::with(&[("large", &large), ("out", "old 7\n")])
}

#[test]
fn two_hundred_kills_damage_no_output() {
    let (folder, line) = (folder(), "convert large --to folded -o out");
    let start = Instant::now();
    folder.ok(line);
    let (duration, new) = (start.elapsed(), folder.read("out"));
    for step in 0..200 {
        folder.write("out", "old 7\n");
        let mut child = folder.command(line).spawn().unwrap();
        std::thread::sleep(duration * step / 170);
        child.kill().unwrap();
        child.wait().unwrap();
        let found = folder.read("out");
        assert!(found == new || found == "old 7\n", "{} bytes", found.len());
    }
}

#[test]
fn running_out_of_room_leaves_the_old_output() {
    let folder = folder();
    let script = "trap '' XFSZ; ulimit -f 4; exec \"$0\" convert large --to folded -o out";
    let mut shell = Command::new("sh");
    let output = shell
        .args(["-c", script, env!("CARGO_BIN_EXE_profdata")])
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().starts_with("error: cannot write out: "));
    assert_eq!((folder.read("out").as_str(), folder.files()), ("old 7\n", 2));
}
