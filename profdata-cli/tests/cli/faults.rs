//! Whatever stops a command, its output is the old file or the new one, whole.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::time::Instant;

use nix::sys::signal::{SigHandler, Signal, kill, signal};
use nix::unistd::Pid;

use crate::support::Folder;

fn folder() -> Folder {
    let large = String::from_iter((0..2_000).map(|leaf| format!("main;function{leaf} 1\n")));
    Folder::with(&[("large", &large), ("out", "old 7\n")])
}

/// Stops the command at moments from its start to past its end.
fn stop_at_each_moment(moments: u32, stop: impl Fn(&mut Child)) {
    let (folder, line) = (folder(), "convert large --to folded -o out");
    let start = Instant::now();
    folder.ok(line);
    let (duration, new) = (start.elapsed(), folder.read("out"));
    let mut stopped = 0;
    for step in 0..moments {
        folder.write("out", "old 7\n");
        let mut child = folder.command(line).spawn().unwrap();
        std::thread::sleep(duration * step * 8 / (moments * 7));
        stop(&mut child);
        stopped += u32::from(child.wait().unwrap().signal().is_some());
        let found = folder.read("out");
        assert!(found == new || found == "old 7\n", "{} bytes", found.len());
    }
    assert!(stopped > 0);
}

#[test]
fn two_hundred_kills_damage_no_output() {
    stop_at_each_moment(200, |child| child.kill().unwrap());
}

#[test]
#[expect(unsafe_code)]
fn ctrl_c_damages_no_output() {
    // A shell's background job ignores Ctrl-C, and the command would inherit that.
    // SAFETY: no handler is installed, and the old one is not used.
    unsafe { signal(Signal::SIGINT, SigHandler::SigDfl) }.unwrap();
    stop_at_each_moment(40, |child| {
        kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap()
    });
}

#[test]
fn a_read_only_folder_keeps_the_old_output() {
    let folder = folder();
    // Root may write anywhere, so it runs the command as nobody, who must be able to reach it.
    let program = folder.path("profdata");
    assert!(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_profdata"))
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    let mut command = Command::new(program);
    command.args(["merge", "large", "-o", "out"]).current_dir(folder.path(""));
    if folder.path("out").metadata().unwrap().uid() == 0 {
        command.uid(65_534);
    }
    let set_mode =
        |mode| fs::set_permissions(folder.path(""), Permissions::from_mode(mode)).unwrap();
    set_mode(0o555);
    let output = command.output().unwrap();
    set_mode(0o755);
    assert_eq!(output.status.code(), Some(2));
    assert!(
        String::from_utf8(output.stderr)
            .unwrap()
            .starts_with("error: cannot write out: Permission denied")
    );
    assert_eq!((folder.read("out").as_str(), folder.files()), ("old 7\n", 3));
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
