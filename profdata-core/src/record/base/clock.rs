use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::error::RecordError;
use super::forks::delay_forks;
use super::system::thread_cpu_nanoseconds;

/// What the time of a [`Profiler`](crate::record::Profiler)'s calls and statements is measured by.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub enum ZoneClock {
    /// Real time, in which waiting counts.
    #[default]
    Wall,
    /// The CPU time of the thread that runs the VM. Each reading is a system call. Where there is
    /// no such clock (outside Unix), it is real time.
    ThreadCpu,
    /// A function that gives nanoseconds, as a test has. It must not use the profiler.
    Custom(fn() -> u64),
}

/// Hot paths add up raw ticks, which become nanoseconds only in a profile.
#[derive(Clone)]
pub enum Clock {
    /// The processor's cycle counter where that is steady, or else the system's clock.
    #[cfg(feature = "cycle-counter")]
    Real(quanta::Clock),
    Nanoseconds(fn() -> u64),
    /// Its readings on two threads cannot be compared.
    ThreadCpu,
}

#[cfg(feature = "cycle-counter")]
fn best_clock() -> Clock {
    Clock::Real(quanta::Clock::new())
}

/// With no clock at all, times are zero unless [`set_clock`] gave one.
#[cfg(not(feature = "cycle-counter"))]
fn best_clock() -> Clock {
    static START: std::sync::LazyLock<std::time::Instant> =
        std::sync::LazyLock::new(std::time::Instant::now);
    let now = || if super::system::HAS_SYSTEM { START.elapsed().as_nanos() as u64 } else { 0 };
    // Started here, where no fork can interrupt it.
    now();
    Clock::Nanoseconds(now)
}

static CLOCK: OnceLock<Clock> = OnceLock::new();

/// The first call calibrates, which takes milliseconds, so no disabled path may make it.
pub fn clock() -> &'static Clock {
    CLOCK.get().unwrap_or_else(|| {
        let _forks = delay_forks();
        CLOCK.get_or_init(best_clock)
    })
}

/// The clock, unless nothing was ever timed.
pub fn clock_if_in_use() -> Option<&'static Clock> {
    CLOCK.get()
}

/// Replaces the clock with one that gives nanoseconds, as a test does to get exact times.
/// It must be called before anything is timed.
///
/// # Errors
///
/// [`RecordError::ClockInUse`] if something was already timed.
pub fn set_clock(nanoseconds: fn() -> u64) -> Result<(), RecordError> {
    let _forks = delay_forks();
    CLOCK.set(Clock::Nanoseconds(nanoseconds)).map_err(|_| RecordError::ClockInUse)
}

impl Clock {
    /// `None` for the process's clock.
    pub fn of(clock: ZoneClock) -> Option<Clock> {
        match clock {
            ZoneClock::Wall => None,
            ZoneClock::ThreadCpu => thread_cpu_nanoseconds().map(|_| Clock::ThreadCpu),
            ZoneClock::Custom(now) => Some(Clock::Nanoseconds(now)),
        }
    }

    #[inline(always)]
    pub fn ticks(&self) -> u64 {
        match self {
            #[cfg(feature = "cycle-counter")]
            Clock::Real(clock) => clock.raw(),
            Clock::Nanoseconds(now) => now(),
            Clock::ThreadCpu => thread_cpu_nanoseconds().unwrap_or(0),
        }
    }

    pub fn nanoseconds(&self, ticks: u64) -> u64 {
        match self {
            #[cfg(feature = "cycle-counter")]
            Clock::Real(clock) => clock.delta_as_nanos(0, ticks),
            Clock::Nanoseconds(_) | Clock::ThreadCpu => ticks,
        }
    }
}

/// A clock that pauses while a recorder is off, so that open zones are not charged for the gap.
///
/// It is one atomic, read without a lock: the ticks skipped so far or, with `STOPPED` set, the
/// frozen reading.
pub struct Stopwatch(AtomicU64);

const STOPPED: u64 = 1 << 63;

pub static TYPECHECK_TIME: Stopwatch = Stopwatch::new();
pub static LOCK_TIME: Stopwatch = Stopwatch::new();

impl Stopwatch {
    pub const fn new() -> Stopwatch {
        Stopwatch(AtomicU64::new(0))
    }

    /// The reading when the clock gives `ticks`.
    #[inline(always)]
    pub fn at(&self, ticks: u64) -> u64 {
        let word = self.0.load(Relaxed);
        if word & STOPPED == 0 { (ticks & !STOPPED).saturating_sub(word) } else { word & !STOPPED }
    }

    /// Calls must not be concurrent.
    pub fn set_running(&self, is_running: bool, ticks: u64) {
        let reading = self.at(ticks);
        let left_out = (ticks & !STOPPED).saturating_sub(reading);
        self.0.store(if is_running { left_out } else { reading | STOPPED }, Relaxed);
    }
}
