//! The Firefox Profiler's JSON, Gecko's or processed, as from samply.
//!
//! A Gecko profile is one process, with its children in `processes`. A processed profile has all
//! threads in one list. Members come in any order, so a process's tables are packed as they are
//! read, and become stacks when it ends. Markers, the bulk of a file, are not kept.

mod interval;
mod libraries;
mod location;
mod meta;
mod stacks;
mod symbols;
mod table;
mod thread;

use std::io::Read;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use meta::Meta;
use profdata_core::{Mode, Period};
use stacks::{Anomalies, Context, Tables};
pub use symbols::SUFFIX as SYMBOLS_SUFFIX;
use symbols::Symbols;
use thread::Thread;

use crate::format::Codec;
use crate::formats::cpuprofile::sample_metrics;
use crate::reader::{Counted, Fault, Interner, Reader, Reading};
use crate::text::json::{Json, head_keys};

pub const CODEC: Codec = Codec { reader: Reader::text("firefox", recognises, read), writer: None };

fn recognises(head: &[u8]) -> bool {
    head_keys(head).any(|key| {
        matches!(
            (key.top, key.depth, key.name),
            (b"meta", 2, b"preprocessedProfileVersion" | b"stackwalk" | b"markerSchema")
                | (b"libs", 3, b"breakpadId")
                | (
                    b"threads" | b"shared" | b"processes",
                    _,
                    b"stackTable" | b"frameTable" | b"funcTable" | b"stringArray"
                )
        )
    })
}

/// A profile whose object has not ended.
#[derive(Default)]
struct Process {
    meta: Meta,
    shared: Tables,
    threads: Option<Counted<Vec<Thread>>>,
}

/// What all processes have in common.
#[derive(Default)]
struct Recording {
    /// Each thread may repeat the same strings, and most of them belong to markers.
    texts: Interner,
    symbols: Symbols,
    anomalies: Anomalies,
    has_samples: bool,
    has_allocations: bool,
    is_rounded: bool,
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let (mut json, mut recording) = (Json::new(text), Recording::default());
    let (mut process, mut parents) = (Process::default(), Counted::from(Vec::new()));
    recording.symbols = Symbols::beside(reading, &mut recording.texts)?;
    json.expect(b'{')?;
    loop {
        let mut in_children = false;
        match json.next_key()?.as_deref() {
            Some("processes") => {
                json.expect(b'[')?;
                in_children = true;
            }
            Some(key) => process.read_member(key, &mut json, &mut recording.texts)?,
            None => {
                let parent = parents.pop();
                if parent.is_none() {
                    json.required(process.threads.as_ref(), "threads")?;
                }
                recording.add(process, reading)?;
                let Some(parent) = parent else { break };
                (process, in_children) = (parent, true);
            }
        }
        if in_children && json.next_item()? {
            json.expect(b'{')?;
            let child = Process { meta: process.meta, ..Process::default() };
            parents.push(std::mem::replace(&mut process, child));
        }
    }
    json.finish()?;
    recording.finish(reading);
    Ok(())
}

impl Process {
    fn read_member(
        &mut self,
        key: &str,
        json: &mut Json,
        texts: &mut Interner,
    ) -> Result<(), Fault> {
        match key {
            "meta" => self.meta.read(json),
            "threads" => {
                let threads = self.threads.get_or_insert_default();
                json.each(|json| {
                    let thread = Thread::read(json, texts)?;
                    if (thread.samples.has_rows || thread.has_allocations)
                        && !thread.is_cpu_track(texts)
                    {
                        threads.push(thread);
                    }
                    Ok(())
                })
            }
            "shared" => json.members(|json, key| self.shared.read_member(key, json, texts)),
            "libs" => self.shared.read_member(key, json, texts),
            _ => json.skip(),
        }
    }
}

impl Recording {
    fn add(&mut self, process: Process, reading: &mut Reading) -> Result<(), Fault> {
        let Process { meta, shared, threads } = process;
        let threads = threads.unwrap_or_default();
        let interval = interval::of(&threads, meta.interval);
        // samply, whose samples have weights, writes a CPU use of 0 if it knows none.
        let knows_cpu = threads.iter().any(|it| !it.samples.has("weight") || it.has_cpu_use());
        let context = Context { shared: &shared, texts: &self.texts, symbols: &self.symbols, meta };
        let mut shared_stacks = HashMap::new();
        for thread in threads {
            self.has_allocations |= thread.has_allocations;
            if !thread.samples.has_rows {
                continue;
            }
            self.has_samples = true;
            let mode = thread.weight.mode();
            let run = &mut reading.run(mode);
            let mut intern = |it: &Tables| it.intern(&context, run, &mut self.anomalies);
            let stacks = match shared_stacks.entry(mode) {
                _ if thread.tables.stacks.has_rows => &intern(&thread.tables)?,
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(first) => first.insert(intern(&shared)?),
            };
            self.is_rounded |= thread.add_samples(stacks, interval, knows_cpu, &self.texts, run)?;
            if let (Some(interval), thread::Weight::Samples) = (interval, thread.weight) {
                run.metadata().set_period(Period::new(interval, "time", "nanoseconds"));
            }
        }
        Ok(())
    }

    fn finish(self, reading: &mut Reading) {
        let Anomalies { frames, without_symbol, has_flags } = self.anomalies;
        if !self.has_samples {
            sample_metrics(&mut reading.run(Mode::TimeFlame));
        }
        if without_symbol > frames / 2 {
            reading.warn(format_args!(
                "{without_symbol} of {frames} frames have no symbol; to get them, record with \
                 `samply record --unstable-presymbolicate`, or download it from the Firefox Profiler"
            ));
        }
        for (happened, message) in [
            (self.has_allocations, "its allocations are skipped, and only its samples are read"),
            (self.is_rounded, "weights with a fraction are rounded, once summed for each stack"),
            (has_flags, "in this version of the format, only the names of frames are read"),
        ] {
            if happened {
                reading.warn(message);
            }
        }
        reading.lose_if(self.has_samples, "the order of the samples");
        reading.lose_if(self.has_samples, "any markers, counters, categories and CPU use");
    }
}
