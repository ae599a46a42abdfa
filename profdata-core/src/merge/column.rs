use super::tally::InputId;
use super::values::Values;
use crate::simd::vectorized;
use crate::{MergeError, MergeRule, Metric, Mode, Unit};

/// In a list of slots: the value is left out.
pub(super) const NO_SLOT: u32 = u32::MAX;

/// One metric's values in a tally.
#[derive(Debug)]
pub(super) struct Column {
    pub metric: Metric,
    pub rank: u32,
    /// By slot.
    pub values: Values,
    /// Set if a value overflowed 128 bits.
    lost: bool,
    /// The two inputs with the largest values, to be named if a sum overflows.
    largest: Vec<(f64, InputId)>,
}

impl Column {
    /// A column of `slots` untouched cells, which reuses the allocations of `spare`.
    pub fn new(metric: &Metric, rank: u32, slots: usize, spare: Option<Column>) -> Column {
        let (same, mut values, mut largest) = spare.map_or_else(Default::default, |spare| {
            (Some(spare.metric).filter(|it| it.is_same(metric)), spare.values, spare.largest)
        });
        largest.clear();
        values.clear();
        values.grow(slots, metric.rule.identity());
        Column {
            metric: same.unwrap_or_else(|| metric.clone()),
            rank,
            values,
            lost: false,
            largest,
        }
    }

    #[inline(always)]
    pub fn add(&mut self, slot: usize, value: i128) {
        match self.metric.rule.combine(self.values.get(slot), value) {
            Some(combined) => self.values.set(slot, combined),
            None => self.lost = true,
        }
    }

    /// Combines each value into the cell at the same place in `slots`.
    #[inline]
    pub fn add_all(&mut self, slots: &[u32], values: impl Iterator<Item = i128>) {
        let mut cells = slots
            .iter()
            .zip(values)
            .filter(|cell| *cell.0 != NO_SLOT)
            .map(|(&slot, value)| (slot as usize, value));
        let first_left = match self.metric.rule {
            MergeRule::Sum => self.values.add_narrow(&mut cells),
            _ => None,
        };
        first_left.into_iter().chain(cells).for_each(|(slot, value)| self.add(slot, value));
    }

    pub fn multiply(&mut self, factor: i128) {
        for slot in 0..self.values.len() {
            let product = self.scaled(self.values.get(slot), factor);
            self.values.set(slot, product);
        }
    }

    #[inline]
    fn scaled(&mut self, value: i128, factor: i128) -> i128 {
        if factor == 1 || value == self.metric.rule.identity() {
            return value;
        }
        let (product, overflowed) = value.overflowing_mul(factor);
        self.lost |= overflowed;
        product
    }

    pub fn refine(&mut self, finer: &Unit) {
        if let Some(factor) = self.metric.unit.factor_to(finer).filter(|&factor| factor > 1) {
            self.multiply(factor);
            self.metric.unit = finer.clone();
        }
    }

    /// Notes that the values are all from `source`.
    pub fn seal(&mut self, source: &InputId) {
        // OR-ing the magnitudes ranks the inputs well enough, and needs no branches.
        let bits = match &self.values {
            Values::Narrow(cells) => {
                vectorized(|| cells.iter().fold(0, |bits, it| bits | (it ^ (it >> 63)))).into()
            }
            Values::Wide(cells) => cells.iter().fold(0, |bits, it| bits | (it ^ (it >> 127))),
        };
        self.largest.clear();
        self.largest.push((self.metric.unit.in_base(bits), source.clone()));
    }

    /// Combines each of `theirs` into our cell at the same place in `slots`.
    pub fn absorb(&mut self, theirs: &Column, slots: &[u32]) {
        self.rank = self.rank.min(theirs.rank);
        self.lost |= theirs.lost;
        if !theirs.metric.group.is_empty() && self.metric.group < theirs.metric.group {
            self.metric.group.clone_from(&theirs.metric.group);
        }
        let by_size = |a: &(f64, InputId), b: &(f64, InputId)| {
            b.0.total_cmp(&a.0).then(a.1.order.cmp(&b.1.order))
        };
        let second = self.largest.get(1);
        if theirs.largest.iter().any(|it| second.is_none_or(|second| by_size(it, second).is_lt())) {
            self.largest.extend_from_slice(&theirs.largest);
            self.largest.sort_by(by_size);
            self.largest.dedup_by_key(|each| each.1.order);
            self.largest.truncate(2);
        }

        self.refine(&theirs.metric.unit);
        let factor = theirs.metric.unit.factor_to(&self.metric.unit).unwrap_or(1);
        if let (1, Values::Narrow(values)) = (factor, &theirs.values) {
            let is_sum = self.metric.rule == MergeRule::Sum;
            let added = if is_sum { self.values.add_while_narrow(slots, values) } else { 0 };
            return self.add_all(&slots[added..], values[added..].iter().map(|&it| it.into()));
        }
        for (at, &slot) in slots.iter().enumerate().filter(|each| *each.1 != NO_SLOT) {
            let value = self.scaled(theirs.values.get(at), factor);
            self.add(slot as usize, value);
        }
    }

    /// The value in a slot as it is stored, if it fits.
    #[inline]
    pub fn stored(&self, mode: Mode, slot: usize) -> Option<i64> {
        match self.values.get(slot) {
            value if mode == Mode::Coverage => {
                Some((value.clamp(0, u64::MAX.into()) as u64).cast_signed())
            }
            _ if self.lost => None,
            value if value == self.metric.rule.identity() => Some(0),
            value => value.try_into().ok(),
        }
    }

    /// The error for a row whose value does not fit.
    pub fn overflow(&self, row: String) -> MergeError {
        let mut sources: Vec<&InputId> = self.largest.iter().map(|each| &each.1).collect();
        sources.sort();
        let inputs = sources.iter().map(|source| source.name.to_string()).collect();
        MergeError::Overflow { metric: self.metric.name.clone(), row, inputs }
    }

    /// This column under another name and rank.
    pub fn renamed(self, metric: Metric, rank: u32) -> Column {
        Column { metric, rank, ..self }
    }
}
