//! Starts a command, measures it, and ends it with all its children on Ctrl-C.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::libc;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::Invocation;

/// How much of the end of a command's output is shown if it fails.
const SHOWN_BYTES: u64 = 8 << 10;
const POLL: Duration = Duration::from_millis(20);
/// How long a command has to end by itself once it is told to.
const GRACE: Duration = Duration::from_secs(1);

/// Prints the id that the command will have, and holds it back until a line comes, so that perf
/// can attach first. The words are the script's arguments, which it does not interpret.
///
/// On Linux a process begins with the peak memory of the one that started it, which for us is
/// large. So the small shell forks it and leaves, and we adopt it.
const LAUNCHER: &str = if cfg!(target_os = "linux") {
    r#"exec 3<&0; (read -r _ <&3 && exec "$@" 3<&- >&2) & echo $!"#
} else {
    r#"echo $$; read -r _ && exec "$@" </dev/null >&2"#
};

static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let flag = Arc::<AtomicBool>::default();
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        signal_hook::flag::register(signal, flag.clone()).expect("these may be handled");
    }
    flag
});

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// From the first call on, Ctrl-C no longer ends this process by itself.
pub fn check_interrupt() -> Result<()> {
    if IS_INTERRUPTED.load(Ordering::Relaxed) { Err(Interrupted.into()) } else { Ok(()) }
}

/// What a command and the children that it waited for took.
pub struct Usage {
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_bytes: i128,
}

/// A command that is ready to start, in a process group of its own.
pub struct Held {
    launcher: Child,
    pub id: i32,
    output: File,
}

impl Held {
    pub fn new(invocation: &Invocation, folder: &Path) -> Result<Held> {
        check_interrupt()?;
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_child_subreaper(true)?;
        let (mut shell, output) = (Command::new("/bin/sh"), tempfile::tempfile()?);
        shell.args(["-c", LAUNCHER, "profdata"]).args(&invocation.words);
        shell.envs(invocation.environment.iter().cloned()).current_dir(folder).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(output.try_clone()?);
        let (mut launcher, mut id) =
            (shell.spawn().context("cannot start /bin/sh")?, String::new());
        BufReader::new(launcher.stdout.take().expect("it is piped")).read_line(&mut id)?;
        if cfg!(target_os = "linux") {
            // Waiting would close the pipe that holds the command back.
            let gate = launcher.stdin.take();
            launcher.wait()?;
            launcher.stdin = gate;
        }
        Ok(Held { id: id.trim().parse().context("cannot start a process")?, launcher, output })
    }

    /// Runs it to its end. An unsuccessful one gives its status and the end of its output.
    pub fn run(mut self) -> Result<Result<Usage, Failure>> {
        let (id, (sender, ended), start) = (self.id, mpsc::channel(), Instant::now());
        self.launcher.stdin.take().expect("it is piped").write_all(b"\n")?;
        std::thread::spawn(move || sender.send(wait(id, start)));
        let (status, usage) = loop {
            match (ended.recv_timeout(POLL), check_interrupt()) {
                (Ok(ended), Ok(())) => break ended?,
                (_, Err(interrupted)) => {
                    let group = Pid::from_raw(self.launcher.id().cast_signed());
                    _ = killpg(group, Signal::SIGTERM);
                    _ = ended.recv_timeout(GRACE);
                    _ = killpg(group, Signal::SIGKILL);
                    return Err(interrupted);
                }
                _ => {}
            }
        };
        Ok(if status.success() {
            Ok(usage)
        } else {
            Err(Failure { status, output: tail(self.output)? })
        })
    }
}

pub struct Failure {
    pub status: ExitStatus,
    pub output: String,
}

pub fn tail(mut output: File) -> io::Result<String> {
    let (length, mut bytes) = (output.metadata()?.len(), Vec::new());
    output.seek(SeekFrom::Start(length.saturating_sub(SHOWN_BYTES)))?;
    output.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim_end().to_owned())
}

/// Only `wait4` gives the usage of one child.
#[allow(unsafe_code)]
fn wait(id: i32, start: Instant) -> io::Result<(ExitStatus, Usage)> {
    // SAFETY: it is a struct of integers, for which zeros are valid.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    // SAFETY: both pointers are to values that outlive the call.
    while unsafe { libc::wait4(id, &raw mut status, 0, &raw mut usage) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    let time = |it: libc::timeval| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000);
    let (wall, cpu) = (start.elapsed(), time(usage.ru_utime) + time(usage.ru_stime));
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    Ok((
        ExitStatus::from_raw(status),
        Usage { wall, cpu, peak_bytes: i128::from(usage.ru_maxrss) * unit },
    ))
}
