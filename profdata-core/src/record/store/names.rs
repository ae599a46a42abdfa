use std::borrow::Borrow;
use std::hash::Hash;

use hashbrown::HashMap;

/// Interns names, and numbers them from 0.
#[derive(Default)]
pub struct Names<T> {
    numbers: HashMap<T, u32>,
    pub all: Vec<T>,
}

impl<T: Clone + Eq + Hash> Names<T> {
    pub fn find<Q: Eq + Hash + ?Sized>(&self, name: &Q) -> Option<u32>
    where
        T: Borrow<Q>,
    {
        self.numbers.get(name).copied()
    }

    pub fn intern(&mut self, name: T) -> u32 {
        *self.numbers.entry(name).or_insert_with_key(|name| {
            self.all.push(name.clone());
            self.all.len() as u32 - 1
        })
    }
}
