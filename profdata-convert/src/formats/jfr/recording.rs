//! Adds chunks to the runs, and tells the user what they held that the runs do not.

use std::collections::BTreeMap;
use std::time::Duration;

use profdata_core::{Metric, Mode, Unit};

use super::chunks::{HEADER_BYTES, Header};
use super::cursor::{ChunkFault, Cursor};
use super::events::{Events, Sampler};
use super::pools::Pools;
use super::settings::Settings;
use super::stacks::Stacks;
use super::types::Types;
use crate::reader::{Fault, MetricId, Reading, RunBuilder};

const MODES: [Mode; 2] = [Mode::TimeFlame, Mode::HeapFlameAllocated];
/// Events with stacks that are never read, and that can be all that a recording was made for.
const UNREAD: [&str; 8] = [
    "jdk.NativeMethodSample",
    "jdk.JavaMonitorEnter",
    "jdk.MethodTrace",
    "jdk.OldObjectSample",
    "jdk.ThreadPark",
    "profiler.LiveObject",
    "profiler.NativeLock",
    "profiler.Span",
];

/// What is known of the chunks so far.
#[derive(Default)]
pub struct Recording {
    /// The modes that were sampled, even if no sample came of it.
    modes: Vec<Mode>,
    start_nanos: Option<i64>,
    duration_nanos: u64,
    /// How many events were read as samples.
    read: u64,
    /// Counts by name: of events in `UNREAD`, and of samples that gave way to another sampler's.
    unread: BTreeMap<&'static str, u64>,
    displaced: BTreeMap<String, u64>,
    has_truncated: bool,
    mixes_clocks: bool,
}

impl Recording {
    /// Adds the chunk that is `start` bytes into the input.
    pub fn add(
        &mut self,
        header: &Header,
        chunk: &[u8],
        start: u64,
        reading: &mut Reading,
    ) -> Result<(), Fault> {
        let fault = |damage: ChunkFault| damage.in_chunk_at(start);
        let types = Types::read(Cursor::new(chunk, header.metadata_at)).map_err(fault)?;
        let mut pools = Pools::new(chunk, &types, reading.budget());
        let mut events =
            Events::read(Cursor::new(chunk, HEADER_BYTES), &mut pools, reading.named_mode())
                .map_err(fault)?;
        let settings = Settings::read(&events.settings, &pools).map_err(fault)?;

        for mode in MODES {
            // An enabled sampler counts even with no events, or an idle chunk would fall back to
            // another.
            let ran = |each: &Sampler| settings.is_enabled(*each) || events.has(*each, &types);
            let Some(sampler) = Sampler::of_mode(mode).into_iter().find(ran) else { continue };
            if !self.modes.contains(&mode) {
                self.modes.push(mode);
            }
            self.count_samples(mode, sampler, &types, &events, reading);
            if !reading.wants(mode) {
                continue;
            }
            let ((mut run, metric), mut stacks) = (open(reading, mode), Stacks::new(&pools));
            for (site, sum) in events.take_sums(sampler) {
                let row = stacks.row(site, &mut run).map_err(fault)?;
                run.add(row, metric, sum);
                run.check_memory().map_err(|reason| Fault::at_byte(start, reason))?;
            }
            self.has_truncated |= stacks.has_truncated;
            self.mixes_clocks |= sampler == Sampler::Execution && settings.mixes_clocks();
            let longest = run.metadata().period().map_or(0, |period| period.value());
            if let Some(period) = settings.period(sampler).filter(|new| new.value() > longest) {
                run.metadata().set_period(period);
            }
        }
        for name in UNREAD {
            if let Some(count) = types.named(name).map(|of| events.counts[of]).filter(|n| *n > 0) {
                *self.unread.entry(name).or_default() += count;
            }
        }
        self.start_nanos = self.start_nanos.into_iter().chain([header.start_nanos]).min();
        self.duration_nanos = self.duration_nanos.saturating_add(header.duration_nanos);
        Ok(())
    }

    fn count_samples(
        &mut self,
        mode: Mode,
        chosen: Sampler,
        types: &Types,
        events: &Events,
        reading: &mut Reading,
    ) {
        for (each, count) in types.all.iter().zip(&events.counts).filter(|(_, count)| **count > 0) {
            match Sampler::of_event(&each.name) {
                Some(sampler) if sampler == chosen => self.read += count,
                Some(sampler)
                    if Sampler::of_mode(mode).contains(&sampler) && reading.wants(mode) =>
                {
                    *self.displaced.entry(each.name.to_string()).or_default() += count;
                }
                _ => {}
            }
        }
    }

    pub fn finish(mut self, reading: &mut Reading) {
        // An empty run lets a recording of one mode merge with those that have the named one.
        self.modes.extend(reading.named_mode().filter(|mode| MODES.contains(mode)));
        if self.modes.is_empty() {
            self.modes.push(Mode::TimeFlame);
        }
        for mode in self.modes {
            let (mut run, _) = open(reading, mode);
            run.metadata().set_duration(Duration::from_nanos(self.duration_nanos));
            if let Some(start) = self.start_nanos {
                run.metadata().set_start_nanos(start);
            }
        }
        for (name, count) in self.displaced {
            reading.warn(format_args!(
                "{count} {name} events are left out, since the preferred kind of sample was also recorded"
            ));
        }
        reading.lose_if(true, "the times of samples, and events other than samples");
        for (name, count) in self.unread {
            // The JDK's default settings record a few of most, which are not worth a warning.
            if count > self.read || name.starts_with("profiler.") {
                reading.warn(format_args!(
                    "{count} {name} events are left out: only execution and allocation samples are read"
                ));
            }
        }
        if self.mixes_clocks {
            reading
                .warn("its execution samples are of both the CPU and the wall clock, and add up");
        }
        if self.has_truncated {
            reading.warn(
                "some stacks lack their outer frames, and are under [truncated]; \
                 record with -XX:FlightRecorderOptions:stackdepth=2048",
            );
        }
    }
}

fn open<'a>(reading: &'a mut Reading, mode: Mode) -> (RunBuilder<'a>, MetricId) {
    let mut run = reading.run(mode);
    let metric = run.metric(&match mode {
        Mode::TimeFlame => Metric::new("samples", Unit::COUNT),
        _ => Metric::new("space", Unit::BYTES),
    });
    (run, metric)
}
