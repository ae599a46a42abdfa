use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{NodeId, prefetch};

const CACHE_LINE_BYTES: usize = 64;

/// hashbrown takes its bucket from the low bits and its tag from the high ones.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[derive(Debug)]
struct Shortcut {
    hash: u32,
    from: NodeId,
    to: NodeId,
    /// Where its path lies among the paths.
    start: u32,
    end: u32,
}

/// A cache of where paths of several frames lead, each in its reader's own spelling. A hit is
/// one comparison with the whole path, where a walk waits for memory at every frame.
#[derive(Debug, Default)]
pub(super) struct Shortcuts<T> {
    slots: HashTable<Shortcut>,
    paths: Vec<T>,
    hasher: RandomState,
}

impl<T: Copy + Eq + Hash + Into<u64>> Shortcuts<T> {
    /// Where `path`, which has this hash, leads from the stack `from`.
    #[inline]
    pub fn find(&self, hash: u32, from: NodeId, path: &[T]) -> Option<NodeId> {
        let found = self.slots.find(widen(hash), |known| {
            (known.hash, known.from) == (hash, from) && self.path(known) == path
        });
        found.map(|known| known.to)
    }

    /// Brings the paths with these hashes into the processor's cache.
    pub fn prefetch(&self, hashes: &[u32]) {
        let likely = |&hash: &u32| self.slots.find(widen(hash), |_| true);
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

    /// `before` is the hash of the path that this one goes on from, or 0. No id is hashed, so one
    /// lookup need not wait for another.
    #[inline]
    pub fn hash(&self, before: u32, path: &[T]) -> u32 {
        self.hasher.hash_one((self.hasher.hash_one(path), before)) as u32
    }

    #[inline]
    fn path(&self, shortcut: &Shortcut) -> &[T] {
        &self.paths[shortcut.start as usize..shortcut.end as usize]
    }

    /// Past `most_bytes`, the cache begins again, and what is common soon comes back.
    pub fn insert(
        &mut self,
        hash: u32,
        (from, to): (NodeId, NodeId),
        path: &[T],
        most_bytes: usize,
    ) {
        if size_of_val(&self.paths[..]) + self.slots.len() * size_of::<Shortcut>() > most_bytes {
            self.slots.clear();
            self.paths.clear();
        }
        let start = self.paths.len() as u32;
        self.paths.extend_from_slice(path);
        let shortcut = Shortcut { hash, from, to, start, end: self.paths.len() as u32 };
        self.slots.insert_unique(widen(hash), shortcut, |known| widen(known.hash));
    }
}
