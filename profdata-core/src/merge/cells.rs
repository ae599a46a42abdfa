/// Numbers of 128 bits, so that only a final sum can overflow. They are kept in 64 until one
/// needs more, which is rare.
#[derive(Debug)]
pub(super) enum Cells {
    Narrow(Vec<i64>),
    Wide(Vec<i128>),
}

impl Default for Cells {
    fn default() -> Cells {
        Cells::Narrow(Vec::new())
    }
}

impl Cells {
    pub fn len(&self) -> usize {
        match self {
            Cells::Narrow(cells) => cells.len(),
            Cells::Wide(cells) => cells.len(),
        }
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> i128 {
        match self {
            Cells::Narrow(cells) => cells[slot].into(),
            Cells::Wide(cells) => cells[slot],
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = i128> {
        let (narrow, wide): (&[i64], &[i128]) = match self {
            Cells::Narrow(cells) => (cells, &[]),
            Cells::Wide(cells) => (&[], cells),
        };
        narrow.iter().map(|&cell| cell.into()).chain(wide.iter().copied())
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, value: i128) {
        match (&mut *self, value.try_into()) {
            (Cells::Narrow(cells), Ok(value)) => cells[slot] = value,
            _ => self.widened()[slot] = value,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, value: i128) {
        match (&mut *self, value.try_into()) {
            (Cells::Narrow(cells), Ok(value)) => cells.push(value),
            _ => self.widened().push(value),
        }
    }

    /// Appends `count` cells of one value.
    pub fn grow(&mut self, count: usize, value: i128) {
        match (&mut *self, value.try_into()) {
            (Cells::Narrow(cells), Ok(value)) => cells.resize(cells.len() + count, value),
            _ => self.extend(std::iter::repeat_n(value, count)),
        }
    }

    /// Adds values to their slots while the sums stay narrow, and returns the first that did not.
    #[inline]
    pub fn add_narrow(
        &mut self,
        values: &mut impl Iterator<Item = (usize, i128)>,
    ) -> Option<(usize, i128)> {
        let Cells::Narrow(cells) = self else { return None };
        values.find(|&(slot, value)| {
            let sum = value.try_into().ok().and_then(|value| cells[slot].checked_add(value));
            sum.map(|sum| cells[slot] = sum).is_none()
        })
    }

    /// Keeps the room of narrow cells.
    pub fn clear(&mut self) {
        match self {
            Cells::Narrow(cells) => cells.clear(),
            Cells::Wide(_) => *self = Cells::default(),
        }
    }

    #[cold]
    fn widened(&mut self) -> &mut Vec<i128> {
        match self {
            Cells::Wide(cells) => cells,
            Cells::Narrow(_) => {
                *self = Cells::Wide(self.iter().collect());
                self.widened()
            }
        }
    }
}

impl Extend<i128> for Cells {
    fn extend<I: IntoIterator<Item = i128>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}
