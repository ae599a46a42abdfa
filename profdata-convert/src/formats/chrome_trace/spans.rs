//! The events that have a duration: `B`, `E`, `X`, and clang's `b` and `e`.

use std::collections::BTreeMap;

use profdata_core::{Metric, Mode, Unit};

use super::event::{Event, nanos};
use super::ids::{Ids, Scoped};
use super::thread::{Anomalies, Thread, add_self_times};
use crate::reader::{Counted, Fault, Reading, RunBuilder};

#[derive(Default)]
pub struct Spans {
    threads: Counted<BTreeMap<Scoped, Thread>>,
    /// The latest time of any event in the trace.
    pub last_time: Option<i64>,
    /// How many spans began, less the empty `X` events.
    pub count: u64,
    anomalies: Anomalies,
    without_duration: u64,
    has_args: bool,
    has_summaries: bool,
}

impl Spans {
    /// Other producers' `b` and `e` are asynchronous work, which does not nest within a thread.
    /// clang's have the id 0, and their name as their category.
    pub fn takes(phase: u8, event: &Event) -> bool {
        let is_clangs = || {
            event.id.is_some_and(|id| *id.id() == *b"0")
                && event.cat.is_some_and(|cat| cat.unquoted() == event.name())
        };
        matches!(phase, b'B' | b'E' | b'X') || (matches!(phase, b'b' | b'e') && is_clangs())
    }

    pub fn add(
        &mut self,
        phase: u8,
        event: &Event,
        ids: &mut Ids,
        run: &mut RunBuilder,
    ) -> Result<(), String> {
        let (name, args) = (event.name(), event.args());
        if name.starts_with(b"Total ") && event.has_arg(b"\"avg ms\"") {
            self.has_summaries = true;
            return Ok(());
        }
        self.has_args = self.has_args || args.contains(&b':');
        let time = event.time()?;
        self.last_time = self.last_time.max(Some(time));
        let thread = self.threads.entry(ids.scoped(event.pid, event.tid)).or_default();
        self.count += u64::from(matches!(phase, b'B' | b'b'));
        match phase {
            b'B' => thread.begin(time, run.named_frame(name)),
            b'E' => thread.end(time, event.name.is_some().then(|| run.named_frame(name))),
            b'b' => thread.begin_pair(time, run.named_frame(name)),
            b'e' => thread.end_pair(time, &mut self.anomalies),
            _ => match event.dur.map(nanos).transpose()? {
                // What Chrome and Perfetto write for an event that had not finished.
                None | Some(-1000) => self.without_duration += 1,
                Some(..0) => return Err("`dur` is negative".to_owned()),
                Some(duration) => {
                    let end = time.checked_add(duration).ok_or("the time is too large")?;
                    self.last_time = self.last_time.max(Some(end));
                    self.count += u64::from(duration > 0);
                    thread.complete(time, end, run.named_frame(name));
                }
            },
        }
        Ok(())
    }

    /// Adds the self time of each span.
    pub fn add_to(mut self, reading: &mut Reading, ids: &Ids) -> Result<(), Fault> {
        let pids = || self.threads.keys().map(|[pid, _]| pid);
        reading.lose_if(!self.threads.is_empty(), "when each event happened");
        reading.lose_if(pids().next() != pids().next_back(), super::PROCESSES);
        reading.lose_if(self.has_args, "the arguments of the events");
        reading.lose_if(self.has_summaries, "clang's `Total` summaries");

        let mut run = reading.run(Mode::TimeFlame);
        let time = run.metric(&Metric::new("time", Unit::NANOSECONDS));
        for (id, thread) in self.threads {
            let spans = thread.into_spans(self.last_time.unwrap_or(0), &mut self.anomalies);
            add_self_times(
                &spans,
                (ids.labels(id, &mut run), time),
                &mut run,
                &mut self.anomalies,
            )?;
        }
        for (count, what) in [
            (self.anomalies.never_begun, "E events with no B, which are skipped"),
            (self.anomalies.never_ended, "B events with no E, which last until the trace ends"),
            (
                self.anomalies.overlapping,
                "events that overlap without nesting, which are cut to fit",
            ),
            (self.without_duration, "X events with no duration, which are skipped"),
        ] {
            if count > 0 {
                reading.warn(format_args!("{what}: {count}"));
            }
        }
        Ok(())
    }
}
