//! Adds chunks to the runs, and tells the user what they held that the runs do not.

use std::collections::BTreeMap;
use std::time::Duration;

use profdata_core::{Metric, Mode, Period, Unit};

use super::chunks::{HEADER_BYTES, Header};
use super::cursor::{ChunkFault, Cursor};
use super::events::{Events, Sum};
use super::first_samples::FirstSamples;
use super::pools::Pools;
use super::samplers::{MODES, SAMPLERS, Sampler};
use super::settings::Settings;
use super::stacks::Stacks;
use super::types::Types;
use crate::reader::{Counted, Fault, MetricId, Reading, RowId, RunBuilder};

/// Events with stacks that are never read, and that can be all that a recording was made for.
const UNREAD: [&str; 2] = ["jdk.MethodTrace", "profiler.Span"];
/// A chunk that begins further than this from the end of the one before is of another recording.
const LONGEST_GAP_NANOS: u64 = 1_000_000_000;

/// What is known of the chunks so far.
#[derive(Default)]
pub struct Recording {
    /// The modes that were sampled, even if no sample came of it.
    modes: Vec<Mode>,
    start_nanos: Option<i64>,
    end_nanos: i64,
    duration_nanos: u64,
    first_samples: FirstSamples,
    /// By sampler, the nanoseconds between its samples in the last chunk that told them.
    periods: [Option<i64>; SAMPLERS],
    /// Whether some samples of time have no known period, and whether any has one.
    lacks_period: bool,
    has_period: bool,
    has_native: bool,
    /// The live objects. Each dump of a recording lists them anew, so only its last list counts.
    live: Counted<Vec<(RowId, Sum)>>,
    has_sizes: bool,
    /// How many events were read as samples.
    read: u64,
    /// Counts of the events that were left out, by name and reason.
    left_out: BTreeMap<(String, LeftOut), u64>,
    has_truncated: bool,
    mixes_clocks: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LeftOut {
    Displaced,
    Unasked(Mode),
    Unread,
}

/// One chunk, once its events are added up.
struct Chunk<'a> {
    header: &'a Header,
    /// Its offset in the input.
    start: u64,
    pools: &'a Pools<'a>,
    settings: Settings<'a>,
    events: Events,
}

impl Chunk<'_> {
    /// An enabled sampler counts even with no events, or an idle chunk would fall back to another.
    fn ran(&self, sampler: Sampler) -> bool {
        self.settings.is_enabled(sampler) || self.events.has(sampler, self.pools.types)
    }

    fn samplers(&self, mode: Mode) -> Vec<Sampler> {
        let chosen = Sampler::of_mode(mode).iter().copied().find(|&it| self.ran(it));
        chosen.into_iter().chain(Sampler::beside(mode).filter(|&it| self.ran(it))).collect()
    }

    fn nanos(&self, ticks: i128) -> i128 {
        ticks.saturating_mul(1_000_000_000) / i128::from(self.header.ticks_per_second.max(1))
    }
}

impl Recording {
    /// Adds the chunk that is `start` bytes into the input.
    pub fn add(
        &mut self,
        header: &Header,
        bytes: &[u8],
        start: u64,
        reading: &mut Reading,
    ) -> Result<(), Fault> {
        if header.start_nanos.abs_diff(self.end_nanos) > LONGEST_GAP_NANOS {
            (self.first_samples, self.periods) = Default::default();
            self.add_live(reading);
        }
        let fault = |damage: ChunkFault| damage.in_chunk_at(start);
        let types = Types::read(Cursor::new(bytes, header.metadata_at)).map_err(fault)?;
        let (mut pools, named) =
            (Pools::new(bytes, &types, reading.budget()), reading.named_mode());
        let events = Events::read(
            Cursor::new(bytes, HEADER_BYTES),
            &mut pools,
            named,
            &mut self.first_samples,
        );
        let events = events.map_err(fault)?;
        let settings = Settings::read(&events.settings, &pools).map_err(fault)?;
        let mut chunk = Chunk { header, start, pools: &pools, settings, events };

        // The JDK's stock settings record a few waits and old objects whatever the recording is for.
        let is_stock = types.named("profiler.Log").is_none();
        let has_samples =
            MODES[..2].iter().any(|it| self.modes.contains(it) || !chunk.samplers(*it).is_empty());
        for mode in MODES {
            let is_unasked =
                is_stock && has_samples && MODES[2..].contains(&mode) && named != Some(mode);
            let samplers = if is_unasked { Vec::new() } else { chunk.samplers(mode) };
            if !samplers.is_empty() && !self.modes.contains(&mode) {
                self.modes.push(mode);
            }
            if named.is_none_or(|named| named == mode) {
                let reason = if is_unasked { LeftOut::Unasked(mode) } else { LeftOut::Displaced };
                self.count_events(&chunk, mode, &samplers, reason);
            }
            if !samplers.is_empty() && reading.wants(mode) {
                let mut run = reading.run(mode);
                samplers
                    .into_iter()
                    .try_for_each(|it| self.add_sums(&mut chunk, mode, it, &mut run))?;
            }
        }
        for name in UNREAD {
            if let Some(count @ 1..) = types.named(name).map(|of| chunk.events.counts[of]) {
                *self.left_out.entry((name.to_owned(), LeftOut::Unread)).or_default() += count;
            }
        }
        self.start_nanos = self.start_nanos.into_iter().chain([header.start_nanos]).min();
        self.end_nanos = header.start_nanos.saturating_add_unsigned(header.duration_nanos);
        self.duration_nanos = self.duration_nanos.saturating_add(header.duration_nanos);
        Ok(())
    }

    fn count_events(&mut self, chunk: &Chunk, mode: Mode, read: &[Sampler], reason: LeftOut) {
        let counts = chunk.pools.types.all.iter().zip(&chunk.events.counts);
        for (each, &count) in counts.filter(|(_, count)| **count > 0) {
            match Sampler::of_event(&each.name).filter(|sampler| sampler.is_of(mode)) {
                Some(sampler) if read.contains(&sampler) => self.read += count,
                Some(_) => {
                    *self.left_out.entry((each.name.to_string(), reason)).or_default() += count
                }
                None => {}
            }
        }
    }

    fn add_sums(
        &mut self,
        chunk: &mut Chunk,
        mode: Mode,
        sampler: Sampler,
        run: &mut RunBuilder,
    ) -> Result<(), Fault> {
        let (sums, mut stacks) =
            (chunk.events.take_sums(sampler), Stacks::new(chunk.pools, sampler));
        let period = chunk.settings.period(sampler);
        let nanos =
            period.as_ref().filter(|it| it.unit() == Unit::NANOSECONDS.name()).map(Period::value);
        let nanos = nanos.or(self.periods[sampler as usize]);
        self.periods[sampler as usize] = nanos;
        if mode == Mode::TimeFlame {
            let is_timed = nanos.is_some() || sampler == Sampler::CpuTime;
            self.has_period |= is_timed;
            self.lacks_period |= !is_timed && !sums.is_empty();
            self.has_native |= sampler == Sampler::Native;
            self.mixes_clocks |= sampler == Sampler::Execution && chunk.settings.mixes_clocks();
        } else if mode == Mode::HeapFlameRetained && !sums.is_empty() {
            self.live.clear();
        }
        let longest = run.metadata().period().map_or(0, Period::value);
        if let Some(period) =
            period.filter(|new| new.value() > longest && sampler != Sampler::Native)
        {
            run.metadata().set_period(period);
        }

        let metrics = metrics(mode, run);
        for (key, sum) in sums {
            let row = stacks.row(key, run).map_err(|damage| damage.in_chunk_at(chunk.start))?;
            let (count, amount) = (i128::from(sum.count), sum.amount);
            let time = count * i128::from(nanos.unwrap_or(0));
            let mut add = |first: usize, values: &[i128]| {
                metrics[first..]
                    .iter()
                    .zip(values)
                    .for_each(|(&metric, &value)| run.add(row, metric, value));
            };
            match sampler {
                Sampler::Execution | Sampler::WallClock => add(0, &[count, time]),
                Sampler::CpuTime => add(0, &[count, chunk.nanos(amount)]),
                Sampler::Native => add(2, &[time, count]),
                Sampler::Allocation | Sampler::Tlab | Sampler::Malloc => add(0, &[amount]),
                Sampler::LiveObject | Sampler::OldObject => self.live.push((row, sum)),
                Sampler::Lock | Sampler::Park => add(0, &[chunk.nanos(amount), count]),
            }
            run.check_memory().map_err(|reason| Fault::at_byte(chunk.start, reason))?;
        }
        self.has_truncated |= stacks.has_truncated;
        let old =
            chunk.pools.types.named("jdk.OldObjectSample").map(|of| &chunk.pools.types.all[of]);
        let is_sized =
            old.is_some_and(|it| it.fields.iter().any(|field| *field.name == "objectSize"));
        self.has_sizes |= sampler == Sampler::LiveObject || is_sized;
        Ok(())
    }

    fn add_live(&mut self, reading: &mut Reading) {
        for (row, Sum { count, amount }) in std::mem::take(&mut self.live) {
            reading.run(Mode::HeapFlameRetained).add_all(row, [amount, count.into()]);
        }
    }

    pub fn finish(mut self, reading: &mut Reading) {
        self.add_live(reading);
        // An empty run lets a recording of one mode merge with those that have the named one.
        let named = reading.named_mode().filter(|mode| MODES.contains(mode));
        self.modes.extend(named.filter(|mode| !self.modes.contains(mode)));
        if self.modes.is_empty() {
            self.modes.push(Mode::TimeFlame);
        }
        for &mode in &self.modes {
            let mut run = reading.run(mode);
            let all = metrics(mode, &mut run);
            match mode {
                Mode::TimeFlame if self.lacks_period || !self.has_period && named.is_none() => {
                    run.keep_metrics(&[all[0], all[3]][..1 + usize::from(self.has_native)]);
                }
                Mode::TimeFlame => {
                    run.keep_metrics(&all[..3]);
                    run.metadata().set_default_metric("time");
                }
                Mode::HeapFlameRetained if !self.has_sizes => run.keep_metrics(&all[1..]),
                _ => {}
            }
            run.metadata().set_duration(Duration::from_nanos(self.duration_nanos));
            if let Some(start) = self.start_nanos {
                run.metadata().set_start_nanos(start);
            }
        }
        for ((name, reason), count) in self.left_out {
            let reason = match reason {
                LeftOut::Displaced => {
                    ", since the preferred kind of sample was also recorded".to_owned()
                }
                // The JDK's stock settings record a few, which are not worth a warning.
                _ if count <= self.read && name.starts_with("jdk.") => continue,
                LeftOut::Unasked(mode) => format!("; --mode {mode} reads them"),
                LeftOut::Unread => ", as they are no samples".to_owned(),
            };
            reading.warn(format_args!("{count} {name} events are left out{reason}"));
        }
        reading.lose_if(true, "the times of samples, and events other than samples");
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

/// All the metrics that a mode may have. Those that a recording cannot fill are dropped at its end.
fn metrics(mode: Mode, run: &mut RunBuilder) -> Vec<MetricId> {
    let (count, time) = (Unit::COUNT, Unit::NANOSECONDS);
    let metrics: &[(&str, &Unit)] = match mode {
        Mode::TimeFlame => &[
            ("samples", &count),
            ("time", &time),
            ("native_time", &time),
            ("native_samples", &count),
        ],
        Mode::HeapFlameAllocated => &[("space", &Unit::BYTES)],
        Mode::HeapFlameRetained => &[("space", &Unit::BYTES), ("objects", &count)],
        _ => &[("delay", &time), ("contentions", &count)],
    };
    metrics.iter().map(|&(name, unit)| run.metric(&Metric::new(name, unit.clone()))).collect()
}
