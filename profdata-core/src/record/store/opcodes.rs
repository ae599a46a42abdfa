//! Opcodes and adjacent pairs, in arrays indexed by opcode.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use super::cells::{Count, Dirty};
use super::ledger::Blocks;

/// A row is made when its opcode first runs, so a large instruction set stays small.
pub type Pairs = Arc<[OnceLock<Box<[Count]>>]>;

/// A VM's instruction set, and all its counts.
#[derive(Default)]
pub struct Set {
    pub names: Vec<String>,
    /// With their procedure: 0 for none, or else its number plus 1.
    pub counts: Vec<(u32, Arc<[Count]>)>,
    pub blocks: Blocks,
    /// Of each counter: its pairs, and where in `counts` it is counting.
    pub counters: Vec<(Pairs, Arc<AtomicUsize>)>,
    /// Those of counters that were dropped, which the next ones reuse.
    pub idle: Vec<Arrays>,
}

/// The counts under one procedure.
#[derive(Debug)]
pub struct Counts {
    /// Empty while they are in use.
    pub by_opcode: Arc<[Count]>,
    pub position: usize,
    /// It is set when they are left, not for each opcode: a reader always looks at those in use.
    pub dirty: Arc<Dirty>,
}

/// What one counter writes.
#[derive(Debug, Default)]
pub struct Arrays {
    /// Swapped out of `by_procedure`, which changes no reference count.
    pub current: Arc<[Count]>,
    pub procedure: usize,
    pub by_procedure: Vec<Option<Counts>>,
    pub position: Arc<AtomicUsize>,
    pub pairs: Pairs,
}

pub fn zeros<T: Default, All: FromIterator<T>>(length: usize) -> All {
    std::iter::repeat_with(T::default).take(length).collect()
}

impl Set {
    pub fn take_arrays(&mut self) -> Arrays {
        self.idle.pop().unwrap_or_else(|| {
            let (mut counts, pairs): (_, Pairs) = (self.add_counts(0), zeros(self.names.len()));
            let position = Arc::new(AtomicUsize::new(counts.position));
            self.counters.push((pairs.clone(), position.clone()));
            let current = std::mem::take(&mut counts.by_opcode);
            Arrays { current, procedure: 0, by_procedure: vec![Some(counts)], position, pairs }
        })
    }

    pub fn add_counts(&mut self, procedure: u32) -> Counts {
        let (by_opcode, position): (Arc<_>, _) = (zeros(self.names.len()), self.counts.len());
        self.counts.push((procedure, by_opcode.clone()));
        Counts { by_opcode, position, dirty: self.blocks.push() }
    }
}
