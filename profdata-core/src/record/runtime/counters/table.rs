//! The slots behind a set of counters.
#![allow(missing_docs)]

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::Declaration;
use crate::MergeRule;
use crate::record::base::error::RecordError;
use crate::record::base::forks::Global;
use crate::record::base::problem::{self, stored};
use crate::record::base::switch::{self, COMPILED_IN, COUNTERS, SCOPED};

pub(super) static TABLES: Global<Vec<Shared>> = Global::new();
/// Of all threads.
static ALL_OPEN_SCOPES: Global<usize> = Global::new();

const LARGEST: u64 = i64::MAX as u64;

thread_local!(static OPEN_SCOPES: Cell<usize> = const { Cell::new(0) });

#[inline(always)]
fn is_counting() -> bool {
    let state = switch::state();
    state & (COUNTERS | SCOPED) != 0 && (state & COUNTERS != 0 || OPEN_SCOPES.get() > 0)
}

/// A minimum is stored as the maximum of its values' bitwise complements, so that 0 means no value.
fn decoded(rule: MergeRule, kept: u64) -> Option<i64> {
    match rule {
        MergeRule::Min => (kept != 0).then_some(!kept as i64),
        _ => Some(kept as i64),
    }
}

/// One thread's count of one counter.
#[derive(Debug, Default)]
#[repr(C, align(32))]
pub struct Slot {
    /// Only its own thread adds to it.
    value: AtomicU64,
    /// A value from here up takes the slow path. This one comparison catches a thread's first
    /// event, progress callbacks and overflow.
    limit: AtomicU64,
    /// For a sum, its value at the last reset. For a peak, the highest before the open scopes.
    earlier: AtomicU64,
    /// Spares `max` from looking up the counter's rule again.
    is_known_peak: AtomicBool,
    /// Likewise for a minimum, whose `limit` stays 0.
    is_known_minimum: AtomicBool,
}

impl Slot {
    /// A slot that sends every event to the slow path.
    pub const fn idle() -> Slot {
        Slot {
            value: AtomicU64::new(0),
            limit: AtomicU64::new(0),
            earlier: AtomicU64::new(0),
            is_known_peak: AtomicBool::new(false),
            is_known_minimum: AtomicBool::new(false),
        }
    }

    fn read(&self, is_peak: bool) -> u64 {
        let (value, earlier) = (self.value.load(Relaxed), self.earlier.load(Relaxed));
        if is_peak { value.max(earlier) } else { value.saturating_sub(earlier) }
    }
}

type Slots = &'static [Slot];
type Progress = Arc<dyn Fn(u64) + Send + Sync>;

/// A set of counters.
#[derive(Debug)]
pub struct Table {
    length: usize,
    declare: fn() -> Declaration,
    /// Sets the thread-local pointer to these slots or, if there are none, to the idle ones.
    install: fn(Slots),
}

/// A set that is in the program, whether or not this run uses it.
#[derive(Debug)]
pub struct LinkedSet(pub &'static Table);

inventory::collect!(LinkedSet);

pub(super) struct Shared {
    pub table: &'static Table,
    /// The counters' rules, cached as of the last lookup.
    rules: Vec<MergeRule>,
    live: Vec<Slots>,
    spare: Vec<Slots>,
    /// What threads that have ended counted: as sums, and as peaks.
    ended: Vec<(u128, u64)>,
    progress: hashbrown::HashMap<usize, (u64, Progress)>,
}

/// This thread's slots, which it gives up when it ends.
struct Owned(RefCell<Vec<(&'static Table, Slots)>>);

thread_local!(static OWNED: Owned = const { Owned(RefCell::new(Vec::new())) });

impl Table {
    pub const fn new(length: usize, declare: fn() -> Declaration, install: fn(Slots)) -> Table {
        Table { length, declare, install }
    }

    #[inline(always)]
    pub fn inc(&'static self, index: usize, slot: impl FnOnce() -> &'static Slot) {
        self.add_with(index, slot, 1, u64::wrapping_add);
    }

    #[inline(always)]
    pub fn add(&'static self, index: usize, slot: impl FnOnce() -> &'static Slot, amount: u64) {
        self.add_with(index, slot, amount, u64::saturating_add);
    }

    #[inline(always)]
    fn add_with(
        &'static self,
        index: usize,
        slot: impl FnOnce() -> &'static Slot,
        amount: u64,
        add: fn(u64, u64) -> u64,
    ) {
        if is_counting() {
            let slot = slot();
            let sum = add(slot.value.load(Relaxed), amount);
            if sum < slot.limit.load(Relaxed) {
                slot.value.store(sum, Relaxed);
            } else {
                self.add_slowly(index, amount);
            }
        }
    }

    #[inline(always)]
    pub fn max(&'static self, index: usize, slot: impl FnOnce() -> &'static Slot, value: u64) {
        if is_counting() && value > slot().value.load(Relaxed) {
            self.raise(index, value);
        }
    }

    pub fn declaration(&self) -> Declaration {
        (self.declare)()
    }

    fn name(&self, index: usize) -> String {
        self.declaration().metrics.get(index).map_or(String::new(), |metric| metric.name.clone())
    }

    pub(super) fn rules(&self) -> Vec<MergeRule> {
        self.declaration().metrics.iter().map(|metric| metric.rule).collect()
    }

    fn rule(&'static self, index: usize) -> MergeRule {
        let known = self.shared(&mut TABLES.lock()).rules.get(index).copied();
        known.unwrap_or_else(|| {
            let rules = self.rules();
            let rule = rules.get(index).copied().unwrap_or_default();
            self.shared(&mut TABLES.lock()).rules = rules;
            rule
        })
    }

    /// Puts the set in the `counters` mode, even if it counts nothing.
    pub fn register(&'static self) {
        self.shared(&mut TABLES.lock());
    }

    fn shared<'a>(&'static self, tables: &'a mut Vec<Shared>) -> &'a mut Shared {
        let at =
            tables.iter().position(|each| std::ptr::eq(each.table, self)).unwrap_or_else(|| {
                let (ended, progress) = (vec![(0, 0); self.length], Default::default());
                tables.push(Shared {
                    table: self,
                    rules: Vec::new(),
                    live: Vec::new(),
                    spare: Vec::new(),
                    ended,
                    progress,
                });
                tables.len() - 1
            });
        &mut tables[at]
    }

    /// `None` once the thread is ending.
    pub(super) fn own_slots(&'static self) -> Option<Slots> {
        let slots = OWNED.try_with(|owned| {
            let mut owned = owned.0.borrow_mut();
            let known = owned.iter().find(|(table, _)| std::ptr::eq(*table, self));
            known.map(|(_, slots)| *slots).unwrap_or_else(|| {
                let mut tables = TABLES.lock();
                let shared = self.shared(&mut tables);
                let new = || &*Vec::from_iter((0..self.length).map(|_| Slot::idle())).leak();
                let slots = shared.spare.pop().unwrap_or_else(new);
                shared.live.push(slots);
                owned.push((self, slots));
                (self.install)(slots);
                slots
            })
        });
        slots.ok()
    }

    #[cold]
    #[inline(never)]
    fn add_slowly(&'static self, index: usize, amount: u64) {
        switch::start();
        if !is_counting() {
            return;
        }
        let slot = self.own_slots().map(|slots| &slots[index]);
        if slot.is_some_and(|slot| slot.is_known_minimum.load(Relaxed))
            || self.rule(index) == MergeRule::Min
        {
            slot.inspect(|slot| slot.is_known_minimum.store(true, Relaxed));
            return self.keep_highest(index, slot, !amount.min(LARGEST));
        }
        let mut tables = TABLES.lock();
        let shared = self.shared(&mut tables);
        let Some(slot) = slot else {
            let (sum, peak) = &mut shared.ended[index];
            (*sum, *peak) = (*sum + u128::from(amount), amount.max(*peak));
            return;
        };
        let mut old = slot.value.load(Relaxed);
        if old.saturating_add(amount) > LARGEST {
            // Drop the part from before the last reset, to stay clear of overflow.
            old -= slot.earlier.swap(0, Relaxed).min(old);
        }
        let sum = old.saturating_add(amount);
        let new = sum.min(LARGEST);
        slot.value.store(new, Relaxed);

        let progress = shared.progress.get(&index).cloned();
        let base = slot.earlier.load(Relaxed).min(old);
        let next =
            |events: u64| ((new - base) / events + 1).saturating_mul(events).saturating_add(base);
        slot.limit
            .store(progress.as_ref().map_or(LARGEST, |each| next(each.0).min(LARGEST)), Relaxed);
        drop(tables);
        if sum > LARGEST {
            problem::report(RecordError::Saturated { name: self.name(index) });
        }
        if let Some((_, call)) =
            progress.filter(|(events, _)| (new - base) / events > (old - base) / events)
        {
            call(new - base);
        }
    }

    #[cold]
    fn raise(&'static self, index: usize, value: u64) {
        switch::start();
        if !is_counting() {
            return;
        }
        let slot = self.own_slots().map(|slots| &slots[index]);
        let is_checked = slot.is_some_and(|slot| slot.is_known_peak.load(Relaxed));
        if !is_checked && self.rule(index) != MergeRule::Max {
            return problem::report(RecordError::NotAPeak { name: self.name(index) });
        }
        slot.inspect(|slot| slot.is_known_peak.store(true, Relaxed));
        self.keep_highest(index, slot, value.min(LARGEST));
        if value > LARGEST {
            problem::report(RecordError::Saturated { name: self.name(index) });
        }
    }

    fn keep_highest(&'static self, index: usize, slot: Option<&Slot>, value: u64) {
        if let Some(slot) = slot {
            slot.value.fetch_max(value, Relaxed);
        } else {
            let mut tables = TABLES.lock();
            let peak = &mut self.shared(&mut tables).ended[index].1;
            *peak = value.max(*peak);
        }
    }

    pub fn on_every(&'static self, index: usize, events: u64, call: Progress) {
        let mut tables = TABLES.lock();
        let shared = self.shared(&mut tables);
        let _old = match events {
            0 => shared.progress.remove(&index),
            _ => shared.progress.insert(index, (events, call)),
        };
        shared.live.iter().for_each(|slots| slots[index].limit.store(0, Relaxed));
        // What the old callback captured may need a lock when it is dropped.
        drop(tables);
    }

    /// Another thread may be adding, so a sum is not cleared: its value is kept as a baseline to
    /// subtract.
    pub fn reset(&'static self) {
        let rules = self.rules();
        let mut tables = TABLES.lock();
        let shared = self.shared(&mut tables);
        shared.ended.fill((0, 0));
        for (slot, &rule) in shared.live.iter().flat_map(|slots| slots.iter().zip(&rules)) {
            if rule != MergeRule::Sum {
                slot.value.store(0, Relaxed);
            }
            slot.earlier.store(slot.value.load(Relaxed), Relaxed);
            slot.limit.store(0, Relaxed);
        }
    }

    pub(super) fn read_all(&'static self, problems: &mut Vec<RecordError>) -> Vec<Option<i64>> {
        let metrics = self.declaration().metrics;
        let mut tables = TABLES.lock();
        let shared = self.shared(&mut tables);
        let totals =
            metrics.iter().zip(&shared.ended).enumerate().map(|(at, (metric, &(sum, peak)))| {
                let live =
                    shared.live.iter().map(|slots| slots[at].read(metric.rule != MergeRule::Sum));
                let total = match metric.rule {
                    MergeRule::Min => return decoded(metric.rule, live.fold(peak, u64::max)),
                    MergeRule::Max => live.fold(peak, u64::max).into(),
                    MergeRule::Sum => live.map(u128::from).sum::<u128>() + sum,
                };
                Some(stored(total, &metric.name, problems))
            });
        totals.collect()
    }

    pub(super) fn read_own(&'static self) -> Vec<Option<i64>> {
        let slots = self.own_slots().unwrap_or_default();
        let read = |(at, rule)| {
            decoded(rule, slots.get(at).map_or(0, |slot: &Slot| slot.read(rule != MergeRule::Sum)))
        };
        self.rules().into_iter().enumerate().map(read).collect()
    }
}

/// One `with_scope` on one thread. Dropping it merges its peaks into the enclosing scope's.
pub(super) struct Scope(Vec<(&'static Slot, MergeRule, u64)>);

impl Scope {
    pub fn open(table: &'static Table) -> Scope {
        switch::start();
        let slots = COMPILED_IN.then(|| table.own_slots()).flatten().unwrap_or_default();
        let starts = slots.iter().zip(table.rules()).map(|(slot, rule)| {
            let start = slot.value.load(Relaxed);
            if rule != MergeRule::Sum {
                slot.earlier.fetch_max(start, Relaxed);
                slot.value.store(0, Relaxed);
            }
            (slot, rule, start)
        });
        let scope = Scope(starts.collect());
        let open_scopes = &mut *ALL_OPEN_SCOPES.lock();
        *open_scopes += 1;
        switch::start().switches.set(SCOPED, true);
        OPEN_SCOPES.set(OPEN_SCOPES.get() + 1);
        scope
    }

    pub fn counts(&self) -> Vec<Option<i64>> {
        let count = |&(slot, rule, start): &(&Slot, MergeRule, u64)| {
            let start = if rule == MergeRule::Sum { start } else { 0 };
            decoded(rule, slot.value.load(Relaxed).saturating_sub(start))
        };
        self.0.iter().map(count).collect()
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        for (slot, _, start) in self.0.iter().filter(|(_, rule, _)| *rule != MergeRule::Sum) {
            slot.value.fetch_max(*start, Relaxed);
        }
        let open_scopes = &mut *ALL_OPEN_SCOPES.lock();
        *open_scopes -= 1;
        if *open_scopes == 0 {
            switch::start().switches.set(SCOPED, false);
        }
        OPEN_SCOPES.set(OPEN_SCOPES.get() - 1);
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        for (table, slots) in self.0.take() {
            (table.install)(&[]);
            let mut tables = TABLES.lock();
            let shared = table.shared(&mut tables);
            for (slot, (sum, peak)) in slots.iter().zip(&mut shared.ended) {
                (*sum, *peak) = (*sum + u128::from(slot.read(false)), slot.read(true).max(*peak));
                [&slot.value, &slot.limit, &slot.earlier]
                    .iter()
                    .for_each(|each| each.store(0, Relaxed));
            }
            shared.live.retain(|live| !std::ptr::eq(*live, slots));
            shared.spare.push(slots);
        }
    }
}
