use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;

use crate::keys::{Keys, RowId};
use crate::model::Profile;
use crate::{MergeError, MergeRule, Metadata, Metric, Mode, Ratio, Unit};

/// An input's place among the inputs, and its name in messages.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Source {
    pub order: usize,
    pub name: Arc<str>,
}

#[derive(Debug)]
pub(super) struct Column {
    pub metric: Metric,
    pub rank: u32,
    /// By slot. They are wider than stored values, so that only a final sum can overflow.
    pub values: Vec<i128>,
    /// Set if even 128 bits were too few.
    lost: bool,
    /// The two inputs with the largest values, to be named if a sum overflows.
    largest: Vec<(f64, Source)>,
}

impl Column {
    #[inline]
    fn add(&mut self, slot: usize, value: i128) {
        let cell = &mut self.values[slot];
        match self.metric.rule.combine(*cell, value) {
            Some(combined) => *cell = combined,
            None => self.lost = true,
        }
    }

    fn multiply(&mut self, factor: i128) {
        let identity = self.metric.rule.identity();
        for value in self.values.iter_mut().filter(|value| **value != identity) {
            self.lost |= value.checked_mul(factor).is_none();
            *value = value.wrapping_mul(factor);
        }
    }

    fn refine(&mut self, finer: &Unit) {
        if let Some(factor) = self.metric.unit.factor_to(finer).filter(|&factor| factor > 1) {
            self.multiply(factor);
            self.metric.unit = finer.clone();
        }
    }

    /// The value in a slot as it is stored, if it fits.
    pub fn stored(&self, mode: Mode, slot: usize) -> Option<i64> {
        match self.values[slot] {
            value if mode == Mode::Coverage => {
                Some((value.clamp(0, u64::MAX.into()) as u64).cast_signed())
            }
            _ if self.lost => None,
            value if value == self.metric.rule.identity() => Some(0),
            value => value.try_into().ok(),
        }
    }
}

/// Values for some of a dictionary's rows: one run's, one input's, or a whole merge's.
///
/// Its cost depends on the rows that it touches, however many the dictionary has.
#[derive(Debug, Default)]
pub struct Tally {
    pub(super) columns: Vec<Column>,
    by_name: HashMap<String, usize>,
    ratios: BTreeSet<Ratio>,
    /// The facts about the run.
    pub metadata: Metadata,
    /// The row in each slot.
    pub(super) rows: Vec<RowId>,
    /// For each row, its slot plus one, or 0.
    slots: Vec<u32>,
    /// The room of cleared columns, since growing it again for each input is slow.
    spare: Vec<Vec<i128>>,
    /// The first input counted here. `None` until the tally is sealed or absorbs another.
    pub(super) source: Option<Source>,
}

impl Tally {
    /// The column of the metric with this name, which is added if it is new.
    pub fn column(&mut self, metric: &Metric) -> usize {
        self.ranked_column(metric, self.columns.len() as u32)
    }

    pub(crate) fn ranked_column(&mut self, metric: &Metric, rank: u32) -> usize {
        self.find_column(&metric.name).unwrap_or_else(|| {
            self.by_name.insert(metric.name.clone(), self.columns.len());
            let mut values = self.spare.pop().unwrap_or_default();
            values.clear();
            values.resize(self.rows.len(), metric.rule.identity());
            let (metric, largest) = (metric.clone(), Vec::new());
            self.columns.push(Column { metric, rank, values, lost: false, largest });
            self.columns.len() - 1
        })
    }

    /// Gives an empty tally a profile's metadata, ratios and columns, without its values.
    pub(super) fn declare_like(&mut self, profile: &Profile) {
        self.metadata = profile.metadata.clone();
        self.ratios.extend(profile.ratios.iter().cloned());
        for (metric, &rank) in profile.metrics.iter().zip(&profile.ranks) {
            self.ranked_column(metric, rank);
        }
    }

    /// The column of the metric with this name.
    pub fn find_column(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// The metrics, by column.
    pub fn metrics(&self) -> impl ExactSizeIterator<Item = &Metric> {
        self.columns.iter().map(|column| &column.metric)
    }

    /// Converts a column to a finer unit of the same base.
    pub fn refine(&mut self, column: usize, finer: &Unit) {
        self.columns[column].refine(finer);
    }

    /// Keeps the columns for which `rename` gives a metric, ranked in their present order.
    pub fn rename_columns(&mut self, mut rename: impl FnMut(usize, &Metric) -> Option<Metric>) {
        self.by_name.clear();
        for (at, column) in std::mem::take(&mut self.columns).into_iter().enumerate() {
            if let Some(metric) = rename(at, &column.metric) {
                let rank = self.columns.len();
                self.by_name.insert(metric.name.clone(), rank);
                self.columns.push(Column { metric, rank: rank as u32, ..column });
            }
        }
    }

    /// Drops the other columns, and the ratios that need them.
    pub fn retain_columns(&mut self, mut keep: impl FnMut(&Metric) -> bool) {
        let dropped = self.columns.extract_if(.., |column| !keep(&column.metric));
        let dropped: BTreeSet<String> = dropped.map(|column| column.metric.name).collect();
        self.by_name = self.metrics().map(|metric| metric.name.clone()).zip(0..).collect();
        self.ratios.retain(|ratio| {
            ratio.numerator.iter().chain(&ratio.denominator).all(|name| !dropped.contains(name))
        });
    }

    /// The rows that have values.
    pub fn rows(&self) -> &[RowId] {
        &self.rows
    }

    /// The metric that reports will use, with its value for each of [`Tally::rows`].
    pub fn default_column(&self) -> Option<(&Metric, &[i128])> {
        let named = self.metadata.default_metric.as_ref().and_then(|name| self.find_column(name));
        let first = || self.columns.iter().min_by_key(|column| (column.rank, &column.metric.name));
        named
            .map(|at| &self.columns[at])
            .or_else(first)
            .map(|column| (&column.metric, &column.values[..]))
    }

    /// Declares a figure that is derived from the metrics.
    pub fn add_ratio(&mut self, ratio: Ratio) {
        self.ratios.insert(ratio);
    }

    /// Makes the row part of the profile, even if nothing is added to it.
    #[inline]
    pub fn touch(&mut self, row: RowId) -> usize {
        match self.slots.get(row.index()) {
            Some(&slot) if slot != 0 => slot as usize - 1,
            _ => self.new_slot(row),
        }
    }

    #[inline]
    fn new_slot(&mut self, row: RowId) -> usize {
        if self.slots.len() <= row.index() {
            self.slots.resize(row.index() + 1, 0);
        }
        self.rows.push(row);
        self.slots[row.index()] = self.rows.len() as u32;
        for column in &mut self.columns {
            column.values.push(column.metric.rule.identity());
        }
        self.rows.len() - 1
    }

    /// Combines a value into one cell, by its metric's rule.
    #[inline(always)]
    pub fn add(&mut self, row: RowId, column: usize, value: impl Into<i128>) {
        // Most rows come once in a run, and most runs have one metric.
        if let ([only], Some(slot @ 0)) = (&mut self.columns[..], self.slots.get_mut(row.index())) {
            self.rows.push(row);
            *slot = self.rows.len() as u32;
            return only.values.push(value.into());
        }
        let slot = self.touch(row);
        self.columns[column].add(slot, value.into());
    }

    /// Combines one value into each column of a row.
    #[inline]
    pub fn add_row(&mut self, row: RowId, values: impl IntoIterator<Item: Into<i128>>) {
        let slot = self.touch(row);
        for (column, value) in self.columns.iter_mut().zip(values) {
            column.add(slot, value.into());
        }
    }

    pub(super) fn clear(&mut self) {
        for row in self.rows.drain(..) {
            self.slots[row.index()] = 0;
        }
        self.spare.extend(self.columns.drain(..).map(|column| column.values));
        let Tally { slots, rows, spare, .. } = std::mem::take(self);
        *self = Tally { slots, rows, spare, ..Tally::default() };
    }

    pub(super) fn clear_ratios(&mut self) {
        self.ratios.clear();
    }

    pub(super) fn retain_rows(&mut self, keep: impl FnMut(&RowId) -> bool) {
        let kept: Vec<bool> = self.rows.iter().map(keep).collect();
        for column in &mut self.columns {
            let mut kept = kept.iter();
            column.values.retain(|_| kept.next() == Some(&true));
        }
        for (row, kept) in std::mem::take(&mut self.rows).into_iter().zip(kept) {
            self.rows.extend(kept.then_some(row));
            self.slots[row.index()] = if kept { self.rows.len() as u32 } else { 0 };
        }
    }

    /// Makes this what merging it with itself `times` times would give.
    pub(super) fn repeat(&mut self, times: u64) {
        self.metadata.repeat(times);
        for column in self.columns.iter_mut().filter(|each| each.metric.rule == MergeRule::Sum) {
            column.multiply(times.into());
        }
    }

    /// Ends the filling of a run's tally.
    pub(super) fn seal(&mut self, source: &Source) {
        self.source = Some(source.clone());
        for column in &mut self.columns {
            // The highest bit in use ranks the inputs well enough, and needs no comparisons.
            let bits = column.values.iter().fold(0, |bits, value| bits | (value ^ (value >> 127)));
            let largest = column.metric.unit.in_base(bits);
            column.largest = vec![(largest, source.clone())];
        }
    }

    /// Whether [`Tally::absorb`] may take `other`.
    pub(super) fn check(&self, mode: Mode, other: &Tally) -> Result<(), MergeError> {
        let (Some(our_source), Some(their_source)) = (&self.source, &other.source) else {
            return Ok(());
        };
        let ours =
            |metric: &Metric| self.find_column(&metric.name).map(|at| &self.columns[at].metric);
        let (expected, found) = if mode == Mode::Counters {
            let mut shared = other.metrics().filter_map(|theirs| Some((ours(theirs)?, theirs)));
            match shared.find(|(ours, theirs)| !ours.merges_with(theirs)) {
                Some((ours, theirs)) => (vec![ours.clone()], vec![theirs.clone()]),
                None => return Ok(()),
            }
        } else {
            let matches = |theirs| ours(theirs).is_some_and(|ours| ours.merges_with(theirs));
            if self.columns.len() == other.columns.len() && other.metrics().all(matches) {
                return Ok(());
            }
            (self.metrics().cloned().collect(), other.metrics().cloned().collect())
        };
        let mut sides = [(our_source, expected), (their_source, found)];
        sides.sort_by_key(|side| side.0.order);
        let [(other, expected), (input, found)] =
            sides.map(|(source, metrics)| (source.name.to_string(), metrics));
        Err(MergeError::DifferentMetrics { input, found, other, expected })
    }

    /// Moves all of `other`, which shares our dictionary, into this tally.
    pub(super) fn take_from(&mut self, other: &mut Tally) {
        if self.source.is_none() {
            std::mem::swap(self, other);
        } else {
            self.absorb(other, Some);
        }
        other.clear();
    }

    /// Merges in the rows of `other` for which `our_row` gives an id in our dictionary.
    pub(crate) fn absorb(&mut self, other: &Tally, our_row: impl Fn(RowId) -> Option<RowId>) {
        match (&self.source, &other.source) {
            (_, None) => return,
            (None, _) => self.metadata = other.metadata.clone(),
            _ => self.metadata.absorb(&other.metadata),
        }
        self.source = self.source.take().into_iter().chain(other.source.clone()).min();
        self.ratios.extend(other.ratios.iter().cloned());
        self.add_values(other, our_row);
    }

    /// Like merging, for the values alone: another part of the same run.
    pub fn add_values(&mut self, other: &Tally, our_row: impl Fn(RowId) -> Option<RowId>) {
        const DROPPED: u32 = u32::MAX;
        let slot = |&row: &RowId| our_row(row).map_or(DROPPED, |row| self.touch(row) as u32);
        let slots: Vec<u32> = other.rows.iter().map(slot).collect();
        for theirs in &other.columns {
            let at = self.ranked_column(&theirs.metric, theirs.rank);
            let ours = &mut self.columns[at];
            ours.rank = ours.rank.min(theirs.rank);
            ours.lost |= theirs.lost;
            if ours.metric.group < theirs.metric.group {
                ours.metric.group.clone_from(&theirs.metric.group);
            }
            ours.largest.extend_from_slice(&theirs.largest);
            ours.largest.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.order.cmp(&b.1.order)));
            ours.largest.dedup_by_key(|each| each.1.order);
            ours.largest.truncate(2);

            ours.refine(&theirs.metric.unit);
            let factor = theirs.metric.unit.factor_to(&ours.metric.unit).unwrap_or(1);
            let identity = theirs.metric.rule.identity();
            for (&slot, &value) in
                slots.iter().zip(&theirs.values).filter(|each| *each.0 != DROPPED)
            {
                let unchanged = factor == 1 || value == identity;
                match if unchanged { Some(value) } else { value.checked_mul(factor) } {
                    Some(value) => ours.add(slot as usize, value),
                    None => ours.lost = true,
                }
            }
        }
    }

    pub(super) fn overflow(
        &self,
        mode: Mode,
        keys: &Keys,
        column: &Column,
        slot: usize,
    ) -> MergeError {
        let mut sources: Vec<&Source> = column.largest.iter().map(|each| &each.1).collect();
        sources.sort();
        MergeError::Overflow {
            metric: column.metric.name.clone(),
            row: keys.describe(mode.shape(), self.rows[slot]),
            inputs: sources.iter().map(|source| source.name.to_string()).collect(),
        }
    }

    /// The finished profile, and its row for each row of `keys` that this tally has.
    pub(crate) fn finish(
        &self,
        mode: Mode,
        keys: &Keys,
    ) -> Result<(Profile, Vec<u32>), MergeError> {
        let (canonical, places) = keys.canonical(mode.shape(), &self.rows);
        let mut ordered: Vec<&Column> = self.columns.iter().collect();
        ordered.sort_by_key(|column| (column.rank, &column.metric.name));

        let mut columns = Vec::with_capacity(ordered.len());
        for column in &ordered {
            let mut values = vec![0; places.len()];
            for (slot, &place) in places.iter().enumerate() {
                let stored = column.stored(mode, slot);
                values[place as usize] =
                    stored.ok_or_else(|| self.overflow(mode, keys, column, slot))?;
            }
            columns.push(values);
        }
        let profile = Profile {
            mode,
            metadata: self.metadata.clone(),
            metrics: ordered.iter().map(|column| column.metric.clone()).collect(),
            ranks: ordered.iter().map(|column| column.rank).collect(),
            ratios: self.ratios.iter().cloned().collect(),
            keys: Arc::new(canonical),
            columns,
        };
        let place = |&slot: &u32| slot.checked_sub(1).map_or(0, |slot| places[slot as usize]);
        Ok((profile, self.slots.iter().map(place).collect()))
    }
}
