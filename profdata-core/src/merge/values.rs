/// A vector of `i128`, so that only a final sum can overflow. It is stored as `i64` until a value
/// needs more, which is rare.
#[derive(Debug)]
pub(super) enum Values {
    Narrow(Vec<i64>),
    Wide(Vec<i128>),
}

impl Default for Values {
    fn default() -> Values {
        Values::Narrow(Vec::new())
    }
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Values::Narrow(cells) => cells.len(),
            Values::Wide(cells) => cells.len(),
        }
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> i128 {
        match self {
            Values::Narrow(cells) => cells[slot].into(),
            Values::Wide(cells) => cells[slot],
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = i128> {
        let (narrow, wide): (&[i64], &[i128]) = match self {
            Values::Narrow(cells) => (cells, &[]),
            Values::Wide(cells) => (&[], cells),
        };
        narrow.iter().map(|&cell| cell.into()).chain(wide.iter().copied())
    }

    pub fn wrapping_sum(&self) -> i64 {
        match self {
            Values::Narrow(cells) => cells.iter().fold(0, |sum, &cell| sum.wrapping_add(cell)),
            Values::Wide(cells) => cells.iter().fold(0, |sum, &cell| sum.wrapping_add(cell as i64)),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, value: i128) {
        match (&mut *self, value.try_into()) {
            (Values::Narrow(cells), Ok(value)) => cells[slot] = value,
            _ => self.widened()[slot] = value,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, value: i128) {
        match (&mut *self, value.try_into()) {
            (Values::Narrow(cells), Ok(value)) => cells.push(value),
            _ => self.widened().push(value),
        }
    }

    /// Appends `count` cells of one value.
    pub fn grow(&mut self, count: usize, value: i128) {
        match (&mut *self, value.try_into()) {
            (Values::Narrow(cells), Ok(value)) => cells.resize(cells.len() + count, value),
            _ => self.extend(std::iter::repeat_n(value, count)),
        }
    }

    /// Adds each value to its slot while the sums fit in an `i64`, and returns the first that does
    /// not.
    #[inline]
    pub fn add_narrow(
        &mut self,
        values: &mut impl Iterator<Item = (usize, i128)>,
    ) -> Option<(usize, i128)> {
        let Values::Narrow(cells) = self else { return None };
        values.find(|&(slot, value)| {
            let sum = value.try_into().ok().and_then(|value| cells[slot].checked_add(value));
            sum.map(|sum| cells[slot] = sum).is_none()
        })
    }

    /// Like [`Values::add_narrow`] for a slice, which also stops at a slot that is out of bounds.
    /// Returns how many values were added.
    pub fn add_while_narrow(&mut self, slots: &[u32], values: &[i64]) -> usize {
        let Values::Narrow(cells) = self else { return 0 };
        let cells = &mut cells[..];
        let add = |(&slot, &value): (&u32, &i64)| {
            let cell = cells.get_mut(slot as usize)?;
            cell.checked_add(value).map(|sum| *cell = sum)
        };
        slots.iter().zip(values).map_while(add).count()
    }

    /// Takes these cells, and leaves its own buffer in their place.
    pub fn exchange(&mut self, cells: &mut Vec<i64>) {
        if let Values::Narrow(own) = std::mem::replace(self, Values::Narrow(std::mem::take(cells)))
        {
            *cells = own;
        }
    }

    /// Keeps the allocation, unless it is of `i128`.
    pub fn clear(&mut self) {
        match self {
            Values::Narrow(cells) => cells.clear(),
            Values::Wide(_) => *self = Values::default(),
        }
    }

    #[cold]
    fn widened(&mut self) -> &mut Vec<i128> {
        match self {
            Values::Wide(cells) => cells,
            Values::Narrow(_) => {
                *self = Values::Wide(self.iter().collect());
                self.widened()
            }
        }
    }
}

impl Extend<i128> for Values {
    fn extend<I: IntoIterator<Item = i128>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}
