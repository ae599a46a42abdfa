//! What one profiler has: its switches, its clock, its registry and the memory of its cells.
//!
//! Hot paths hold plain references. For the default store they really are `'static`. For any other
//! they last as long as its [`OwnedStore`], so the rule for the whole of `record` is: what comes
//! from such a store is kept only in that store or beside a `Profiler` that owns it, and is never
//! given to the host, a back end or a thread-local.
#![allow(unsafe_code)]

use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use super::clock::{Clock, Stopwatch, clock, clock_if_in_use};
use super::instruments;
use super::registry::{Registry, leak};
use super::switch::{COMPILED_IN, STATE};
use crate::limits::{DEFAULT_PATHS_PER_PROFILER, DEFAULT_PATHS_PER_THREAD};

pub(super) struct Store {
    pub state: &'static AtomicU32,
    /// How often opcode pairs were switched off.
    pub gaps: AtomicU32,
    pub zone_time: Stopwatch,
    pub path_limit: AtomicU32,
    /// `None` for the process's clock.
    clock: Option<Clock>,
    registry: LazyLock<Mutex<Registry>>,
    kept: Mutex<Vec<Arc<dyn Send + Sync>>>,
}

/// The store behind the free functions and the `declare` functions.
pub(super) static DEFAULT: Store = Store {
    state: &STATE,
    gaps: AtomicU32::new(0),
    zone_time: Stopwatch::new(),
    path_limit: AtomicU32::new(DEFAULT_PATHS_PER_THREAD),
    clock: None,
    registry: LazyLock::new(Mutex::default),
    kept: Mutex::new(Vec::new()),
};

/// Frees a store, and all that it kept, when it is dropped.
pub(super) struct OwnedStore {
    _store: Arc<Store>,
    _state: Arc<AtomicU32>,
}

/// # Safety
/// The result is not used once the last clone of `value` is dropped.
unsafe fn unbound<T>(value: &Arc<T>) -> &'static T {
    // SAFETY: an `Arc` never moves its value, which is alive by this function's condition.
    unsafe { &*Arc::as_ptr(value) }
}

impl OwnedStore {
    /// A store with everything off. The reference is subject to this module's rule.
    pub fn new(clock: Option<Clock>) -> (&'static Store, OwnedStore) {
        let state = Arc::new(AtomicU32::new(0));
        let store = Arc::new(Store {
            // SAFETY: the owner drops the state after the store.
            state: unsafe { unbound(&state) },
            gaps: AtomicU32::new(0),
            zone_time: Stopwatch::new(),
            path_limit: AtomicU32::new(DEFAULT_PATHS_PER_PROFILER),
            clock,
            registry: LazyLock::new(|| {
                let instruments = instruments::Shared::of_one_profiler();
                Mutex::new(Registry { instruments, ..Registry::default() })
            }),
            kept: Mutex::default(),
        });
        // SAFETY: by this module's rule.
        (unsafe { unbound(&store) }, OwnedStore { _store: store, _state: state })
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Store {
    #[inline(always)]
    pub fn is_default(&self) -> bool {
        std::ptr::eq(self, &DEFAULT)
    }

    #[inline(always)]
    pub fn is_on(&self, bits: u32) -> bool {
        COMPILED_IN && self.state.load(Relaxed) & bits != 0
    }

    /// The host's code is never called while this is held.
    pub fn registry(&self) -> MutexGuard<'_, Registry> {
        if self.is_default() {
            super::save::watch_forks();
        }
        lock(&self.registry)
    }

    pub fn clock(&self) -> &Clock {
        self.clock.as_ref().unwrap_or_else(|| clock())
    }

    pub fn clock_if_in_use(&self) -> Option<&Clock> {
        self.clock.as_ref().or_else(|| clock_if_in_use())
    }

    pub fn path_limit(&self) -> usize {
        self.path_limit.load(Relaxed) as usize
    }

    /// Keeps `value` for as long as the store. The result is subject to this module's rule.
    pub fn keep<T: Send + Sync + 'static>(&self, value: T) -> &'static T {
        if self.is_default() {
            return leak(value);
        }
        let value = Arc::new(value);
        // SAFETY: `kept` only grows, and by this module's rule nothing outlives it.
        let reference = unsafe { unbound(&value) };
        lock(&self.kept).push(value);
        reference
    }

    pub fn keep_slice<T: Send + Sync + 'static>(&self, items: Box<[T]>) -> &'static [T] {
        // A leaked box that nothing points to would trouble a host's leak checker.
        if self.is_default() { Box::leak(items) } else { self.keep::<Box<[T]>>(items) }
    }

    pub fn keep_text(&self, text: &str) -> &'static str {
        if self.is_default() { text.to_owned().leak() } else { self.keep(Box::<str>::from(text)) }
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("state", self.state).finish_non_exhaustive()
    }
}
