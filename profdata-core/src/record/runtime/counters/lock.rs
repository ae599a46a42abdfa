use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::record::base::clock::{LOCK_TIME, clock};
use crate::record::base::error::RecordError;
use crate::record::base::forks::Global;
use crate::record::base::problem::stored;
use crate::record::base::switch::{self, COMPILED_IN, COUNTERS, LIVE};
use crate::record::runtime::backend::{LockEvent, backends};
use crate::record::runtime::{leak, leak_text};
use crate::{Metric, Unit};

pub static LOCKS: Global<hashbrown::HashMap<&'static str, &'static Lock>> = Global::new();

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
        let locks = &mut LOCKS.lock();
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
    pub fn waiting(&'static self) -> LockGuard {
        let lock = Some(self).filter(|_| switch::is_on(COUNTERS | LIVE));
        let since = lock.map_or(0, |lock| lock.tell(LockEvent::Waiting));
        LockGuard { lock, since, is_held: false }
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

/// One thread's use of a [`Lock`]. Dropping it releases the lock, or gives up the wait for it.
/// The default, which is all zeros, is a use that has ended.
#[derive(Debug, Default)]
#[must_use = "the wait or the holding ends when this is dropped"]
pub struct LockGuard {
    lock: Option<&'static Lock>,
    since: u64,
    is_held: bool,
}

impl LockGuard {
    /// This thread now has the lock, until the result is dropped.
    #[inline(always)]
    pub fn acquired(mut self) -> LockGuard {
        if let Some(lock) = self.lock.filter(|_| !self.is_held) {
            lock.acquisitions.fetch_add(1, Relaxed);
            self.since = lock.charge(LockEvent::Acquired, &lock.waiting, self.since);
            self.is_held = true;
        }
        self
    }
}

impl Drop for LockGuard {
    #[inline(always)]
    fn drop(&mut self) {
        self.lock.map(|lock| match self.is_held {
            true => lock.charge(LockEvent::Released, &lock.holding, self.since),
            false => lock.charge(LockEvent::Abandoned, &lock.waiting, self.since),
        });
    }
}
