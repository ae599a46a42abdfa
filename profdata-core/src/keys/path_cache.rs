use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{NodeId, prefetch};

const CACHE_LINE_BYTES: usize = 64;

/// hashbrown takes its bucket from the low bits and its tag from the high ones.
#[inline]
fn table_hash(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[derive(Debug)]
struct CachedPath {
    hash: u32,
    from: NodeId,
    to: NodeId,
    /// Where its path lies among the paths.
    start: u32,
    end: u32,
}

/// A cache from a stack and a path of several frames, as a reader spells them, to the stack at the
/// end of that path. A hit is one comparison, where walking the tree is a cache miss for each
/// frame.
#[derive(Debug, Default)]
pub(super) struct PathCache<T> {
    entries: HashTable<CachedPath>,
    paths: Vec<T>,
    hasher: RandomState,
}

impl<T: Copy + Eq + Hash + Into<u64>> PathCache<T> {
    /// Where `path`, which has this hash, leads from the stack `from`.
    #[inline]
    pub fn find(&self, hash: u32, from: NodeId, path: &[T]) -> Option<NodeId> {
        let found = self.entries.find(table_hash(hash), |known| {
            (known.hash, known.from) == (hash, from) && self.path(known) == path
        });
        found.map(|known| known.to)
    }

    /// Prefetches the cached paths with these hashes.
    pub fn prefetch(&self, hashes: &[u32]) {
        let likely = |&hash: &u32| self.entries.find(table_hash(hash), |_| true);
        let known = Vec::from_iter(hashes.iter().filter_map(likely));
        prefetch(&known, |known| Some(known.start));
        let line = CACHE_LINE_BYTES / size_of::<T>();
        for offset in [0, line, 2 * line, usize::MAX] {
            prefetch(&known, |known| {
                let last = (known.end as usize).saturating_sub(1);
                self.paths.get(last.min((known.start as usize).saturating_add(offset))).copied()
            });
        }
    }

    /// `before` is the hash of the preceding path, or 0. No node id is hashed, so a lookup does not
    /// depend on the result of the last, and lookups can be batched.
    #[inline]
    pub fn hash(&self, before: u32, path: &[T]) -> u32 {
        self.hasher.hash_one((self.hasher.hash_one(path), before)) as u32
    }

    #[inline]
    fn path(&self, cached: &CachedPath) -> &[T] {
        &self.paths[cached.start as usize..cached.end as usize]
    }

    /// Past `most_bytes` the cache is cleared. Common paths soon come back.
    pub fn insert(
        &mut self,
        hash: u32,
        (from, to): (NodeId, NodeId),
        path: &[T],
        most_bytes: usize,
    ) {
        if size_of_val(&self.paths[..]) + self.entries.len() * size_of::<CachedPath>() > most_bytes
        {
            self.entries.clear();
            self.paths.clear();
        }
        let start = self.paths.len() as u32;
        self.paths.extend_from_slice(path);
        let cached = CachedPath { hash, from, to, start, end: self.paths.len() as u32 };
        self.entries.insert_unique(table_hash(hash), cached, |known| table_hash(known.hash));
    }
}
