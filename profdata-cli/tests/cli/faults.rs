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
    command.args(["merge", "large", "-o", "out", "--force"]).current_dir(folder.path(""));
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

#[test]
fn a_killed_first_append_does_not_block_the_pack() {
    let folder = folder();
    assert!(
        !folder
            .shell("ulimit -c 0; ulimit -f 1; exec \"$0\" pack large --append p")
            .status
            .success()
    );
    folder.ok("pack large --append p");
    assert_eq!(folder.total("p"), 2_000);
}

/// A folder with `mock.so`, which puts these C functions in the place of the system's.
#[cfg(target_os = "linux")]
fn with_mock(functions: &str) -> Folder {
    let headers = ["errno", "fcntl", "sys/file", "sys/syscall", "unistd"];
    let source = headers.map(|name| format!("#include <{name}.h>\n")).concat() + functions;
    let folder = Folder::with(&[("mock.c", &source), ("one", "main 1\n")]);
    assert!(folder.shell("cc -shared -fPIC mock.c -o mock.so").status.success());
    folder.ok("merge one -o total");
    folder
}

#[cfg(target_os = "linux")]
#[test]
fn updates_lock_as_nfs_requires_and_stop_without_a_lock() {
    let update = "LD_PRELOAD=./mock.so \"$0\" merge total one -o total";
    let nfs = with_mock(
        "int flock(int fd, int how) {
            if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) return errno = EBADF, -1;
            return syscall(SYS_flock, fd, how);
        }",
    );
    nfs.shell(&format!("for i in 1 2 3 4 5 6; do {update} & done; wait"));
    assert_eq!(nfs.total("total"), 7);

    let lockless = with_mock("int flock(int fd, int how) { return errno = ENOLCK, -1; }");
    for line in [update, "LD_PRELOAD=./mock.so \"$0\" pack one --append total"] {
        let said = String::from_utf8(lockless.shell(line).stderr).unwrap();
        assert!(said.contains("cannot be locked"), "{said}");
    }
    assert_eq!(lockless.total("total"), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn only_a_sync_that_fails_is_a_failed_write() {
    for (code, total) in [("EINVAL", 3), ("ENOTSUP", 3), ("EIO", 1)] {
        let folder = with_mock(&format!("int fsync(int fd) {{ return errno = {code}, -1; }}"));
        for line in ["merge total one -o total", "pack one --append total"] {
            let done = folder.shell(&format!("LD_PRELOAD=./mock.so \"$0\" {line}"));
            assert_eq!(done.status.success(), total == 3);
        }
        assert_eq!(folder.total("total"), total);
    }
}
