//! Recording: what a runtime calls while it runs. `docs/recording.md` is the tutorial.
//!
//! What describes the guest's code, such as its functions and opcodes, is a handle from a
//! [`Profiler`]. What describes the runtime itself, such as a [`zone!`](crate::zone), is a static
//! that records into [`Profiler::global`].
//!
//! ```no_run
//! profdata_core::counters! {
//!     enum Stat { Calls = "calls" }
//! }
//!
//! profdata_core::record::save_at_exit(); // to PROFDATA_FILE, if that is set
//! Stat::Calls.inc();
//! ```
//!
//! Until recording is switched on, a call costs a load and a branch. The feature `no-recording`
//! removes even that. Misuse never panics: it is returned as a [`RecordError`] or handed to
//! [`on_problem`].

// Layers: each of these imports only from those before it.
mod base;

mod runtime;

mod store;

mod thread;

mod gather;

mod profiler;

mod sampling;

mod save;

#[cfg(any(feature = "itt", feature = "tracing", feature = "tracy"))]
mod live;

pub use base::clock::{ZoneClock, set_clock};
pub use base::error::RecordError;
pub use base::problem::on_problem;
pub use gather::Instrument;
#[cfg(feature = "itt")]
pub use live::itt::start_itt;
#[cfg(feature = "tracing")]
pub use live::tracing::ZoneLayer;
#[cfg(feature = "tracy")]
pub use live::tracy::start_tracy;
pub use profiler::{
    Branch, Call, Counter, Function, HeapType, HeapValue, OpcodeCounter, Profiler, Statement, Task,
    ZoneGuard, add_backend, note,
};
pub use runtime::counters::{Gauge, Lock, LockGuard, ProcessMonitor, ProcessReport, Snapshot};
pub use runtime::{Backend, LockEvent, Subsystem, Zone, typecheck};
pub use sampling::{AllocationSampler, Sampler, Sampling, Ticker};
pub use save::{save, save_at_exit, save_every, set_label, set_output, set_producer};
pub use store::SampledStack;
pub use thread::TrackingAllocator;

/// What the macros and the C library need. It may change in any release.
#[doc(hidden)]
pub mod raw {
    pub use inventory;

    pub use super::base::forks::delay_forks;
    pub use super::base::switch::{
        BYTECODE, COUNTERS, COVERAGE, HEAP, LIVE, ON_ANYWHERE, PAIRS, SCOPED, STATEMENT, ZONES,
    };
    pub use super::runtime::counters::{
        Counters, Declaration, LinkedSet, Slot, Table, snapshot, thread_snapshot, with_scope,
    };
}
