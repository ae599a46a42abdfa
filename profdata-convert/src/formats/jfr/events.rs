//! One pass over a chunk's events, which sums the samples by the keys that they refer to.

use hashbrown::HashMap;
use profdata_core::Mode;

use super::cursor::{ChunkFault, Cursor};
use super::pools::{Pools, Value};
use super::types::{Role, Types};
use crate::reader::{BATCH, Counted};

const CHECKPOINT_EVENT: u64 = 1;
const EVENTS_PER_MEMORY_CHECK: u64 = 1 << 12;

/// A way to sample. Two of one mode measure the same work, so a chunk gives only one of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sampler {
    Execution,
    CpuTime,
    WallClock,
    Allocation,
    Tlab,
    Malloc,
}

impl Sampler {
    /// Those of a mode, the preferred one first.
    pub fn of_mode(mode: Mode) -> [Sampler; 3] {
        match mode {
            Mode::TimeFlame => [Sampler::Execution, Sampler::CpuTime, Sampler::WallClock],
            _ => [Sampler::Allocation, Sampler::Tlab, Sampler::Malloc],
        }
    }

    pub fn of_event(name: &str) -> Option<Sampler> {
        Some(match name {
            "jdk.ExecutionSample" => Sampler::Execution,
            "jdk.CPUTimeSample" => Sampler::CpuTime,
            "profiler.WallClockSample" => Sampler::WallClock,
            "jdk.ObjectAllocationSample" => Sampler::Allocation,
            "jdk.ObjectAllocationInNewTLAB" | "jdk.ObjectAllocationOutsideTLAB" => Sampler::Tlab,
            "profiler.Malloc" => Sampler::Malloc,
            _ => return None,
        })
    }
}

/// The keys of a sample's constants.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SampleKey {
    pub stack: u64,
    pub thread: u64,
    pub class: u64,
}

#[derive(Default)]
pub struct Events {
    /// By sampler: samples or bytes.
    sums: [Counted<HashMap<SampleKey, i128>>; 6],
    /// By type: how many events it has.
    pub counts: Vec<u64>,
    /// The `jdk.ActiveSetting` events.
    pub settings: Counted<Vec<Value>>,
}

impl Events {
    /// Reads to the end of the chunk, and fills the pools, which may come after what needs them.
    /// Samples are only counted unless they are of the `named` mode, or none is named.
    pub fn read(
        mut chunk: Cursor,
        pools: &mut Pools,
        named: Option<Mode>,
    ) -> Result<Events, ChunkFault> {
        let types = pools.types;
        let is_wanted =
            |each: &Sampler| named.is_none_or(|mode| Sampler::of_mode(mode).contains(each));
        let samplers = types.all.iter().map(|each| Sampler::of_event(&each.name).filter(is_wanted));
        let samplers = Vec::from_iter(samplers);
        let setting = types.named("jdk.ActiveSetting");
        let mut events = Events { counts: vec![0; types.all.len()], ..Events::default() };
        let mut batch = Vec::with_capacity(BATCH);
        while !chunk.is_done() {
            let (id, mut event) = chunk.event()?;
            if id == CHECKPOINT_EVENT {
                pools.add(event)?;
                continue;
            }
            let Some(of) = types.index(id) else { continue };
            events.counts[of] += 1;
            if events.counts[of].is_multiple_of(EVENTS_PER_MEMORY_CHECK) {
                pools.check_memory(event.at)?;
            }
            if let Some(sampler) = samplers[of] {
                let numbers = types.numbers(of, &mut event)?;
                let weight = match sampler {
                    Sampler::Execution | Sampler::CpuTime => 1,
                    _ => numbers[Role::Weight].cast_signed(),
                };
                let (stack, thread) = (numbers[Role::Stack], numbers[Role::Thread]);
                let site = SampleKey { stack, thread, class: numbers[Role::Class] };
                batch.push((sampler, site, weight));
                if batch.len() == BATCH {
                    events.add_up(&mut batch);
                }
            } else if Some(of) == setting {
                events.settings.push(Value::record(of, event));
            }
        }
        events.add_up(&mut batch);
        Ok(events)
    }

    /// Adds a batch in a tight loop, so that the hash table's cache misses overlap.
    fn add_up(&mut self, batch: &mut Vec<(Sampler, SampleKey, i64)>) {
        for (sampler, site, weight) in batch.drain(..) {
            *self.sums[sampler as usize].entry(site).or_default() += i128::from(weight);
        }
    }

    pub fn has(&self, sampler: Sampler, types: &Types) -> bool {
        let mut counts = types.all.iter().zip(&self.counts);
        counts.any(|(each, count)| *count > 0 && Sampler::of_event(&each.name) == Some(sampler))
    }

    /// In order of their stacks' keys, which is about the order of the stacks in the chunk.
    pub fn take_sums(&mut self, sampler: Sampler) -> Vec<(SampleKey, i128)> {
        let mut sums = Vec::from_iter(std::mem::take(&mut self.sums[sampler as usize]));
        sums.sort_unstable_by_key(|(site, _)| site.stack);
        sums
    }
}
