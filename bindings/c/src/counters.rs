//! Counters, gauges, lock hooks and process statistics.

use std::cell::Cell;
use std::ffi::c_char;
use std::mem::{MaybeUninit, take, transmute};
use std::sync::{LazyLock, Mutex, PoisonError};

use profdata_core::record::raw::{self, Declaration, Slot, Table};
use profdata_core::record::{self, Gauge, Lock, LockHold, LockWait, ProcessMonitor};
use profdata_core::{MergeRule, Metric, Ratio, Unit};

use crate::boundary::{
    Outcome, always, call, failed, list, present, profdata_status, profdata_text,
};
use crate::ids::Ids;

/// The most counters that a program can declare.
pub const PROFDATA_MAX_COUNTERS: usize = 1024;

static COUNTERS: Ids<String, (Counter, Metric)> = Ids::new(1, "counter");
static RATIOS: Ids<Ratio, Ratio> = Ids::new(2, "ratio");
static GAUGES: Ids<String, Gauge> = Ids::new(3, "gauge");
static LOCKS: Ids<String, &Lock> = Ids::new(4, "lock");

static IDLE: [Slot; PROFDATA_MAX_COUNTERS] = [const { Slot::idle() }; PROFDATA_MAX_COUNTERS];
thread_local!(static SLOTS: Cell<&'static [Slot; PROFDATA_MAX_COUNTERS]> = const { Cell::new(&IDLE) });
static TABLE: Table = Table::new(
    PROFDATA_MAX_COUNTERS,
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

fn metric(name: profdata_text, unit: profdata_text, is_peak: bool) -> Outcome<Metric> {
    let rule = if is_peak { MergeRule::Max } else { MergeRule::Sum };
    Ok(Metric::new(name.get("name")?, Unit::new(unit.get("unit")?)).with_rule(rule))
}

/// Declares a counter. `group` may be "", and `unit` is such as "count", "bytes" or
/// "nanoseconds". A peak merges by maximum, and any other counter by sum.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_counter_declare(
    name: profdata_text,
    group: profdata_text,
    unit: profdata_text,
    is_peak: bool,
    counter: Option<&mut MaybeUninit<u32>>,
) -> profdata_status {
    call(|| {
        let (metric, out) = (
            metric(name, unit, is_peak)?.with_group(group.get("group")?),
            present(counter, "counter")?,
        );
        let id = COUNTERS.declare(metric.name().to_owned(), |index| match index {
            PROFDATA_MAX_COUNTERS => Err(failed("there are too many counters")),
            _ => Ok((Counter(index), metric.clone())),
        })?;
        if COUNTERS.get(id)?.1 != metric {
            return Err(failed(format_args!("another counter is named {}", metric.name())));
        }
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

/// Raises a peak to `value`, if it is lower.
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

/// Declares a figure for reports: one counter over the sum of `count` others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profdata_ratio_declare(
    name: profdata_text,
    numerator: u32,
    denominator: *const u32,
    count: usize,
    is_percent: bool,
) -> profdata_status {
    call(|| {
        let name_of = |&id: &u32| COUNTERS.get(id).map(|counter| counter.1.name());
        // SAFETY: the caller gives `count` ids.
        let below = unsafe { list(denominator, count, "denominator") }?.iter().map(name_of);
        let ratio = Ratio::new(
            name.get("name")?,
            [name_of(&numerator)?],
            below.collect::<Outcome<Vec<_>>>()?,
        );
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
        let (name, unit) = (name.get("name")?, Unit::new(unit.get("unit")?));
        present(gauge, "gauge")?.write(
            GAUGES.declare(name.to_owned(), |_| Ok(Gauge::new(name.to_owned().leak(), unit)))?,
        );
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

/// One thread's use of a lock, from waiting to releasing.
#[repr(C)]
#[derive(Default)]
pub struct profdata_lock_use {
    waiting: [u64; 2],
    holding: [u64; 2],
}

/// What a `profdata_lock_use` holds. All zeros is a use that has ended.
#[repr(C, align(8))]
#[derive(Default)]
struct LockUse(LockWait, LockHold);

impl profdata_lock_use {
    fn take(&mut self) -> LockUse {
        // SAFETY: the caller got these bytes from `of`, or zeroed them.
        unsafe { transmute(take(self)) }
    }

    fn of(usage: LockUse) -> profdata_lock_use {
        // SAFETY: the sizes are equal, and C only keeps the bytes.
        unsafe { transmute(usage) }
    }
}

/// Declares the hooks for the locks of one name.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_lock_declare(
    name: profdata_text,
    lock: Option<&mut MaybeUninit<u32>>,
) -> profdata_status {
    call(|| {
        let name = name.get("name")?;
        present(lock, "lock")?.write(LOCKS.declare(name.to_owned(), |_| Ok(Lock::declare(name)))?);
        Ok(())
    })
}

/// This thread is about to wait for a lock.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_lock_waiting(
    lock: u32,
    usage: Option<&mut MaybeUninit<profdata_lock_use>>,
) -> profdata_status {
    call(|| {
        let usage = present(usage, "usage")?.write(profdata_lock_use::default());
        *usage = profdata_lock_use::of(LockUse(LOCKS.get(lock)?.waiting(), LockHold::default()));
        Ok(())
    })
}

/// This thread now has the lock.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_lock_acquired(usage: Option<&mut profdata_lock_use>) -> profdata_status {
    call(|| {
        let usage = present(usage, "usage")?;
        *usage = profdata_lock_use::of(LockUse(LockWait::default(), usage.take().0.acquired()));
        Ok(())
    })
}

/// This thread lets the lock go, or gives up waiting for it.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_lock_released(usage: Option<&mut profdata_lock_use>) -> profdata_status {
    call(|| present(usage, "usage").map(|usage| drop(usage.take())))
}

/// Sets one of the runtime's own process figures, such as its collections so far.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_set_process_metric(
    name: profdata_text,
    unit: profdata_text,
    is_peak: bool,
    value: i64,
) -> profdata_status {
    call(|| metric(name, unit, is_peak).map(|figure| record::set_process_metric(&figure, value)))
}

/// Writes process statistics as one line, with their changes since the last call. The line is cut
/// to fit in `size` bytes with its NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profdata_process_report(
    line: *mut c_char,
    size: usize,
) -> profdata_status {
    static MONITOR: LazyLock<Mutex<ProcessMonitor>> = LazyLock::new(Mutex::default);
    call(|| {
        let line = present((!line.is_null() && size > 0).then_some(line), "line")?.cast::<u8>();
        let mut text = MONITOR.lock().unwrap_or_else(PoisonError::into_inner).report().to_string();
        while text.len() >= size {
            text.pop();
        }
        text.push('\0');
        // SAFETY: the caller gives `size` bytes, and the text is no longer.
        unsafe { line.copy_from_nonoverlapping(text.as_ptr(), text.len()) };
        Ok(())
    })
}
