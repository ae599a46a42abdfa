//! The counts that hot paths write, and the flags that tell a reader of a change.
//!
//! Cells have one owner at a time, a thread that adds with a load and a store. Other threads only
//! read them, or change the heap's counts by atomic additions. `tests/loom.rs` models this file.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{AtomicBool, AtomicU64};

/// A count with one writer at a time.
#[derive(Debug, Default)]
pub struct Count(pub AtomicU64);

impl Count {
    /// Counting by ones never reaches 2^64.
    #[inline(always)]
    pub fn inc(&self) {
        self.0.store(self.0.load(Relaxed).wrapping_add(1), Relaxed);
    }

    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.0.store(self.0.load(Relaxed).saturating_add(amount).min(1 << 63), Release);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Acquire)
    }
}

/// Whether a block of cells changed, padded to a cache line to avoid false sharing.
#[derive(Debug, Default)]
#[repr(align(64))]
pub struct Dirty {
    by_owner: AtomicBool,
    /// Apart, since the owner's plain store would end their release sequence.
    by_others: AtomicBool,
}

impl Dirty {
    /// The owner calls it after a write, so that the reader who clears the flag sees that write.
    #[inline(always)]
    pub fn set(&self) {
        self.by_owner.store(true, Release);
    }

    /// Clears the flag, and says whether it was set.
    pub fn take(&self) -> bool {
        let take = |flag: &AtomicBool| flag.load(Relaxed) && flag.swap(false, Acquire);
        take(&self.by_owner) | take(&self.by_others)
    }
}

/// What happens to bytes and objects on the heap.
#[derive(Clone, Copy)]
pub enum Flow {
    Allocated,
    Freed,
}

/// What is counted of a call path, a statement, or a value type on a call path.
#[derive(Debug, Default)]
pub struct Cells {
    pub ticks: Count,
    pub entries: Count,
    /// By flow, the bytes and objects that the owner counted, and those that any thread did.
    pub heap: [[Count; 2]; 2],
    pub shared_heap: [[AtomicU64; 2]; 2],
    /// `None` if they are in no ledger.
    pub dirty: Option<Arc<Dirty>>,
}

impl Cells {
    #[inline(always)]
    fn touch(&self) {
        self.dirty.as_deref().inspect(|dirty| dirty.set());
    }

    #[inline(always)]
    pub fn enter(&self) {
        self.entries.inc();
        self.touch();
    }

    #[inline(always)]
    pub fn charge(&self, ticks: u64) {
        self.ticks.add(ticks);
        self.touch();
    }

    #[inline(always)]
    pub fn count_heap(&self, flow: Flow, amounts: [u64; 2]) {
        self.heap[flow as usize].iter().zip(amounts).for_each(|(count, amount)| count.add(amount));
        self.touch();
    }

    /// Like `count_heap`, on any thread.
    #[inline]
    pub fn count_shared_heap(&self, flow: Flow, amounts: [u64; 2]) {
        for (count, amount) in self.shared_heap[flow as usize].iter().zip(amounts) {
            count.fetch_add(amount, Release);
        }
        self.dirty.as_deref().inspect(|dirty| _ = dirty.by_others.swap(true, Release));
    }

    /// Frees are read first, so that none is seen without its allocation.
    pub fn read_heap(&self, less_freed: bool) -> [i64; 2] {
        [0, 1].map(|at| {
            let read = |flow: Flow| {
                let shared = self.shared_heap[flow as usize][at].load(Acquire);
                shared.wrapping_add(self.heap[flow as usize][at].get())
            };
            let freed = if less_freed { read(Flow::Freed) } else { 0 };
            read(Flow::Allocated).wrapping_sub(freed).try_into().unwrap_or(i64::MAX)
        })
    }
}
