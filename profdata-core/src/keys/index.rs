use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;

use super::{next_id, prefetch};

const FEWEST_SLOTS: usize = 16;

/// The hash is kept, so neither growing nor a collision touches the entries.
#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    hash: u32,
    /// 0 in an empty slot.
    id_plus_one: u32,
}

/// A hash table from content to id, for interning. Every hit is compared with the entry itself.
///
/// It probes linearly, so a lookup is one cache miss at an address that can be prefetched.
/// hashbrown's takes two in a row.
#[derive(Debug, Default)]
pub struct Index {
    slots: Vec<Slot>,
    filled: usize,
    hasher: RandomState,
}

impl Index {
    #[inline]
    pub fn hash(&self, value: impl Hash) -> u32 {
        (self.hasher.hash_one(value) >> 32) as u32
    }

    /// Slots are in order of hash, so growing writes them from first to last.
    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        (at + 1) & (self.slots.len() - 1)
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, mut is_match: impl FnMut(u32) -> bool) -> Option<u32> {
        let mut at = self.home(hash);
        loop {
            let slot = self.slots.get(at)?;
            let id = slot.id_plus_one.checked_sub(1)?;
            if slot.hash == hash && is_match(id) {
                return Some(id);
            }
            at = self.after(at);
        }
    }

    /// Turns each hash into the first id that has it, or 0.
    #[inline]
    pub fn guess_all(&self, hashes: &mut [u32]) {
        prefetch(hashes, |&hash| self.slots.get(self.home(hash)).map(|slot| slot.hash));
        for hash in hashes {
            *hash = self.find(*hash, |_| true).unwrap_or(0);
        }
    }

    #[inline]
    pub fn insert(&mut self, hash: u32, id: u32) -> u32 {
        if self.filled * 4 >= self.slots.len() * 3 {
            self.grow();
        }
        self.filled += 1;
        self.place(Slot { hash, id_plus_one: next_id(id as usize + 1) });
        id
    }

    #[inline]
    fn place(&mut self, slot: Slot) {
        let mut at = self.home(slot.hash);
        while self.slots[at].id_plus_one != 0 {
            at = self.after(at);
        }
        self.slots[at] = slot;
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![Slot::default(); FEWEST_SLOTS.max(2 * self.slots.len())];
        let old = std::mem::replace(&mut self.slots, larger);
        old.into_iter().filter(|slot| slot.id_plus_one != 0).for_each(|slot| self.place(slot));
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
