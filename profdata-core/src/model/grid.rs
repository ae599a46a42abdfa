//! A run's row ids and values, packed in one allocation at the narrowest byte width that holds
//! them.

/// The rows and then each column, as little-endian signed numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Grid {
    bytes: Box<[u8]>,
    rows: u32,
    /// The bytes before the values, if the rows are a bitmap.
    bitmap_bytes: u32,
    /// 0 if the rows are a bitmap.
    row_width: u8,
    /// 0 if every value is 1.
    value_width: u8,
}

impl Grid {
    /// Replaces the content, in the same allocation if it fits. `values` has column after column.
    pub fn fill(&mut self, rows: impl ExactSizeIterator<Item = u32> + Clone, values: &[i64]) {
        let count = rows.len();
        let last = rows.clone().max().unwrap_or(0);
        let (mut row_width, mut bitmap_bytes) = (width([last.into()].into_iter()), last / 8 + 1);
        if (bitmap_bytes as usize) < count && rows.clone().is_sorted_by(|a, b| a < b) {
            row_width = 0;
        } else {
            bitmap_bytes = 0;
        }
        let are_ones = values.iter().all(|&value| value == 1);
        let value_width = if are_ones { 0 } else { width(values.iter().copied()) };

        let mut bytes = std::mem::take(&mut self.bytes).into_vec();
        bytes.clear();
        bytes.reserve_exact(bitmap_bytes as usize + count * row_width + values.len() * value_width);
        bytes.resize(bitmap_bytes as usize, 0);
        for row in rows {
            match row_width {
                0 => bytes[row as usize / 8] |= 1 << (row % 8),
                _ => bytes.extend_from_slice(&u64::from(row).to_le_bytes()[..row_width]),
            }
        }
        for value in values {
            bytes.extend_from_slice(&value.to_le_bytes()[..value_width]);
        }
        *self = Grid {
            bytes: bytes.into(),
            rows: count as u32,
            bitmap_bytes,
            row_width: row_width as u8,
            value_width: value_width as u8,
        };
    }

    pub fn len(&self) -> usize {
        self.rows as usize
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = u32> + Clone {
        // The bitmap's bytes that were loaded, and the bits of the last that are still to come.
        let (mut loaded, mut bits) = (0, 0u8);
        (0..self.len()).map(move |slot| {
            if self.row_width > 0 {
                return self.number(slot * usize::from(self.row_width), self.row_width) as u32;
            }
            while bits == 0 {
                (bits, loaded) = (self.bytes[loaded], loaded + 1);
            }
            let row = 8 * (loaded as u32 - 1) + bits.trailing_zeros();
            bits &= bits - 1;
            row
        })
    }

    #[inline]
    pub fn value(&self, column: usize, slot: usize) -> i64 {
        if self.value_width == 0 {
            return 1;
        }
        let first = self.bitmap_bytes as usize + self.len() * usize::from(self.row_width);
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

/// The fewest bytes that hold each of the numbers in two's complement.
fn width(numbers: impl Iterator<Item = i64>) -> usize {
    let bits = numbers.fold(0, |bits, number| bits | (number ^ (number >> 63)));
    (65 - bits.leading_zeros()).div_ceil(8) as usize
}
