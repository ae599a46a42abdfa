//! All that goes into the `counters` mode.

mod declare;
mod gauge;
mod lock;
mod named;
mod process;
mod snapshot;
mod table;

pub use declare::Declaration;
pub use gauge::Gauge;
pub use lock::{Lock, LockHold, LockWait};
pub(super) use named::Named;
#[cfg(unix)]
pub(super) use process::restart as restart_process_statistics;
pub use process::{ProcessMonitor, ProcessReport, set_process_metric};
pub(super) use process::{is_in_use as process_is_in_use, profile as process_profile};
pub use snapshot::{CounterSet, Counters, Snapshot, snapshot, thread_snapshot, with_scope};
pub use table::{LinkedSet, Slot, Table};

use super::RecordError;
use super::store::Store;
use crate::{CountersBuilder, MergeRule, ProfileData};

#[derive(Default)]
pub(super) struct Shared {
    tables: Vec<table::Shared>,
    open_scopes: usize,
    gauges: Vec<&'static Gauge>,
    locks: hashbrown::HashMap<&'static str, &'static Lock>,
    named: Vec<&'static Named>,
    by_name: hashbrown::HashMap<String, Vec<&'static Named>>,
    process: process::Shared,
}

impl Shared {
    fn is_untouched(&self) -> bool {
        self.tables.is_empty()
            && self.gauges.is_empty()
            && self.locks.is_empty()
            && self.named.is_empty()
    }
}

pub(super) fn is_in_use(store: &Store) -> bool {
    !store.registry().counters.is_untouched()
        || (store.is_default() && inventory::iter::<LinkedSet>().next().is_some())
}

/// The program's counters at zero, for a run that counted nothing.
fn zeros() -> Result<ProfileData, RecordError> {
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

pub(super) fn profile(
    store: &Store,
    problems: &mut Vec<RecordError>,
) -> Result<ProfileData, RecordError> {
    if store.is_default() && store.registry().counters.is_untouched() {
        return zeros();
    }
    let (tables, gauges, mut locks) = {
        let shared = &store.registry().counters;
        let tables = Vec::from_iter(shared.tables.iter().map(|each| each.table));
        (tables, shared.gauges.clone(), Vec::from_iter(shared.locks.values().copied()))
    };
    locks.sort_by_key(|lock| lock.name());

    let mut builder = CountersBuilder::new();
    let (mut counters, mut all_ratios) = (Vec::new(), Vec::new());
    for table in tables {
        let Declaration { metrics, ratios } = table.declaration();
        let values = metrics.into_iter().zip(table.read_all(problems));
        counters.extend(values.filter_map(|(metric, value)| Some((metric, value?))));
        all_ratios.extend(ratios);
    }
    counters.extend(gauges.iter().flat_map(|gauge| gauge.counters()));
    counters.extend(locks.iter().flat_map(|lock| lock.counters(problems)));
    counters.extend(store.registry().counters.named.iter().filter_map(|it| it.read(problems)));
    // A clash of names costs the later counter, not the whole profile.
    problems.extend(
        counters
            .iter()
            .filter_map(|(metric, value)| Some(builder.add(metric, *value).err()?.into())),
    );
    builder.add_ratios_of_known_counters(all_ratios);
    Ok(builder.build()?)
}
