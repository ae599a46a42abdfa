//! Collections that count their own memory.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::{Deref, DerefMut};

use super::Reservation;

/// A collection that can tell its size in constant time.
pub trait HeapSize {
    /// The bytes that it has allocated, without what its items have.
    fn heap_size(&self) -> usize;
}

macro_rules! heap_sizes {
    ($([$($generics:tt)*] $type:ty: |$it:ident| $size:expr;)*) => {$(
        impl<$($generics)*> HeapSize for $type {
            #[inline(always)]
            fn heap_size(&self) -> usize {
                let $it = self;
                $size
            }
        }
    )*};
}

// A node of a B-tree has room for 11 entries, and holds about 6.
heap_sizes! {
    [] String: |it| it.capacity();
    [T] Vec<T>: |it| it.capacity() * size_of::<T>();
    [T] Box<T>: |_it| size_of::<T>();
    [T] BTreeSet<T>: |it| it.len().div_ceil(6) * 11 * size_of::<T>();
    [K, V] BTreeMap<K, V>: |it| it.len().div_ceil(6) * 11 * size_of::<(K, V)>();
    [K, V, S] HashMap<K, V, S>: |it| it.capacity() * size_of::<(K, V)>();
    [K: Eq + Hash, V, S: BuildHasher] hashbrown::HashMap<K, V, S>: |it| it.allocation_size();
    [T: Eq + Hash, S: BuildHasher] hashbrown::HashSet<T, S>: |it| it.allocation_size();
}

/// A collection that counts against the input's [`MemoryBudget`](super::MemoryBudget). A reader
/// keeps in one whatever it cannot add to its run yet.
///
/// It dereferences to the collection, and reads its size again each time it is borrowed to be
/// changed. Items that own memory should be counted too, as in `Counted<Vec<Counted<String>>>`.
///
/// ```
/// # use profdata_core::build::{Counted, MemoryBudget};
/// let before = MemoryBudget::used();
/// let samples = Counted::from(vec![0u64; 1000]);
/// assert_eq!(MemoryBudget::used() - before, 8000);
/// drop(samples);
/// assert_eq!(MemoryBudget::used(), before);
/// ```
#[derive(Debug, Default)]
pub struct Counted<C> {
    collection: C,
    memory: Reservation,
}

impl<C: HeapSize> Counted<C> {
    #[inline(always)]
    fn recount(&mut self) {
        self.memory.set(self.collection.heap_size());
    }
}

impl<T> Counted<Vec<T>> {
    /// Appends an item, and counts any growth at once.
    #[inline(always)]
    pub fn push(&mut self, item: T) {
        self.collection.push(item);
        self.recount();
    }
}

impl<C: HeapSize> From<C> for Counted<C> {
    fn from(collection: C) -> Counted<C> {
        let mut counted = Counted { collection, memory: Reservation::default() };
        counted.recount();
        counted
    }
}

impl<C> Deref for Counted<C> {
    type Target = C;

    #[inline(always)]
    fn deref(&self) -> &C {
        &self.collection
    }
}

impl<C: HeapSize> DerefMut for Counted<C> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut C {
        self.recount();
        &mut self.collection
    }
}

impl<T, C: HeapSize + Extend<T>> Extend<T> for Counted<C> {
    #[inline]
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        self.collection.extend(items);
        self.recount();
    }
}

impl<T, C: HeapSize + FromIterator<T>> FromIterator<T> for Counted<C> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Counted<C> {
        C::from_iter(items).into()
    }
}

impl<C: IntoIterator> IntoIterator for Counted<C> {
    type Item = C::Item;
    type IntoIter = C::IntoIter;

    fn into_iter(self) -> C::IntoIter {
        self.collection.into_iter()
    }
}

impl<C: HeapSize + Clone> Clone for Counted<C> {
    fn clone(&self) -> Counted<C> {
        self.collection.clone().into()
    }
}

// The rest lets counted strings and vectors be the keys of a map.

impl<C: PartialEq> PartialEq for Counted<C> {
    fn eq(&self, other: &Counted<C>) -> bool {
        self.collection == other.collection
    }
}

impl<C: Eq> Eq for Counted<C> {}

impl<C: Ord> PartialOrd for Counted<C> {
    fn partial_cmp(&self, other: &Counted<C>) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<C: Ord> Ord for Counted<C> {
    fn cmp(&self, other: &Counted<C>) -> Ordering {
        self.collection.cmp(&other.collection)
    }
}

impl<C: Hash> Hash for Counted<C> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.collection.hash(hasher);
    }
}

impl Borrow<str> for Counted<String> {
    fn borrow(&self) -> &str {
        self
    }
}

impl<T> Borrow<[T]> for Counted<Vec<T>> {
    fn borrow(&self) -> &[T] {
        self
    }
}
