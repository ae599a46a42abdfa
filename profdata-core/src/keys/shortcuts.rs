use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::NodeId;
use super::index::Index;

#[derive(Debug)]
struct Shortcut {
    hash: u32,
    from: NodeId,
    to: NodeId,
    /// Where its path lies among the paths.
    start: u32,
    end: u32,
}

/// A cache of where paths of several frames lead, each in its reader's own spelling. A hit is
/// one comparison with the whole path, where a walk waits for memory at every frame.
#[derive(Debug, Default)]
pub(super) struct Shortcuts<T> {
    slots: HashTable<Shortcut>,
    paths: Vec<T>,
    hasher: RandomState,
}

impl<T: Copy + Eq + Hash> Shortcuts<T> {
    /// Where `path` leads from the stack `from`, or else the hash for [`Shortcuts::insert`].
    #[inline]
    pub fn find(&self, from: NodeId, path: &[T]) -> Result<NodeId, u32> {
        let hash = self.hash(from, path);
        let found = self.slots.find(Index::widen(hash), |known| {
            (known.hash, known.from) == (hash, from) && self.path(known) == path
        });
        found.map(|known| known.to).ok_or(hash)
    }

    /// Where each path leads, for most of those that are known.
    pub fn find_all(&self, from: NodeId, paths: &[&[T]]) -> Vec<Option<NodeId>> {
        let hashes = Vec::from_iter(paths.iter().map(|path| self.hash(from, path)));
        let likely = |&hash: &u32| self.slots.find(Index::widen(hash), |known| known.hash == hash);
        let mut found = Vec::from_iter(hashes.iter().map(likely));
        // Looking at three places of each path fetches them all before any is compared whole.
        let marks = |path: &[T]| {
            [0, path.len() / 2, path.len().wrapping_sub(1)].map(|at| path.get(at).copied())
        };
        for (found, path) in found.iter_mut().zip(paths) {
            *found =
                found.filter(|known| known.from == from && marks(self.path(known)) == marks(path));
        }
        let sure = |(found, path): (Option<&Shortcut>, &&[T])| {
            Some(found.filter(|known| self.path(known) == *path)?.to)
        };
        found.into_iter().zip(paths).map(sure).collect()
    }

    /// The path's hash is apart, so that it need not wait for the lookup that gives `from`.
    #[inline]
    fn hash(&self, from: NodeId, path: &[T]) -> u32 {
        self.hasher.hash_one((self.hasher.hash_one(path), from)) as u32
    }

    #[inline]
    fn path(&self, shortcut: &Shortcut) -> &[T] {
        &self.paths[shortcut.start as usize..shortcut.end as usize]
    }

    /// Past `most_bytes`, the cache begins again, and what is common soon comes back.
    pub fn insert(
        &mut self,
        hash: u32,
        (from, to): (NodeId, NodeId),
        path: &[T],
        most_bytes: usize,
    ) {
        if size_of_val(&self.paths[..]) + self.slots.len() * size_of::<Shortcut>() > most_bytes {
            self.slots.clear();
            self.paths.clear();
        }
        let start = self.paths.len() as u32;
        self.paths.extend_from_slice(path);
        let shortcut = Shortcut { hash, from, to, start, end: self.paths.len() as u32 };
        self.slots.insert_unique(Index::widen(hash), shortcut, |known| Index::widen(known.hash));
    }
}
