//! Adds a format in one file: the thread dumps of `jstack`, as the poor man's profiler takes them.
//!
//! ```text
//! for i in $(seq 100); do jstack PID > dumps/$i.txt; done
//! cargo run --example own_format dumps/* > stacks.folded
//! ```

use std::io::Read;

use profdata_convert::reader::{Fault, LabelsId, Lines, Reader, Reading, StackId};
use profdata_convert::{Error, Format, Loader, Source, export};
use profdata_core::{Frame, Label, Metric, Mode, Unit};

const JSTACK: Reader = Reader::text("jstack", recognises, read);

fn recognises(head: &[u8]) -> bool {
    String::from_utf8_lossy(head).lines().take(5).any(|line| line.starts_with("Full thread dump"))
}

/// A thread is its name in quotes, and then lines such as `at Main.run(Main.java:12)`, leaf first.
fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mut run = reading.run(Mode::Stacks);
    let samples = run.metric(&Metric::new("samples", Unit::COUNT));
    let (mut lines, mut thread, mut frames) = (Lines::new(text), LabelsId::NONE, Vec::new());
    loop {
        let next = lines.next_filled()?;
        let (number, line) = next.unwrap_or_default();
        let line = String::from_utf8_lossy(line.trim_ascii_start());
        if let Some(call) = line.strip_prefix("at ") {
            let frame = frame(call).ok_or(Fault::at_line(number, "a call lacks its place"))?;
            frames.push(run.frame(frame));
        } else if line.starts_with('"') || next.is_none() {
            if !frames.is_empty() {
                let calls = frames.drain(..).rev();
                let stack = calls.fold(StackId::ROOT, |caller, frame| run.call(caller, frame));
                let row = run.stack_row(stack, thread);
                run.add(row, samples, 1);
            }
            let Some(name) = line.split('"').nth(1) else { return Ok(()) };
            thread = run.labels(&[Label::new("thread", name)]);
        }
    }
}

fn frame(call: &str) -> Option<Frame<'_>> {
    let (name, place) = call.strip_suffix(')')?.split_once('(')?;
    Some(match place.rsplit_once(':') {
        Some((file, line)) => Frame::new(name).at(file, line.parse().ok()?),
        None => Frame::new(name),
    })
}

fn main() -> Result<(), Error> {
    let sources = Vec::from_iter(std::env::args_os().skip(1).map(Source::file));
    let loaded = Loader::new().reader(JSTACK).load(&sources)?;
    export(loaded.profiles(), Format::Folded, &mut std::io::stdout()).map(drop)
}
