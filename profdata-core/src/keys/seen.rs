//! Bounded caches from a [`Fingerprint`] to ids. Runs of one program repeat most of their keys.

use std::ops::Range;

use hashbrown::HashMap;

use super::index::Index;
use super::{BATCH, Dictionary, Fingerprint, RowId, StackId, next_id, prefetch};

/// A cache that is full is emptied. Common keys soon come back.
const MOST_STACK_BYTES: usize = 32 << 20;
/// The cached blocks may hold each row of their dictionary this often, and [`SPARE_ROWS`] more.
const TIMES_EACH_ROW: usize = 3;
const SPARE_ROWS: usize = 1 << 15;
/// About what an entry takes with its share of the hash table.
const STACK_BYTES: usize = 36;
const ROWS_LIKE_A_BLOCK: usize = 32;

/// The rows of some stored keys.
#[derive(Debug, Default)]
pub(crate) struct BlockRows {
    pub rows: Vec<RowId>,
    /// The positions of the branches among `rows`.
    pub branches: Vec<Range<usize>>,
}

#[derive(Debug, Default)]
pub(super) struct SeenBlocks {
    entries: HashMap<Fingerprint, BlockRows>,
    rows: usize,
}

impl Dictionary {
    pub(crate) fn seen_block(&self, block: Fingerprint) -> Option<&BlockRows> {
        self.seen_blocks.entries.get(&block)
    }

    pub(crate) fn remember_block(&mut self, block: Fingerprint, mut decoded: BlockRows) {
        let most = TIMES_EACH_ROW * self.keys().rows.len() + SPARE_ROWS;
        let (seen, rows) = (&mut self.seen_blocks, decoded.rows.len() + ROWS_LIKE_A_BLOCK);
        if seen.rows + rows > most {
            seen.entries.clear();
            seen.rows = 0;
        }
        seen.rows += rows;
        decoded.rows.shrink_to_fit();
        seen.entries.insert(block, decoded);
    }
}

#[derive(Debug, Default)]
pub(super) struct SeenStacks {
    index: Index,
    entries: Vec<(Fingerprint, StackId)>,
}

impl SeenStacks {
    /// A record with more nodes than this would only fill the cache to empty it again.
    pub const MOST_NODES: usize = MOST_STACK_BYTES / STACK_BYTES / 4;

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
        if self.entries.len() * STACK_BYTES >= MOST_STACK_BYTES {
            self.entries.clear();
            self.index.clear();
        }
        self.index.insert(self.index.hash(fingerprint), next_id(self.entries.len()));
        self.entries.push((fingerprint, stack));
    }
}
