//! All that goes into the `counters` mode.

mod declare;
mod gauge;
mod lock;
pub mod process;
mod snapshot;
mod table;

pub use declare::Declaration;
pub use gauge::Gauge;
pub use lock::{Lock, LockGuard};
pub use process::{ProcessMonitor, ProcessReport};
pub use snapshot::{Counters, Snapshot, snapshot, thread_snapshot, with_scope};
pub use table::{LinkedSet, Slot, Table};

use self::gauge::GAUGES;
use self::lock::LOCKS;
use self::table::TABLES;
use crate::record::base::error::RecordError;
use crate::{CountersBuilder, MergeRule, Metric, ProfileData, Ratio};

pub fn is_untouched() -> bool {
    TABLES.lock().is_empty() && GAUGES.lock().is_empty() && LOCKS.lock().is_empty()
}

pub fn is_in_use() -> bool {
    !is_untouched() || inventory::iter::<LinkedSet>().next().is_some()
}

/// The program's counters at zero, for a run that counted nothing.
pub fn zeros() -> Result<ProfileData, RecordError> {
    let mut sets = Vec::from_iter(inventory::iter::<LinkedSet>().map(|set| set.0.declaration()));
    sets.sort_by_cached_key(|set| set.metrics.first().map(|metric| metric.name.clone()));
    let metrics = || sets.iter().flat_map(|set| &set.metrics);
    // A name with two meanings is left out, since it could clash with what is counted later.
    let mut meanings = hashbrown::HashMap::new();
    for metric in metrics() {
        meanings.entry(&metric.name).or_insert(Some(metric)).take_if(|first| *first != metric);
    }
    let mut builder = CountersBuilder::new();
    for metric in metrics().filter(|it| it.rule != MergeRule::Min && meanings[&it.name].is_some()) {
        builder.add(metric, 0)?;
    }
    builder.add_ratios_of_known_counters(sets.iter().flat_map(|set| set.ratios.clone()).collect());
    Ok(builder.build()?)
}

pub fn read(problems: &mut Vec<RecordError>) -> (Vec<(Metric, i64)>, Vec<Ratio>) {
    let tables = Vec::from_iter(TABLES.lock().iter().map(|each| each.table));
    let mut locks = Vec::from_iter(LOCKS.lock().values().copied());
    locks.sort_by_key(|lock| lock.name());

    let (mut counters, mut all_ratios) = (Vec::new(), Vec::new());
    for table in tables {
        let Declaration { metrics, ratios } = table.declaration();
        let values = metrics.into_iter().zip(table.read_all(problems));
        counters.extend(values.filter_map(|(metric, value)| Some((metric, value?))));
        all_ratios.extend(ratios);
    }
    counters.extend(GAUGES.lock().iter().flat_map(|gauge| gauge.counters()));
    counters.extend(locks.iter().flat_map(|lock| lock.counters(problems)));
    (counters, all_ratios)
}
