//! The samples in order of time. Their nodes and their times are two lists, one after the other,
//! and a delta may be negative, so both are kept, tightly packed.

use profdata_core::raw::Held;

use crate::error::Place;
use crate::reader::{Fault, RunBuilder};
use crate::text::Series;

/// How many samples are sorted together.
const BLOCK: usize = 4096;

/// The nanoseconds between samples, as microseconds and a rest that is nearly always 0.
#[derive(Default)]
pub struct Deltas {
    parts: [Series; 2],
    /// The latest argument of [`Deltas::push_time`].
    clock: i64,
}

impl Deltas {
    pub fn len(&self) -> usize {
        self.parts[0].len()
    }

    pub fn push(&mut self, nanos: impl Into<i128>) {
        let nanos = nanos.into();
        self.parts[0].push(nanos / 1000);
        self.parts[1].push(nanos % 1000);
    }

    /// Adds a sample by its time since 0, and not since the sample before.
    pub fn push_time(&mut self, nanos: i64) {
        let before = std::mem::replace(&mut self.clock, nanos);
        self.push(i128::from(nanos) - i128::from(before));
    }

    pub fn iter(&self) -> impl Iterator<Item = i128> {
        let [micros, nanos] = &self.parts;
        micros.iter().zip(nanos.iter()).map(|(micros, nanos)| micros * 1000 + nanos)
    }

    fn times(&self) -> impl Iterator<Item = i128> {
        self.iter().scan(0, |clock, delta| {
            *clock += delta;
            Some(*clock)
        })
    }

    /// For each block, the earliest time in it or after it.
    fn earliest_times(&self) -> Vec<i128> {
        let mut earliest = vec![i128::MAX; self.len().div_ceil(BLOCK) + 1];
        for (at, time) in self.times().enumerate() {
            earliest[at / BLOCK] = earliest[at / BLOCK].min(time);
        }
        for block in (1..earliest.len()).rev() {
            earliest[block - 1] = earliest[block - 1].min(earliest[block]);
        }
        earliest
    }
}

/// Calls `visit` with each sample's node and duration. The last one lasts until `end`, if known.
pub fn for_each_sample(
    (samples, deltas): (&Series, &Deltas),
    end: Option<i128>,
    run: &mut RunBuilder,
    mut visit: impl FnMut(&mut RunBuilder, i64, i128) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut unread = deltas.times().zip(samples.iter().map(|id| id as i64));
    let (mut waiting, mut held, mut sorted, mut previous) = (Vec::new(), Held::default(), 0, None);
    for &later in &deltas.earliest_times()[1..] {
        waiting.extend(unread.by_ref().take(BLOCK));
        held.set(2 * size_of_val(&waiting[..]));
        run.check_memory().map_err(|reason| Fault::Invalid(Place::End, reason))?;
        // After a long step back many samples wait, and sorting them each time would be quadratic.
        if waiting.len() < 2 * sorted && later != i128::MAX {
            continue;
        }
        waiting.sort_by_key(|&(time, _)| time);
        let ready = waiting.partition_point(|&(time, _)| time <= later);
        for (time, id) in waiting.drain(..ready) {
            if let Some((since, id)) = previous.replace((time, id)) {
                visit(run, id, time - since)?;
            }
        }
        sorted = waiting.len();
    }
    previous.map_or(Ok(()), |(since, id)| visit(run, id, (end.unwrap_or(since) - since).max(0)))
}
