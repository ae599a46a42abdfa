//! Counters and opcodes.

use super::{Function, Profiler};
use crate::Metric;
use crate::record::counters::Named;
use crate::record::switch::{BYTECODE, COUNTERS, PAIRS};
use crate::record::{OpcodeRecorder, Opcodes, Procedure};

impl Profiler {
    /// Declares a counter. Equal metrics give the same one.
    pub fn counter(&self, metric: &Metric) -> Counter {
        Counter { named: Named::declare(self.store(), metric), profiler: self.clone() }
    }

    /// A counter of the opcodes with these names, for one interpreter loop.
    pub fn opcodes(&self, names: impl IntoIterator<Item: Into<String>>) -> OpcodeCounter {
        let recorder = Opcodes::declare_in(self.store(), names).recorder();
        OpcodeCounter { recorder, profiler: self.clone() }
    }
}

/// A counter of one profiler.
#[derive(Clone, Debug)]
pub struct Counter {
    named: &'static Named,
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

/// An [`OpcodeRecorder`] of one profiler.
#[derive(Debug)]
#[must_use]
pub struct OpcodeCounter {
    /// First, since dropping it uses the profiler.
    recorder: OpcodeRecorder,
    profiler: Profiler,
}

impl OpcodeCounter {
    /// Counts one execution.
    #[inline(always)]
    pub fn record(&mut self, opcode: usize) {
        self.recorder.record(opcode);
    }

    /// Counts one execution as `weight`, such as its cycles. It is still one in a pair.
    #[inline(always)]
    pub fn record_weighted(&mut self, opcode: usize, weight: u64) {
        self.recorder.record_weighted(opcode, weight);
    }

    /// Counts the opcodes that follow under this function's name. Call it on each call and return.
    #[inline]
    pub fn set_function(&mut self, function: &Function) {
        let is_on = self.profiler.is_on(BYTECODE | PAIRS);
        let procedure =
            if is_on { function.procedure_in(&self.profiler) } else { Procedure::default() };
        self.recorder.set_procedure(procedure);
    }

    /// Keeps the next opcode from pairing with the last, as between two programs.
    #[inline]
    pub fn break_sequence(&mut self) {
        self.recorder.break_sequence();
    }
}
