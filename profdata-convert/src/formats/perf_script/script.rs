//! Follows the lines of the text, and adds each sample as it ends.

use hashbrown::HashMap;
use profdata_core::limits::MAX_STACK_DEPTH;

use super::events::{Event, Events};
use super::frames::{Frames, SourceLine, UNKNOWN, inherit_module, starts_with_address};
use super::heading::Heading;
use crate::error::Place;
use crate::formats::THREAD;
use crate::reader::{Counted, Fault, FrameId, LabelKey, LabelsId, RunBuilder, too_deep};
use crate::text::{quote, whole_number};

/// The kernel cuts the name of a command to this length.
const MAX_COMMAND_BYTES: usize = 15;
/// How registers and instructions begin when they follow a call graph.
const TRAILERS: [&[u8]; 3] = [b"ABI:", b"ilen:", b"insn:"];

/// What the input has that the user should hear of.
#[derive(Default)]
pub struct Seen {
    pub times: bool,
    pub tasks: bool,
    pub frames: bool,
    pub details: bool,
    pub comments: bool,
    pub side_records: bool,
    pub lost_samples: bool,
    /// A sample whose first frame names its module.
    modules: bool,
    /// The number of the last line, and whether the frame that ends the text stops before its
    /// module.
    end: (u64, bool),
}

impl Seen {
    pub fn add(&mut self, other: &Seen) {
        self.times |= other.times;
        self.tasks |= other.tasks;
        self.frames |= other.frames;
        self.details |= other.details;
        self.comments |= other.comments;
        self.side_records |= other.side_records;
        self.lost_samples |= other.lost_samples;
        self.modules |= other.modules;
        self.end = self.end.max(other.end);
    }

    pub fn seems_cut(&self) -> bool {
        self.modules && self.end.1
    }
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
    /// By a heading's `owner`: of those without a thread, and of those with one.
    labels: [Counted<HashMap<Counted<Vec<u8>>, LabelsId>>; 2],
    seen: Seen,
    within: Within,
    /// Whether samples have a time or an event, as the first one shows.
    marked: Option<bool>,
    /// The first heading with no time, task or period, quoted.
    first_bare: Option<String>,
    /// The sample's frames, leaf first.
    stack: Vec<u32>,
    /// How many frames at the end of `stack` have no module, and the address that they share.
    inlined: (usize, u64),
    /// Whether `stack` comes from the heading, so that a call graph replaces it.
    from_heading: bool,
    /// The number of the last line that was not blank.
    line: u64,
}

pub struct Script<'a> {
    run: RunBuilder<'a>,
    state: State,
}

impl<'a> Script<'a> {
    pub fn new(run: RunBuilder<'a>) -> Script<'a> {
        Script { run, state: State::default() }
    }

    /// Prepares for lines from further on in an input whose samples have times and these events.
    pub fn resume(&mut self, events: &Events) -> Result<(), Fault> {
        self.state.events = Events::joined([events], &mut self.run)?;
        (self.state.marked, self.state.seen.times) = (Some(true), true);
        Ok(())
    }

    pub fn events(&self) -> &Events {
        &self.state.events
    }

    pub fn has_times(&self) -> bool {
        self.state.seen.times
    }

    /// Takes the next line that is not blank.
    #[inline]
    pub fn add_line(&mut self, number: u64, line: &[u8]) -> Result<(), Fault> {
        let after_blank = std::mem::replace(&mut self.state.line, number) + 1 != number;
        self.line(line, after_blank).map_err(|reason| Fault::at_line(number, reason))
    }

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
        let printed = state.frames.get(line, &mut self.run).ok_or_else(|| {
            format!("a frame must start with an address, unlike {}", quote(line.trim_ascii()))
        })?;
        if std::mem::take(&mut state.from_heading) {
            state.stack.clear();
        }
        if state.stack.len() == MAX_STACK_DEPTH {
            return Err(too_deep());
        }
        let inlined = if state.inlined.1 == printed.address { state.inlined.0 } else { 0 };
        if printed.has_module && inlined > 0 {
            let first = state.stack.len() - inlined;
            inherit_module(&mut state.stack[first..], printed.frame, &mut self.run);
        }
        state.inlined = (if printed.has_module { 0 } else { inlined + 1 }, printed.address);
        state.stack.push(printed.frame.0);
        Ok(())
    }

    fn other_line(&mut self, line: &[u8]) -> Result<(), String> {
        let state = &mut self.state;
        if is_comment(line) {
            state.seen.comments = true;
            self.end_sample()?;
            if line.starts_with(b"# cmdline") {
                self.state.within = Within::CommandLine;
            }
            return Ok(());
        }
        if is_trailer(line) {
            state.seen.details = true;
            return Ok(());
        }
        let heading = Heading::parse(line);
        let side_record = is_decoder_error(line).then_some(&b"LOST"[..]).or(heading.side_record());
        if let Some(kind) = side_record {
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
                *frame = source.locate(FrameId(*frame), &mut self.run).0;
                return Ok(());
            }
        }
        // A call graph whose tabs have become spaces, or were trimmed away.
        let is_in_sample = matches!(state.within, Within::Sample { .. });
        let is_frame = || {
            line[0] == b' ' && starts_with_address(line) || is_in_sample && is_trimmed_frame(line)
        };
        if !heading.is_marked() && state.marked == Some(true) && is_frame() {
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
        let labels = self.labels(heading);
        let state = &mut self.state;
        let event =
            state.events.get(heading.event, heading.period.is_some(), state.line, &mut self.run)?;
        state.within = Within::Sample { event, period, labels };
        state.marked = Some(heading.is_marked());
        state.seen.times |= heading.has_time;
        state.seen.tasks |= heading.has_task;
        state.seen.details |= heading.details.len() > heading.location.len();
        state.from_heading = !heading.location.is_empty();
        if state.from_heading {
            let frame = state.frames.get(heading.location, &mut self.run);
            state.stack.extend(frame.map(|printed| printed.frame.0));
        }
        Ok(())
    }

    fn labels(&mut self, heading: &Heading) -> LabelsId {
        let known = &mut self.state.labels[usize::from(!heading.thread.is_empty())];
        if let Some(&labels) = known.get(heading.owner) {
            return labels;
        }
        let labels = [("comm", heading.command), (THREAD, heading.thread)];
        let present = labels.into_iter().filter(|(_, value)| !value.is_empty());
        let mut labels = Vec::from_iter(present.map(|(key, value)| LabelKey {
            key: self.run.string(key),
            text: self.run.string(value),
            number: None,
        }));
        let labels = self.run.keyed_labels(&mut labels);
        known.insert(heading.owner.to_vec().into(), labels);
        labels
    }

    #[inline]
    fn end_sample(&mut self) -> Result<(), String> {
        let state = &mut self.state;
        let Within::Sample { event, period, labels } = std::mem::take(&mut state.within) else {
            return Ok(());
        };
        let node = self.run.stack(&state.stack);
        let has_module = |&leaf: &u32| self.run.frame_key(FrameId(leaf)).module.0 != 0;
        state.seen.modules = state.seen.modules || state.stack.first().is_some_and(has_module);
        state.stack.clear();
        state.inlined.0 = 0;
        let row = self.run.stack_row(node, labels);
        self.state.events.add(event, row, period, &mut self.run)
    }

    pub fn finish(mut self) -> Result<(Events, Seen), Fault> {
        let last = self.state.stack.last().map(|&frame| self.run.frame_key(FrameId(frame)));
        let lacks_module = last.is_some_and(|last| {
            last.module.0 == 0 && !last.inlined && self.run.text(last.name) != UNKNOWN
        });
        let at_end = |reason| Fault::Invalid(Place::End, reason);
        self.end_sample().map_err(at_end)?;
        let State { events, frames, mut seen, marked, line, .. } = self.state;
        (seen.frames, seen.end) = (!frames.is_empty(), (line, lacks_module));
        if marked == Some(false) && !seen.frames {
            return Err(at_end("no sample has a time, an event or a frame".to_owned()));
        }
        Ok((events, seen))
    }
}

/// Whether this is a sample's first line with a time, which parses the same in any context.
pub fn begins_timed_sample(line: &[u8]) -> bool {
    line[0] != b'\t' && !is_comment(line) && !is_trailer(line) && Heading::parse(line).has_time
}

/// An address, a symbol and a module, with no indent.
pub fn is_trimmed_frame(line: &[u8]) -> bool {
    line.ends_with(b")") && starts_with_address(line)
}

/// What the decoders of Intel PT and CoreSight print where their trace has a gap.
fn is_decoder_error(line: &[u8]) -> bool {
    let starts: [&[u8]; 2] = [b"instruction trace error type ", b"unknown AUX error type "];
    starts.iter().any(|start| line.trim_ascii_start().starts_with(start))
}

fn is_comment(line: &[u8]) -> bool {
    line == b"#" || line.starts_with(b"# ")
}

fn is_trailer(line: &[u8]) -> bool {
    line[0] == b' ' && TRAILERS.iter().any(|start| line[1..].starts_with(start))
}

/// What `-F +srccode` prints.
fn is_source_code(line: &[u8]) -> bool {
    matches!(line, [b'|', b'0'..=b'9', ..])
}
