use std::hash::{BuildHasher, Hash};
use std::hint::select_unpredictable;

use foldhash::fast::RandomState;

use super::buckets::{Bucket, Buckets};
use super::next_id;

/// How many buckets a guess looks at. A fixed number needs no branch, and few entries lie further.
const WINDOW: usize = 6;

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    hash: u32,
    id_plus_one: u32,
}

impl Bucket for Entry {
    #[inline(always)]
    fn hash(self) -> u32 {
        self.hash
    }

    #[inline(always)]
    fn id(self) -> Option<u32> {
        self.id_plus_one.checked_sub(1)
    }
}

/// A hash table from content to id, for interning. Every hit is compared with the content itself.
#[derive(Debug, Default)]
pub struct Index {
    buckets: Buckets<Entry>,
    hasher: RandomState,
}

impl Index {
    #[inline]
    pub fn hash(&self, value: impl Hash) -> u32 {
        (self.hasher.hash_one(value) >> 32) as u32
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, mut is_match: impl FnMut(u32) -> bool) -> Option<u32> {
        self.buckets.find(
            hash,
            #[inline(always)]
            |entry, id| entry.hash == hash && is_match(id),
        )
    }

    /// Starts a lookup by prefetching its buckets, and returns the hash.
    #[inline(always)]
    pub fn prefetched(&self, hash: u32) -> u32 {
        self.buckets.prefetch(hash, WINDOW);
        hash
    }

    /// An id with this hash if one is near its first bucket, or else 0. The caller must check it.
    #[inline(always)]
    pub fn guess(&self, hash: u32) -> u32 {
        let Some(window) = self.buckets.window::<WINDOW>(hash) else {
            return 0;
        };
        let pick = |id, it: &Entry| select_unpredictable(it.hash == hash, it.id_plus_one, id);
        window.iter().rfold(0, pick).saturating_sub(1)
    }

    /// The probable id of each value, or 0. `prefetch_entry` is called with each.
    #[inline(always)]
    pub fn guess_all(&self, values: &[impl Hash], prefetch_entry: impl Fn(u32)) -> Vec<u32> {
        let mut ids = Vec::from_iter(values.iter().map(|value| self.prefetched(self.hash(value))));
        for id in &mut ids {
            *id = self.guess(*id);
            prefetch_entry(*id);
        }
        ids
    }

    /// Keeps the allocation.
    pub fn clear(&mut self) {
        self.buckets.clear();
    }

    #[inline]
    pub fn insert(&mut self, hash: u32, id: u32) -> u32 {
        self.buckets.insert(Entry { hash, id_plus_one: next_id(id as usize + 1) });
        id
    }

    #[inline(always)]
    pub fn intern<T: Hash + Eq>(&mut self, table: &mut Vec<T>, entry: T) -> u32 {
        self.intern_counted(table, entry, || {})
    }

    /// Calls `on_new` if the entry is added.
    #[inline(always)]
    pub fn intern_counted<T: Hash + Eq>(
        &mut self,
        table: &mut Vec<T>,
        entry: T,
        on_new: impl FnOnce(),
    ) -> u32 {
        let hash = self.hash(&entry);
        self.find(hash, |id| table[id as usize] == entry).unwrap_or_else(|| {
            on_new();
            table.push(entry);
            self.insert(hash, next_id(table.len() - 1))
        })
    }
}
