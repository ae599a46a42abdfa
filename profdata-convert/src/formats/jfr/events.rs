//! One pass over a chunk's events, which sums the samples by the keys that they refer to.

use hashbrown::HashMap;
use profdata_core::Mode;

use super::cursor::{ChunkFault, Cursor};
use super::first_samples::FirstSamples;
use super::pools::{Pools, Value};
use super::samplers::{SAMPLERS, Sampler};
use super::types::{Role, Types};
use crate::reader::{BATCH, Counted};

const CHECKPOINT_EVENT: u64 = 1;
const EVENTS_PER_MEMORY_CHECK: u64 = 1 << 12;

/// The keys of a sample's constants.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SampleKey {
    pub stack: u64,
    pub thread: u64,
    pub detail: u64,
}

/// A number of samples or events, and their bytes or ticks.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub count: i64,
    pub amount: i128,
}

#[derive(Default)]
pub struct Events {
    /// By sampler.
    sums: [Counted<HashMap<SampleKey, Sum>>; SAMPLERS],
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
        first_samples: &mut FirstSamples,
    ) -> Result<Events, ChunkFault> {
        let types = pools.types;
        let is_wanted = |each: &Sampler| named.is_none_or(|mode| each.is_of(mode));
        let samplers = types.all.iter().map(|each| Sampler::of_event(&each.name).filter(is_wanted));
        let samplers = Vec::from_iter(samplers);
        let [setting, thread_start] =
            ["jdk.ActiveSetting", "jdk.ThreadStart"].map(|it| types.named(it));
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
                let [weight, ticks] =
                    [Role::Weight, Role::Duration].map(|it| numbers[it].cast_signed());
                let (count, amount) = match sampler {
                    Sampler::WallClock => (weight, 0),
                    Sampler::CpuTime | Sampler::Lock | Sampler::Park => (1, ticks),
                    _ => (1, weight),
                };
                let (stack, thread) = (numbers[Role::Stack], numbers[Role::Thread]);
                let key = SampleKey { stack, thread, detail: numbers[Role::Detail] };
                if sampler == Sampler::Allocation {
                    first_samples.note(numbers[Role::Time], key, amount);
                }
                batch.push((sampler, key, count, amount));
                if batch.len() == BATCH {
                    events.add_up(&mut batch);
                }
            } else if Some(of) == setting {
                events.settings.push(Value::record(of, event));
            } else if Some(of) == thread_start {
                first_samples.note_start(types.numbers(of, &mut event)?[Role::Thread]);
            }
        }
        events.add_up(&mut batch);
        for (key, excess) in first_samples.take_excess() {
            events.sums[Sampler::Allocation as usize].entry(key).or_default().amount -= excess;
        }
        Ok(events)
    }

    /// Adds a batch in a tight loop, so that the hash table's cache misses overlap.
    fn add_up(&mut self, batch: &mut Vec<(Sampler, SampleKey, i64, i64)>) {
        for (sampler, key, count, amount) in batch.drain(..) {
            let sum = self.sums[sampler as usize].entry(key).or_default();
            sum.count = sum.count.saturating_add(count);
            sum.amount += i128::from(amount);
        }
    }

    pub fn has(&self, sampler: Sampler, types: &Types) -> bool {
        let mut counts = types.all.iter().zip(&self.counts);
        counts.any(|(each, count)| *count > 0 && Sampler::of_event(&each.name) == Some(sampler))
    }

    /// In order of their stacks' keys, which is about the order of the stacks in the chunk.
    pub fn take_sums(&mut self, sampler: Sampler) -> Vec<(SampleKey, Sum)> {
        let mut sums = Vec::from_iter(std::mem::take(&mut self.sums[sampler as usize]));
        sums.sort_unstable_by_key(|(site, _)| site.stack);
        sums
    }
}
