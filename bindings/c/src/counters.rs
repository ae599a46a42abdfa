//! Counters and gauges.

use std::cell::Cell;
use std::mem::MaybeUninit;

use profdata_core::record::Gauge;
use profdata_core::record::raw::{self, Declaration, Slot, Table};
use profdata_core::{MergeRule, Metric, Ratio, Unit};

use crate::boundary::{
    Outcome, PROFDATA_ERROR_ID, always, call, fail, failed, list, present, profdata_status,
    profdata_text,
};
use crate::ids::Ids;

/// How a metric's values from several runs merge. A later release may have more rules.
pub type profdata_merge_rule = u32;

/// They add up.
pub const PROFDATA_MERGE_SUM: profdata_merge_rule = 0;
/// The largest is kept, as for a peak or a size.
pub const PROFDATA_MERGE_MAX: profdata_merge_rule = 1;

const MAX_COUNTERS: usize = 1024;

static COUNTERS: Ids<String, (Counter, Metric)> = Ids::new(1, "counter");
static RATIOS: Ids<Ratio, Ratio> = Ids::new(2, "ratio");
static GAUGES: Ids<String, Gauge> = Ids::new(3, "gauge");

static IDLE: [Slot; MAX_COUNTERS] = [const { Slot::idle() }; MAX_COUNTERS];
thread_local!(static SLOTS: Cell<&'static [Slot; MAX_COUNTERS]> = const { Cell::new(&IDLE) });
static TABLE: Table = Table::new(
    MAX_COUNTERS,
    || Declaration {
        metrics: COUNTERS.all().map(|each| each.1.clone()).collect(),
        ratios: RATIOS.all().cloned().collect(),
    },
    |slots| SLOTS.set(slots.first_chunk().unwrap_or(&IDLE)),
);

#[derive(Clone, Copy)]
struct Counter(usize);

impl raw::Counters for Counter {
    fn table() -> &'static Table {
        &TABLE
    }

    fn index(self) -> usize {
        self.0
    }
}

pub fn metric(
    name: profdata_text,
    unit: profdata_text,
    rule: profdata_merge_rule,
) -> Outcome<Metric> {
    let rule = match rule {
        PROFDATA_MERGE_SUM => MergeRule::Sum,
        PROFDATA_MERGE_MAX => MergeRule::Max,
        _ => return Err(fail(PROFDATA_ERROR_ID, format_args!("{rule} is not a merge rule"))),
    };
    Ok(Metric::new(name.get("name")?, Unit::new(&unit.get("unit")?)).with_rule(rule))
}

/// Declares a counter. `group` may be "", and `unit` is such as "count", "bytes" or
/// "nanoseconds". There may be up to 1,024 counters.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_counter_declare(
    name: profdata_text,
    group: profdata_text,
    unit: profdata_text,
    rule: profdata_merge_rule,
    counter: Option<&mut MaybeUninit<u32>>,
) -> profdata_status {
    call(|| {
        let (metric, out) = (
            metric(name, unit, rule)?.with_group(group.get("group")?),
            present(counter, "counter")?,
        );
        let id = COUNTERS.declare(metric.name().to_owned(), |index| match index {
            MAX_COUNTERS => Err(failed("there are too many counters")),
            _ => Ok((Counter(index), metric.clone())),
        })?;
        if COUNTERS.get(id)?.1 != metric {
            return Err(failed(format_args!("another counter is named {}", metric.name())));
        }
        TABLE.register();
        out.write(id);
        Ok(())
    })
}

/// Adds to a counter.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_counter_add(counter: u32, amount: u64) -> profdata_status {
    call(|| {
        COUNTERS.get(counter).map(|&(Counter(at), _)| TABLE.add(at, || &SLOTS.get()[at], amount))
    })
}

/// Raises a counter whose rule is `PROFDATA_MERGE_MAX` to `value`, if it is lower.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_counter_max(counter: u32, value: u64) -> profdata_status {
    call(|| {
        COUNTERS.get(counter).map(|&(Counter(at), _)| TABLE.max(at, || &SLOTS.get()[at], value))
    })
}

/// Gives a counter's value over all threads.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_counter_get(
    counter: u32,
    value: Option<&mut MaybeUninit<i64>>,
) -> profdata_status {
    call(|| {
        present(value, "value")?.write(raw::snapshot().get(COUNTERS.get(counter)?.0));
        Ok(())
    })
}

/// Starts all counters again from zero.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_counters_reset() -> profdata_status {
    always(|| TABLE.reset())
}

/// Declares a figure for reports: one sum of counters over another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profdata_ratio_declare(
    name: profdata_text,
    numerator: *const u32,
    numerator_count: usize,
    denominator: *const u32,
    denominator_count: usize,
    is_percent: bool,
) -> profdata_status {
    call(|| {
        let names = |ids: &[u32]| -> Outcome<Vec<&str>> {
            ids.iter().map(|&id| COUNTERS.get(id).map(|counter| counter.1.name())).collect()
        };
        // SAFETY: the caller gives as many ids as each count says.
        let (above, below) = unsafe {
            (
                list(numerator, numerator_count, "numerator")?,
                list(denominator, denominator_count, "denominator")?,
            )
        };
        let ratio = Ratio::new(name.get("name")?, names(above)?, names(below)?);
        let ratio = if is_percent { ratio.in_percent() } else { ratio };
        RATIOS.declare(ratio.clone(), |_| Ok(ratio)).map(drop)
    })
}

/// Declares a signed level with a peak.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_gauge_declare(
    name: profdata_text,
    unit: profdata_text,
    gauge: Option<&mut MaybeUninit<u32>>,
) -> profdata_status {
    call(|| {
        let (name, unit) = (name.get("name")?, Unit::new(&unit.get("unit")?));
        let out = present(gauge, "gauge")?;
        let id = GAUGES
            .declare(name.to_string(), |_| Ok(Gauge::new(name.to_string().leak(), unit.clone())))?;
        if *GAUGES.get(id)?.unit() != unit {
            return Err(failed(format_args!("another gauge is named {name}")));
        }
        GAUGES.get(id)?.register();
        out.write(id);
        Ok(())
    })
}

/// Moves a gauge up or down.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_gauge_add(gauge: u32, change: i64) -> profdata_status {
    call(|| GAUGES.get(gauge).map(|gauge| gauge.add(change)))
}

/// Sets a gauge's level.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_gauge_set(gauge: u32, level: i64) -> profdata_status {
    call(|| GAUGES.get(gauge).map(|gauge| gauge.set(level)))
}
