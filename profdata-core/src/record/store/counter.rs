//! Counters that are declared at run time.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::cells::Count;
use super::names::Names;
use crate::record::base::error::RecordError;
use crate::record::base::problem::stored;
use crate::{MergeRule, Metric};

/// Past the largest `i64`, so that saturation is seen and reported.
const FULL: u64 = 1 << 63;
const NONE: u64 = u64::MAX;

thread_local!(static THREAD: Cell<u64> = const { Cell::new(0) });

/// A sum is biased to the first thread that adds to it, which needs no atomic addition.
#[derive(Debug)]
pub struct Named {
    metric: Metric,
    owner: AtomicU64,
    own: Count,
    shared: AtomicU64,
}

impl Named {
    #[inline(always)]
    pub fn add(&self, amount: u64) {
        if self.owner.load(Relaxed) == THREAD.get() {
            self.own.add(amount)
        } else {
            self.share(amount)
        }
    }

    fn share(&self, amount: u64) {
        static THREADS: AtomicU64 = AtomicU64::new(0);
        let (rule, amount) = (self.metric.rule, amount.min(FULL));
        if rule == MergeRule::Sum && self.owner.load(Relaxed) == NONE {
            if THREAD.get() == 0 {
                THREAD.set(THREADS.fetch_add(1, Relaxed) + 1);
            }
            _ = self.owner.compare_exchange(NONE, THREAD.get(), Relaxed, Relaxed);
        }
        _ = self.shared.fetch_update(Relaxed, Relaxed, |old| match rule {
            MergeRule::Sum => Some(old.saturating_add(amount).min(FULL)),
            MergeRule::Max => (amount > old).then_some(amount),
            MergeRule::Min => (amount < old).then_some(amount),
        });
    }

    pub fn read(&self, problems: &mut Vec<RecordError>) -> Option<(Metric, i64)> {
        let shared = Some(self.shared.load(Relaxed)).filter(|&value| value != NONE)?;
        let value = stored(shared.saturating_add(self.own.get()), &self.metric.name, problems);
        Some((self.metric.clone(), value))
    }
}

#[derive(Default)]
pub struct Counters {
    names: Names<String>,
    /// By name, those that have it.
    pub all: Vec<Vec<Arc<Named>>>,
}

impl Counters {
    pub fn declare(&mut self, metric: &Metric) -> Arc<Named> {
        let number = self.names.intern(metric.name.clone()) as usize;
        self.all.resize_with(self.names.all.len(), Vec::new);
        let namesakes = &mut self.all[number];
        namesakes.iter().find(|known| known.metric == *metric).cloned().unwrap_or_else(|| {
            let shared = AtomicU64::new(if metric.rule == MergeRule::Min { NONE } else { 0 });
            let (metric, owner, own) = (metric.clone(), AtomicU64::new(NONE), Count::default());
            let counter = Arc::new(Named { metric, owner, own, shared });
            namesakes.push(counter.clone());
            counter
        })
    }
}
