use std::io::Read;

use profdata_core::Mode;

use super::graph::{Graph, Identity, Site};
use super::names::Names;
use super::part::{Part, cost};
use super::{NEW_RUN, fields, number, split_key, xdebug};
use crate::error::Place;
use crate::formats::call_graph::JOINED;
use crate::formats::thread_labels;
use crate::reader::{
    Fault, FrameId, FrameKey, LabelsId, Reading, RunBuilder, StackId, StrId, check_size,
};
use crate::text::{Lines, quote};

const TOO_MANY_COSTS: &str = "the line has more costs than there are events";
const NO_CALL_COST: &str = "calls= must be followed by a line of costs";

pub fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mode = reading.named_tree_mode().unwrap_or(Mode::Stacks);
    let state = State { positions: 1, line_field: Some(0), ..State::default() };
    let (graph, calls) = Default::default();
    let mut dump = Dump { run: reading.run(mode), graph, calls, labels: LabelsId::NONE, state };
    let mut lines = Lines::new(text);
    while let Some((number, line)) = lines.next_filled()? {
        dump.line(line).map_err(|reason| Fault::at_line(number, reason))?;
    }

    dump.flush_calls().map_err(|reason| Fault::Invalid(Place::End, reason))?;
    let Dump { mut run, graph, mut state, .. } = dump;
    if state.in_call || state.part.events.is_empty() {
        let reason = if state.in_call { NO_CALL_COST } else { "there is no events: line" };
        return Err(Fault::Invalid(Place::End, reason.to_owned()));
    }
    if graph
        .add_to(&mut run, state.marks_nesting)
        .map_err(|reason| Fault::Invalid(Place::End, reason))?
    {
        reading.warn(JOINED);
    }
    // Callgrind begins with a summary and ends with totals. The others end with a summary.
    let lacks_totals = state.ends_in_totals && state.part.totals.is_none();
    let has_summary = state.part.summary.is_some();
    state.close_part();
    match state.mismatch {
        Some((mismatch, true)) if state.ends_in_totals => reading.cut_short(mismatch)?,
        _ if lacks_totals && !has_summary => reading.cut_short("there are no totals at the end")?,
        Some((mismatch, _)) => reading.warn(mismatch),
        None => {}
    }
    reading.lose_if(state.has_calls, "the counts of calls");
    reading.lose_if(state.has_jumps, "the counts of jumps");
    reading.lose_if(state.has_addresses, "the addresses of instructions");
    Ok(())
}

#[derive(Default)]
struct State {
    part: Part,
    objects: Names,
    files: Names,
    functions: Names,
    /// Where the next cost belongs.
    frame: FrameKey,
    /// The function's own file, while `frame` has that of inlined code.
    function_file: StrId,
    /// The address that stands for the name of a function without a symbol, or 0.
    address: u64,
    object: StrId,
    /// The function's number in the graph, once it has a cost.
    function: Option<u32>,
    /// The target of the next call, as far as it is not that of the caller.
    callee_object: Option<StrId>,
    callee_file: Option<StrId>,
    callee_name: (StrId, bool),
    /// Whether the function was running already when it was called, and whether any was.
    is_nested: bool,
    marks_nesting: bool,
    /// The number of fields before the costs, and which of them is the line.
    positions: usize,
    line_field: Option<usize>,
    line: u64,
    /// With `--dump-bbs=yes` the one position is an offset in a block, and `ln=` gives the line.
    in_blocks: bool,
    /// The next costs are a call's, which the callee's own lines count already.
    in_call: bool,
    /// The last line was of the command, whose arguments may hold line breaks.
    in_command: bool,
    is_xdebug: bool,
    ends_in_totals: bool,
    has_calls: bool,
    has_jumps: bool,
    has_addresses: bool,
    mismatch: Option<(String, bool)>,
}

impl State {
    fn close_part(&mut self) {
        // Xdebug's summary is the time since the start and the peak of memory, not a sum.
        let mismatch = self.part.close().filter(|_| !self.is_xdebug);
        self.mismatch = self.mismatch.take().or(mismatch);
    }
}

struct Dump<'a> {
    run: RunBuilder<'a>,
    graph: Graph,
    calls: xdebug::Calls,
    labels: LabelsId,
    state: State,
}

impl Dump<'_> {
    fn line(&mut self, line: &[u8]) -> Result<(), String> {
        let line = line.trim_ascii_start();
        let keyed = split_key(line);
        match (line[0], keyed) {
            (b'#', _) => Ok(()),
            (_, Some(_)) if self.state.in_call => Err(NO_CALL_COST.to_owned()),
            (_, Some((key, b':', value))) => self.header(key, value),
            _ if self.state.in_command && self.state.part.events.is_empty() => Ok(()),
            (_, Some((key, _, value))) => self.specification(key, value),
            (b'0'..=b'9' | b'+' | b'-' | b'*', _) => self.costs(line),
            _ if line.starts_with(NEW_RUN) => Ok(()),
            _ => Err(format!("expected costs, key=value or key: value, not {}", quote(line))),
        }
    }

    fn flush_calls(&mut self) -> Result<(), String> {
        let metrics = Vec::from_iter(self.state.part.events.iter().map(|event| event.metric));
        self.calls.flush(&mut self.run, &metrics)
    }

    fn header(&mut self, key: &[u8], value: &[u8]) -> Result<(), String> {
        if key == b"events" {
            self.flush_calls()?;
        }
        let state = &mut self.state;
        state.in_command = key == b"cmd";
        if matches!(key, b"part" | b"events")
            && (state.part.used > 0 || state.part.totals.is_some())
        {
            state.close_part();
        }
        match key {
            b"events" => {
                check_size(self.graph.sites(), self.graph.metrics() + fields(value).count())?;
                state.part.set_events(value, state.is_xdebug, &mut self.run, &mut self.graph)?;
            }
            b"thread" => {
                let thread = String::from_utf8_lossy(value);
                (self.labels, state.function) = (thread_labels(&thread, &mut self.run), None);
            }
            b"event" => state.part.describe_event(value),
            b"summary" => state.part.summary = Some(stated_costs(value)?),
            b"totals" => state.part.totals = Some(stated_costs(value)?),
            b"positions" => {
                state.positions = fields(value).count();
                state.line_field = fields(value).position(|field| field == b"line");
                state.has_addresses |= fields(value).any(|field| field != b"line");
                let is_known = |field: &[u8]| matches!(field, b"instr" | b"bb" | b"line");
                if !(1..=3).contains(&state.positions) || !fields(value).all(is_known) {
                    return Err(format!(
                        "the positions are instr, bb and line, not {}",
                        quote(value)
                    ));
                }
            }
            b"creator" => {
                state.is_xdebug = value.starts_with(b"xdebug");
                state.ends_in_totals = state.is_xdebug || value.starts_with(b"callgrind-");
            }
            // Cachegrind names no creator, and is known by how it starts.
            b"desc" => state.ends_in_totals |= value.starts_with(b"I1 cache"),
            b"version" if !matches!(value, [b'0' | b'1'] | [b'0' | b'1', b'.', ..]) => {
                return Err(format!("only version 1 is known, not {}", quote(value)));
            }
            // The format lets a producer add keys, and none of them holds a cost.
            _ => {}
        }
        Ok(())
    }

    fn specification(&mut self, key: &[u8], value: &[u8]) -> Result<(), String> {
        let (state, run) = (&mut self.state, &mut self.run);
        if matches!(key, b"ob" | b"fl" | b"fn") {
            state.function = None;
        }
        match key {
            b"ob" => {
                let path = state.objects.path(value, run)?;
                state.object = path;
                state.frame.module = run.module(path, StrId::EMPTY);
            }
            b"fl" => {
                state.function_file = state.files.path(value, run)?;
                state.frame.file = state.function_file;
            }
            b"fi" | b"fe" => state.frame.file = state.files.path(value, run)?,
            b"fn" => {
                (state.frame.name, state.is_nested) = state.functions.function(value, run)?;
                state.marks_nesting |= state.is_nested;
                let name = run.text(state.frame.name).as_bytes();
                state.address =
                    name.starts_with(b"0x").then(|| number(name)).flatten().unwrap_or(0);
                state.frame.file = state.function_file;
            }
            // Valgrind refers to objects and to callers that it never names.
            b"cob" => state.callee_object = state.objects.path(value, run).ok(),
            b"frfn" => _ = state.functions.function(value, run),
            b"cfi" | b"cfl" => state.callee_file = Some(state.files.path(value, run)?),
            b"cfn" => state.callee_name = state.functions.function(value, run)?,
            // The target of a jump may define a name that is used later.
            b"jfi" => _ = state.files.resolve(value, run)?,
            b"jfn" => _ = state.functions.function(value, run)?,
            b"bb" => (state.in_blocks, state.has_addresses) = (true, true),
            b"ln" => {
                state.line = number(value).ok_or_else(|| format!("{} is no line", quote(value)))?;
                state.in_blocks = true;
            }
            b"calls" => {
                let count = fields(value).next().and_then(number);
                count.ok_or_else(|| {
                    format!("calls= must start with a count, not {}", quote(value))
                })?;
                (state.in_call, state.has_calls) = (true, true);
            }
            b"jump" | b"jcnd" => state.has_jumps = true,
            b"rec" => {}
            _ => return Err(format!("the key {} is unknown", quote(key))),
        }
        Ok(())
    }

    fn costs(&mut self, line: &[u8]) -> Result<(), String> {
        let state = &mut self.state;
        if state.part.events.is_empty() {
            return Err("costs come before the events: line".to_owned());
        }
        let mut fields = fields(line);
        for at in 0..if state.in_blocks { 1 } else { state.positions } {
            let text = fields.next().ok_or("the line lacks a position")?;
            let moved = position(text, state.line)
                .ok_or_else(|| format!("{} is no position", quote(text)))?;
            if state.line_field == Some(at) && !state.in_blocks {
                state.line = moved;
            }
        }
        let is_call = std::mem::take(&mut state.in_call);
        if state.is_xdebug && state.part.events.len() <= xdebug::EVENTS {
            return self.xdebug_costs(fields, is_call);
        }
        let callee = is_call.then(|| self.callee());
        let mut site = None;
        for (at, text) in fields.enumerate() {
            let events = &mut self.state.part.events;
            let event = events.get_mut(at).ok_or(TOO_MANY_COSTS)?;
            let (value, metric, column) = (cost(text)?, event.metric, event.column);
            if value == 0 {
                continue;
            }
            if !is_call {
                event.sum = event.sum.saturating_add(value);
                self.state.part.used = self.state.part.used.max(at + 1);
            }
            if self.state.frame.name != StrId::EMPTY {
                let site = *site.get_or_insert_with(|| self.site(callee));
                self.graph.add(site, column, value);
            } else if !is_call {
                let row = self.run.stack_row(StackId::ROOT, self.labels);
                self.run.add(row, metric, value);
            }
        }
        check_size(self.graph.sites(), self.graph.metrics())
    }

    fn xdebug_costs<'t>(
        &mut self,
        fields: impl Iterator<Item = &'t [u8]>,
        is_call: bool,
    ) -> Result<(), String> {
        let mut costs = [0; xdebug::EVENTS];
        for (at, text) in fields.enumerate() {
            self.state.part.events.get(at).ok_or(TOO_MANY_COSTS)?;
            costs[at] = cost(text)?.try_into().map_err(|_| "a cost is past 64 bits")?;
        }
        let frame = self.frame(self.state.frame.file, self.state.line);
        match is_call {
            true => self.calls.add_call(frame, self.state.callee_name.0),
            false => self.calls.add_block(frame, costs),
        }
        Ok(())
    }

    fn callee(&mut self) -> (u32, bool) {
        let state = &mut self.state;
        let (name, is_nested) = state.callee_name;
        let object = state.callee_object.take().unwrap_or(state.object);
        let file = state.callee_file.take().unwrap_or(state.frame.file);
        (self.graph.function(Identity { labels: self.labels, object, file, name }, None), is_nested)
    }

    fn frame(&mut self, file: StrId, line: u64) -> FrameId {
        let line = self.state.line_field.and_then(|_| line.try_into().ok()).unwrap_or(0);
        let mut frame = FrameKey { file, line, ..self.state.frame };
        self.run.set_address(&mut frame, self.state.address);
        self.run.keyed_frame(frame)
    }

    fn site(&mut self, callee: Option<(u32, bool)>) -> usize {
        let State { object, function_file: file, is_nested, .. } = self.state;
        let function = self.state.function.unwrap_or_else(|| {
            let identity =
                Identity { labels: self.labels, object, file, name: self.state.frame.name };
            let frame = self.frame(file, 0);
            self.graph.function(identity, Some(frame))
        });
        self.state.function = Some(function);
        let frame = self.frame(self.state.frame.file, self.state.line);
        self.graph.site(Site { function, is_nested, frame, callee })
    }
}

fn stated_costs(text: &[u8]) -> Result<Vec<i128>, String> {
    check_size(1, fields(text).count())?;
    fields(text).map(cost).collect()
}

/// A position is absolute, or relative to that of the line before.
fn position(text: &[u8], previous: u64) -> Option<u64> {
    match text {
        b"*" => Some(previous),
        [b'+', step @ ..] => Some(previous.wrapping_add(number(step)?)),
        [b'-', step @ ..] => Some(previous.wrapping_sub(number(step)?)),
        _ => number(text),
    }
}
