//! Counts the memory that grows with an input, so that a loader can limit it.

use std::cell::Cell;

thread_local!(static ON_THIS_THREAD: Cell<isize> = const { Cell::new(0) });

/// An estimate of the bytes in its owner's collections. It is part of a thread-local total until
/// it is dropped.
#[derive(Debug, Default)]
pub struct Held(usize);

impl Held {
    #[inline(always)]
    pub fn add(&mut self, bytes: usize) {
        self.set(self.0.wrapping_add(bytes));
    }

    #[inline(always)]
    pub fn remove(&mut self, bytes: usize) {
        self.set(self.0.wrapping_sub(bytes));
    }

    #[inline(always)]
    pub fn set(&mut self, bytes: usize) {
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.0, bytes));
        ON_THIS_THREAD.with(|total| total.set(total.get().wrapping_add_unsigned(change)));
    }

    /// Starts this thread's total from zero.
    pub fn restart_total() {
        ON_THIS_THREAD.set(0);
    }

    /// How much more this thread holds than when its total started.
    #[inline(always)]
    pub fn total() -> usize {
        ON_THIS_THREAD.get().max(0).unsigned_abs()
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.set(0);
    }
}
