//! All that threads share, behind one mutex that only slow paths take.
//!
//! The store owns the cells that hot paths write, so they can hold plain references, and cells are
//! reused once their thread ends. Memory thus depends on names and stacks, not on events or past
//! threads.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::store::DEFAULT;
use super::{counters, heap, instruments, opcodes, problem, statements, thread, typecheck, zones};

#[derive(Default)]
pub(super) struct Registry {
    pub counters: counters::Shared,
    pub heap: heap::Shared,
    pub instruments: instruments::Shared,
    pub opcodes: opcodes::Shared,
    pub problems: problem::Problems,
    pub samples: super::sampling::Samples,
    pub statements: statements::Shared,
    pub threads: thread::Shared,
    pub typecheck: typecheck::Shared,
    pub zones: zones::Shared,
}

/// The default profiler's.
pub(super) fn registry() -> MutexGuard<'static, Registry> {
    DEFAULT.registry()
}

thread_local!(static DELAYS_FORKS: Cell<bool> = const { Cell::new(false) });

/// The guard that [`delay_forks`] returns. Forks go ahead once it is dropped.
#[derive(Debug)]
#[must_use = "forks are delayed only until this is dropped"]
pub struct ForkDelay(Option<MutexGuard<'static, ()>>);

/// Makes a `fork` on another thread wait until the result is dropped.
///
/// A child that is forked while another thread holds a mutex finds it locked for ever. A binding
/// that keeps its own mutex around recording calls holds this guard for as long as that mutex.
/// Calls may nest. While it is held, do not fork, save, or set the output, producer or labels:
/// that can deadlock.
// The lock order is the saver, then this, then the registry.
pub fn delay_forks() -> ForkDelay {
    static FORKS: Mutex<()> = Mutex::new(());
    super::save::watch_forks();
    let is_outermost = !DELAYS_FORKS.replace(true);
    ForkDelay(is_outermost.then(|| FORKS.lock().unwrap_or_else(PoisonError::into_inner)))
}

impl Drop for ForkDelay {
    fn drop(&mut self) {
        if self.0.take().is_some() {
            DELAYS_FORKS.set(false);
        }
    }
}

pub(super) fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

pub(super) fn leak_text(text: &str) -> &'static str {
    text.to_owned().leak()
}

/// An atomic count with a single writer, so adding is a load and a store, not a read-modify-write.
#[derive(Debug, Default)]
pub(super) struct Count(AtomicU64);

impl Count {
    /// Counting by ones never reaches 2^64.
    #[inline(always)]
    pub fn inc(&self) {
        self.0.store(self.get().wrapping_add(1), Relaxed);
    }

    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.0.store(self.get().saturating_add(amount).min(1 << 63), Relaxed);
    }

    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}
