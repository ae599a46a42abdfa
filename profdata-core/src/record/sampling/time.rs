//! Samples of time.

use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::timer::{Subscription, Wall};
use super::{Profiler, RecordError, SampledStack, Ticker, add, cannot};
use crate::record::base::switch::COMPILED_IN;
use crate::record::base::system::{HAS_SYSTEM, thread_cpu_nanoseconds};
use crate::{Mode, Period};

const MAX_RATE: u32 = 100_000;

/// How a [`Sampler`] samples.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    rate: u32,
    is_cpu: bool,
    has_own_timer: bool,
    clock: Option<fn() -> u64>,
}

impl Sampling {
    /// Samples of elapsed time, waiting included: 1 to 100,000 in each second.
    pub fn wall(rate: u32) -> Sampling {
        Sampling { rate, is_cpu: false, has_own_timer: false, clock: None }
    }

    /// Samples of the CPU time of the thread that runs the VM. It needs Unix.
    pub fn cpu(rate: u32) -> Sampling {
        Sampling { is_cpu: true, ..Sampling::wall(rate) }
    }

    /// Starts no thread: the runtime calls [`Ticker::tick`] at the rate that it gave.
    #[must_use]
    pub fn with_own_timer(self) -> Sampling {
        Sampling { has_own_timer: true, ..self }
    }

    /// Reads elapsed nanoseconds from this clock, as on WebAssembly or in a test. Ticks call it too.
    #[must_use]
    pub fn with_clock(self, nanoseconds: fn() -> u64) -> Sampling {
        Sampling { clock: Some(nanoseconds), ..self }
    }
}

/// Samples the time of one VM, from when it is made until it is dropped.
///
/// Its profiler's `time-flame` then holds these samples, with `time` and `samples`, and no zones.
#[derive(Debug)]
pub struct Sampler {
    ticker: Ticker,
    subscription: Option<Subscription>,
    profiler: Profiler,
    tree: usize,
    stack: SampledStack,
    period: u64,
    is_cpu: bool,
    /// None while it is paused.
    last: Option<Reading>,
    /// Time that has passed, and that the next sample will get.
    owed: u64,
}

#[derive(Clone, Copy, Debug)]
struct Reading {
    wall: u64,
    cpu: Option<(ThreadId, u64)>,
}

impl Reading {
    fn since(self, earlier: Reading) -> u64 {
        match self.cpu.zip(earlier.cpu) {
            Some(((here, now), (there, then))) if here == there => now.saturating_sub(then),
            // The clocks of two threads cannot be compared.
            Some(_) => 0,
            None => self.wall.saturating_sub(earlier.wall),
        }
    }
}

impl Profiler {
    /// Starts to sample a VM's time, whatever the switches say. A profiler can have many samplers,
    /// such as one for each thread, if they all use wall time or all use CPU time.
    ///
    /// ```
    /// use profdata_core::Frame;
    /// use profdata_core::record::{Profiler, Sampling};
    ///
    /// let profiler = Profiler::new();
    /// let mut sampler = profiler.sampler(Sampling::wall(1000))?;
    /// if sampler.is_due() {
    ///     sampler.sample(|stack| stack.push(Frame::new("main").at("main.star", 3)));
    /// }
    /// # Ok::<(), profdata_core::record::RecordError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`RecordError::CannotSample`] if the rate is out of range, the system lacks the clock or a
    /// timer thread, or the profiler has samples of the other kind of time.
    pub fn sampler(&self, sampling: Sampling) -> Result<Sampler, RecordError> {
        let Sampling { rate, is_cpu, has_own_timer, clock } = sampling;
        if !(1..=MAX_RATE).contains(&rate) {
            return Err(cannot(format!("the rate is {rate} Hz, and must be 1 to {MAX_RATE}")));
        }
        let wall = match clock {
            _ if !COMPILED_IN => Wall::Given(|| 0),
            Some(clock) => Wall::Given(clock),
            None if !HAS_SYSTEM => {
                return Err(cannot("this system has no clock or timer"));
            }
            None => Wall::Since(Instant::now()),
        };
        let period = Duration::from_secs(1) / rate;
        let mut sampler = Sampler {
            ticker: Ticker::new(wall),
            subscription: None,
            profiler: self.clone(),
            tree: 0,
            stack: SampledStack::default(),
            period: period.as_nanos() as u64,
            is_cpu,
            last: None,
            owed: 0,
        };
        if !COMPILED_IN {
            return Ok(sampler);
        }
        if is_cpu && thread_cpu_nanoseconds().is_none() {
            return Err(cannot("this system has no CPU clock"));
        }
        if !has_own_timer {
            sampler.subscription = Some(Subscription::new(&sampler.ticker, period)?);
        }
        let kind = if is_cpu { "cpu" } else { "wall" };
        let period = Period::new(sampler.period as i64, kind, "nanoseconds");
        sampler.tree = self.store().registry().samples.open(Mode::TimeFlame, period)?;
        sampler.resume();
        Ok(sampler)
    }
}

impl Sampler {
    /// Whether to call [`Sampler::sample`]: one load. Ask at safe points, and also just before a
    /// native function's frame is popped, so that it gets its own time.
    #[inline(always)]
    pub fn is_due(&self) -> bool {
        COMPILED_IN && self.ticker.flag().load(Relaxed) != 0
    }

    /// Charges the time since the last sample to the stack that `walk` pushes.
    ///
    /// `walk` is not called if there is nothing to charge.
    #[inline(always)]
    pub fn sample(&mut self, walk: impl FnOnce(&mut SampledStack)) {
        if COMPILED_IN && let Some(time) = self.weigh() {
            self.stack.refill(walk);
            add(&self.profiler, self.tree, &self.stack, [time, 1]);
        }
    }

    #[cold]
    fn weigh(&mut self) -> Option<i64> {
        let tick = self.take_tick();
        let (earlier, now) = (self.last?, self.read());
        let passed = now.since(earlier);
        self.last = Some(now);
        self.owed = self.owed.saturating_add(passed);
        // A tick that finds the thread waiting says nothing about where its CPU time went.
        let has_waited = self.is_cpu && passed < now.wall.saturating_sub(earlier.wall) / 2;
        if tick.is_some() && has_waited && passed < self.period {
            return None;
        }
        // The time after the tick goes to the next sample, or code that polls late would be
        // overcounted.
        let late = tick.map_or(0, |tick| now.wall.saturating_sub(tick)).min(passed);
        let time = std::mem::replace(&mut self.owed, late) - late;
        (time > 0).then(|| time.try_into().unwrap_or(i64::MAX))
    }

    fn take_tick(&self) -> Option<u64> {
        self.subscription.iter().for_each(Subscription::revive);
        self.ticker.take()
    }

    fn read(&self) -> Reading {
        let cpu = self.is_cpu.then(|| Some((thread::current().id(), thread_cpu_nanoseconds()?)));
        Reading { wall: self.ticker.now(), cpu: cpu.flatten() }
    }

    /// Says that the VM is idle, or leaves this thread. No time counts until [`Sampler::resume`].
    #[inline]
    pub fn pause(&mut self) {
        if COMPILED_IN && let Some(earlier) = self.last.take() {
            self.owed = self.owed.saturating_add(self.read().since(earlier));
        }
    }

    /// Says that the VM runs again, on this thread.
    #[inline]
    pub fn resume(&mut self) {
        if COMPILED_IN {
            self.pause();
            self.take_tick();
            self.last = Some(self.read());
        }
    }

    /// What a timer of the runtime's own calls.
    pub fn ticker(&self) -> Ticker {
        self.ticker.clone()
    }
}
