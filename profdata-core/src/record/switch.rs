//! Which recorders are on: one atomic bitset that every hot path loads.
//!
//! C programs have these bits compiled in, so they never change.
#![allow(missing_docs)]

use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::clock::{Clock, LOCK_TIME, TYPECHECK_TIME};
use super::registry::delay_forks;
use super::store::{DEFAULT, Store};
use super::{instruments, problem, zones};

pub const COMPILED_IN: bool = !cfg!(feature = "no-recording");

pub const COUNTERS: u32 = 1;
pub const PROCESS: u32 = 1 << 1;
pub const BYTECODE: u32 = 1 << 2;
pub const PAIRS: u32 = 1 << 3;
pub const STATEMENT: u32 = 1 << 4;
pub const COVERAGE: u32 = 1 << 5;
pub const TYPECHECK: u32 = 1 << 6;
pub const TIME_SUMMARY: u32 = 1 << 7;
pub const TIME_FLAME: u32 = 1 << 8;
pub const HEAP_SUMMARY_ALLOCATED: u32 = 1 << 9;
pub const HEAP_SUMMARY_RETAINED: u32 = 1 << 10;
pub const HEAP_FLAME_ALLOCATED: u32 = 1 << 11;
pub const HEAP_FLAME_RETAINED: u32 = 1 << 12;
/// Some thread is in a `with_scope`.
pub const SCOPED: u32 = 1 << 13;
/// Some back end listens.
pub const LIVE: u32 = 1 << 14;

pub const HEAP: u32 =
    HEAP_SUMMARY_ALLOCATED | HEAP_SUMMARY_RETAINED | HEAP_FLAME_ALLOCATED | HEAP_FLAME_RETAINED;
/// Zones are the call stacks of the heap modes too.
pub const ZONES: u32 = TIME_SUMMARY | TIME_FLAME | HEAP | LIVE;
const INSTRUMENTS: u32 = SCOPED - 1;

/// Every bit is set until the environment is read. A recorder's first event therefore reaches its
/// slow path, which calls `start` and tests again, and no hot path checks for initialization.
pub static STATE: AtomicU32 = AtomicU32::new(u32::MAX);

#[inline(always)]
pub fn state() -> u32 {
    if COMPILED_IN { STATE.load(Relaxed) } else { 0 }
}

#[inline(always)]
pub fn is_on(bits: u32) -> bool {
    state() & bits != 0
}

/// Switches recorders, and stops or resumes the time of what is open on any thread.
pub(super) fn set(store: &Store, bits: u32, on: bool) {
    let now = store.clock_if_in_use().map(Clock::peek);
    let (mut registry, state) = (store.registry(), store.state);
    let before = if on { state.fetch_or(bits, Relaxed) } else { state.fetch_and(!bits, Relaxed) };
    let after = if on { before | bits } else { before & !bits };
    if before & !after & PAIRS != 0 {
        store.gaps.fetch_add(1, Relaxed);
    }
    if !before & after & COVERAGE != 0 {
        registry.statements.declare_waiting(store);
    }
    let Some(now) = now else { return };
    if before & !after & STATEMENT != 0 {
        registry.threads.end_statements(now);
    }
    let stopwatches =
        [(&store.zone_time, ZONES), (&TYPECHECK_TIME, TYPECHECK), (&LOCK_TIME, COUNTERS | LIVE)];
    // Only the default profiler has type checks and locks.
    for (stopwatch, users) in stopwatches.into_iter().take(if store.is_default() { 3 } else { 1 }) {
        if (before & users == 0) != (after & users == 0) {
            stopwatch.set_running(on, now);
        }
    }
}

/// Reads the environment, once.
pub fn start() {
    static STARTED: Once = Once::new();
    if !COMPILED_IN || STARTED.is_completed() {
        return;
    }
    let mut problems = Vec::new();
    let forks = delay_forks();
    STARTED.call_once(|| {
        problems.extend(zones::read_environment());
        let wanted = variable("PROFDATA");
        // One store, so that no other thread sees recording go off and on again.
        STATE.store(wanted.map_or(0, |names| instruments::select_later(&names)), Relaxed);
    });
    drop(forks);
    problems.into_iter().for_each(problem::report);
}

/// The value of an environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    Some(value).filter(|value| !value.is_empty())
}

/// Switches every instrument on, or all of them off. What was recorded is kept.
///
/// Switching off ends each thread's running statement and sequence of opcodes. Zones, type checks
/// and locks that are open get no time until recording is on again.
pub fn set_enabled(enabled: bool) {
    start();
    instruments::set_all(&DEFAULT, enabled);
}

/// False if no event of any kind would be recorded. It is one load, so an interpreter can ask on
/// each call, and otherwise run a copy of its loop that records nothing.
#[inline(always)]
pub fn is_recording() -> bool {
    state() != 0
}

/// Whether any of the built-in instruments is on.
pub fn is_enabled() -> bool {
    start();
    is_on(INSTRUMENTS)
}
