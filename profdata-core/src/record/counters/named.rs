//! Counters that are declared at run time, and that all threads share.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::record::RecordError;
use crate::record::problem::stored;
use crate::record::store::Store;
use crate::{MergeRule, Metric};

/// Past the largest `i64`, so that saturation is seen and reported.
const FULL: u64 = 1 << 63;
const NO_MINIMUM: u64 = u64::MAX;

#[derive(Debug)]
pub(in crate::record) struct Named {
    metric: Metric,
    value: AtomicU64,
}

impl Named {
    pub fn declare(store: &Store, metric: &Metric) -> &'static Named {
        let super::Shared { named, by_name, .. } = &mut store.registry().counters;
        let namesakes = by_name.entry(metric.name.clone()).or_default();
        namesakes.iter().copied().find(|known| known.metric == *metric).unwrap_or_else(|| {
            let value = AtomicU64::new(if metric.rule == MergeRule::Min { NO_MINIMUM } else { 0 });
            let counter = store.keep(Named { metric: metric.clone(), value });
            namesakes.push(counter);
            named.push(counter);
            counter
        })
    }

    #[inline]
    pub fn add(&self, amount: u64) {
        let sum = |old: u64| Some(old.saturating_add(amount).min(FULL));
        match self.metric.rule {
            MergeRule::Sum => _ = self.value.fetch_update(Relaxed, Relaxed, sum),
            MergeRule::Max => _ = self.value.fetch_max(amount.min(FULL), Relaxed),
            MergeRule::Min => _ = self.value.fetch_min(amount.min(FULL), Relaxed),
        }
    }

    pub(super) fn read(&self, problems: &mut Vec<RecordError>) -> Option<(Metric, i64)> {
        let value = Some(self.value.load(Relaxed)).filter(|&value| value != NO_MINIMUM)?;
        Some((self.metric.clone(), stored(value, &self.metric.name, problems)))
    }
}
