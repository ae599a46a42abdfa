//! Counts the memory that grows with an input, so that a [`MemoryBudget`] can limit it.
//!
//! Each thread has one total. The builder's tables add to it, and so does each [`Counted`]
//! collection and each [`Reservation`], until it is dropped.

use std::cell::Cell;
use std::io::{self, Read};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

#[cfg(doc)]
use super::Counted;
use crate::file::read_whole;
use crate::limits::{
    ALWAYS_INFLATED_BYTES, ALWAYS_KEPT_BYTES, MAX_GZIP_EXPANSION, MAX_KEPT_PER_BYTE,
};

/// Below this much memory no limit applies, so the check is one comparison.
const FEW_BYTES: usize = 64 << 20;
/// Short reads keep the work between two checks small, however large a buffer has grown.
const MOST_READ_AT_ONCE: usize = 256 << 10;

thread_local!(static THREAD_TOTAL: Cell<isize> = const { Cell::new(0) });

/// Bytes that count as in use until this is dropped. It is for memory that no [`Counted`]
/// collection can see, such as what a library is about to allocate.
#[derive(Debug, Default)]
pub struct Reservation(usize);

impl Reservation {
    /// Reserves this many more bytes.
    #[inline(always)]
    pub fn add(&mut self, bytes: usize) {
        self.set(self.0.wrapping_add(bytes));
    }

    /// Reserves this many bytes fewer.
    #[inline(always)]
    pub fn remove(&mut self, bytes: usize) {
        self.set(self.0.wrapping_sub(bytes));
    }

    /// Reserves this many bytes in all.
    #[inline(always)]
    pub fn set(&mut self, bytes: usize) {
        if bytes != self.0 {
            let change = bytes.wrapping_sub(std::mem::replace(&mut self.0, bytes));
            THREAD_TOTAL.with(|total| total.set(total.get().wrapping_add_unsigned(change)));
        }
    }
}

impl Drop for Reservation {
    #[inline]
    fn drop(&mut self) {
        self.set(0);
    }
}

/// The memory that one input may take on each thread. It grows as the input's file is read, so a
/// small file cannot take much, however well it is compressed.
#[derive(Debug)]
pub struct MemoryBudget {
    stored_bytes: AtomicU64,
    is_lifted: AtomicBool,
    /// The memory use at which the next trial allocation checks that the system has more.
    next_probe: AtomicUsize,
}

impl MemoryBudget {
    /// The budget of a new input. What this thread has taken so far does not count against it.
    pub fn start() -> MemoryBudget {
        THREAD_TOTAL.set(0);
        let (stored_bytes, is_lifted, next_probe) = Default::default();
        MemoryBudget { stored_bytes, is_lifted, next_probe }
    }

    /// The bytes that this thread has taken since its budget started.
    #[inline(always)]
    pub fn used() -> usize {
        THREAD_TOTAL.get().max(0).unsigned_abs()
    }

    /// Grows the budget for bytes that were read from a file, before any decompression.
    pub fn add_stored_bytes(&self, bytes: usize) {
        self.stored_bytes.fetch_add(bytes as u64, Relaxed);
    }

    /// How many such bytes were read.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes.load(Relaxed)
    }

    /// The most bytes that two layers of compression may make of those.
    pub fn most_inflated_bytes(&self) -> u64 {
        ALWAYS_INFLATED_BYTES + MAX_GZIP_EXPANSION * self.stored_bytes()
    }

    /// Leaves only the system's limit, for an input whose decoder has limits of its own.
    pub fn lift(&self) {
        self.is_lifted.store(true, Relaxed);
    }

    /// Checks this thread's memory. A loader does so at each read of the input, so only a loop
    /// that allocates without reading needs to call this.
    ///
    /// # Errors
    ///
    /// With the reason, once the input has taken more memory than its size allows.
    #[inline]
    pub fn check(&self) -> Result<(), String> {
        match MemoryBudget::used() {
            ..FEW_BYTES => Ok(()),
            kept => self.check_large(kept),
        }
    }

    fn check_large(&self, kept: usize) -> Result<(), String> {
        let most = ALWAYS_KEPT_BYTES + MAX_KEPT_PER_BYTE * self.stored_bytes();
        if kept as u64 > most && !self.is_lifted.load(Relaxed) {
            return Err(format!(
                "it needs memory past the limit of {} MiB plus {MAX_KEPT_PER_BYTE} times its size",
                ALWAYS_KEPT_BYTES >> 20
            ));
        }
        if kept >= self.next_probe.load(Relaxed) {
            self.next_probe.store(kept + kept / 16, Relaxed);
            // Vectors and hash tables grow by doubling, and abort if that fails. A trial allocation
            // fails cleanly, and costs little since its pages are never touched.
            let mut probe = Vec::<u8>::new();
            if probe.try_reserve_exact(kept).is_err() {
                let kept = kept >> 20;
                return Err(format!("it needs memory past the system's limit, after {kept} MiB"));
            }
            std::hint::black_box(&mut probe);
        }
        Ok(())
    }

    /// Wraps a stream so that each read checks the budget. If its consumer buffers what it reads,
    /// `cost` is the memory that one byte then takes; otherwise it is 0.
    pub fn watch<R: Read>(&self, stream: R, cost: usize) -> Watched<'_, R> {
        Watched { stream, budget: self, cost, buffered: Reservation::default() }
    }

    /// Appends the rest of a stream to `bytes`, which count until the result is dropped.
    ///
    /// # Errors
    ///
    /// The stream's, or `FileTooLarge` past the budget or past 1 GiB.
    pub fn read_whole(&self, rest: impl Read, bytes: &mut Vec<u8>) -> io::Result<Reservation> {
        let mut rest = self.watch(rest, 1);
        read_whole(&mut rest, bytes)?;
        Ok(rest.buffered)
    }
}

/// A stream that fails with `FileTooLarge` once a [`MemoryBudget`] is exceeded.
#[derive(Debug)]
pub struct Watched<'a, R> {
    stream: R,
    budget: &'a MemoryBudget,
    cost: usize,
    buffered: Reservation,
}

impl<R> Watched<'_, R> {
    /// Says that the consumer no longer buffers what it has read.
    #[inline]
    pub fn release(&mut self) {
        self.buffered.set(0);
    }
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().min(MOST_READ_AT_ONCE);
        let read = self.stream.read(&mut buffer[..most])?;
        self.buffered.add(read * self.cost);
        self.budget.check().map_err(|why| io::Error::new(io::ErrorKind::FileTooLarge, why))?;
        Ok(read)
    }
}
