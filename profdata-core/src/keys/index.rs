use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::next_id;

/// Finds the entries of a table by content. Every hit is compared with the entry itself.
#[derive(Debug, Default)]
pub struct Index {
    /// Half of each hash is kept, so neither growing nor a near miss touches the table.
    slots: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl Index {
    #[inline]
    pub fn hash(&self, value: impl Hash) -> u32 {
        self.hasher.hash_one(value) as u32
    }

    /// hashbrown takes its bucket from the low bits and its tag from the high ones.
    #[inline]
    pub fn widen(hash: u32) -> u64 {
        u64::from(hash) << 32 | u64::from(hash)
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, mut is_match: impl FnMut(u32) -> bool) -> Option<u32> {
        let found = self.slots.find(
            Index::widen(hash),
            #[inline(always)]
            |slot| slot.0 == hash && is_match(slot.1),
        );
        found.map(|slot| slot.1)
    }

    pub fn insert(&mut self, hash: u32, id: u32) -> u32 {
        self.slots.insert_unique(Index::widen(hash), (hash, id), |slot| Index::widen(slot.0));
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
