//! Which recorders are on: one atomic bitset that every hot path loads.
//!
//! C programs have these bits compiled in, so they never change.
#![allow(missing_docs)]

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::forks::{Global, delay_forks};
use super::system::HAS_SYSTEM;
use crate::Mode;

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

pub const INSTRUMENTS: [(Mode, u32); 13] = [
    (Mode::Bytecode, BYTECODE),
    (Mode::BytecodePairs, PAIRS),
    (Mode::Statement, STATEMENT),
    (Mode::Coverage, COVERAGE),
    (Mode::Typecheck, TYPECHECK),
    (Mode::TimeSummary, TIME_SUMMARY),
    (Mode::TimeFlame, TIME_FLAME),
    (Mode::HeapSummaryAllocated, HEAP_SUMMARY_ALLOCATED),
    (Mode::HeapSummaryRetained, HEAP_SUMMARY_RETAINED),
    (Mode::HeapFlameAllocated, HEAP_FLAME_ALLOCATED),
    (Mode::HeapFlameRetained, HEAP_FLAME_RETAINED),
    (Mode::Counters, COUNTERS),
    (Mode::Counters, PROCESS),
];

pub fn name_of((mode, bit): (Mode, u32)) -> &'static str {
    if bit == PROCESS { "process" } else { mode.name() }
}

/// A copy of the default profiler's switches, for statics. Every bit is set until the environment
/// is read. A static's first event therefore reaches its slow path, which calls `start` and tests
/// again, and no hot path checks for initialization.
static STATE: AtomicU32 = AtomicU32::new(u32::MAX);

/// The bits that any profiler has on, so that C can test them without following a handle.
pub static ON_ANYWHERE: AtomicU32 = AtomicU32::new(u32::MAX);

#[inline(always)]
pub fn state() -> u32 {
    if COMPILED_IN { STATE.load(Relaxed) } else { 0 }
}

#[inline(always)]
pub fn is_on(bits: u32) -> bool {
    state() & bits != 0
}

/// One profiler's switches. A clone has the same ones.
#[derive(Clone, Debug, Default)]
pub struct Switches(Arc<AtomicU32>);

impl Switches {
    #[inline(always)]
    pub fn get(&self) -> u32 {
        if COMPILED_IN { self.0.load(Relaxed) } else { 0 }
    }

    #[inline(always)]
    pub fn is_on(&self, bits: u32) -> bool {
        self.get() & bits != 0
    }

    /// Returns the state before and after.
    pub fn set(&self, bits: u32, on: bool) -> [u32; 2] {
        let (default, _forks) = (&start().switches, delay_forks());
        let change = self.update(bits, on);
        STATE.store(default.get(), Relaxed);
        change
    }

    fn update(&self, bits: u32, on: bool) -> [u32; 2] {
        static PROFILERS_BY_BIT: Global<[u32; 32]> = Global::new();
        let mut profilers = PROFILERS_BY_BIT.lock();
        let before = self.get();
        let after = if on && COMPILED_IN { before | bits } else { before & !bits };
        self.0.store(after, Relaxed);
        let anywhere = profilers.iter_mut().zip(0..).map(|(count, bit)| {
            *count = *count + (after >> bit & 1) - (before >> bit & 1);
            u32::from(*count > 0) << bit
        });
        ON_ANYWHERE.store(anywhere.sum(), Relaxed);
        [before, after]
    }
}

/// A list of instruments, such as `bytecode,time-flame`.
#[derive(Default)]
pub struct Choice {
    pub names: Vec<String>,
    pub is_all: bool,
}

impl Choice {
    pub fn parse(list: &str) -> Choice {
        let names = list.split(',').map(|name| name.trim().to_ascii_lowercase());
        let names = names.filter(|name| !["", "0", "off", "false", "none"].contains(&&**name));
        let (all, names): (Vec<_>, _) =
            names.partition(|name| ["1", "on", "true", "all"].contains(&&**name));
        Choice { names, is_all: !all.is_empty() }
    }
}

/// The first use of recording.
pub struct Start {
    /// The default profiler's.
    pub switches: Switches,
    /// What the environment asked for.
    pub choice: Choice,
    pub time: Option<Instant>,
}

/// Reads the environment, once.
pub fn start() -> &'static Start {
    static START: OnceLock<Start> = OnceLock::new();
    START.get().unwrap_or_else(|| {
        let _forks = delay_forks();
        START.get_or_init(|| {
            let choice = Choice::parse(&variable("PROFDATA").unwrap_or_default());
            let is_chosen =
                |it| choice.is_all || choice.names.iter().any(|name| name == name_of(it));
            let bits = INSTRUMENTS.into_iter().filter(|&it| is_chosen(it)).map(|it| it.1).sum();
            let switches = Switches::default();
            STATE.store(switches.update(bits, true)[1], Relaxed);
            Start { switches, choice, time: HAS_SYSTEM.then(Instant::now) }
        })
    })
}

/// The value of an environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    Some(value).filter(|value| !value.is_empty())
}
