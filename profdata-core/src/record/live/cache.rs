use std::sync::{PoisonError, RwLock};

use hashbrown::HashMap;

/// A cache of values, keyed by the address of something `'static`.
#[derive(Debug)]
pub(super) struct Cache<V>(RwLock<HashMap<usize, V>>);

impl<V> Default for Cache<V> {
    fn default() -> Self {
        Cache(RwLock::default())
    }
}

impl<V: Copy> Cache<V> {
    /// `make` runs once for each key.
    pub fn get<K>(&self, key: &'static K, make: impl FnOnce() -> V) -> V {
        let address = std::ptr::from_ref(key).addr();
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&address).copied();
        known.unwrap_or_else(|| {
            let mut all = self.0.write().unwrap_or_else(PoisonError::into_inner);
            *all.entry(address).or_insert_with(make)
        })
    }
}
