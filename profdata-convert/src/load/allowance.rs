//! Limits what one input costs: the memory that it keeps, and the bytes that it inflates to.
//!
//! Dictionaries, tallies and readers count their memory in a [`Held`], whose thread-local total is
//! checked at each read of the input. Only a loop that allocates without reading needs to call
//! [`Allowance::check`].

use std::cell::RefCell;
use std::io::{self, Read};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use profdata_core::limits::{
    ALWAYS_INFLATED_BYTES, ALWAYS_KEPT_BYTES, MAX_GZIP_EXPANSION, MAX_KEPT_PER_BYTE,
    MAX_ZSTD_EXPANSION,
};
use profdata_core::raw::{Held, read_whole};

/// Below this much memory no limit applies, so the check is one comparison.
const FEW_BYTES: usize = 64 << 20;

/// One input's limits on memory and inflated size, which grow as its file is read.
#[derive(Debug, Default)]
pub struct Allowance {
    stored_bytes: AtomicU64,
    is_records: AtomicBool,
    /// The memory use at which the next trial allocation checks that the system has more.
    next_probe: AtomicUsize,
}

impl Allowance {
    /// Starts the accounting, and wraps the file to count its bytes as they are stored.
    pub(super) fn count(&self, file: impl Read) -> impl Read {
        Held::restart_total();
        Watched(file, |read| {
            self.stored_bytes.fetch_add(read as u64, Relaxed);
            self.check().map_err(too_large)
        })
    }

    /// Wraps a decompressor to check memory, since it can give much output between reads of the
    /// file.
    pub(super) fn watch(&self, inflated: impl Read) -> impl Read {
        Watched(inflated, |_| self.check().map_err(too_large))
    }

    /// Wraps the inner of two decompressors, to limit its output to [`Allowance::most_bytes`].
    pub(super) fn bound(&self, inflated: impl Read) -> impl Read {
        self.bound_by(inflated, MAX_GZIP_EXPANSION, "twice")
    }

    /// Limits zstd's output. Unlike gzip, it can make gigabytes of a few kilobytes.
    pub(super) fn bound_zstd(&self, inflated: impl Read) -> impl Read {
        self.bound_by(inflated, MAX_ZSTD_EXPANSION, "with zstd")
    }

    fn bound_by(&self, inflated: impl Read, times: u64, how: &'static str) -> impl Read {
        let mut total = 0;
        Watched(inflated, move |read| {
            total += read as u64;
            if total <= ALWAYS_INFLATED_BYTES + times * self.stored_bytes.load(Relaxed) {
                return Ok(());
            }
            Err(too_large(format!(
                "it is compressed {how}, and inflates past the limit of {} MiB plus {times} times its size",
                ALWAYS_INFLATED_BYTES >> 20
            )))
        })
    }

    /// Lifts the memory limit for an uncompressed profdata file, whose decoder has its own.
    pub(super) fn trust_records(&self) {
        self.is_records.store(true, Relaxed);
    }

    /// Wraps the input of a parser that buffers it, charging `times` bytes to `held` for each byte.
    pub fn buffered(&self, text: impl Read, held: &RefCell<Held>, times: usize) -> impl Read {
        Watched(text, move |read| {
            held.borrow_mut().add(read * times);
            self.check().map_err(too_large)
        })
    }

    /// Appends the rest of the input to `bytes`, which count until the result is dropped.
    pub fn read_whole(&self, rest: impl Read, bytes: &mut Vec<u8>) -> io::Result<Held> {
        let held = RefCell::default();
        read_whole(self.buffered(rest, &held, 1), bytes)?;
        Ok(held.into_inner())
    }

    /// The most bytes that two layers of compression may make of the input.
    pub fn most_bytes(&self) -> u64 {
        ALWAYS_INFLATED_BYTES + MAX_GZIP_EXPANSION * self.stored_bytes.load(Relaxed)
    }

    /// Refuses an input for which this thread keeps too much memory.
    #[inline]
    pub fn check(&self) -> Result<(), String> {
        match Held::total() {
            ..FEW_BYTES => Ok(()),
            kept => self.check_large(kept),
        }
    }

    fn check_large(&self, kept: usize) -> Result<(), String> {
        let most = ALWAYS_KEPT_BYTES + MAX_KEPT_PER_BYTE * self.stored_bytes.load(Relaxed);
        if kept as u64 > most && !self.is_records.load(Relaxed) {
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
}

fn too_large(reason: String) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, reason)
}

/// A reader that calls a function with the length of each read.
struct Watched<R, F>(R, F);

impl<R: Read, F: FnMut(usize) -> io::Result<()>> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Short reads keep the work between two checks small, however large a buffer has grown.
        let most = buffer.len().min(256 << 10);
        let read = self.0.read(&mut buffer[..most])?;
        self.1(read).map(|()| read)
    }
}
