//! The weight of a `jdk.ObjectAllocationSample` is all that its thread allocated since the sample
//! before. A thread's first one therefore carries what it allocated before the recording.

use hashbrown::{HashMap, HashSet};

use super::events::SampleKey;
use crate::reader::Counted;

/// The earliest of a thread's samples in a chunk, and the sum and number of all.
#[derive(Clone, Copy)]
struct Thread {
    time: u64,
    key: SampleKey,
    weight: i64,
    sum: i128,
    count: i128,
}

#[derive(Default)]
pub struct FirstSamples {
    /// The threads that have had a sample, or that started during the recording.
    known: Counted<HashSet<u64>>,
    in_chunk: Counted<HashMap<u64, Thread>>,
}

impl FirstSamples {
    pub fn note_start(&mut self, thread: u64) {
        self.known.insert(thread);
    }

    #[inline]
    pub fn note(&mut self, time: u64, key: SampleKey, weight: i64) {
        let first = Thread { time, key, weight, sum: 0, count: 0 };
        let thread = self.in_chunk.entry(key.thread).or_insert(first);
        if time < thread.time {
            (thread.time, thread.key, thread.weight) = (time, key, weight);
        }
        (thread.sum, thread.count) = (thread.sum + i128::from(weight), thread.count + 1);
    }

    /// Ends a chunk, and gives what each first sample has too much. It keeps the mean weight of
    /// its thread's other samples, or of all threads' if there are none.
    pub fn take_excess(&mut self) -> Vec<(SampleKey, i128)> {
        let threads = std::mem::take(&mut self.in_chunk);
        let others = |it: &Thread| [it.sum - i128::from(it.weight), it.count - 1];
        let all = threads.values().map(others).fold([0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
        let new = threads.into_iter().filter(|(id, _)| self.known.insert(*id));
        Vec::from_iter(new.map(|(_, thread)| {
            let [sum, count] = if thread.count > 1 { others(&thread) } else { all };
            (thread.key, (i128::from(thread.weight) - sum / count.max(1)).max(0))
        }))
    }
}
