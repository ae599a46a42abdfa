//! The list of a thread's cells, and which of them changed since a reader last looked.
//!
//! Cells only ever grow, and each reader has a [`Cursor`] with the values that it saw. A write also
//! sets the dirty flag of its block of cells, so a reader passes over the other blocks.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use hashbrown::HashMap;

use super::heap::HeapCells;
use super::store::Store;
use super::thread::Cells;
use super::{Statement, ValueType, Zone};

pub(super) const BLOCK: usize = 256;

/// A dirty flag, padded to a cache line to avoid false sharing.
#[derive(Debug)]
#[repr(align(64))]
pub(super) struct Dirty(AtomicBool);

/// For static cells, which are in no ledger.
pub(super) static UNWATCHED: Dirty = Dirty(AtomicBool::new(false));

impl Dirty {
    pub fn new(store: &Store) -> &'static Dirty {
        store.keep(Dirty(AtomicBool::new(false)))
    }

    /// Call it after the write, so that the reader who clears the flag sees that write.
    #[inline(always)]
    pub fn set(&self) {
        self.0.store(true, Release);
    }

    /// Clears the flag, and says whether it was set.
    pub fn take(&self) -> bool {
        self.0.load(Relaxed) && self.0.swap(false, Acquire)
    }
}

/// One ledger entry: some cells and their key. Call paths are numbered within a thread, and 0 is
/// the empty one.
#[derive(Clone, Copy)]
pub(super) enum Entry {
    Zone { path: u32, note: Option<&'static str>, cells: &'static Cells },
    Statement { statement: Statement, cells: &'static Cells },
    Heap { path: u32, kind: ValueType, cells: &'static HeapCells },
}

#[derive(Default)]
pub(super) struct Ledger {
    /// The parent and the innermost zone of each path but the empty one.
    pub paths: Vec<(u32, &'static Zone)>,
    entries: Vec<Entry>,
    /// Each block's flag, and its version: how often a reader found the flag set.
    blocks: Vec<(&'static Dirty, u64)>,
}

impl Ledger {
    /// Allocates cells that are tied to their block's dirty flag, and adds them to the ledger.
    pub fn add<T: Send + Sync>(
        &mut self,
        store: &Store,
        new: fn(&'static Dirty) -> T,
        entry: impl FnOnce(&'static T) -> Entry,
    ) -> &'static T {
        let block = self.entries.len() / BLOCK;
        if block == self.blocks.len() {
            self.blocks.push((Dirty::new(store), 0));
        }
        let (dirty, version) = &mut self.blocks[block];
        *version += 1;
        let cells = store.keep(new(dirty));
        self.entries.push(entry(cells));
        cells
    }
}

/// What one reader has seen of one mode.
#[derive(Clone, Debug, Default)]
pub(super) struct Cursor {
    /// While this is set, the cursor moves on and gives no changes.
    pub is_skipping: bool,
    /// By ledger: the version of each block, and the values of each entry.
    ledgers: Vec<(Vec<u64>, Vec<[i64; 2]>)>,
    /// The values of counts that are in no ledger, by a key of the mode's choice.
    arrays: HashMap<usize, Vec<i128>>,
    /// The versions of blocks that are in no ledger, likewise.
    versions: HashMap<usize, u64>,
    declared: usize,
}

impl Cursor {
    /// Calls `changed` with the change in each entry that is new or changed, and its ledger's
    /// number and paths. `read` gives the values of the entries that the mode has.
    pub fn read_ledgers<K>(
        &mut self,
        ledgers: &mut [Ledger],
        mut read: impl FnMut(Entry) -> Option<(K, [i64; 2])>,
        mut changed: impl FnMut((usize, &[(u32, &'static Zone)]), K, [i64; 2]),
    ) {
        self.ledgers.resize_with(ledgers.len(), Default::default);
        for (id, Ledger { paths, entries, blocks }) in ledgers.iter_mut().enumerate() {
            let (versions, values) = &mut self.ledgers[id];
            let known = values.len();
            versions.resize(blocks.len(), 0);
            values.resize(entries.len(), [0; 2]);
            for (block, (dirty, version)) in blocks.iter_mut().enumerate() {
                *version += u64::from(dirty.take());
                if std::mem::replace(&mut versions[block], *version) == *version {
                    continue;
                }
                for at in block * BLOCK..entries.len().min((block + 1) * BLOCK) {
                    let Some((key, now)) = read(entries[at]) else { continue };
                    let then = std::mem::replace(&mut values[at], now);
                    if !self.is_skipping && (now != then || at >= known) {
                        changed(
                            (id, paths),
                            key,
                            [0, 1].map(|at| now[at].saturating_sub(then[at])),
                        );
                    }
                }
            }
        }
    }

    /// Calls `changed` with the position and the change of each of `values` that changed.
    pub fn read_array(
        &mut self,
        key: usize,
        values: impl ExactSizeIterator<Item: Into<i128>>,
        mut changed: impl FnMut(usize, i128),
    ) {
        let seen = self.arrays.entry(key).or_default();
        seen.resize(values.len(), 0);
        for (at, (now, then)) in values.map(Into::into).zip(seen).enumerate() {
            let change = now - std::mem::replace(then, now);
            if change != 0 && !self.is_skipping {
                changed(at, change);
            }
        }
    }

    /// Whether this reader has yet to see this version of a block.
    pub fn is_new(&mut self, key: usize, version: u64) -> bool {
        self.versions.insert(key, version) != Some(version)
    }

    /// The part of a growing list of declarations that is new.
    pub fn newly_declared<'a, T>(&mut self, all: &'a [T]) -> &'a [T] {
        let known = std::mem::replace(&mut self.declared, all.len());
        if self.is_skipping { &[] } else { &all[known..] }
    }
}
