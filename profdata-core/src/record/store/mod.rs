//! What one profiler has recorded. Threads share the cells that they write with its registry, so
//! any thread can read them. Memory depends on names and stacks, not on events or past threads.

pub mod cells;
pub mod counter;
pub mod ledger;
pub mod names;
pub mod opcodes;
pub mod probes;
mod sampled_stack;
pub mod samples;

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

pub use sampled_stack::{ANONYMOUS, SampledStack, identified};

use super::base::clock::{self, Clock, LOCK_TIME, Stopwatch, TYPECHECK_TIME};
use super::base::error::RecordError;
use super::base::forks::{Guard, delay_forks};
use super::base::problem;
use super::base::switch::{
    self, COUNTERS, COVERAGE, LIVE, PAIRS, STATEMENT, Switches, TYPECHECK, ZONES,
};
use crate::limits::{DEFAULT_PATHS_PER_PROFILER, DEFAULT_PATHS_PER_THREAD};

/// The id of the default profiler's store.
pub const DEFAULT: u64 = 0;

pub struct Store {
    /// No other store ever has it.
    pub id: u64,
    pub switches: Switches,
    /// How often opcode pairs were switched off.
    pub gaps: AtomicU32,
    /// How often the timing of zones or statements was switched.
    pub switchings: AtomicU32,
    pub zone_time: Stopwatch,
    pub path_limit: AtomicU32,
    pub note_limit: AtomicU16,
    /// `None` for the process's clock.
    clock: Option<Clock>,
    registry: Mutex<Registry>,
}

/// Only slow paths lock it.
#[derive(Default)]
pub struct Registry {
    pub counters: counter::Counters,
    /// By recorder.
    pub ledgers: Vec<ledger::Ledger>,
    pub opcodes: Vec<opcodes::Set>,
    pub probes: probes::Probes,
    pub samples: samples::Samples,
    /// By name, file and line. The default profiler's are zones instead.
    pub functions: names::Names<(Arc<str>, Arc<str>, u32)>,
    /// The names that opcodes are counted under.
    pub procedures: names::Names<Arc<str>>,
    pub value_types: names::Names<Arc<str>>,
}

impl Store {
    /// A store with everything off.
    pub fn new(clock: Option<Clock>) -> Store {
        static LAST_ID: AtomicU64 = AtomicU64::new(DEFAULT);
        let id = LAST_ID.fetch_add(1, Relaxed) + 1;
        Store { clock, ..Store::of(id, Switches::default(), DEFAULT_PATHS_PER_PROFILER) }
    }

    fn of(id: u64, switches: Switches, path_limit: u32) -> Store {
        Store {
            id,
            switches,
            gaps: AtomicU32::new(0),
            switchings: AtomicU32::new(0),
            zone_time: Stopwatch::new(),
            path_limit: AtomicU32::new(path_limit),
            note_limit: AtomicU16::new(10),
            clock: None,
            registry: Mutex::default(),
        }
    }

    pub fn global() -> &'static Arc<Store> {
        static GLOBAL: OnceLock<Arc<Store>> = OnceLock::new();
        let new = |problems: &mut Vec<RecordError>| {
            let store =
                Store::of(DEFAULT, switch::start().switches.clone(), DEFAULT_PATHS_PER_THREAD);
            let variable = "PROFDATA_NOTE_LIMIT";
            if let Some(value) = switch::variable(variable) {
                match value.parse::<u64>() {
                    Ok(limit) => store.note_limit.store(limit.min(u16::MAX.into()) as u16, Relaxed),
                    Err(_) => problems.push(RecordError::BadVariable { variable, value }),
                }
            }
            Arc::new(store)
        };
        GLOBAL.get().unwrap_or_else(|| {
            problem::collecting(|problems| {
                let _forks = delay_forks();
                GLOBAL.get_or_init(|| new(problems))
            })
        })
    }

    #[inline(always)]
    pub fn is_default(&self) -> bool {
        self.id == DEFAULT
    }

    /// Locks a part of this store's profiler. The host's code is never called meanwhile.
    pub fn lock<'a, T>(&self, mutex: &'a Mutex<T>) -> Guard<'a, T> {
        Guard::new(mutex, self.is_default().then(delay_forks))
    }

    pub fn registry(&self) -> Guard<'_, Registry> {
        self.lock(&self.registry)
    }

    pub fn clock(&self) -> &Clock {
        self.clock.as_ref().unwrap_or_else(|| clock::clock())
    }

    pub fn path_limit(&self) -> usize {
        self.path_limit.load(Relaxed) as usize
    }

    /// Switches instruments, and stops or resumes the time of what is open on any thread.
    pub fn switch(&self, bits: u32, on: bool) {
        let clock = self.clock.as_ref().or_else(|| clock::clock_if_in_use());
        let now = clock.filter(|it| !matches!(it, Clock::ThreadCpu)).map(Clock::ticks);
        let mut registry = self.registry();
        let [before, after] = self.switches.set(bits, on);
        let is_switched = |users: u32| (before & users == 0) != (after & users == 0);
        self.gaps.fetch_add(u32::from(!on && is_switched(PAIRS)), Relaxed);
        self.switchings.fetch_add(u32::from(is_switched(ZONES) || is_switched(STATEMENT)), Relaxed);
        if on && is_switched(COVERAGE) {
            registry.probes.declare_waiting();
        }
        if !on && is_switched(STATEMENT) {
            for ledger in &registry.ledgers {
                ledger.statement_deadline.fetch_min(now.unwrap_or(0), Release);
            }
        }
        let stopwatches =
            [(&self.zone_time, ZONES), (&TYPECHECK_TIME, TYPECHECK), (&LOCK_TIME, COUNTERS | LIVE)];
        // Only the default profiler has type checks and locks.
        for (stopwatch, users) in
            stopwatches.into_iter().take(if self.is_default() { 3 } else { 1 })
        {
            now.filter(|_| is_switched(users)).inspect(|&now| stopwatch.set_running(on, now));
        }
    }
}
