//! What a chunk's `jdk.ActiveSetting` events say was sampled, and how often.

use std::borrow::Cow;

use profdata_core::{Mode, Period};

use super::cursor::ChunkFault;
use super::pools::{Pools, Value};
use super::samplers::{SAMPLERS, Sampler};

/// async-profiler's, where its interval is 0.
const DEFAULT_CPU_NANOS: i64 = 10_000_000;
const DEFAULT_WALL_NANOS: i64 = 50_000_000;

#[derive(Default)]
pub struct Settings<'a> {
    /// By sampler.
    enabled: [bool; SAMPLERS],
    /// The JDK's periods.
    execution_nanos: Option<i64>,
    cpu_time_nanos: Option<i64>,
    native_nanos: Option<i64>,
    /// What async-profiler samples, such as `cpu` or `cache-misses`, and its intervals.
    event: Cow<'a, str>,
    interval: Option<i64>,
    wall_interval: Option<i64>,
    /// Wall-clock samples are events of their own, as by default since async-profiler 4.
    batches_wall: bool,
}

impl<'a> Settings<'a> {
    pub fn read(events: &[Value], pools: &Pools<'a>) -> Result<Settings<'a>, ChunkFault> {
        let mut settings = Settings::default();
        for event in events.iter().copied().map(Some) {
            let of = pools.types.index(pools.number(event, "id")?);
            let sampler = of.and_then(|of| Sampler::of_event(&pools.types.all[of].name));
            let value = pools.text(event, "value")?;
            match (sampler, &*pools.text(event, "name")?) {
                (Some(sampler), "enabled") => settings.enabled[sampler as usize] |= value == "true",
                (Some(Sampler::Execution), "period") => settings.execution_nanos = nanos(&value),
                (Some(Sampler::Native), "period") => settings.native_nanos = nanos(&value),
                (Some(Sampler::CpuTime), "throttle") => settings.cpu_time_nanos = nanos(&value),
                (Some(Sampler::Execution), "interval") => settings.interval = value.parse().ok(),
                (Some(Sampler::Execution), "wall") => settings.wall_interval = value.parse().ok(),
                (Some(Sampler::Execution), "nobatch") => settings.batches_wall = value == "false",
                (None, "event") => settings.event = value,
                _ => {}
            }
        }
        Ok(settings)
    }

    pub fn is_enabled(&self, sampler: Sampler) -> bool {
        // async-profiler files its wall clock's settings under the execution samples.
        match sampler {
            Sampler::WallClock => self.event == "wall" || self.wall_interval.is_some(),
            Sampler::Execution if self.event == "wall" => false,
            _ => self.enabled[sampler as usize],
        }
    }

    /// Whether the execution samples come from two clocks.
    pub fn mixes_clocks(&self) -> bool {
        self.wall_interval.is_some() && !self.batches_wall && !matches!(&*self.event, "" | "wall")
    }

    pub fn period(&self, sampler: Sampler) -> Option<Period> {
        let time = |nanos, kind| Period::new(nanos, kind, "nanoseconds");
        let given = |interval: Option<i64>| interval.filter(|interval| *interval > 0);
        let wall = given(self.wall_interval).or(given(self.interval));
        let wall = time(wall.unwrap_or(DEFAULT_WALL_NANOS), "wall");
        match (sampler, &*self.event) {
            _ if !sampler.is_of(Mode::TimeFlame) => None,
            (Sampler::Native, _) => Some(time(self.native_nanos?, "wall")),
            (Sampler::CpuTime, _) => Some(time(self.cpu_time_nanos?, "cpu")),
            (Sampler::WallClock, _) | (_, "wall") => Some(wall),
            (_, "") if self.wall_interval.is_some() => Some(wall),
            (_, "") => Some(time(self.execution_nanos?, "cpu")),
            (_, "cpu" | "cpu-clock" | "itimer" | "ctimer") => {
                Some(time(given(self.interval).unwrap_or(DEFAULT_CPU_NANOS), "cpu"))
            }
            (_, event) => Some(Period::new(given(self.interval)?, event, "count")),
        }
    }
}

/// A time such as `20 ms`. A rate such as `500/s` is none.
fn nanos(text: &str) -> Option<i64> {
    let (number, unit) = text.split_at(text.find(|each: char| !each.is_ascii_digit())?);
    let scale = match unit.trim() {
        "ns" => 1,
        "us" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        _ => return None,
    };
    number.parse::<i64>().ok()?.checked_mul(scale).filter(|nanos| *nanos > 0)
}
