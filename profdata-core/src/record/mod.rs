//! Recording: what a runtime calls while it runs. `docs/recording.md` is a guide by task.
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
//! Recording is off until [`set_enabled`], [`enable`] or the environment switches it on, and
//! until then a call costs a load and a branch. The feature `no-recording` removes even that.
//! Misuse never panics: it is returned as a [`RecordError`] or handed to [`on_problem`].
//!
//! The free functions record into the default profiler. A [`Profiler`] is one of its own, for one VM.
//!
//! A `declare` function looks a thing up by name, under a lock: call it once and keep the result.

mod allocator;
mod backend;
mod clock;
mod counters;
mod gather;
mod heap;
mod instruments;
mod ledger;
#[cfg(any(feature = "itt", feature = "tracing", feature = "tracy"))]
mod live;
mod opcodes;
mod problem;
mod profiler;
mod registry;
mod sampling;
mod save;
mod statements;
mod store;
mod switch;
mod thread;
mod typecheck;
mod zones;

pub use allocator::TrackingAllocator;
pub use backend::{Backend, LockEvent, add_backend};
pub use clock::{ZoneClock, set_clock};
pub use counters::{
    CounterSet, Gauge, Lock, LockHold, LockWait, ProcessMonitor, ProcessReport, Snapshot,
    set_process_metric,
};
pub use gather::{Interval, profiles};
pub use heap::{Allocation, ValueType};
pub use instruments::{Instrument, add_instrument, enable, instrument_names};
#[cfg(feature = "itt")]
pub use live::itt::start_itt;
#[cfg(feature = "tracing")]
pub use live::tracing::ZoneLayer;
#[cfg(feature = "tracy")]
pub use live::tracy::start_tracy;
pub use opcodes::{OpcodeRecorder, Opcodes, Procedure};
pub use problem::{RecordError, on_problem};
pub use profiler::{
    Branch, Call, Counter, Function, HeapType, HeapValue, OpcodeCounter, Profiler, StatementProbe,
};
pub use registry::{ForkDelay, delay_forks};
pub use sampling::{AllocationSampler, SampledStack, Sampler, Sampling, Ticker};
pub use save::{save, save_at_exit, set_label, set_output, set_producer};
pub use statements::Statement;
pub use switch::{is_enabled, is_recording, set_enabled};
pub use typecheck::{TypecheckGuard, typecheck};
pub use zones::{
    InTask, OpenZone, Subsystem, Task, Zone, ZoneGuard, note, set_note_limit, set_subsystem_mask,
};

/// What the macros and the C library need. It may change in any release.
#[doc(hidden)]
pub mod raw {
    pub use inventory;

    pub use super::counters::{
        Counters, Declaration, LinkedSet, Slot, Table, snapshot, thread_snapshot, with_scope,
    };
    pub use super::switch::{
        BYTECODE, COUNTERS, COVERAGE, HEAP, LIVE, PAIRS, SCOPED, STATE, STATEMENT, ZONES,
    };
}
