use std::hash::{BuildHasher, Hash};
use std::hint::select_unpredictable;

use foldhash::fast::RandomState;

use super::{next_id, prefetch};

const FEWEST_BUCKETS: usize = 16;
/// How many buckets a guess looks at. A fixed number needs no branch, and few entries lie further.
const WINDOW: usize = 6;

/// The hash is stored, so neither a resize nor a collision reads the interned entries.
#[derive(Clone, Copy, Debug, Default)]
struct Bucket {
    hash: u32,
    /// 0 in an empty bucket.
    id_plus_one: u32,
}

/// A hash table from content to id, for interning. Every hit is compared with the entry itself.
///
/// It probes linearly, so a lookup is one cache miss at an address that can be prefetched.
/// hashbrown's takes two in a row.
#[derive(Debug, Default)]
pub struct Index {
    buckets: Vec<Bucket>,
    filled: usize,
    hasher: RandomState,
}

impl Index {
    #[inline]
    pub fn hash(&self, value: impl Hash) -> u32 {
        (self.hasher.hash_one(value) >> 32) as u32
    }

    /// The first bucket to probe. It grows with the hash, so a resize writes the new table
    /// sequentially.
    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.buckets.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        (at + 1) & (self.buckets.len() - 1)
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, mut is_match: impl FnMut(u32) -> bool) -> Option<u32> {
        let mut at = self.home(hash);
        loop {
            let bucket = self.buckets.get(at)?;
            let id = bucket.id_plus_one.checked_sub(1)?;
            if bucket.hash == hash && is_match(id) {
                return Some(id);
            }
            at = self.after(at);
        }
    }

    /// Starts a lookup by prefetching its buckets, and returns the hash.
    #[inline(always)]
    pub fn prefetched(&self, hash: u32) -> u32 {
        prefetch(&self.buckets, self.home(hash));
        prefetch(&self.buckets, self.home(hash) + WINDOW - 1);
        hash
    }

    /// An id with this hash if one is near its first bucket, or else 0. The caller must check it.
    #[inline(always)]
    pub fn guess(&self, hash: u32) -> u32 {
        let Some(window) = self.buckets[self.home(hash)..].first_chunk::<WINDOW>() else {
            return 0;
        };
        let pick = |id, it: &Bucket| select_unpredictable(it.hash == hash, it.id_plus_one, id);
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
        self.buckets.fill(Bucket::default());
        self.filled = 0;
    }

    #[inline]
    pub fn insert(&mut self, hash: u32, id: u32) -> u32 {
        if self.filled * 4 >= self.buckets.len() * 3 {
            self.grow();
        }
        self.filled += 1;
        self.place(Bucket { hash, id_plus_one: next_id(id as usize + 1) });
        id
    }

    #[inline]
    fn place(&mut self, bucket: Bucket) {
        let mut at = self.home(bucket.hash);
        while self.buckets[at].id_plus_one != 0 {
            at = self.after(at);
        }
        self.buckets[at] = bucket;
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![Bucket::default(); FEWEST_BUCKETS.max(2 * self.buckets.len())];
        let old = std::mem::replace(&mut self.buckets, larger);
        old.into_iter()
            .filter(|bucket| bucket.id_plus_one != 0)
            .for_each(|bucket| self.place(bucket));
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
