use std::hash::Hash;
use std::num::NonZeroU32;

use super::index::Index;
use super::{StackId, next_id, prefetch};

const CACHE_LINE_BYTES: usize = 64;
/// How many cache lines of an entry are prefetched. The processor follows a longer one by itself.
const PREFETCHED_LINES: usize = 4;

/// What paths are spelled with: frame ids, or the bytes of text. An entry's header is stored in the
/// same units, so that it shares a cache line with its path.
pub trait Symbol: Copy + Eq + Hash {
    fn push_word(symbols: &mut Vec<Self>, word: u32);
    fn take_word(symbols: &mut &[Self]) -> Option<u32>;
}

impl Symbol for u32 {
    fn push_word(symbols: &mut Vec<u32>, word: u32) {
        symbols.push(word);
    }

    #[inline(always)]
    fn take_word(symbols: &mut &[u32]) -> Option<u32> {
        symbols.split_off_first().copied()
    }
}

impl Symbol for u8 {
    fn push_word(symbols: &mut Vec<u8>, word: u32) {
        symbols.extend(word.to_ne_bytes());
    }

    #[inline(always)]
    fn take_word(symbols: &mut &[u8]) -> Option<u32> {
        Some(u32::from_ne_bytes(*symbols.split_off(..4)?.first_chunk()?))
    }
}

/// An entry of a [`PathCache`].
#[derive(Clone, Copy, Debug)]
pub struct CachedPath {
    id: NonZeroU32,
    node: StackId,
}

impl CachedPath {
    /// Names the entry until the cache is cleared. It is never 0.
    #[inline]
    pub fn id(self) -> u32 {
        self.id.get()
    }

    /// The stack that the path leads to.
    #[inline]
    pub fn node(self) -> StackId {
        self.node
    }
}

/// A cache from a path of several frames, as a reader spells it, to its stack. A hit is one
/// comparison, where walking the tree is a lookup for each frame.
///
/// A path comes `after` the entry with that id, or after 0 if it begins at the root.
#[derive(Debug, Default)]
pub struct PathCache<T> {
    /// An entry's id is its offset in `entries`, plus one.
    index: Index,
    /// Each entry is its `after`, its length, its node and its path.
    entries: Vec<T>,
}

impl<T: Symbol> PathCache<T> {
    #[inline(always)]
    fn get(&self, id: u32, after: u32, path: &[T]) -> Option<CachedPath> {
        let id = NonZeroU32::new(id)?;
        let entry = &mut &self.entries[id.get() as usize - 1..];
        let is_like = T::take_word(entry)? == after && T::take_word(entry)? as usize == path.len();
        let node = StackId(T::take_word(entry)?);
        (is_like && entry.starts_with(path)).then_some(CachedPath { id, node })
    }

    #[inline]
    pub fn find(&self, after: u32, path: &[T]) -> Option<CachedPath> {
        let mut found = None;
        self.index.find(self.index.hash((after, path)), |id| {
            found = self.get(id, after, path);
            found.is_some()
        });
        found
    }

    /// [`PathCache::find`] for each key, with the cache misses overlapped.
    pub fn find_all(&self, keys: &[(u32, &[T])]) -> Vec<Option<CachedPath>> {
        let guesses = self.index.guess_all(keys, |id| {
            for line in 0..PREFETCHED_LINES {
                prefetch(&self.entries, id as usize + line * CACHE_LINE_BYTES / size_of::<T>());
            }
        });
        Vec::from_iter(guesses.into_iter().zip(keys).map(|(guess, &(after, path))| match guess {
            0 => None,
            _ => self.get(guess, after, path).or_else(|| self.find(after, path)),
        }))
    }

    /// Adds a path, unless it is there already.
    pub fn insert(&mut self, after: u32, path: &[T], node: StackId) -> CachedPath {
        self.find(after, path).unwrap_or_else(|| {
            let id = NonZeroU32::MIN.saturating_add(next_id(self.entries.len()));
            for word in [after, next_id(path.len()), node.0] {
                T::push_word(&mut self.entries, word);
            }
            self.entries.extend_from_slice(path);
            self.index.insert(self.index.hash((after, path)), id.get());
            CachedPath { id, node }
        })
    }

    /// Empties the cache if it has grown past this size. Common paths soon come back.
    pub fn clear_past(&mut self, most_bytes: usize) {
        if size_of_val(&self.entries[..]) > most_bytes {
            self.entries.clear();
            self.index.clear();
        }
    }
}
