use std::io::Read;

use profdata_core::Mode;
use profdata_core::raw::{Dictionary, FrameKey, LabelsId, Module, NodeId, StrId, Tally};

use super::names::Names;
use super::part::{Part, cost};
use super::{NEW_RUN, fields, number, split_key};
use crate::error::Place;
use crate::formats::address::set_address;
use crate::formats::{THREAD, text_labels};
use crate::reader::{Fault, Reading, RunBuilder, check_size};
use crate::text::{Lines, quote};

const NO_CALL_COST: &str = "calls= must be followed by a line of costs";

pub fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mode = reading.named_tree_mode().unwrap_or(Mode::Stacks);
    let RunBuilder { dictionary, tally, .. } = reading.run(mode);
    let state = State { positions: 1, line_field: Some(0), ..State::default() };
    let mut dump = Dump { dictionary, tally, state };
    let mut lines = Lines::new(text);
    while let Some((number, line)) = lines.next_filled()? {
        dump.line(line).map_err(|reason| Fault::at_line(number, reason))?;
    }

    let mut state = dump.state;
    if state.in_call || state.part.events.is_empty() {
        let reason = if state.in_call { NO_CALL_COST } else { "there is no events: line" };
        return Err(Fault::Invalid(Place::End, reason.to_owned()));
    }
    let lacks_totals =
        state.ends_in_totals && state.part.totals.is_none() && state.part.summary.is_none();
    state.close_part();
    if let Some(mismatch) = state.mismatch {
        reading.warn(mismatch);
    } else if lacks_totals {
        reading.warn("there are no totals at the end, so the input may be cut short");
    }
    reading.lose_if(state.has_calls, "the call edges, with their counts and inclusive costs");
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
    labels: LabelsId,
    /// The number of fields before the costs, and which of them is the line.
    positions: usize,
    line_field: Option<usize>,
    line: u64,
    rows: usize,
    /// The next costs are a call's, which the callee's own lines count already.
    in_call: bool,
    /// The last line was of the command, whose arguments may hold line breaks.
    in_command: bool,
    is_xdebug: bool,
    ends_in_totals: bool,
    has_calls: bool,
    has_jumps: bool,
    has_addresses: bool,
    mismatch: Option<String>,
}

impl State {
    fn close_part(&mut self) {
        // Xdebug's summary is the time since the start and the peak of memory, not a sum.
        let mismatch = self.part.close().filter(|_| !self.is_xdebug);
        self.mismatch = self.mismatch.take().or(mismatch);
    }
}

struct Dump<'a> {
    dictionary: &'a mut Dictionary,
    tally: &'a mut Tally,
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

    fn header(&mut self, key: &[u8], value: &[u8]) -> Result<(), String> {
        let state = &mut self.state;
        state.in_command = key == b"cmd";
        if matches!(key, b"part" | b"events")
            && (state.part.used > 0 || state.part.totals.is_some())
        {
            state.close_part();
        }
        match key {
            b"events" => {
                check_size(state.rows, self.tally.metrics().len() + fields(value).count())?;
                state.part.set_events(value, state.is_xdebug, self.tally)?;
            }
            b"thread" => state.labels = text_labels(&[(THREAD, value)], self.dictionary),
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
        let (state, dictionary) = (&mut self.state, &mut *self.dictionary);
        match key {
            b"ob" => {
                let path = state.objects.path(value, dictionary)?;
                state.frame.module = dictionary.module(Module { path, ..Module::default() });
            }
            b"fl" => {
                state.function_file = state.files.path(value, dictionary)?;
                state.frame.file = state.function_file;
            }
            b"fi" | b"fe" => state.frame.file = state.files.path(value, dictionary)?,
            b"fn" => {
                state.frame.name = state.functions.function(value, dictionary)?;
                let name = dictionary.keys().strings[state.frame.name].as_bytes();
                state.address =
                    name.starts_with(b"0x").then(|| number(name)).flatten().unwrap_or(0);
                state.frame.file = state.function_file;
            }
            // The target of a call or a jump may define a name that is used later.
            b"cob" => _ = state.objects.resolve(value, dictionary)?,
            b"cfi" | b"cfl" | b"jfi" => _ = state.files.resolve(value, dictionary)?,
            b"cfn" | b"jfn" | b"frfn" => _ = state.functions.function(value, dictionary)?,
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
        for at in 0..state.positions {
            let text = fields.next().ok_or("the line lacks a position")?;
            let moved = position(text, state.line)
                .ok_or_else(|| format!("{} is no position", quote(text)))?;
            if state.line_field == Some(at) {
                state.line = moved;
            }
        }
        let is_call = std::mem::take(&mut state.in_call);
        let mut row = None;
        for (at, text) in fields.enumerate() {
            let event = state
                .part
                .events
                .get_mut(at)
                .ok_or("the line has more costs than there are events")?;
            let value = cost(text)?;
            if is_call || value == 0 {
                continue;
            }
            let row = *row.get_or_insert_with(|| {
                let line = state.line_field.and_then(|_| state.line.try_into().ok()).unwrap_or(0);
                let node = if state.frame.name == StrId(0) {
                    NodeId::ROOT
                } else {
                    let mut frame = FrameKey { line, ..state.frame };
                    set_address(&mut frame, state.address, self.dictionary);
                    let frame = self.dictionary.frame(frame);
                    self.dictionary.child(NodeId::ROOT, frame)
                };
                self.dictionary.tree_row(node, state.labels)
            });
            event.sum = event.sum.saturating_add(value);
            self.tally.add(row, event.column, value);
            state.part.used = state.part.used.max(at + 1);
        }
        state.rows = state.rows.max(row.map_or(0, |row| self.tally.touch(row) + 1));
        check_size(state.rows, self.tally.metrics().len())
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
