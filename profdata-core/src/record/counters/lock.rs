use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::record::backend::backends;
use crate::record::clock::{LOCK_TIME, clock};
use crate::record::problem::stored;
use crate::record::registry::{leak, leak_text, registry};
use crate::record::switch::{self, COMPILED_IN, COUNTERS, LIVE};
use crate::record::{LockEvent, RecordError};
use crate::{Metric, Unit};

/// Hooks around one of the runtime's locks. They are saved as the counters `NAME waiting`,
/// `NAME holding` and `NAME acquisitions`.
///
/// ```
/// # let (lock, mutex) = (profdata_core::record::Lock::declare("symbols"), std::sync::Mutex::new(0));
/// let waiting = lock.waiting();
/// let guard = mutex.lock();
/// let _holding = waiting.acquired();
/// ```
#[derive(Debug)]
pub struct Lock {
    name: &'static str,
    waiting: AtomicU64,
    holding: AtomicU64,
    acquisitions: AtomicU64,
}

impl Lock {
    const fn new(name: &'static str) -> Lock {
        Lock {
            name,
            waiting: AtomicU64::new(0),
            holding: AtomicU64::new(0),
            acquisitions: AtomicU64::new(0),
        }
    }

    /// The hooks of all locks with this name. This takes a lock itself, so keep the result.
    pub fn declare(name: &str) -> &'static Lock {
        static NOTHING: Lock = Lock::new("");
        if !COMPILED_IN {
            return &NOTHING;
        }
        switch::start();
        let locks = &mut registry().counters.locks;
        locks.get(name).copied().unwrap_or_else(|| {
            let lock = leak(Lock::new(leak_text(name)));
            locks.insert(lock.name, lock);
            lock
        })
    }

    /// The name in reports.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// This thread is about to wait for the lock.
    #[inline(always)]
    pub fn waiting(&'static self) -> LockWait {
        let lock = Some(self).filter(|_| switch::is_on(COUNTERS | LIVE));
        LockWait { lock, since: lock.map_or(0, |lock| lock.tell(LockEvent::Waiting)) }
    }

    /// Sends the event to the back ends, and returns its time.
    fn tell(&'static self, event: LockEvent) -> u64 {
        backends().for_each(|backend| backend.lock(self, event));
        LOCK_TIME.at(clock().ticks())
    }

    fn charge(&'static self, event: LockEvent, ticks: &AtomicU64, since: u64) -> u64 {
        let now = self.tell(event);
        ticks.fetch_add(now.saturating_sub(since), Relaxed);
        now
    }

    pub(super) fn counters(&self, problems: &mut Vec<RecordError>) -> [(Metric, i64); 3] {
        // A lock that was only declared must not start the clock.
        let time = |ticks: &AtomicU64| match ticks.load(Relaxed) {
            0 => 0,
            ticks => clock().nanoseconds(ticks),
        };
        let counters = [
            ("waiting", Unit::NANOSECONDS, time(&self.waiting)),
            ("holding", Unit::NANOSECONDS, time(&self.holding)),
            ("acquisitions", Unit::COUNT, self.acquisitions.load(Relaxed)),
        ];
        counters.map(|(what, unit, value)| {
            let metric = Metric::new(format!("{} {what}", self.name), unit);
            (metric.with_group(format!("lock {what}")), stored(value, self.name, problems))
        })
    }
}

/// A wait for a [`Lock`]. Dropping it ends the wait without the lock. The default is no wait.
#[derive(Debug, Default)]
#[must_use = "the wait ends when this is dropped"]
#[repr(C)]
pub struct LockWait {
    lock: Option<&'static Lock>,
    since: u64,
}

impl LockWait {
    #[doc(hidden)]
    pub fn into_raw(mut self) -> (Option<&'static Lock>, u64) {
        (self.lock.take(), self.since)
    }

    #[doc(hidden)]
    pub fn from_raw(lock: Option<&'static Lock>, since: u64) -> LockWait {
        LockWait { lock, since }
    }

    /// This thread now has the lock, until the result is dropped.
    #[inline(always)]
    pub fn acquired(mut self) -> LockHold {
        let Some(lock) = self.lock.take() else { return LockHold::default() };
        lock.acquisitions.fetch_add(1, Relaxed);
        LockHold {
            lock: Some(lock),
            since: lock.charge(LockEvent::Acquired, &lock.waiting, self.since),
        }
    }
}

impl Drop for LockWait {
    #[inline(always)]
    fn drop(&mut self) {
        self.lock.map(|lock| lock.charge(LockEvent::Abandoned, &lock.waiting, self.since));
    }
}

/// The holding of a [`Lock`], which ends when this is dropped. The default is no holding.
#[derive(Debug, Default)]
#[must_use = "the holding ends when this is dropped"]
#[repr(C)]
pub struct LockHold {
    lock: Option<&'static Lock>,
    since: u64,
}

impl LockHold {
    #[doc(hidden)]
    pub fn into_raw(mut self) -> (Option<&'static Lock>, u64) {
        (self.lock.take(), self.since)
    }

    #[doc(hidden)]
    pub fn from_raw(lock: Option<&'static Lock>, since: u64) -> LockHold {
        LockHold { lock, since }
    }
}

impl Drop for LockHold {
    #[inline(always)]
    fn drop(&mut self) {
        self.lock.map(|lock| lock.charge(LockEvent::Released, &lock.holding, self.since));
    }
}
