//! Trace events. `B`, `E` and `X` events nest by time within each thread.

mod thread;

use std::collections::BTreeMap;
use std::io::Read;

use profdata_core::raw::{Dictionary, Held, StrId};
use profdata_core::{Metric, Mode, Unit};
use serde::Deserialize;
use serde_json::value::RawValue;
use thread::{Doubts, Span, Thread};

use crate::format::Codec;
use crate::formats::{THREAD, text_labels};
use crate::reader::{Fault, Reader, Reading, RunBuilder};
use crate::text::json::{Json, Number, Text, head_keys};

pub const CODEC: Codec =
    Codec { reader: Reader::text("chrome-trace", recognises, read), writer: None };

fn recognises(head: &[u8]) -> bool {
    head_keys(head)
        .any(|key| matches!((key.top, key.depth, key.name), (b"traceEvents", ..) | (b"", 2, b"ph")))
}

/// Times stay raw, because events that are not counted may hold anything in them.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow)]
    ph: Option<Text<'a>>,
    name: Option<Text<'a>>,
    pid: Option<&'a RawValue>,
    tid: Option<&'a RawValue>,
    ts: Option<&'a RawValue>,
    dur: Option<&'a RawValue>,
    args: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct ThreadName<'a> {
    #[serde(borrow)]
    name: Text<'a>,
}

#[derive(Default)]
struct Trace {
    /// The texts of pids, tids and threads' names.
    ids: Dictionary,
    threads: BTreeMap<[StrId; 2], Thread>,
    names: BTreeMap<[StrId; 2], StrId>,
    last_time: Option<i64>,
    has_args: bool,
    has_other_events: bool,
    has_summaries: bool,
    without_duration: u64,
    held: Held,
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let expansion = reading.expansion;
    let RunBuilder { dictionary, tally, .. } = reading.run(Mode::TimeFlame);
    let time = tally.column(&Metric::new("time", Unit::NANOSECONDS));
    let mut trace = Trace::default();
    let mut json = Json::new(text);
    if json.take(b'{')? {
        let mut events = None;
        while let Some(key) = json.next_key()? {
            match key.as_str() {
                "traceEvents" => events = Some(trace.read_events(&mut json, dictionary)?),
                _ => json.skip()?,
            }
        }
        json.required(events, "traceEvents")?;
    } else {
        trace.read_events(&mut json, dictionary)?;
    }
    json.finish()?;

    let (thread_count, mut doubts) = (trace.threads.len(), Doubts::default());
    let pids = || trace.threads.keys().map(|[pid, _]| pid);
    let has_processes = pids().next() != pids().next_back();
    for (id, thread) in trace.threads {
        let name = &trace.ids.keys().strings[*trace.names.get(&id).unwrap_or(&id[1])];
        let labels = text_labels(&[(THREAD, name.as_bytes())], dictionary);
        let spans = thread.into_spans(trace.last_time.unwrap_or(0), &mut doubts);
        thread::self_times(&spans, labels, dictionary, &mut doubts, expansion, |row, nanos| {
            tally.add(row, time, nanos)
        })?;
    }
    for (count, what) in [
        (doubts.never_begun, "E events with no B, which are skipped"),
        (doubts.never_ended, "B events with no E, which last until the trace ends"),
        (doubts.overlapping, "events that overlap without nesting, which are cut to fit"),
        (trace.without_duration, "X events with no duration, which are skipped"),
    ] {
        if count > 0 {
            reading.warn(format_args!("{what}: {count}"));
        }
    }
    if thread_count == 0 && trace.has_other_events {
        reading.warn("there are no B, E or X events, and only those are counted");
    }
    reading.lose_if(thread_count > 0, "when each event happened");
    reading.lose_if(has_processes, "the division into processes");
    reading.lose_if(trace.has_args, "the arguments of the events");
    reading.lose_if(trace.has_other_events, "events other than B, E and X");
    reading.lose_if(trace.has_summaries, "clang's `Total` summaries");
    Ok(())
}

impl Trace {
    /// The format lets the array end in a comma, and lack its `]`, so that it can be appended to.
    fn read_events(&mut self, json: &mut Json, dictionary: &mut Dictionary) -> Result<(), Fault> {
        json.expect(b'[')?;
        while json.peek()?.is_some() && json.next_item()? {
            if json.peek()?.is_none() || json.take(b']')? {
                break;
            }
            let line = json.line();
            self.add(json.value()?, dictionary).map_err(|reason| Fault::at_line(line, reason))?;
        }
        Ok(())
    }

    fn thread_id(&mut self, event: &Event) -> [StrId; 2] {
        [event.pid, event.tid].map(|raw| self.ids.string(raw.map_or("", unquoted)))
    }

    fn name_thread(&mut self, event: &Event) {
        if event.name.as_ref().is_some_and(|name| *name.0 == *b"thread_name")
            && let Some(args) = event.args
            && let Ok(ThreadName { name }) = serde_json::from_str(args.get())
            && !name.0.is_empty()
        {
            let id = self.thread_id(event);
            if self.names.insert(id, self.ids.string(name.0)).is_none() {
                self.held.add(4 * size_of::<[StrId; 3]>());
            }
        }
    }

    fn add(&mut self, event: Event, dictionary: &mut Dictionary) -> Result<(), String> {
        let nanos = |raw| Number::parse(raw)?.micros_as_nanos();
        let phase = match event.ph.as_ref().map(|phase| &*phase.0) {
            Some(&[phase @ (b'B' | b'E' | b'X')]) => phase,
            Some(b"M") => {
                self.name_thread(&event);
                return Ok(());
            }
            Some([_]) => {
                self.has_other_events = true;
                self.last_time = self.last_time.max(event.ts.and_then(|raw| nanos(raw).ok()));
                return Ok(());
            }
            Some(_) => return Err("`ph` must be one character".to_owned()),
            // Some producers end with `{}`, to have something after the last comma.
            None if event.name.is_none() && event.ts.is_none() => return Ok(()),
            None => return Err("missing field `ph`".to_owned()),
        };
        let name = event.name.as_ref().map_or(&b"(unnamed)"[..], |name| &name.0);
        let args = event.args.map_or("{}", RawValue::get);
        if name.starts_with(b"Total ") && args.contains("\"avg ms\"") {
            self.has_summaries = true;
            return Ok(());
        }
        self.has_args = self.has_args || args.contains(':');
        let start = nanos(event.ts.ok_or("missing field `ts`")?)?;
        self.last_time = self.last_time.max(Some(start));
        let id = self.thread_id(&event);
        let thread = self.threads.entry(id).or_insert_with(|| {
            self.held.add(4 * size_of::<Thread>());
            Thread::default()
        });
        // Sorting takes half as much again.
        self.held.add(size_of::<Span>() * 3 / 2);
        match phase {
            b'B' => thread.begin(start, dictionary.bare_frame(name)),
            b'E' => thread.end(start),
            _ => match event.dur.map(nanos).transpose()? {
                // What Chrome and Perfetto write for an event that had not finished.
                None | Some(-1000) => self.without_duration += 1,
                Some(..0) => return Err("`dur` is negative".to_owned()),
                Some(duration) => {
                    let end = start.checked_add(duration).ok_or("the time is too large")?;
                    self.last_time = self.last_time.max(Some(end));
                    thread.complete(start, end, dictionary.bare_frame(name));
                }
            },
        }
        Ok(())
    }
}

/// `7` and `"7"` are one id.
fn unquoted(id: &RawValue) -> &str {
    id.get().trim_matches('"')
}
