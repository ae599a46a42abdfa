//! The statements, functions and branches that coverage counts, and their numbers.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use hashbrown::HashMap;

use super::names::Names;
use crate::Span;

/// Each has a number, and a branch one for each outcome.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Construct {
    Span(Span),
    Function { name: Arc<str>, line: u32 },
    Branch { line: u32, block: u32, outcomes: u16 },
}

/// A construct in the source that is registered lazily, once there is something to record.
#[derive(Debug)]
pub struct Probe {
    pub file: Arc<str>,
    pub item: Construct,
    number: AtomicU32,
}

const NO_NUMBER: u32 = u32::MAX;

impl Probe {
    pub fn new(file: &str, item: Construct) -> Arc<Probe> {
        Arc::new(Probe { file: file.into(), item, number: AtomicU32::new(NO_NUMBER) })
    }

    #[inline(always)]
    pub fn number(&self) -> Option<u32> {
        Some(self.number.load(Relaxed)).filter(|&number| number != NO_NUMBER)
    }
}

#[derive(Default)]
pub struct Probes {
    files: Names<Arc<str>>,
    numbers: HashMap<(u32, Construct), u32>,
    /// With the outcome, for a branch.
    pub declared: Vec<(Arc<str>, Construct, u16)>,
    /// Probes made while coverage was off. Those still alive when it is switched on are registered
    /// then.
    waiting: Vec<Weak<Probe>>,
}

impl Probes {
    pub fn declare(&mut self, Probe { file, item, number }: &Probe) -> u32 {
        let Probes { files, numbers, declared, .. } = self;
        let file = files.intern(file.clone());
        let first = *numbers.entry((file, item.clone())).or_insert_with(|| {
            let (first, file) = (declared.len() as u32, &files.all[file as usize]);
            let outcomes =
                if let Construct::Branch { outcomes, .. } = item { *outcomes } else { 1 };
            declared.extend((0..outcomes).map(|outcome| (file.clone(), item.clone(), outcome)));
            first
        });
        number.store(first, Relaxed);
        first
    }

    pub fn wait(&mut self, probe: &Arc<Probe>) {
        if self.waiting.len() == self.waiting.capacity() {
            self.waiting.retain(|probe| probe.strong_count() > 0);
            // Leaves as much spare capacity again, so that sweeping takes amortized constant time.
            self.waiting.shrink_to(2 * self.waiting.len() + 16);
            self.waiting.reserve_exact(self.waiting.len() + 16);
        }
        self.waiting.push(Arc::downgrade(probe));
    }

    pub fn declare_waiting(&mut self) {
        for probe in std::mem::take(&mut self.waiting).iter().filter_map(Weak::upgrade) {
            self.declare(&probe);
        }
    }
}
