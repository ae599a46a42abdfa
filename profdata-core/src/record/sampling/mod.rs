//! Sampling: the VM hands over its own stack now and then, and pays nothing for each call.

mod allocations;
mod time;
mod timer;

pub use allocations::AllocationSampler;
pub use time::{Sampler, Sampling};
pub use timer::Ticker;

use super::base::error::RecordError;
use super::profiler::Profiler;
use super::store::SampledStack;

fn cannot(reason: impl Into<String>) -> RecordError {
    RecordError::CannotSample { reason: reason.into() }
}

fn add(profiler: &Profiler, tree: usize, stack: &SampledStack, values: [i64; 2]) {
    let store = profiler.store();
    store.registry().samples.add(tree, stack, values, store.path_limit());
}
