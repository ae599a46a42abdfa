//! Sampling: the VM hands over its own stack now and then, and pays nothing for each call.

mod allocations;
mod stack;
mod store;
mod time;
mod timer;

pub use allocations::AllocationSampler;
pub use stack::SampledStack;
pub(super) use store::{Samples, SamplesSeen};
pub use time::{Sampler, Sampling};
pub use timer::Ticker;
#[cfg(unix)]
pub(super) use timer::restart_in_child;

use super::RecordError;

fn cannot(reason: impl Into<String>) -> RecordError {
    RecordError::CannotSample { reason: reason.into() }
}
