use std::fmt;

use super::Profile;

/// Values by a key of up to two texts, named by [`Mode::key_columns`](crate::Mode::key_columns).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table(pub(super) Profile);

impl Table {
    pub(super) fn new(profile: Profile) -> Table {
        Table(profile)
    }

    /// The rows, sorted by key.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = TableRow<'_>> {
        (0..self.0.keys.rows.table.len()).map(|index| TableRow { profile: &self.0, index })
    }

    /// The row with exactly this key.
    pub fn row(&self, key: &[&str]) -> Option<TableRow<'_>> {
        let wanted = match *key {
            [] => ["", ""],
            [first] => [first, ""],
            [first, second] => [first, second],
            _ => return None,
        };
        let keys = &self.0.keys;
        let found =
            keys.rows.table.binary_search_by_key(&wanted, |key| key.map(|id| &keys.strings[id]));
        found.ok().map(|index| TableRow { profile: &self.0, index })
    }
}

/// One row of a [`Table`].
#[derive(Clone, Copy)]
pub struct TableRow<'a> {
    profile: &'a Profile,
    index: usize,
}

impl<'a> TableRow<'a> {
    /// The key. An absent part is `""`, or left out if it is the last.
    pub fn key(&self) -> Vec<&'a str> {
        let keys = &self.profile.keys;
        let parts = keys.rows.table[self.index];
        let present = parts.iter().rposition(|part| part.0 != 0).map_or(0, |last| last + 1);
        parts[..present].iter().map(|&part| &keys.strings[part]).collect()
    }

    /// One value for each of the profile's metrics.
    pub fn values(&self) -> impl ExactSizeIterator<Item = i64> + use<'a> {
        let index = self.index;
        self.profile.columns.iter().map(move |column| column[index])
    }

    /// False for a heap summary's row by type alone, when the rows by function already hold the
    /// same allocations.
    pub fn counts_in_total(&self) -> bool {
        self.profile.counts_in_total(self.index)
    }
}

impl fmt::Debug for TableRow<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {:?}", self.key(), Vec::from_iter(self.values()))
    }
}
