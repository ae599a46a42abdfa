//! The one thread that tells every sampler when a sample is due. It runs while there is one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::{RecordError, cannot};
use crate::record::base::forks::Global;
use crate::record::base::switch::COMPILED_IN;
use crate::record::base::{problem, system};

/// Makes a [`Sampler`](super::Sampler) due, from a timer of the runtime's own.
#[derive(Clone, Debug)]
pub struct Ticker(Arc<Flag>);

#[derive(Debug)]
struct Flag {
    /// The time of the latest tick plus 1 while a sample is due, and otherwise 0.
    tick: AtomicU64,
    wall: Wall,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Wall {
    Since(Instant),
    Given(fn() -> u64),
}

impl Ticker {
    pub(super) fn new(wall: Wall) -> Ticker {
        Ticker(Arc::new(Flag { tick: AtomicU64::new(0), wall }))
    }

    /// Reads the clock and stores it, so any thread or signal handler may call this.
    pub fn tick(&self) {
        if COMPILED_IN {
            self.0.tick.store(self.now().saturating_add(1), Relaxed);
        }
    }

    /// Not zero while a sample is due, for machine code or C to poll.
    #[inline(always)]
    pub fn flag(&self) -> &AtomicU64 {
        &self.0.tick
    }

    pub(super) fn now(&self) -> u64 {
        match self.0.wall {
            Wall::Since(start) => start.elapsed().as_nanos() as u64,
            Wall::Given(now) => now(),
        }
    }

    /// Clears the flag, and gives the time of the tick that set it last.
    pub(super) fn take(&self) -> Option<u64> {
        self.0.tick.swap(0, Relaxed).checked_sub(1)
    }

    fn key(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

#[derive(Default)]
struct Timer {
    /// Samplers of one period share a wake-up.
    by_period: BTreeMap<Duration, (Instant, BTreeMap<usize, Ticker>)>,
    thread: Option<JoinHandle<()>>,
}

static LOST_IN_FORK: AtomicBool = AtomicBool::new(false);

fn with_timer<T>(work: impl FnOnce(&mut Timer) -> T) -> T {
    static TIMER: Global<Timer> = Global::new();
    work(&mut TIMER.lock())
}

impl Timer {
    fn wake(&mut self) -> Result<(), RecordError> {
        match &self.thread {
            Some(running) => running.thread().unpark(),
            None => {
                let started = spawn().map_err(|why| cannot(format!("no timer thread: {why}")));
                self.thread = Some(started?);
            }
        }
        Ok(())
    }

    /// Ticks the samplers that are due, and returns the next deadline.
    fn tick(&mut self) -> Option<Instant> {
        let now = Instant::now();
        for (&period, (next, tickers)) in &mut self.by_period {
            if *next <= now {
                tickers.values().for_each(Ticker::tick);
                *next = Some(*next + period).filter(|&next| next > now).unwrap_or(now + period);
            }
        }
        self.by_period.values().map(|&(next, _)| next).min()
    }
}

fn spawn() -> std::io::Result<JoinHandle<()>> {
    system::spawn("profdata-timer", || {
        let id = thread::current().id();
        let is_this = |running: &JoinHandle<()>| running.thread().id() == id;
        while let Some(next) =
            with_timer(|timer| timer.thread.as_ref().is_some_and(is_this).then(|| timer.tick())?)
        {
            thread::park_timeout(next.saturating_duration_since(Instant::now()));
        }
    })
}

/// Ticks until it is dropped.
#[derive(Debug)]
pub(super) struct Subscription {
    period: Duration,
    key: usize,
}

impl Subscription {
    pub fn new(ticker: &Ticker, period: Duration) -> Result<Subscription, RecordError> {
        #[cfg(unix)]
        {
            static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
            system::around_forks(&IS_REGISTERED, [None, None, Some(restart_in_child)]);
        }
        with_timer(|timer| {
            timer.wake()?;
            let group = timer.by_period.entry(period);
            let (_, tickers) = group.or_insert_with(|| (Instant::now() + period, BTreeMap::new()));
            tickers.insert(ticker.key(), ticker.clone());
            Ok(Subscription { period, key: ticker.key() })
        })
    }

    /// Starts the thread again in a forked child.
    pub fn revive(&self) {
        if LOST_IN_FORK.load(Relaxed) && LOST_IN_FORK.swap(false, Relaxed) {
            with_timer(Timer::wake).unwrap_or_else(problem::report);
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let ended = with_timer(|timer| {
            let (_, tickers) = timer.by_period.get_mut(&self.period)?;
            tickers.remove(&self.key);
            if tickers.is_empty() {
                timer.by_period.remove(&self.period);
            }
            timer.thread.take_if(|_| timer.by_period.is_empty())
        });
        if let Some(ended) = ended {
            ended.thread().unpark();
            _ = ended.join();
        }
    }
}

/// A child has no timer thread, and most only call `exec`. The first that polls starts one.
#[cfg(unix)]
extern "C" fn restart_in_child() {
    with_timer(|timer| {
        // The handle is of a thread that this process does not have.
        std::mem::forget(timer.thread.take());
        LOST_IN_FORK.store(!timer.by_period.is_empty(), Relaxed);
        timer.by_period.values().flat_map(|(_, tickers)| tickers.values()).for_each(Ticker::tick);
    });
}
