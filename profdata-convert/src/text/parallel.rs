//! Reads one large text on several threads.
//!
//! The calling thread reads the stream, cuts it into [`Block`]s and offers them to helper threads
//! through a bounded queue. It parses a block itself when the queue is full, so no thread waits.
//! Each helper fills tables of its own, which the caller merges afterwards.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::sync::{Mutex, PoisonError};
use std::thread;

use super::Lines;
use super::blocks::{Block, Blocks};
use crate::error::Place;
use crate::reader::{Fault, MemoryBudget};

/// The tables are looked at after each stretch of this many bytes.
const STRETCH_BYTES: usize = 4 << 20;
/// Merging one byte of a helper's tables costs as much as parsing this many bytes of text.
const READ_FOR_EACH_KEPT: usize = 8;

/// Watches the tables of an input that one thread reads.
#[derive(Default)]
pub struct Growth {
    bytes: usize,
    /// The bytes that were parsed and the memory that was used when this stretch began.
    stretch: (usize, usize),
    is_slow: bool,
}

impl Growth {
    /// Counts parsed bytes.
    #[inline]
    pub fn add(&mut self, bytes: usize) {
        self.bytes += bytes;
        let (read, used) = (self.bytes - self.stretch.0, self.stretch.1);
        if read >= STRETCH_BYTES {
            self.stretch = (self.bytes, MemoryBudget::used());
            let grown = self.stretch.1.saturating_sub(used);
            self.is_slow = self.stretch.1 <= self.bytes / READ_FOR_EACH_KEPT
                && grown <= read / READ_FOR_EACH_KEPT / 4;
        }
    }

    /// Whether more threads would speed up the rest. Each builds the same tables again, so those must
    /// be small, and merging what they still gain must cost under a quarter of the parsing.
    #[inline]
    pub fn allows_threads(&self) -> bool {
        self.is_slow
    }
}

/// One thread's share of an input. Its blocks come in order, with gaps only between records.
pub trait Share {
    /// The lines of the next block, numbered as in the whole input.
    fn next_block(&mut self) -> Result<Option<Lines<'static>>, Fault>;
}

/// Parses the rest of `lines`: `ours` runs on this thread and gets the first block, and `theirs`
/// runs on each helper. Returns the helpers' results, or the fault that comes first in the input.
pub fn read<T: Send>(
    lines: Lines,
    threads: usize,
    budget: &MemoryBudget,
    begins_record: fn(&[u8]) -> bool,
    ours: impl FnOnce(&mut dyn Share) -> Result<(), Fault>,
    theirs: impl Fn(&mut dyn Share) -> Result<T, Fault> + Sync,
) -> Result<Vec<T>, Fault> {
    let (sender, receiver) = sync_channel(2 * threads);
    let (queue, has_failed) = (&Mutex::new(receiver), &AtomicBool::new(false));
    let help = || {
        let part = theirs(&mut Consumer { queue, budget });
        part.inspect_err(|_| has_failed.store(true, Ordering::Relaxed))
    };
    thread::scope(|scope| {
        // If the system refuses a thread, the others do its work.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, help).ok();
        let helpers = Vec::from_iter((1..threads).map_while(spawn));
        let queue = (!helpers.is_empty()).then_some(sender);
        let mut producer =
            Producer { blocks: Blocks::new(lines, begins_record), queue, has_failed };
        let mut faults = Vec::from_iter(ours(&mut producer).err());
        // This closes the queue. The helpers drain it, since it may hold an earlier fault.
        drop(producer);

        let mut parts = Vec::new();
        for helper in helpers {
            match helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                Ok(part) => parts.push(part),
                Err(fault) => faults.push(fault),
            }
        }
        faults.into_iter().min_by_key(line_of).map_or(Ok(parts), Err)
    })
}

fn line_of(fault: &Fault) -> u64 {
    match fault {
        Fault::Invalid(Place::Line(line), _) => *line,
        _ => u64::MAX,
    }
}

/// The calling thread's share: the blocks that it cannot hand to a helper.
struct Producer<'a, 'r> {
    blocks: Blocks<'r>,
    /// `None` if there are no helpers.
    queue: Option<SyncSender<Block>>,
    /// Set by a helper that met a fault, after which reading on is pointless.
    has_failed: &'a AtomicBool,
}

impl Share for Producer<'_, '_> {
    fn next_block(&mut self) -> Result<Option<Lines<'static>>, Fault> {
        while !self.has_failed.load(Ordering::Relaxed)
            && let Some(block) = self.blocks.next()?
        {
            // All parts of a record that spans blocks stay on this thread.
            let Some(queue) = self.queue.as_ref().filter(|_| block.has_whole_records) else {
                return Ok(Some(block.into_lines()));
            };
            if let Err(TrySendError::Full(block) | TrySendError::Disconnected(block)) =
                queue.try_send(block)
            {
                return Ok(Some(block.into_lines()));
            }
        }
        Ok(None)
    }
}

/// A helper's share: the blocks that it takes from the queue.
struct Consumer<'a> {
    queue: &'a Mutex<Receiver<Block>>,
    budget: &'a MemoryBudget,
}

impl Share for Consumer<'_> {
    fn next_block(&mut self) -> Result<Option<Lines<'static>>, Fault> {
        let received = self.queue.lock().unwrap_or_else(PoisonError::into_inner).recv();
        let Ok(lines) = received.map(Block::into_lines) else { return Ok(None) };
        // Memory is counted by thread, so the checks of the reading thread do not see ours.
        self.budget.check().map_err(|reason| Fault::at_line(lines.number() + 1, reason))?;
        Ok(Some(lines))
    }
}
