use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use crate::record::base::error::RecordError;
use crate::record::base::forks::Global;
use crate::record::base::problem;
use crate::record::base::switch::{self, COUNTERS, LIVE};
use crate::record::runtime::backend::backends;
use crate::{MergeRule, Metric, Unit};

pub static GAUGES: Global<Vec<&'static Gauge>> = Global::new();

/// A level that goes up and down, such as the number of live objects, and its peak.
///
/// A true peak needs one level, so all threads share it. It is saved as the counters `NAME` and
/// `NAME peak`. Changes made while recording is off are not seen.
#[derive(Debug)]
pub struct Gauge {
    name: &'static str,
    unit: Unit,
    level: AtomicI64,
    peak: AtomicI64,
    is_registered: AtomicBool,
}

impl Gauge {
    /// A gauge for a `static`, at level 0.
    pub const fn new(name: &'static str, unit: Unit) -> Gauge {
        Gauge {
            name,
            unit,
            level: AtomicI64::new(0),
            peak: AtomicI64::new(0),
            is_registered: AtomicBool::new(false),
        }
    }

    /// Raises the level by one.
    #[inline(always)]
    pub fn inc(&'static self) {
        self.add(1);
    }

    /// Lowers the level by one.
    #[inline(always)]
    pub fn dec(&'static self) {
        self.add(-1);
    }

    /// Moves the level up or down.
    #[inline(always)]
    pub fn add(&'static self, change: i64) {
        if switch::is_on(COUNTERS | LIVE) {
            self.update(|level| i128::from(level) + i128::from(change));
        }
    }

    /// Sets the level.
    #[inline(always)]
    pub fn set(&'static self, level: i64) {
        if switch::is_on(COUNTERS | LIVE) {
            self.update(|_| level.into());
        }
    }

    #[inline(never)]
    fn update(&'static self, next: impl Fn(i64) -> i128) {
        switch::start();
        if !switch::is_on(COUNTERS | LIVE) {
            return;
        }
        if !self.is_registered.load(Relaxed) {
            self.register();
        }
        let fitted = |old| next(old).clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let (Ok(old) | Err(old)) =
            self.level.fetch_update(Relaxed, Relaxed, |old| Some(fitted(old)));
        let level = fitted(old);
        if level > self.peak() {
            self.peak.fetch_max(level, Relaxed);
        }
        backends().for_each(|backend| backend.gauge(self, level));
        if i128::from(level) != next(old) {
            problem::report(RecordError::Saturated { name: self.name.to_owned() });
        }
    }

    /// The name in reports.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The unit of its level.
    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// The level now.
    pub fn level(&self) -> i64 {
        self.level.load(Relaxed)
    }

    /// The highest level so far.
    pub fn peak(&self) -> i64 {
        self.peak.load(Relaxed)
    }

    /// Each gauge is a group, since levels of different things are not shares of one whole.
    pub(super) fn counters(&self) -> [(Metric, i64); 2] {
        let metric = |name| Metric::new(name, self.unit.clone()).with_group(self.name);
        let peak = metric(format!("{} peak", self.name)).with_rule(MergeRule::Max);
        [(metric(self.name.to_owned()), self.level()), (peak, self.peak())]
    }

    /// Puts the gauge in the `counters` mode, even if it never moves.
    #[cold]
    pub fn register(&'static self) {
        let gauges = &mut GAUGES.lock();
        if !self.is_registered.swap(true, Relaxed) {
            gauges.push(self);
        }
    }
}
