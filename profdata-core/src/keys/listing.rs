//! The rows that a run of coverage lists. Most were never reached, and runs of one program list the
//! same ones, so they are kept as ranges and apart from the counts.

use std::ops::Range;

use super::RowId;

/// Rows in any order and with any repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Listing {
    pub(crate) ranges: Vec<Range<u32>>,
    /// Rows that do not follow each other, as those of branches. A sorted listing has none.
    pub(crate) scattered: Vec<RowId>,
}

impl Listing {
    /// Adds a row.
    #[inline(always)]
    pub fn push(&mut self, row: RowId) {
        self.push_range(row.0..row.0 + 1);
    }

    #[inline(always)]
    pub(crate) fn push_range(&mut self, rows: Range<u32>) {
        match self.ranges.last_mut() {
            Some(last) if last.end == rows.start => last.end = rows.end,
            _ if rows.is_empty() => {}
            _ => self.ranges.push(rows),
        }
    }

    /// Adds rows, of which many may follow each other.
    pub(crate) fn extend(&mut self, rows: &[RowId]) {
        const CHUNK: usize = 16;
        let (chunks, rest) = rows.as_chunks::<CHUNK>();
        for chunk in chunks {
            let first = chunk[0].0;
            let steps = chunk.iter().zip(0..).map(|(row, at)| row.0.wrapping_sub(at) ^ first);
            match steps.fold(0, |bits, step| bits | step) {
                0 => self.push_range(first..first + CHUNK as u32),
                _ => self.scattered.extend(chunk),
            }
        }
        self.scattered.extend(rest);
    }

    pub(crate) fn append(&mut self, other: &Listing) {
        self.ranges.extend_from_slice(&other.ranges);
        self.scattered.extend_from_slice(&other.scattered);
    }

    pub(crate) fn clear(&mut self) {
        self.ranges.clear();
        self.scattered.clear();
    }

    /// How many ranges and scattered rows it has.
    pub(crate) fn entries(&self) -> usize {
        self.ranges.len() + self.scattered.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries() == 0
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = RowId> + Clone {
        self.ranges.iter().cloned().flatten().map(RowId).chain(self.scattered.iter().copied())
    }

    /// These rows and `more`, each once and in order.
    pub(crate) fn sorted_with(&self, more: impl Iterator<Item = RowId>) -> Listing {
        let mut set = RowSet::default();
        self.ranges.iter().for_each(|rows| set.insert_range(rows.clone(), |_, _| {}));
        more.chain(self.scattered.iter().copied()).for_each(|row| set.insert(row));
        let mut sorted = Listing::default();
        for (first, mut word) in (0..).step_by(64).zip(set.words) {
            while word != 0 {
                let low = word.trailing_zeros();
                let high = low + (word >> low).trailing_ones();
                sorted.push_range(first + low..first + high);
                word &= u64::MAX.unbounded_shl(high);
            }
        }
        sorted
    }

    /// The rows that `place` gives for these, in order.
    pub(crate) fn moved(&self, place: impl FnMut(RowId) -> Option<RowId>) -> Listing {
        Listing::default().sorted_with(self.rows().filter_map(place))
    }
}

/// A bit for each row.
#[derive(Debug, Default)]
pub(crate) struct RowSet {
    words: Vec<u64>,
}

impl RowSet {
    pub fn clear(&mut self) {
        self.words.clear();
    }

    /// Adds the listed rows, and returns those that are new, with any repeats.
    pub fn insert_all(&mut self, listed: &Listing) -> Vec<RowId> {
        let mut new = Vec::new();
        for rows in &listed.ranges {
            self.insert_range(rows.clone(), |first, mut bits| {
                while bits != 0 {
                    new.push(RowId(first + bits.trailing_zeros()));
                    bits &= bits - 1;
                }
            });
        }
        for rows in listed.scattered.chunks(32) {
            if self.has_all(rows) {
                continue;
            }
            new.extend(rows.iter().filter(|&&row| !self.has_all(&[row])));
            rows.iter().for_each(|&row| self.insert(row));
        }
        new
    }

    #[inline(always)]
    fn has_all(&self, rows: &[RowId]) -> bool {
        let word = |row: &RowId| self.words.get(row.index() / 64).copied().unwrap_or(0);
        rows.iter().fold(1, |all, row| all & word(row) >> (row.0 % 64)) == 1
    }

    #[inline(always)]
    fn insert(&mut self, row: RowId) {
        self.words.resize(self.words.len().max(row.index() / 64 + 1), 0);
        self.words[row.index() / 64] |= 1 << (row.0 % 64);
    }

    /// `on_new` gets the first row of each word that gains bits, and those bits.
    #[inline(always)]
    fn insert_range(&mut self, Range { start, end }: Range<u32>, mut on_new: impl FnMut(u32, u64)) {
        self.words.resize(self.words.len().max(end.div_ceil(64) as usize), 0);
        for at in start / 64..end.div_ceil(64) {
            let (low, high) = (start.saturating_sub(64 * at), (end - 64 * at).min(64));
            let word = &mut self.words[at as usize];
            let new = u64::MAX >> (64 - high) & u64::MAX << low & !*word;
            if new != 0 {
                *word |= new;
                on_new(64 * at, new);
            }
        }
    }
}
