//! Counters and opcodes.

use std::mem::{replace, swap, take};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::{Function, Profiler};
use crate::Metric;
use crate::record::base::error::RecordError;
use crate::record::base::problem;
use crate::record::base::switch::{BYTECODE, COMPILED_IN, COUNTERS, PAIRS};
use crate::record::store::Store;
use crate::record::store::cells::Count;
use crate::record::store::counter::Named;
use crate::record::store::opcodes::{Arrays, Set, zeros};

impl Profiler {
    /// Declares a counter. Equal metrics give the same one.
    pub fn counter(&self, metric: &Metric) -> Counter {
        Counter { named: self.store().registry().counters.declare(metric), profiler: self.clone() }
    }

    /// A counter of the opcodes with these names, which should not include operands. Keep one for
    /// each thread that interprets.
    pub fn opcodes(&self, names: impl IntoIterator<Item: Into<String>>) -> OpcodeCounter {
        let names = Vec::from_iter(names.into_iter().map(Into::into));
        let (store, sets) =
            (self.instruments().store.clone(), &mut self.store().registry().opcodes);
        let set = sets.iter().position(|set| set.names == names).unwrap_or_else(|| {
            sets.push(Set { names, ..Set::default() });
            sets.len() - 1
        });
        let arrays = sets[set].take_arrays();
        OpcodeCounter { arrays, set, previous: usize::MAX, gaps: 0, store, profiler: self.clone() }
    }
}

/// A counter of one profiler.
#[derive(Clone, Debug)]
pub struct Counter {
    named: Arc<Named>,
    profiler: Profiler,
}

impl Counter {
    /// Adds one.
    #[inline(always)]
    pub fn inc(&self) {
        self.add(1);
    }

    /// Adds `amount`. By the rule `Max` or `Min`, keeps the largest or smallest amount instead.
    #[inline(always)]
    pub fn add(&self, amount: u64) {
        if self.profiler.is_on(COUNTERS) {
            self.named.add(amount);
        }
    }
}

/// Counts opcodes and their pairs for one interpreter loop. An opcode is a position among its names.
#[must_use]
pub struct OpcodeCounter {
    arrays: Arrays,
    set: usize,
    /// Past the end when there is no previous opcode.
    previous: usize,
    /// The number of gaps in recording before the previous opcode. No pair spans one.
    gaps: u32,
    /// The profiler's, with two loads fewer.
    store: Arc<Store>,
    profiler: Profiler,
}

impl OpcodeCounter {
    /// Counts one execution.
    #[inline(always)]
    pub fn record(&mut self, opcode: usize) {
        self.record_with(opcode, Count::inc);
    }

    /// Counts one execution as `weight`, such as its cycles. It is still one in a pair.
    #[inline(always)]
    pub fn record_weighted(&mut self, opcode: usize, weight: u64) {
        self.record_with(opcode, |count| count.add(weight));
    }

    #[inline(always)]
    fn record_with(&mut self, opcode: usize, add: impl FnOnce(&Count)) {
        let (state, counts) =
            (self.profiler.switches.get() & (BYTECODE | PAIRS), &self.arrays.current);
        if state == BYTECODE
            && let Some(count) = counts.get(opcode)
        {
            return add(count);
        }
        if state == 0 {
            return;
        }
        let Some(count) = counts.get(opcode) else { return unknown(opcode, counts.len()) };
        // Counting even when this is off is cheaper than a branch.
        add(count);
        let gaps = self.store.gaps.load(Relaxed);
        if self.gaps != gaps {
            (self.gaps, self.previous) = (gaps, usize::MAX);
        }
        if let Some(row) = self.arrays.pairs.get(replace(&mut self.previous, opcode)) {
            row.get_or_init(|| zeros(counts.len()))[opcode].inc();
        }
    }

    /// Counts the opcodes that follow under this function's name. Call it on each call and return.
    #[inline]
    pub fn set_function(&mut self, function: &Function) {
        let is_on = self.profiler.is_on(BYTECODE | PAIRS);
        self.set_procedure(if is_on { function.procedure_in(&self.profiler) } else { 0 });
    }

    #[inline]
    fn set_procedure(&mut self, procedure: u32) {
        if !COMPILED_IN {
            return;
        }
        let next = procedure as usize;
        if self.arrays.by_procedure.get(next).is_none_or(Option::is_none) {
            self.add_counts(procedure);
        }
        let Arrays { current, procedure, by_procedure, position, .. } = &mut self.arrays;
        if let Some(left) = &mut by_procedure[replace(procedure, next)] {
            left.dirty.set();
            swap(current, &mut left.by_opcode);
        }
        if let Some(entered) = &mut by_procedure[next] {
            position.store(entered.position, Release);
            swap(current, &mut entered.by_opcode);
        }
    }

    #[cold]
    fn add_counts(&mut self, procedure: u32) {
        let all = &mut self.arrays.by_procedure;
        all.resize_with(all.len().max(procedure as usize + 1), || None);
        all[procedure as usize] =
            Some(self.store.registry().opcodes[self.set].add_counts(procedure));
    }

    /// Keeps the next opcode from pairing with the last, as between two programs.
    #[inline]
    pub fn break_sequence(&mut self) {
        self.previous = usize::MAX;
    }
}

#[cold]
fn unknown(opcode: usize, known: usize) {
    problem::report(RecordError::UnknownOpcode { opcode, known });
}

impl Drop for OpcodeCounter {
    fn drop(&mut self) {
        self.set_procedure(0);
        self.store.registry().opcodes[self.set].idle.push(take(&mut self.arrays));
    }
}

impl std::fmt::Debug for OpcodeCounter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OpcodeCounter").finish_non_exhaustive()
    }
}
