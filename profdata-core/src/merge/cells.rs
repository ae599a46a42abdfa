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

    /// Adds narrow cells at the slots that `slots` gives, as long as the sums stay narrow.
    /// Returns how many of `theirs` are done.
    pub fn add_narrow(&mut self, theirs: &Cells, slots: &[u32]) -> usize {
        let (Cells::Narrow(ours), Cells::Narrow(theirs)) = (self, theirs) else { return 0 };
        let sums = slots.iter().zip(theirs).map_while(|(&slot, &value)| {
            let cell = ours.get_mut(slot as usize)?;
            cell.checked_add(value).map(|sum| *cell = sum)
        });
        sums.count()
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
