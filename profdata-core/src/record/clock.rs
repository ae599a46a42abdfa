use std::sync::OnceLock;

use super::RecordError;

/// Hot paths add up raw ticks, which become nanoseconds only in a profile.
pub(super) enum Clock {
    /// The processor's cycle counter where that is steady, or else the system's clock.
    Real(quanta::Clock),
    Replaced(fn() -> u64),
}

static CLOCK: OnceLock<Clock> = OnceLock::new();

/// The first call calibrates, which takes milliseconds, so no disabled path may make it.
pub(super) fn clock() -> &'static Clock {
    CLOCK.get_or_init(|| Clock::Real(quanta::Clock::new()))
}

/// Replaces the clock with one that gives nanoseconds, as a test does to get exact times.
/// It must be called before anything is timed.
pub fn set_clock(nanoseconds: fn() -> u64) -> Result<(), RecordError> {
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
