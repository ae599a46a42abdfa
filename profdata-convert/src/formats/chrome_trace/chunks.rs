//! V8's CPU profiles in a trace: a `Profile` event on the sampled thread, and `ProfileChunk` events
//! that each have some of its nodes and samples. A `CpuProfile` event has a whole profile.

use std::collections::BTreeMap;

use profdata_core::raw::Held;
use serde::Deserialize;

use super::Event;
use super::ids::{Ids, Scoped};
use super::sampled::{Sampled, Timeline};
use crate::formats::cpuprofile::nodes::{Nodes, Record};
use crate::formats::cpuprofile::timeline::Deltas;
use crate::reader::RunBuilder;
use crate::text::Series;
use crate::text::json::{Number, Whole};

#[derive(Deserialize)]
struct Args<'a> {
    #[serde(borrow)]
    data: Option<Data<'a>>,
}

/// Producers put each of these members either in `data` or in its `cpuProfile`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    #[serde(borrow)]
    cpu_profile: Option<Box<Data<'a>>>,
    nodes: Option<Vec<Record<'a>>>,
    samples: Option<Vec<Whole<i64>>>,
    time_deltas: Option<Vec<Number>>,
    start_time: Option<Number>,
    end_time: Option<Number>,
}

/// A chunk's first delta counts from the last sample of the chunk before it in time.
struct Chunk {
    time: Option<i64>,
    samples: Series,
    deltas: Deltas,
}

#[derive(Default)]
struct Profile {
    thread: Scoped,
    start: Option<i64>,
    end: Option<i64>,
    nodes: Nodes,
    chunks: Vec<Chunk>,
}

#[derive(Default)]
pub struct Profiles {
    /// By id. A whole profile may have none, and is told apart by a serial number.
    profiles: BTreeMap<(Scoped, usize), Profile>,
    held: Held,
}

impl Profiles {
    /// Whether this event is a profile or a part of one.
    pub fn takes(phase: u8, event: &Event) -> bool {
        match event.name() {
            b"Profile" | b"ProfileChunk" => phase == b'P',
            b"CpuProfile" => event.args().contains("\"cpuProfile\""),
            _ => false,
        }
    }

    pub fn add(
        &mut self,
        event: &Event,
        line: u64,
        ids: &mut Ids,
        run: &mut RunBuilder,
    ) -> Result<(), String> {
        let args: Args = serde_json::from_str(event.args())
            .map_err(|error| format!("in the `args` of a profile's event: {error}"))?;
        let mut outer = args.data.unwrap_or_default();
        let inner = *outer.cpu_profile.take().unwrap_or_default();

        let serial = if event.name() == b"CpuProfile" { self.profiles.len() + 1 } else { 0 };
        let thread = ids.scoped(event.pid, event.tid);
        let key = (ids.scoped(event.pid, event.id.or(event.id2)), serial);
        let profile = self.profiles.entry(key).or_insert_with(|| {
            self.held.add(4 * size_of::<Profile>());
            Profile { thread, ..Profile::default() }
        });
        // Chunks come from the profiler's own thread.
        if event.name() == b"Profile" {
            profile.thread = thread;
        }
        let nanos = |time: Option<Number>| time.map(Number::micros_as_nanos).transpose();
        profile.start = nanos(inner.start_time.or(outer.start_time))?.or(profile.start);
        profile.end = nanos(inner.end_time.or(outer.end_time))?.or(profile.end);
        for record in inner.nodes.or(outer.nodes).unwrap_or_default() {
            profile.nodes.add_record(record, line, run)?;
        }

        let samples = inner.samples.or(outer.samples).unwrap_or_default();
        let deltas = inner.time_deltas.or(outer.time_deltas).unwrap_or_default();
        if samples.len() != deltas.len() {
            let (samples, deltas) = (samples.len(), deltas.len());
            return Err(format!("a chunk has {samples} samples and {deltas} timeDeltas"));
        }
        if !samples.is_empty() {
            let time = event.time().ok();
            let mut chunk = Chunk { time, samples: Series::default(), deltas: Deltas::default() };
            for (id, delta) in samples.into_iter().zip(deltas) {
                chunk.samples.push(id.0);
                chunk.deltas.push(delta.micros_as_nanos()?);
            }
            self.held.add(2 * size_of::<Chunk>());
            profile.chunks.push(chunk);
        }
        Ok(())
    }

    /// The profiles that have samples.
    pub fn into_sampled(self) -> impl Iterator<Item = Sampled> {
        self.profiles.into_values().filter(|it| !it.chunks.is_empty()).map(|mut profile| {
            let bounds = profile.end.zip(profile.start);
            let end = bounds.map(|(end, start)| i128::from(end) - i128::from(start));
            let mut timeline = Timeline { end, ..Timeline::default() };
            profile.chunks.sort_by_key(|chunk| chunk.time);
            for chunk in profile.chunks {
                for (id, delta) in chunk.samples.iter().zip(chunk.deltas.iter()) {
                    timeline.nodes.push(id);
                    timeline.weights.push(1);
                    timeline.deltas.push(delta);
                }
            }
            Sampled { nodes: profile.nodes, threads: [(profile.thread, timeline)].into() }
        })
    }
}
