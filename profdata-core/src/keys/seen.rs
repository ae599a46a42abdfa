//! Bounded caches from a [`Fingerprint`] to ids. Runs of one program repeat most of their keys.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::buckets::{Bucket, Buckets};
use super::{BATCH, Dictionary, Fingerprint, Listing, RowId, next_id};

// A cache that is full is emptied. Common keys soon come back.
const MOST_IDS: usize = 3 << 18;
/// The cached blocks may hold each row of their dictionary this often, and [`SPARE_ROWS`] more.
const TIMES_EACH_ROW: usize = 3;
const SPARE_ROWS: usize = 1 << 15;
const ROWS_LIKE_A_BLOCK: usize = 32;

/// The rows of some stored keys.
#[derive(Debug, Default)]
pub(crate) struct BlockRows {
    pub rows: Vec<RowId>,
    /// The positions of the branches among `rows`.
    pub branches: Vec<Range<usize>>,
    /// The rows of coverage other than branches.
    pub others: Listing,
}

#[derive(Debug, Default)]
pub(super) struct SeenBlocks {
    entries: HashMap<Fingerprint, BlockRows>,
    rows: usize,
    sizes: HashSet<usize>,
}

impl Dictionary {
    /// Whether keys of this many bytes are worth fingerprinting as a block: they are the first, or
    /// earlier ones had their size.
    pub(crate) fn may_repeat(&mut self, bytes: usize) -> bool {
        let sizes = &mut self.seen_blocks.sizes;
        !sizes.insert(bytes) || sizes.len() == 1
    }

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

/// The high 96 bits of a fingerprint, above its id plus one.
impl Bucket for u128 {
    #[inline(always)]
    fn hash(self) -> u32 {
        (self >> 96) as u32
    }

    #[inline(always)]
    fn id(self) -> Option<u32> {
        (self as u32).checked_sub(1)
    }
}

/// A cache from the fingerprint of a stack or a row to its id. A lookup is one miss of the
/// processor's cache.
#[derive(Debug, Default)]
pub struct SeenIds(Buckets<u128>);

impl SeenIds {
    /// A record with more entries than this would only fill the cache to empty it again.
    pub(super) const MOST_IN_A_RECORD: usize = MOST_IDS / 3;
    /// How many lookups ahead it is best to prefetch.
    pub(super) const LOOKAHEAD: usize = 16;

    /// Starts a lookup.
    #[inline(always)]
    pub fn prefetch(&self, fingerprint: u128) {
        self.0.prefetch(fingerprint.hash(), 3);
    }

    /// The id, if the fingerprint is known.
    #[inline(always)]
    pub fn find(&self, fingerprint: u128) -> Option<u32> {
        self.0.find(fingerprint.hash(), |bucket, _| (bucket ^ fingerprint) >> 32 == 0)
    }

    /// The row of each prefetched fingerprint, and the positions of those that are not known, whose
    /// rows mean nothing.
    pub(crate) fn find_rows(&self, wanted: &[u128]) -> (Vec<RowId>, Vec<usize>) {
        let mut unseen = Vec::with_capacity(wanted.len().min(BATCH));
        let rows = Vec::from_iter(wanted.iter().enumerate().map(|(at, &fingerprint)| {
            let seen = self.find(fingerprint);
            if seen.is_none() {
                unseen.push(at);
            }
            RowId(seen.unwrap_or(0))
        }));
        (rows, unseen)
    }

    /// Adds a fingerprint, unless it is there already.
    #[inline]
    pub fn insert(&mut self, fingerprint: u128, id: u32) {
        if self.find(fingerprint).is_some() {
            return;
        }
        if self.0.filled() == MOST_IDS {
            self.0.clear();
        }
        self.0.insert(fingerprint >> 32 << 32 | u128::from(next_id(id as usize + 1)));
    }
}
