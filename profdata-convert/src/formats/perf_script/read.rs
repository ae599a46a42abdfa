use std::io::Read;

use hashbrown::HashMap;
use profdata_core::Mode;
use profdata_core::limits::MAX_STACK_DEPTH;
use profdata_core::raw::{Dictionary, FrameId, LabelKey, LabelsId, Tally};

use super::events::{Event, Events};
use super::frames::{Frames, SourceLine, starts_with_address};
use super::heading::Heading;
use crate::error::{Fault, Place};
use crate::load::{Expansion, Reading, too_deep};
use crate::text::{Lines, quote, whole_number};

/// The kernel cuts the name of a command to this length.
const MAX_COMMAND_BYTES: usize = 15;
/// How registers and instructions begin when they follow a call graph.
const TRAILERS: [&[u8]; 3] = [b"ABI:", b"ilen:", b"insn:"];

pub fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mode = reading.named_tree_mode().unwrap_or(Mode::Stacks);
    let (dictionary, tally) = reading.input.begin_run(mode);
    let (expansion, old_nodes) = (reading.expansion, dictionary.keys().nodes.len());
    let mut script = Script { dictionary, tally, expansion, old_nodes, state: State::default() };
    let mut lines = Lines::new(text);
    let mut previous = 0;
    while let Some((number, line)) = lines.next_filled()? {
        let after_blank = std::mem::replace(&mut previous, number) + 1 != number;
        script.line(line, after_blank).map_err(|reason| Fault::at_line(number, reason))?;
    }
    let seems_cut = script.seems_cut();
    script.finish().map_err(|reason| Fault::Invalid(Place::End, reason))?;

    let State { events, frames, seen, .. } = script.state;
    reading.lose_if(seen.times, "the times of samples");
    reading.lose_if(seen.tasks, "process, thread and CPU numbers");
    reading.lose_if(!frames.is_empty(), "the addresses of frames that have a symbol");
    reading.lose_if(seen.details, "the other fields of samples, such as a tracepoint's");
    reading.lose_if(seen.comments, "perf's header");
    reading.lose_if(seen.side_records, "perf's records that are not samples");
    if seen.lost_samples {
        reading.warn("perf lost some samples while it recorded");
    }
    if seems_cut {
        reading.warn("the last sample is incomplete, so the input may be cut short");
    }
    if let Some(name) = events.combined {
        reading.warn(format_args!("events that differ only in modifiers are added up as {name:?}"));
    }
    Ok(reading.input.end_run(mode)?)
}

/// What the input has that the user should hear of.
#[derive(Default)]
struct Seen {
    times: bool,
    tasks: bool,
    details: bool,
    comments: bool,
    side_records: bool,
    lost_samples: bool,
}

/// What the lines so far belong to.
#[derive(Clone, Copy, Default)]
enum Within {
    #[default]
    Nothing,
    /// The recorded command line, whose arguments may hold line breaks.
    CommandLine,
    SideRecord,
    Sample {
        event: Event,
        period: u64,
        labels: LabelsId,
    },
}

#[derive(Default)]
struct State {
    events: Events,
    frames: Frames,
    commands: HashMap<Box<[u8]>, LabelsId>,
    seen: Seen,
    within: Within,
    /// Whether samples have a time or an event, as the first one shows.
    marked: Option<bool>,
    /// The first heading with no time, task or period, quoted.
    first_bare: Option<String>,
    /// The sample's frames, leaf first.
    stack: Vec<u32>,
    /// Whether `stack` comes from the heading, so that a call graph replaces it.
    from_heading: bool,
    /// The first frame of the last sample that had one.
    previous_leaf: Option<u32>,
}

struct Script<'a> {
    dictionary: &'a mut Dictionary,
    tally: &'a mut Tally,
    expansion: &'a Expansion,
    old_nodes: usize,
    state: State,
}

impl Script<'_> {
    #[inline]
    fn line(&mut self, line: &[u8], after_blank: bool) -> Result<(), String> {
        if after_blank && !matches!(self.state.within, Within::CommandLine) {
            self.end_sample()?;
        }
        if line[0] == b'\t' { self.frame(line) } else { self.other_line(line) }
    }

    #[inline]
    fn frame(&mut self, line: &[u8]) -> Result<(), String> {
        match self.state.within {
            Within::Sample { .. } => {}
            Within::CommandLine | Within::SideRecord => return Ok(()),
            // `-F ip,sym` prints call graphs with nothing but blank lines between them.
            Within::Nothing if self.state.marked != Some(true) => {
                self.begin_sample(&Heading::default())?;
            }
            Within::Nothing => return Err(format!("the frame {} is in no sample", quote(line))),
        }
        let state = &mut self.state;
        let frame = state.frames.get(line, self.dictionary).ok_or_else(|| {
            format!("a frame must start with an address, unlike {}", quote(line.trim_ascii()))
        })?;
        if std::mem::take(&mut state.from_heading) {
            state.stack.clear();
        }
        if state.stack.len() == MAX_STACK_DEPTH {
            return Err(too_deep());
        }
        state.stack.push(frame.0);
        Ok(())
    }

    fn other_line(&mut self, line: &[u8]) -> Result<(), String> {
        let state = &mut self.state;
        if line == b"#" || line.starts_with(b"# ") {
            state.seen.comments = true;
            self.end_sample()?;
            if line.starts_with(b"# cmdline") {
                self.state.within = Within::CommandLine;
            }
            return Ok(());
        }
        if line[0] == b' ' && TRAILERS.iter().any(|start| line[1..].starts_with(start)) {
            state.seen.details = true;
            return Ok(());
        }
        let heading = Heading::parse(line);
        if let Some(kind) = heading.side_record() {
            state.seen.side_records = true;
            state.seen.lost_samples |= kind.starts_with(b"LOST");
            self.end_sample()?;
            self.state.within = Within::SideRecord;
            return Ok(());
        }
        if !heading.has_time {
            if matches!(state.within, Within::CommandLine) {
                return Ok(());
            }
            if is_source_code(line) {
                state.seen.details = true;
                return Ok(());
            }
            if let (Some(frame), Some(source)) = (state.stack.last_mut(), SourceLine::parse(line)) {
                *frame = source.locate(FrameId(*frame), self.dictionary).0;
                return Ok(());
            }
        }
        // A call graph whose tabs have become spaces.
        let is_indented = line[0] == b' ' && starts_with_address(line);
        if is_indented && !heading.is_marked() && state.marked == Some(true) {
            return self.frame(line);
        }
        let is_sample = heading.is_marked()
            || heading.has_task
            || !heading.location.is_empty()
            || heading.command.len() <= MAX_COMMAND_BYTES;
        // A message such as `Warning:` looks like an event with no other field.
        let is_bare = !heading.has_time && !heading.has_task && heading.period.is_none();
        if is_bare && state.first_bare.is_none() {
            state.first_bare = Some(quote(line));
        }
        if let Some(bare) =
            state.first_bare.as_ref().filter(|_| state.seen.times || heading.has_time)
        {
            return Err(format!("samples here have a time, and {bare} is not one of them"));
        }
        let is_like_first = state.marked.is_none_or(|marked| marked == heading.is_marked());
        if !is_sample || !is_like_first {
            return Err(format!("expected a sample or a frame, not {}", quote(line)));
        }
        self.end_sample()?;
        self.begin_sample(&heading)
    }

    fn begin_sample(&mut self, heading: &Heading) -> Result<(), String> {
        let period =
            heading.period.map_or(Some(1), whole_number).ok_or("the period is too large")?;
        let labels = self.labels(heading.command);
        let state = &mut self.state;
        let event = state.events.get(heading.event, heading.period.is_some(), self.tally)?;
        state.within = Within::Sample { event, period, labels };
        state.marked = Some(heading.is_marked());
        state.seen.times |= heading.has_time;
        state.seen.tasks |= heading.has_task;
        state.seen.details |= heading.details.len() > heading.location.len();
        state.from_heading = !heading.location.is_empty();
        if state.from_heading {
            let frame = state.frames.get(heading.location, self.dictionary);
            state.stack.extend(frame.map(|frame| frame.0));
        }
        Ok(())
    }

    fn labels(&mut self, command: &[u8]) -> LabelsId {
        if command.is_empty() {
            return LabelsId(0);
        }
        if let Some(&labels) = self.state.commands.get(command) {
            return labels;
        }
        let (key, text) = (self.dictionary.string("comm"), self.dictionary.string(command));
        let labels = self.dictionary.label_set(&mut [LabelKey { key, text, number: None }]);
        self.state.commands.insert(command.into(), labels);
        labels
    }

    #[inline]
    fn end_sample(&mut self) -> Result<(), String> {
        let state = &mut self.state;
        let Within::Sample { event, period, labels } = std::mem::take(&mut state.within) else {
            return Ok(());
        };
        let node = self.dictionary.stack(&state.stack);
        self.expansion.check_new_nodes(self.dictionary.keys().nodes.len() - self.old_nodes)?;
        state.previous_leaf = state.stack.first().copied().or(state.previous_leaf);
        state.stack.clear();
        state.events.add(event, self.dictionary.tree_row(node, labels), period, self.tally)
    }

    /// Whether the last frame stops before its module, which an earlier frame has.
    fn seems_cut(&self) -> bool {
        let keys = self.dictionary.keys();
        let key = |frame: u32| keys.frames.get(FrameId(frame));
        let (Some(&last), Some(earlier)) = (self.state.stack.last(), self.state.previous_leaf)
        else {
            return false;
        };
        let (last, earlier) = (key(last), key(earlier));
        let is_whole =
            last.module.0 != 0 || last.inlined || &keys.strings[last.name] == "[unknown]";
        earlier.module.0 != 0 && !is_whole
    }

    fn finish(&mut self) -> Result<(), String> {
        self.end_sample()?;
        let state = &self.state;
        if state.marked == Some(false) && state.frames.is_empty() {
            return Err("no sample has a time, an event or a frame".to_owned());
        }
        state.events.finish(self.tally);
        Ok(())
    }
}

/// What `-F +srccode` prints.
fn is_source_code(line: &[u8]) -> bool {
    matches!(line, [b'|', b'0'..=b'9', ..])
}
