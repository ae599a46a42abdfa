//! Limits what one input costs: the memory that it keeps, and the bytes that it inflates to.
//!
//! Dictionaries, tallies and readers count their memory in a [`Held`], and the total is checked at
//! each read of the input. Only work that goes on without reading calls [`Expansion::check`].

use std::cell::RefCell;
use std::io::{self, Read};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use profdata_core::limits::{
    ALWAYS_INFLATED_BYTES, ALWAYS_KEPT_BYTES, MAX_GZIP_EXPANSION, MAX_KEPT_PER_BYTE,
    MAX_ZSTD_EXPANSION,
};
use profdata_core::raw::{Held, read_whole};

/// Most inputs keep less, and need no closer look.
const FEW_BYTES: usize = 64 << 20;

/// One input's allowance, which grows as its file is read.
#[derive(Debug, Default)]
pub struct Expansion {
    stored_bytes: AtomicU64,
    is_records: AtomicBool,
    /// The memory kept at which the system is next asked whether it has more.
    next_probe: AtomicUsize,
}

impl Expansion {
    /// Begins the input, and passes on the bytes of the file itself.
    pub(super) fn count(&self, file: impl Read) -> impl Read {
        Held::restart_total();
        Watched(file, |read| {
            self.stored_bytes.fetch_add(read as u64, Relaxed);
            self.check().map_err(too_large)
        })
    }

    /// Passes on inflated bytes, of which a few stored ones can make very many.
    pub(super) fn watch(&self, inflated: impl Read) -> impl Read {
        Watched(inflated, |_| self.check().map_err(too_large))
    }

    /// Passes on bytes that were compressed twice, up to [`Expansion::most_bytes`].
    pub(super) fn bound(&self, inflated: impl Read) -> impl Read {
        self.bound_by(inflated, MAX_GZIP_EXPANSION, "twice")
    }

    /// Passes on what zstd gave. Unlike gzip, it can make gigabytes of a few kilobytes.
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

    /// Notes a profdata file that is not gzipped. Its records' own limit ties its memory to its size.
    pub(super) fn trust_records(&self) {
        self.is_records.store(true, Relaxed);
    }

    /// Passes on bytes to a parser that buffers them, each at a cost of `times` bytes in `held`.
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
            // Tables grow by doubling, and abort if they cannot. The probe's pages stay untouched.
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

/// Tells a function how much each read gave.
struct Watched<R, F>(R, F);

impl<R: Read, F: FnMut(usize) -> io::Result<()>> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Short reads keep the work between two checks small, however large a buffer has grown.
        let most = buffer.len().min(256 << 10);
        let read = self.0.read(&mut buffer[..most])?;
        self.1(read).map(|()| read)
    }
}
