use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::RecordError;
use super::registry::delay_forks;

/// Hot paths add up raw ticks, which become nanoseconds only in a profile.
pub(super) enum Clock {
    /// The processor's cycle counter where that is steady, or else the system's clock.
    #[cfg(feature = "cycle-counter")]
    Real(quanta::Clock),
    Nanoseconds(fn() -> u64),
}

/// Bare WebAssembly has no clock, files or processes, and `std` panics when asked for them.
pub(super) const HAS_SYSTEM: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

#[cfg(feature = "cycle-counter")]
fn best_clock() -> Clock {
    Clock::Real(quanta::Clock::new())
}

/// With no clock at all, times are zero unless [`set_clock`] gave one.
#[cfg(not(feature = "cycle-counter"))]
fn best_clock() -> Clock {
    static START: std::sync::LazyLock<std::time::Instant> =
        std::sync::LazyLock::new(std::time::Instant::now);
    let now = || if HAS_SYSTEM { START.elapsed().as_nanos() as u64 } else { 0 };
    // Started here, where no fork can interrupt it.
    now();
    Clock::Nanoseconds(now)
}

static CLOCK: OnceLock<Clock> = OnceLock::new();

/// The first call calibrates, which takes milliseconds, so no disabled path may make it.
pub(super) fn clock() -> &'static Clock {
    CLOCK.get().unwrap_or_else(|| {
        let _forks = delay_forks();
        CLOCK.get_or_init(best_clock)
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
    CLOCK.set(Clock::Nanoseconds(nanoseconds)).map_err(|_| RecordError::ClockInUse)
}

impl Clock {
    #[inline(always)]
    pub fn ticks(&self) -> u64 {
        match self {
            #[cfg(feature = "cycle-counter")]
            Clock::Real(clock) => clock.raw(),
            Clock::Nanoseconds(now) => now(),
        }
    }

    pub fn nanoseconds(&self, ticks: u64) -> u64 {
        match self {
            #[cfg(feature = "cycle-counter")]
            Clock::Real(clock) => clock.delta_as_nanos(0, ticks),
            Clock::Nanoseconds(_) => ticks,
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
