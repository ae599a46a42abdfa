//! V8's CPU profiles in a trace: a `Profile` event on the sampled thread, and `ProfileChunk` events
//! that each have some of its nodes and samples. A `CpuProfile` event has a whole profile.

use std::collections::BTreeMap;

use serde::de::Error as _;

use super::event::Event;
use super::ids::{Ids, Scoped};
use super::sampled::{Sampled, Timeline};
use crate::formats::cpuprofile::nodes::{Nodes, Record};
use crate::reader::{Counted, RunBuilder};
use crate::text::Series;
use crate::text::json::{Cursor, Error, Number, Whole, once};

#[derive(Default)]
struct ChunkDeltas {
    micros: Vec<i64>,
    /// The deltas that are not whole microseconds: each one's place in `micros`, and nanoseconds.
    others: Vec<(usize, i64)>,
}

impl ChunkDeltas {
    fn read(cursor: &mut Cursor) -> Result<ChunkDeltas, Error> {
        let mut others = Vec::new();
        let micros = cursor.numbers(
            |micros| micros,
            |cursor, at| {
                let nanos = cursor.value::<Number>()?.micros_as_nanos().map_err(Error::custom)?;
                others.extend((nanos % 1000 != 0).then_some((at, nanos)));
                Ok(nanos / 1000)
            },
        )?;
        Ok(ChunkDeltas { micros, others })
    }
}

/// What an event has of a profile.
#[derive(Default)]
pub struct Data<'a> {
    nodes: Option<Vec<Record<'a>>>,
    samples: Option<Vec<i64>>,
    deltas: Option<ChunkDeltas>,
    start: Option<Number>,
    end: Option<Number>,
    source: Option<Source>,
}

/// Who started a profile, in the order in which DevTools prefers them.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Internal,
    Inspector,
    #[default]
    Other,
}

impl<'a> Data<'a> {
    pub fn read_args(cursor: &mut Cursor<'a>) -> Result<Data<'a>, Error> {
        let mut data = None;
        cursor.members(|cursor, key| match key {
            b"data" if cursor.peek() != Some(b'n') => once(&mut data, key, Data::read(cursor)?),
            _ => cursor.skip().map(drop),
        })?;
        Ok(data.unwrap_or_default())
    }

    /// Producers put each member either in `data` or in its `cpuProfile`.
    fn read(cursor: &mut Cursor<'a>) -> Result<Data<'a>, Error> {
        let (mut outer, mut inner) = (Data::default(), None);
        cursor.members(|cursor, key| match key {
            _ if cursor.peek() == Some(b'n') => cursor.skip().map(drop),
            b"cpuProfile" => once(&mut inner, key, cursor.nested(Data::read)?),
            b"nodes" => once(&mut outer.nodes, key, cursor.value()?),
            b"samples" => {
                let id = |cursor: &mut Cursor, _| Ok(cursor.value::<Whole<i64>>()?.0);
                once(&mut outer.samples, key, cursor.numbers(|id| id, id)?)
            }
            b"timeDeltas" => once(&mut outer.deltas, key, ChunkDeltas::read(cursor)?),
            b"startTime" => once(&mut outer.start, key, cursor.value()?),
            b"endTime" => once(&mut outer.end, key, cursor.value()?),
            b"source" => cursor.skip().map(|text| {
                outer.source = match text {
                    b"\"Internal\"" => Some(Source::Internal),
                    b"\"Inspector\"" => Some(Source::Inspector),
                    _ => None,
                }
            }),
            _ => cursor.skip().map(drop),
        })?;
        let inner = inner.unwrap_or_default();
        Ok(Data {
            nodes: inner.nodes.or(outer.nodes),
            samples: inner.samples.or(outer.samples),
            deltas: inner.deltas.or(outer.deltas),
            start: inner.start.or(outer.start),
            end: inner.end.or(outer.end),
            source: outer.source,
        })
    }
}

/// A chunk's first delta counts from the last sample of the chunk before it in time.
struct Chunk {
    time: Option<i64>,
    samples: usize,
}

#[derive(Default)]
struct Profile {
    thread: Scoped,
    source: Source,
    start: Option<i64>,
    end: Option<i64>,
    nodes: Nodes,
    /// Both are in the order of the file.
    timeline: Timeline,
    chunks: Counted<Vec<Chunk>>,
}

impl Profile {
    /// Puts the chunks in order of time, as they mostly are already.
    fn sort_chunks(&mut self) {
        if self.chunks.is_sorted_by_key(|chunk| chunk.time) {
            return;
        }
        let Timeline { nodes, deltas, .. } = std::mem::take(&mut self.timeline);
        let (mut samples, mut chunks) =
            (nodes.iter().zip(deltas.iter()), Counted::<Vec<_>>::default());
        for chunk in &*self.chunks {
            let mut part = [Series::default(), Series::default()];
            for (id, delta) in samples.by_ref().take(chunk.samples) {
                part[0].push(id);
                part[1].push(delta);
            }
            chunks.push((chunk.time, part));
        }
        chunks.sort_by_key(|&(time, _)| time);
        for (_, [ids, deltas]) in chunks {
            ids.iter().for_each(|id| self.timeline.nodes.push(id));
            deltas.iter().for_each(|delta| self.timeline.deltas.push(delta));
        }
    }
}

#[derive(Default)]
pub struct Profiles {
    /// By id. A whole profile may have none, and is told apart by a serial number.
    profiles: Counted<BTreeMap<(Scoped, usize), Profile>>,
}

impl Profiles {
    /// Whether this event is a profile or a part of one.
    pub fn takes(phase: u8, event: &Event) -> bool {
        match event.name() {
            b"Profile" | b"ProfileChunk" => phase == b'P',
            b"CpuProfile" => event.has_arg(b"\"cpuProfile\""),
            _ => false,
        }
    }

    pub fn add(
        &mut self,
        event: &mut Event,
        line: u64,
        ids: &mut Ids,
        run: &mut RunBuilder,
    ) -> Result<(), String> {
        let data = match event.data.take() {
            Some(data) => *data,
            None => Data::read_args(&mut Cursor::new(event.args()))
                .map_err(|error| format!("in the `args` of a profile's event: {error}"))?,
        };
        let serial = if event.name() == b"CpuProfile" { self.profiles.len() + 1 } else { 0 };
        let thread = ids.scoped(event.pid, event.tid);
        let key = (ids.scoped(event.pid, event.id.or(event.id2)), serial);
        let profile =
            self.profiles.entry(key).or_insert_with(|| Profile { thread, ..Profile::default() });
        // Chunks come from the profiler's own thread.
        if event.name() == b"Profile" {
            profile.thread = thread;
        }
        let nanos = |time: Option<Number>| time.map(Number::micros_as_nanos).transpose();
        profile.start = nanos(data.start)?.or(profile.start);
        profile.source = data.source.unwrap_or(profile.source);
        profile.end = nanos(data.end)?.or(profile.end);
        for record in data.nodes.unwrap_or_default() {
            profile.nodes.add_record(record, line, run)?;
        }

        let samples = data.samples.unwrap_or_default();
        let ChunkDeltas { micros: deltas, others } = data.deltas.unwrap_or_default();
        if samples.len() != deltas.len() {
            let (samples, deltas) = (samples.len(), deltas.len());
            return Err(format!("a chunk has {samples} samples and {deltas} timeDeltas"));
        }
        if !samples.is_empty() {
            let timeline = &mut profile.timeline;
            timeline.nodes.extend(&samples);
            let mut done = 0;
            for (at, nanos) in others {
                timeline.deltas.extend(&deltas[done..at]);
                timeline.deltas.push(nanos);
                done = at + 1;
            }
            timeline.deltas.extend(&deltas[done..]);
            profile.chunks.push(Chunk { time: event.time().ok(), samples: samples.len() });
        }
        Ok(())
    }

    /// Drops each profile that ran at the same time as a preferred one of its thread, since both
    /// sampled the same work. Returns their number.
    pub fn drop_overlapping(&mut self) -> usize {
        let mut profiles =
            Vec::from_iter(self.profiles.values_mut().filter(|it| !it.chunks.is_empty()));
        profiles.sort_by_key(|profile| (profile.source, profile.start));
        // The end of each kept profile, by its thread and start.
        let (mut kept, mut dropped) = (BTreeMap::new(), 0);
        for profile in profiles {
            let (thread, Some(start)) = (profile.thread, profile.start) else { continue };
            let end = start.saturating_add(profile.timeline.deltas.clock().max(0));
            let before = kept.range((thread, i64::MIN)..(thread, end)).next_back();
            if before.is_some_and(|(_, &other_end)| other_end > start) {
                profile.chunks.clear();
                dropped += 1;
            } else {
                kept.insert((thread, start), end);
            }
        }
        dropped
    }

    /// The profiles that have samples.
    pub fn into_sampled(self) -> impl Iterator<Item = Sampled> {
        self.profiles
            .into_iter()
            .map(|(_, profile)| profile)
            .filter(|it| !it.chunks.is_empty())
            .map(|mut profile| {
                let bounds = profile.end.zip(profile.start);
                let end = bounds.map(|(end, start)| i128::from(end) - i128::from(start));
                profile.sort_chunks();
                let timeline = Timeline { end, ..profile.timeline };
                Sampled {
                    nodes: profile.nodes,
                    threads: Counted::from_iter([(profile.thread, timeline)]),
                }
            })
    }
}
