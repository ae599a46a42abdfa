//! Finds sites by content. Runs of one program list the same sites in the same order, so most are
//! found where they are expected, and few files need a hash table.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::{HashMap, HashTable};

use super::index::Index;
use super::sites::{Kind, Packed};
use super::{Item, RowId, Site, Sites, StrId, next_id};

/// How many rows are probed, from the expected one on, before the hash table.
const GUESSES: usize = 3;

#[derive(Debug, Default)]
pub(super) struct SiteIndex {
    forms: Index,
    /// In order of arrival, so the newest is the last.
    files: Vec<File>,
    places: HashMap<StrId, usize>,
    /// By kind, the highest rank among the newest file's rows, while it needs no hash table.
    highest: [Option<u64>; Kind::Fact as usize + 1],
    hasher: RandomState,
}

#[derive(Debug)]
struct File {
    path: StrId,
    /// The file's first contiguous range of rows.
    first_rows: Range<u32>,
    /// A hash table of the file's rows. It is built only once they are not contiguous, or a guess
    /// fails.
    rows: HashTable<u32>,
}

impl SiteIndex {
    /// A branch's two rows are made together, first the one that was never evaluated. Whichever
    /// of them a run has, its rows then come in the order of the first run's.
    #[inline]
    pub fn intern(&mut self, sites: &mut Sites, mut site: Site, expected: usize) -> RowId {
        let offset = match &mut site.item {
            Item::Branch { evaluated, .. } => std::mem::take(evaluated),
            _ => false,
        };
        let guessed = (expected..expected + GUESSES).find(|&row| sites.holds(row, site));
        RowId(guessed.map_or_else(|| self.find_or_add(sites, site), next_id) + u32::from(offset))
    }

    pub fn first_row(&self, file: StrId) -> Option<usize> {
        Some(self.files[*self.places.get(&file)?].first_rows.start as usize)
    }

    fn find_or_add(&mut self, sites: &mut Sites, site: Site) -> u32 {
        let new = next_id(sites.count());
        let place = match self.files.last() {
            Some(newest) if newest.path == site.file => self.files.len() - 1,
            _ => *self.places.entry(site.file).or_insert(self.files.len()),
        };
        if place == self.files.len() {
            if let Some(last) = self.files.last_mut().filter(|last| last.first_rows.end == new) {
                last.rows = HashTable::new();
            }
            self.files.push(File { path: site.file, first_rows: new..new, rows: HashTable::new() });
            self.highest = Default::default();
        }
        let is_newest = place + 1 == self.files.len();
        let File { first_rows, rows, .. } = &mut self.files[place];
        if sites.holds(first_rows.start as usize, site) {
            return first_rows.start;
        }

        let packed = sites.pack(&mut self.forms, site);
        let is_first_listing = is_newest && first_rows.end == new && rows.is_empty();
        let (highest, rank) = (&mut self.highest[site.item.kind() as usize], Some(packed.rank()));
        let row = if is_first_listing && *highest < rank {
            *highest = rank;
            new
        } else {
            let hash = |packed: Packed| self.hasher.hash_one(packed);
            let hash_row = |&row: &u32| hash(sites.packed(row));
            if rows.is_empty() {
                first_rows
                    .clone()
                    .for_each(|row| _ = rows.insert_unique(hash_row(&row), row, hash_row));
            }
            let entry = rows.entry(hash(packed), |&row| sites.packed(row) == packed, hash_row);
            *entry.or_insert(new).get()
        };
        if row == new {
            sites.push(packed);
            if let Item::Branch { line, block, branch, .. } = site.item {
                let item = Item::Branch { line, block, branch, evaluated: true };
                let twin = sites.pack(&mut self.forms, Site { item, ..site });
                sites.push(twin);
            }
            if first_rows.end == new {
                first_rows.end = next_id(sites.count());
            }
        }
        row
    }
}
