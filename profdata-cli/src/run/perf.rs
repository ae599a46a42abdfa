//! Attaches perf to a process that has not yet begun its program.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

use super::process::tail;
use crate::messages::refuse;

/// The timer works in virtual machines, and copies of the stack need no frame pointers. The file is
/// read at once, so perf need not look up or keep any binary.
const RECORD: &str = "record --event=cpu-clock --freq=1999 --call-graph=dwarf,32768 --no-buildid \
                      --no-buildid-cache --no-bpf-event --delay=-1 --control=fd:0,1";
/// Such samples soon fill the usual buffer, but a user may not be allowed to lock a larger one.
const BUFFERS: [&[&str]; 3] = [&["--mmap-pages=16M"], &["--mmap-pages=2M"], &[]];

pub struct Perf(Child, File);

impl Perf {
    /// Returns once it records.
    pub fn attach(process: i32, output: &Path) -> Result<Perf> {
        let mut said = String::new();
        for buffer in BUFFERS {
            let (mut command, messages) = (Command::new("perf"), tempfile::tempfile()?);
            command.args(RECORD.split(' ')).args(buffer).arg(format!("--pid={process}"));
            command.arg("--output").arg(output).process_group(0);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(messages.try_clone()?);
            let mut perf = Perf(command.spawn().context("cannot start perf")?, messages);
            if perf.tell("enable") {
                return Ok(perf);
            }
            perf.0.wait()?;
            said = tail(perf.1.try_clone()?)?;
        }
        let first = said.lines().map(str::trim).find(|line| !["", "Error:"].contains(line));
        refuse(
            format!("perf cannot record: {}", first.unwrap_or("it gave no reason")),
            "allow it with `sudo sysctl kernel.perf_event_paranoid=2`, or in a container with \
             `--cap-add PERFMON`; it must be perf 5.12 or later; --with names another profiler",
        )
    }

    /// Whether perf acknowledged the command.
    fn tell(&mut self, command: &str) -> bool {
        let (Some(input), Some(output)) = (&mut self.0.stdin, &mut self.0.stdout) else {
            return false;
        };
        let mut answer = String::new();
        input.write_all(format!("{command}\n").as_bytes()).is_ok()
            && BufReader::new(output).read_line(&mut answer).is_ok()
            && answer.contains("ack")
    }

    /// It ends by itself with the last process, but the command may have left one running.
    pub fn finish(mut self) -> Result<()> {
        self.tell("stop");
        match self.0.wait()?.code() {
            Some(1..) => refuse(
                format!("perf failed: {}", tail(self.1.try_clone()?)?),
                "check the room in TMPDIR",
            ),
            _ => Ok(()),
        }
    }
}

impl Drop for Perf {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
