//! Trace events. Where a trace has stack samples, they are the profile. Otherwise it is the events
//! that have a duration, which nest by time within each thread.

mod chunks;
mod event;
mod ids;
mod sampled;
mod spans;
mod stack_frames;
mod thread;

use std::collections::BTreeSet;
use std::io::Read;

use chunks::Profiles;
use event::Event;
use ids::Ids;
use profdata_core::Mode;
use serde::Deserialize;
use spans::Spans;
use stack_frames::StackSamples;

use crate::format::Codec;
use crate::reader::{Fault, Reader, Reading, RunBuilder};
use crate::text::json::{Cursor, Json, Text, head_keys};

pub const CODEC: Codec =
    Codec { reader: Reader::text("chrome-trace", recognises, read), writer: None };

const PROCESSES: &str = "the division into processes";

fn recognises(head: &[u8]) -> bool {
    head_keys(head).any(|key| {
        matches!(
            (key.top, key.depth, key.name),
            (b"traceEvents" | b"stackFrames", ..) | (b"", 2, b"ph") | (b"samples", 3, b"sf")
        )
    })
}

#[derive(Deserialize)]
struct ThreadName<'a> {
    #[serde(borrow)]
    name: Text<'a>,
}

#[derive(Default)]
struct Trace {
    ids: Ids,
    spans: Spans,
    profiles: Profiles,
    stack_samples: StackSamples,
    has_other_events: bool,
    /// How many asynchronous spans and `P` samples were skipped.
    skipped: u64,
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let (mut trace, mut json) = (Trace::default(), Json::new(text));
    let run = &mut reading.run(Mode::TimeFlame);
    if json.peek()? == Some(b'{') {
        let mut content = None;
        json.members(|json, key| {
            let Trace { ids, stack_samples, .. } = &mut trace;
            match (key, json.peek()?) {
                ("traceEvents", _) => content = Some(trace.read_events(json, run)?),
                ("samples", Some(b'[')) => content = Some(stack_samples.read_samples(json, ids)?),
                ("stackFrames", Some(b'{')) => stack_samples.read_frames(json, ids, run)?,
                _ => json.skip()?,
            }
            Ok(())
        })?;
        json.required(content, "traceEvents")?;
    } else {
        trace.read_events(&mut json, run)?;
    }
    json.finish()?;
    trace.add_to(reading)
}

impl Trace {
    /// The format lets the array end in a comma, and lack its `]`, so that it can be appended to.
    fn read_events(&mut self, json: &mut Json, run: &mut RunBuilder) -> Result<(), Fault> {
        json.expect(b'[')?;
        while json.peek()?.is_some() && json.next_item()? {
            if json.peek()?.is_none() || json.take(b']')? {
                break;
            }
            let line = json.line();
            self.add(&mut json.decode(Event::read)?, line, run)
                .map_err(|reason| Fault::at_line(line, reason))?;
        }
        Ok(())
    }

    fn add(&mut self, event: &mut Event, line: u64, run: &mut RunBuilder) -> Result<(), String> {
        let phase = match event.ph.as_ref().map(|phase| &*phase.0) {
            Some(&[phase]) => phase,
            Some(_) => return Err("`ph` must be one character".to_owned()),
            // Some producers end with `{}`, to have something after the last comma.
            None if event.name.is_none() && event.ts.is_none() => return Ok(()),
            None => return Err("missing field `ph`".to_owned()),
        };
        if Profiles::takes(phase, event) {
            return self.profiles.add(event, line, &mut self.ids, run);
        }
        if Spans::takes(phase, event) {
            return self.spans.add(phase, event, &mut self.ids, run);
        }
        if phase != b'M' {
            self.has_other_events = true;
            self.skipped += u64::from(matches!(phase, b'b' | b'S' | b'P'));
            self.spans.last_time = self.spans.last_time.max(event.time().ok());
        } else if event.name() == b"thread_name"
            && let Ok(ThreadName { name }) = Cursor::new(event.args()).value()
            && !name.0.is_empty()
        {
            let thread = self.ids.scoped(event.pid, event.tid);
            self.ids.name_thread(thread, &name.0);
        }
        Ok(())
    }

    fn add_to(mut self, reading: &mut Reading) -> Result<(), Fault> {
        if let dropped @ 1.. = self.profiles.drop_overlapping() {
            reading.warn(format_args!(
                "profiles that overlap another of their thread, which are skipped: {dropped}"
            ));
        }
        let (mut pids, mut missing, spans) = (BTreeSet::new(), 0, self.spans.count);
        let all = self.profiles.into_sampled().chain([self.stack_samples.sampled]);
        for sampled in all.filter(|sampled| !sampled.threads.is_empty()) {
            pids.extend(sampled.threads.keys().map(|&[pid, _]| pid));
            missing += sampled.add_to(&mut reading.run(Mode::TimeFlame), &self.ids)?;
        }
        if pids.is_empty() {
            self.spans.add_to(reading, &self.ids)?;
            if spans == 0 && self.has_other_events {
                reading
                    .warn("there are no B, E or X events or samples, and only those are counted");
            } else if self.skipped > spans {
                let skipped = self.skipped;
                reading
                    .warn(format_args!("asynchronous and P events, which are skipped: {skipped}"));
            }
            reading.lose_if(self.has_other_events, "events other than B, E and X");
            return Ok(());
        }
        if spans > 0 {
            reading.warn(format_args!(
                "the stack samples are the profile, so events with a duration are skipped: {spans}"
            ));
        }
        if missing > 0 {
            reading
                .warn(format_args!("frames that the trace lacks, shown as (unknown): {missing}"));
        }
        reading.lose_if(true, "the order of the samples");
        reading.lose_if(pids.len() > 1, PROCESSES);
        reading.lose_if(spans > 0 || self.has_other_events, "events other than samples");
        Ok(())
    }
}
