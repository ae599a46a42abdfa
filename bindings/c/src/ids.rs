use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{LazyLock, Mutex, PoisonError};

use profdata_core::record::raw::delay_forks;

use crate::boundary::{Outcome, PROFDATA_ERROR_ID, fail, failed};

/// An id's top bits say its kind, so that one kind is never taken for another. No id is 0.
const INDEX_BITS: u32 = 28;

/// The things of one kind that C knows by id. Looking one up takes no lock.
pub struct Ids<K, T> {
    kind: (u32, &'static str),
    items: boxcar::Vec<T>,
    by_key: LazyLock<Mutex<HashMap<K, u32>>>,
}

impl<K: Hash + Eq, T> Ids<K, T> {
    pub const fn new(number: u32, name: &'static str) -> Ids<K, T> {
        Ids {
            kind: (number << INDEX_BITS, name),
            items: boxcar::Vec::new(),
            by_key: LazyLock::new(Mutex::default),
        }
    }

    /// The id of `key`. If that is new, `make` gets the item's position and makes it.
    pub fn declare(&self, key: K, make: impl FnOnce(usize) -> Outcome<T>) -> Outcome<u32> {
        let _forks = delay_forks();
        let mut by_key = self.by_key.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&id) = by_key.get(&key) {
            return Ok(id);
        }
        if by_key.len() >> INDEX_BITS > 0 {
            return Err(failed(format_args!("there are too many {}s", self.kind.1)));
        }
        let id = self.kind.0 | self.items.push(make(by_key.len())?) as u32;
        by_key.insert(key, id);
        Ok(id)
    }

    #[inline(always)]
    pub fn get(&self, id: u32) -> Outcome<&T> {
        let found = self.items.get((id ^ self.kind.0) as usize);
        found.ok_or_else(|| {
            fail(PROFDATA_ERROR_ID, format_args!("{id} is not the id of a {}", self.kind.1))
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.items.iter().map(|(_, item)| item)
    }
}
