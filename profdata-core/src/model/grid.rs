//! A run's rows and values in one allocation, with no more bytes for each than the largest needs.

/// The rows and then each column, as little-endian signed numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Grid {
    bytes: Box<[u8]>,
    rows: u32,
    row_width: u8,
    value_width: u8,
}

impl Grid {
    /// Replaces the content, in the same allocation if it fits. `values` has column after column.
    pub fn fill(&mut self, rows: impl ExactSizeIterator<Item = u32> + Clone, values: &[i64]) {
        let (count, rows) = (rows.len(), rows.map(i64::from));
        let (row_width, value_width) = (width(rows.clone()), width(values.iter().copied()));
        let mut bytes = std::mem::take(&mut self.bytes).into_vec();
        bytes.clear();
        bytes.reserve_exact(count * row_width + values.len() * value_width);
        for row in rows {
            bytes.extend_from_slice(&row.to_le_bytes()[..row_width]);
        }
        for value in values {
            bytes.extend_from_slice(&value.to_le_bytes()[..value_width]);
        }
        *self = Grid {
            bytes: bytes.into(),
            rows: count as u32,
            row_width: row_width as u8,
            value_width: value_width as u8,
        };
    }

    pub fn len(&self) -> usize {
        self.rows as usize
    }

    #[inline]
    pub fn row(&self, slot: usize) -> u32 {
        self.number(slot * usize::from(self.row_width), self.row_width) as u32
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = u32> + Clone {
        (0..self.len()).map(|slot| self.row(slot))
    }

    #[inline]
    pub fn value(&self, column: usize, slot: usize) -> i64 {
        let first = self.len() * usize::from(self.row_width);
        let at = first + (column * self.len() + slot) * usize::from(self.value_width);
        self.number(at, self.value_width)
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = i64> + Clone {
        (0..self.len()).map(move |slot| self.value(column, slot))
    }

    #[inline]
    fn number(&self, at: usize, width: u8) -> i64 {
        let rest = &self.bytes[at..];
        let word = match rest.first_chunk() {
            Some(&word) => i64::from_le_bytes(word),
            None => rest.iter().rfold(0, |word, &byte| (word << 8) | i64::from(byte)),
        };
        let unused = 64 - 8 * u32::from(width);
        (word << unused) >> unused
    }
}

/// The bytes that hold each of the numbers with its sign.
fn width(numbers: impl Iterator<Item = i64>) -> usize {
    let bits = numbers.fold(0, |bits, number| bits | (number ^ (number >> 63)));
    (65 - bits.leading_zeros()).div_ceil(8) as usize
}
