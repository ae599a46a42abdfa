//! Bounded caches from a [`Fingerprint`] to ids. Runs of one program repeat most of their keys.

use std::ops::Range;

use hashbrown::HashMap;

use super::index::Index;
use super::{BATCH, Fingerprint, RowId, StackId, next_id, prefetch};

/// Past this size a cache is emptied. Common keys soon come back.
const MOST_BYTES: usize = 32 << 20;
/// About what an entry takes with its share of the hash table.
const STACK_BYTES: usize = 36;
const BLOCK_BYTES: usize = 128;
/// Until the cache of blocks is this large, one is kept when it is first seen. After that it must
/// be seen twice, so that keys which never repeat cost little memory.
const EAGER_BYTES: usize = 1 << 20;

/// The rows of some stored keys.
#[derive(Debug, Default)]
pub(crate) struct BlockRows {
    pub rows: Vec<RowId>,
    /// The positions of the branches among `rows`.
    pub branches: Vec<Range<usize>>,
}

#[derive(Debug, Default)]
pub(crate) struct SeenBlocks {
    /// `None` for a block that was seen once.
    entries: HashMap<Fingerprint, Option<BlockRows>>,
    bytes: usize,
}

impl SeenBlocks {
    pub fn get(&self, block: Fingerprint) -> Option<&BlockRows> {
        self.entries.get(&block)?.as_ref()
    }

    pub fn offer(&mut self, block: Fingerprint, mut decoded: BlockRows) {
        let bytes = size_of_val(&decoded.rows[..]) + size_of_val(&decoded.branches[..]);
        let is_kept = self.bytes + bytes <= EAGER_BYTES || self.entries.contains_key(&block);
        let added = BLOCK_BYTES + if is_kept { bytes } else { 0 };
        if self.bytes + added > MOST_BYTES {
            *self = SeenBlocks::default();
        }
        self.bytes += added;
        decoded.rows.shrink_to_fit();
        self.entries.insert(block, is_kept.then_some(decoded));
    }
}

#[derive(Debug, Default)]
pub(super) struct SeenStacks {
    index: Index,
    entries: Vec<(Fingerprint, StackId)>,
}

impl SeenStacks {
    /// A record with more nodes than this would only fill the cache to empty it again.
    pub const MOST_NODES: usize = MOST_BYTES / STACK_BYTES / 4;

    /// Calls `found` with the position and the stack of each fingerprint that is known.
    pub fn find_all(&self, wanted: &[Fingerprint], mut found: impl FnMut(usize, StackId)) {
        for (start, batch) in (0..).step_by(2 * BATCH).zip(wanted.chunks(2 * BATCH)) {
            let guesses = self.index.guess_all(batch, |id| prefetch(&self.entries, id as usize));
            for ((at, wanted), guess) in (start..).zip(batch).zip(guesses) {
                let is_it =
                    |id: u32| self.entries.get(id as usize).is_some_and(|it| it.0 == *wanted);
                let search = || self.index.find(self.index.hash(wanted), is_it);
                if let Some(id) = Some(guess).filter(|&id| is_it(id)).or_else(search) {
                    found(at, self.entries[id as usize].1);
                }
            }
        }
    }

    pub fn insert(&mut self, fingerprint: Fingerprint, stack: StackId) {
        if self.entries.len() * STACK_BYTES >= MOST_BYTES {
            self.entries.clear();
            self.index.clear();
        }
        self.index.insert(self.index.hash(fingerprint), next_id(self.entries.len()));
        self.entries.push((fingerprint, stack));
    }
}
