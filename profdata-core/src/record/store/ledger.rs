//! The list of a recorder's cells, and which of them changed since a reader last looked.
//!
//! Cells only ever grow, and each reader has a [`Cursor`] with the values that it saw. A write also
//! sets the dirty flag of its block of cells, so a reader passes over the other blocks.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use hashbrown::HashMap;

use super::cells::{Cells, Dirty};
use crate::record::runtime::Zone;

const BLOCK: usize = 256;

/// A step of a call path.
#[derive(Clone, Copy, Debug)]
pub enum Site {
    Zone(&'static Zone),
    /// Its number in the registry.
    Function(u32),
}

impl Site {
    /// Not 0, and that of no other site. No zone has an odd address.
    #[inline(always)]
    pub fn key(self) -> usize {
        match self {
            Site::Zone(zone) => std::ptr::from_ref(zone).addr(),
            Site::Function(number) => (number as usize) << 1 | 1,
        }
    }
}

/// What some cells count. Call paths are numbered within a ledger, and 0 is the empty one.
pub enum Entry {
    OutsideZones,
    Zone { path: u32, note: Option<Arc<str>> },
    Statement(u32),
    Heap { path: u32, value_type: u32 },
}

/// For each block of a list, its flag and its version: how often a reader found the flag set.
#[derive(Default)]
pub struct Blocks {
    flags: Vec<(Arc<Dirty>, u64)>,
    length: usize,
}

impl Blocks {
    /// The flag of the list's next item.
    pub fn push(&mut self) -> Arc<Dirty> {
        let block = self.length / BLOCK;
        self.length += 1;
        self.flags.resize_with(block + 1, Default::default);
        self.flags[block].1 += 1;
        self.flags[block].0.clone()
    }

    /// The parts of the list that may have changed since a reader saw these versions.
    pub fn changed(&mut self, seen: &mut Vec<u64>) -> Vec<Range<usize>> {
        seen.resize(self.flags.len(), 0);
        let blocks = self.flags.iter_mut().zip(seen).zip((0..).step_by(BLOCK));
        let changed = blocks.filter_map(|(((dirty, version), seen), start)| {
            *version += u64::from(dirty.take());
            let is_new = std::mem::replace(seen, *version) != *version;
            is_new.then(|| start..self.length.min(start + BLOCK))
        });
        changed.collect()
    }
}

#[derive(Default)]
pub struct Ledger {
    /// The parent and the last step of each path but the empty one.
    pub paths: Vec<(u32, Site)>,
    pub entries: Vec<(Entry, Arc<Cells>)>,
    blocks: Blocks,
    /// When statements were switched off, until the recorder has seen that.
    pub statement_deadline: Arc<AtomicU64>,
}

impl Ledger {
    pub fn add(&mut self, entry: Entry) -> Arc<Cells> {
        let cells = Arc::new(Cells { dirty: Some(self.blocks.push()), ..Cells::default() });
        self.entries.push((entry, cells.clone()));
        cells
    }
}

/// What one reader has seen of one mode.
#[derive(Clone, Debug, Default)]
pub struct Cursor {
    /// While this is set, the cursor moves on and gives no changes.
    pub is_skipping: bool,
    /// By ledger, the values of each entry.
    ledgers: Vec<Vec<[i64; 2]>>,
    /// The values of counts that are in no ledger, by a key of the mode's choice.
    arrays: HashMap<usize, Vec<i128>>,
    /// By ledger or set of opcodes, the version of each block.
    pub versions: HashMap<usize, Vec<u64>>,
    declared: usize,
}

impl Cursor {
    /// Calls `changed` with the change in each entry that is new or changed, and its ledger's
    /// number and paths. `read` gives the values of the entries that the mode has.
    pub fn read_ledgers<K>(
        &mut self,
        ledgers: &mut [Ledger],
        mut read: impl FnMut(&Entry, &Cells) -> Option<(K, [i64; 2])>,
        mut changed: impl FnMut((usize, &[(u32, Site)]), K, [i64; 2]),
    ) {
        self.ledgers.resize_with(ledgers.len(), Vec::new);
        for (id, Ledger { paths, entries, blocks, .. }) in ledgers.iter_mut().enumerate() {
            let values = &mut self.ledgers[id];
            let known = values.len();
            values.resize(entries.len(), [0; 2]);
            for at in blocks.changed(self.versions.entry(id).or_default()).into_iter().flatten() {
                let Some((key, now)) = read(&entries[at].0, &entries[at].1) else { continue };
                let then = std::mem::replace(&mut values[at], now);
                if !self.is_skipping && (now != then || at >= known) {
                    changed((id, paths), key, [0, 1].map(|at| now[at].saturating_sub(then[at])));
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

    /// The part of a growing list of declarations that is new.
    pub fn newly_declared<'a, T>(&mut self, all: &'a [T]) -> &'a [T] {
        let known = std::mem::replace(&mut self.declared, all.len());
        if self.is_skipping { &[] } else { &all[known..] }
    }
}
