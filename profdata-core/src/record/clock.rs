use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::RecordError;
use super::registry::delay_forks;

/// Hot paths add up raw ticks, which become nanoseconds only in a profile.
pub(super) enum Clock {
    /// The processor's cycle counter where that is steady, or else the system's clock.
    Real(quanta::Clock),
    Replaced(fn() -> u64),
}

static CLOCK: OnceLock<Clock> = OnceLock::new();

/// The first call calibrates, which takes milliseconds, so no disabled path may make it.
pub(super) fn clock() -> &'static Clock {
    CLOCK.get().unwrap_or_else(|| {
        let _forks = delay_forks();
        CLOCK.get_or_init(|| Clock::Real(quanta::Clock::new()))
    })
}

/// The ticks now, unless nothing was ever timed.
pub(super) fn ticks_if_in_use() -> Option<u64> {
    CLOCK.get().map(Clock::ticks)
}

/// Replaces the clock with one that gives nanoseconds, as a test does to get exact times.
/// It must be called before anything is timed.
pub fn set_clock(nanoseconds: fn() -> u64) -> Result<(), RecordError> {
    let _forks = delay_forks();
    CLOCK.set(Clock::Replaced(nanoseconds)).map_err(|_| RecordError::ClockInUse)
}

impl Clock {
    #[inline(always)]
    pub fn ticks(&self) -> u64 {
        match self {
            Clock::Real(clock) => clock.raw(),
            Clock::Replaced(now) => now(),
        }
    }

    pub fn nanoseconds(&self, ticks: u64) -> u64 {
        match self {
            Clock::Real(clock) => clock.delta_as_nanos(0, ticks),
            Clock::Replaced(_) => ticks,
        }
    }
}

/// Ticks that stand still while a recorder is off, so that what is open is not charged for the gap.
///
/// One word, to be read without a lock: the ticks left out so far, or with `STOPPED` the reading.
pub(super) struct Stopwatch(AtomicU64);

const STOPPED: u64 = 1 << 63;

pub(super) static ZONE_TIME: Stopwatch = Stopwatch(AtomicU64::new(0));
pub(super) static TYPECHECK_TIME: Stopwatch = Stopwatch(AtomicU64::new(0));
pub(super) static LOCK_TIME: Stopwatch = Stopwatch(AtomicU64::new(0));

impl Stopwatch {
    /// The reading when the clock gives `ticks`.
    #[inline(always)]
    pub fn at(&self, ticks: u64) -> u64 {
        let word = self.0.load(Relaxed);
        if word & STOPPED == 0 { (ticks & !STOPPED).saturating_sub(word) } else { word & !STOPPED }
    }

    /// Callers must take turns.
    pub fn set_running(&self, is_running: bool, ticks: u64) {
        let reading = self.at(ticks);
        let left_out = (ticks & !STOPPED).saturating_sub(reading);
        self.0.store(if is_running { left_out } else { reading | STOPPED }, Relaxed);
    }
}
