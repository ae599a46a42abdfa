//! Bounds what an input may grow to by the size of its file.

use std::io::{self, Read};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use profdata_core::limits::{
    ALWAYS_ADDED_PATHS, ALWAYS_INFLATED_BYTES, MAX_GZIP_EXPANSION, MAX_PATHS_PER_BYTE,
    MAX_STACK_TEXT_EXPANSION,
};

/// One input's allowance, which grows as its file is read.
#[derive(Default)]
pub struct Expansion {
    stored_bytes: AtomicU64,
    is_stack_text: AtomicBool,
}

impl Expansion {
    /// Passes on the bytes of the file itself.
    pub(super) fn count(&self, file: impl Read) -> impl Read {
        Watched(file, |read| {
            self.stored_bytes.fetch_add(read, Relaxed);
            Ok(())
        })
    }

    /// Passes on inflated bytes, up to the limit.
    pub(super) fn bound(&self, inflated: impl Read) -> impl Read {
        let mut total = 0;
        Watched(inflated, move |read| {
            total += read;
            if total <= self.most_bytes() {
                return Ok(());
            }
            let message = format!("it inflates past the limit of {} times its size", self.factor());
            Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
        })
    }

    pub(super) fn allow_stack_text(&self) {
        self.is_stack_text.store(true, Relaxed);
    }

    fn factor(&self) -> u64 {
        if self.is_stack_text.load(Relaxed) { MAX_STACK_TEXT_EXPANSION } else { MAX_GZIP_EXPANSION }
    }

    pub fn most_bytes(&self) -> u64 {
        ALWAYS_INFLATED_BYTES + self.factor() * self.stored_bytes.load(Relaxed)
    }

    /// A stack that repeats itself compresses to almost nothing, and yet may make new nodes all along.
    #[inline]
    pub fn check_new_nodes(&self, nodes: usize) -> Result<(), String> {
        if nodes as u64 <= ALWAYS_ADDED_PATHS + MAX_PATHS_PER_BYTE * self.stored_bytes.load(Relaxed)
        {
            return Ok(());
        }
        Err(format!(
            "it is past the limit of {MAX_PATHS_PER_BYTE} call paths for each byte of its file"
        ))
    }
}

/// Tells a function how much each read gave.
struct Watched<R, F>(R, F);

impl<R: Read, F: FnMut(u64) -> io::Result<()>> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1(read as u64).map(|()| read)
    }
}
