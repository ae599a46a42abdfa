//! All that goes into the `counters` mode.

mod declare;
mod gauge;
mod lock;
mod process;
mod snapshot;
mod table;

pub use declare::Declaration;
pub use gauge::Gauge;
pub use lock::{Lock, LockHold, LockWait};
#[cfg(unix)]
pub(super) use process::restart as restart_process_statistics;
pub use process::{ProcessMonitor, ProcessReport, set_process_metric};
pub(super) use process::{is_in_use as process_is_in_use, profile as process_profile};
pub use snapshot::{CounterSet, Counters, Snapshot, snapshot, thread_snapshot, with_scope};
pub use table::{Slot, Table};

use super::RecordError;
use super::registry::registry;
use crate::{CountersBuilder, Mode, ProfileData};

#[derive(Default)]
pub(super) struct Shared {
    tables: Vec<table::Shared>,
    open_scopes: usize,
    gauges: Vec<&'static Gauge>,
    locks: hashbrown::HashMap<&'static str, &'static Lock>,
    process: process::Shared,
}

pub(super) fn is_in_use() -> bool {
    let shared = &registry().counters;
    !(shared.tables.is_empty() && shared.gauges.is_empty() && shared.locks.is_empty())
}

pub(super) fn profile(
    _: Mode,
    problems: &mut Vec<RecordError>,
) -> Result<ProfileData, RecordError> {
    let (tables, gauges, mut locks) = {
        let shared = &registry().counters;
        let tables = Vec::from_iter(shared.tables.iter().map(|each| each.table));
        (tables, shared.gauges.clone(), Vec::from_iter(shared.locks.values().copied()))
    };
    locks.sort_by_key(|lock| lock.name());

    let mut builder = CountersBuilder::new();
    let mut counters = Vec::new();
    for table in tables {
        let Declaration { metrics, ratios } = table.declaration();
        counters.extend(metrics.into_iter().zip(table.read_all(problems)));
        ratios.into_iter().for_each(|ratio| builder.add_ratio(ratio));
    }
    counters.extend(gauges.iter().flat_map(|gauge| gauge.counters()));
    counters.extend(locks.iter().flat_map(|lock| lock.counters(problems)));
    // A clash of names costs the later counter, not the whole profile.
    problems.extend(
        counters
            .iter()
            .filter_map(|(metric, value)| Some(builder.add(metric, *value).err()?.into())),
    );
    Ok(builder.build()?)
}
