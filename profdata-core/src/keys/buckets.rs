//! The open addressing under the hash tables.

use super::prefetch;

const FEWEST_BUCKETS: usize = 16;

/// The default is an empty one.
pub(super) trait Bucket: Copy + Default {
    /// It is stored, so neither a resize nor a collision reads anything else.
    fn hash(self) -> u32;

    /// `None` if the bucket is empty.
    fn id(self) -> Option<u32>;
}

/// It probes linearly, so a lookup is one cache miss at an address that can be prefetched.
/// hashbrown's takes two in a row.
#[derive(Debug, Default)]
pub(super) struct Buckets<B> {
    buckets: Vec<B>,
    filled: usize,
}

impl<B: Bucket> Buckets<B> {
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

    /// Prefetches the first `count` buckets of a probe, which take at most two cache lines.
    #[inline(always)]
    pub fn prefetch(&self, hash: u32, count: usize) {
        prefetch(&self.buckets, self.home(hash));
        prefetch(&self.buckets, self.home(hash) + count - 1);
    }

    /// The first buckets of a probe, unless they wrap around.
    #[inline(always)]
    pub fn window<const N: usize>(&self, hash: u32) -> Option<&[B; N]> {
        self.buckets[self.home(hash)..].first_chunk()
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, mut is_match: impl FnMut(B, u32) -> bool) -> Option<u32> {
        let mut at = self.home(hash);
        loop {
            let bucket = *self.buckets.get(at)?;
            let id = bucket.id()?;
            if is_match(bucket, id) {
                return Some(id);
            }
            at = self.after(at);
        }
    }

    pub fn filled(&self) -> usize {
        self.filled
    }

    /// Keeps the allocation.
    pub fn clear(&mut self) {
        self.buckets.fill(B::default());
        self.filled = 0;
    }

    #[inline]
    pub fn insert(&mut self, bucket: B) {
        if self.filled * 4 >= self.buckets.len() * 3 {
            self.grow();
        }
        self.filled += 1;
        self.place(bucket);
    }

    #[inline]
    fn place(&mut self, bucket: B) {
        let mut at = self.home(bucket.hash());
        while self.buckets[at].id().is_some() {
            at = self.after(at);
        }
        self.buckets[at] = bucket;
    }

    /// Doubles the table in place, so that no second one adds to the peak memory and the page faults.
    #[cold]
    fn grow(&mut self) {
        let old_length = self.buckets.len();
        self.buckets.resize(FEWEST_BUCKETS.max(2 * old_length), B::default());
        // From the end, nearly every bucket moves to a part that is done. The others wait.
        let mut waiting = Vec::new();
        for at in (0..old_length).rev() {
            let bucket = std::mem::take(&mut self.buckets[at]);
            if bucket.id().is_some() {
                let home = self.home(bucket.hash());
                match self.buckets[home..].iter_mut().find(|it| it.id().is_none()) {
                    Some(free) if home >= at => *free = bucket,
                    _ => waiting.push(bucket),
                }
            }
        }
        waiting.into_iter().for_each(|bucket| self.place(bucket));
    }
}
