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
        let mut bits = vec![
            0u64;
            self.ranges.iter().map(|it| it.end.div_ceil(64)).max().unwrap_or(0)
                as usize
        ];
        for &Range { start, end } in &self.ranges {
            for word in start / 64..end.div_ceil(64) {
                let (low, high) = (start.saturating_sub(64 * word), (end - 64 * word).min(64));
                bits[word as usize] |= u64::MAX >> (64 - high) & u64::MAX << low;
            }
        }
        for row in more.chain(self.scattered.iter().copied()) {
            bits.resize(bits.len().max(row.index() / 64 + 1), 0);
            bits[row.index() / 64] |= 1 << (row.0 % 64);
        }
        let mut sorted = Listing::default();
        for (first, mut word) in (0..).step_by(64).zip(bits) {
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
