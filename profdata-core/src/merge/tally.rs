use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;

use super::column::{Column, NO_SLOT};
use super::values::Values;
use crate::build::Reservation;
use crate::keys::{Keys, Listing, RowId, prefetch};
use crate::metric::clash;
use crate::model::Profile;
use crate::{MergeError, MergeRule, Metadata, Metric, Mode, Ratio, Unit};

/// An input's place among the inputs, and its name in messages.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct InputId {
    pub order: usize,
    pub name: Arc<str>,
}

/// Values for some of a dictionary's rows: one run's, one input's, or a whole merge's.
///
/// It is sparse: only the rows that are touched get a slot, which is an index into each column.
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
    /// The buffers of cleared columns, since growing them again for each input is slow.
    spare: Vec<Values>,
    /// The first input counted here. `None` until the tally is sealed or absorbs another.
    pub(super) source: Option<InputId>,
    /// Rows that it has even if they have no slot. They get one when the tally is added to a sum.
    pub(crate) listed: Listing,
    memory: Reservation,
}

impl Tally {
    /// The column of the metric with this name, which is added if it is new.
    pub fn column(&mut self, metric: &Metric) -> usize {
        self.ranked_column(metric, self.columns.len() as u32)
    }

    pub(crate) fn ranked_column(&mut self, metric: &Metric, rank: u32) -> usize {
        self.find_column(&metric.name).unwrap_or_else(|| {
            self.by_name.insert(metric.name.clone(), self.columns.len());
            self.memory.add(size_of::<Column>() + 2 * metric.name.len() + 8 * self.rows.len());
            let room = self.spare.pop().unwrap_or_default();
            self.columns.push(Column::new(metric, rank, self.rows.len(), room));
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
    pub fn metrics(&self) -> impl ExactSizeIterator<Item = &Metric> + Clone {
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
                self.columns.push(column.renamed(metric, rank as u32));
            }
        }
    }

    /// Keeps the columns at these positions, ranked in this order.
    pub(crate) fn keep_columns(&mut self, positions: impl Iterator<Item = usize>) {
        let mut all = Vec::from_iter(self.columns.drain(..).map(Some));
        self.columns.extend(positions.filter_map(|at| all[at].take()));
        self.rename_columns(|_, metric| Some(metric.clone()));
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
    pub fn default_column(&self) -> Option<(&Metric, impl Iterator<Item = i128>)> {
        let named =
            self.metadata.origin.default_metric.as_ref().and_then(|name| self.find_column(name));
        let first = || self.columns.iter().min_by_key(|column| (column.rank, &column.metric.name));
        named
            .map(|at| &self.columns[at])
            .or_else(first)
            .map(|column| (&column.metric, column.values.iter()))
    }

    /// Declares a figure that is derived from the metrics.
    pub fn add_ratio(&mut self, ratio: Ratio) {
        self.ratios.insert(ratio);
    }

    /// The slot of each row, which is added if it is new. `None` gets no slot.
    fn touch_all(&mut self, rows: impl Iterator<Item = Option<RowId>>) -> Vec<u32> {
        let before = self.rows.len();
        let slots = Vec::from_iter(rows.map(|row| {
            let Some(row) = row else { return NO_SLOT };
            if self.slots.len() <= row.index() {
                self.slots.resize(row.index() + 1024, 0);
            }
            let slot = &mut self.slots[row.index()];
            if *slot == 0 {
                self.rows.push(row);
                *slot = self.rows.len() as u32;
            }
            *slot - 1
        }));
        let new = self.rows.len() - before;
        self.memory.add(new * (8 + 8 * self.columns.len()));
        for column in &mut self.columns {
            column.values.grow(new, column.metric.rule.identity());
        }
        slots
    }

    /// Combines a value for each of the rows into each column. `values` gives those of a column.
    pub fn add_rows<I: Iterator<Item = i128>>(
        &mut self,
        rows: &[RowId],
        values: impl Fn(usize) -> I,
    ) {
        let slots = self.touch_all(rows.iter().copied().map(Some));
        for (at, column) in self.columns.iter_mut().enumerate() {
            column.add_all(&slots, values(at));
        }
    }

    /// Prefetches what adding to these rows will read first.
    #[inline]
    pub fn prefetch(&self, rows: &[RowId]) {
        rows.iter().for_each(|row| prefetch(&self.slots, row.index()));
    }

    /// Gives each row a slot. Nearly all have one already, which a scan sees quickly.
    pub(crate) fn add_zeros(&mut self, listed: &Listing) {
        for rows in &listed.0 {
            let slots = self.slots.get(rows.start as usize..rows.end as usize);
            if slots.is_none_or(|slots| slots.iter().fold(false, |any, &slot| any | (slot == 0))) {
                self.touch_all(rows.clone().map(|row| Some(RowId(row))));
            }
        }
    }

    /// Gives each listed row a slot.
    pub(crate) fn settle(&mut self) {
        let listed = std::mem::take(&mut self.listed);
        self.add_zeros(&listed);
    }

    #[inline(always)]
    fn slot(&self, row: RowId) -> Option<usize> {
        (*self.slots.get(row.index())? as usize).checked_sub(1)
    }

    /// `first` gives the value for a column, if there is one yet.
    #[inline(always)]
    fn new_slot(&mut self, row: RowId, first: impl Fn(usize) -> Option<i128>) -> usize {
        if self.slots.len() <= row.index() {
            self.slots.resize(row.index() + 1024, 0);
        }
        self.memory.add(8 + 8 * self.columns.len());
        self.rows.push(row);
        self.slots[row.index()] = self.rows.len() as u32;
        for (at, column) in self.columns.iter_mut().enumerate() {
            column.values.push(first(at).unwrap_or(column.metric.rule.identity()));
        }
        self.rows.len() - 1
    }

    /// Combines a value into one cell, by its metric's rule.
    #[inline(always)]
    pub fn add(&mut self, row: RowId, column: usize, value: impl Into<i128>) {
        let value = value.into();
        match self.slot(row) {
            Some(slot) => self.columns[column].add(slot, value),
            None => _ = self.new_slot(row, |at| (at == column).then_some(value)),
        }
    }

    /// Combines one value into each column of a row.
    #[inline]
    pub fn add_row(&mut self, row: RowId, values: impl IntoIterator<Item: Into<i128>>) {
        let slot = self.slot(row).unwrap_or_else(|| self.new_slot(row, |_| None));
        for (column, value) in self.columns.iter_mut().zip(values) {
            column.add(slot, value.into());
        }
    }

    pub(super) fn clear(&mut self) {
        for row in self.rows.drain(..) {
            self.slots[row.index()] = 0;
        }
        self.spare.extend(self.columns.drain(..).map(|column| column.values));
        self.listed.0.clear();
        let Tally { slots, rows, spare, listed, .. } = std::mem::take(self);
        *self = Tally { slots, rows, spare, listed, ..Tally::default() };
    }

    pub(super) fn clear_ratios(&mut self) {
        self.ratios.clear();
    }

    pub(crate) fn retain_rows(&mut self, keep: impl FnMut(&RowId) -> bool) {
        let kept: Vec<bool> = self.rows.iter().map(keep).collect();
        for column in &mut self.columns {
            let all = std::mem::take(&mut column.values);
            column.values.extend(all.iter().zip(&kept).filter(|cell| *cell.1).map(|cell| cell.0));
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

    /// Marks a run's tally as complete, and as coming from `source`.
    pub(super) fn seal(&mut self, source: &InputId) {
        self.source = Some(source.clone());
        self.columns.iter_mut().for_each(|column| column.seal(source));
    }

    /// Whether [`Tally::absorb`] may take `other`.
    pub(super) fn check(&self, mode: Mode, other: &Tally) -> Result<(), MergeError> {
        let (Some(our_source), Some(their_source)) = (&self.source, &other.source) else {
            return Ok(());
        };
        let find = |name: &str| self.find_column(name).map(|at| &self.columns[at].metric);
        let Some([expected, found]) = clash(mode, self.metrics(), find, other.metrics()) else {
            return Ok(());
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
            self.add_zeros(&other.listed);
            other.listed.0.clear();
            self.absorb(other, Some);
        }
        other.clear();
    }

    /// Merges in the rows of `other` for which `our_row` gives an id in our dictionary.
    pub(crate) fn absorb(&mut self, other: &Tally, our_row: impl FnMut(RowId) -> Option<RowId>) {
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
    pub fn add_values(&mut self, other: &Tally, mut our_row: impl FnMut(RowId) -> Option<RowId>) {
        self.touch_all(other.listed.rows().map(&mut our_row));
        let slots = self.touch_all(other.rows.iter().map(|&row| our_row(row)));
        for theirs in &other.columns {
            let at = self.ranked_column(&theirs.metric, theirs.rank);
            self.columns[at].absorb(theirs, &slots);
        }
    }

    /// The finished profile, and its row for each row of `keys` that this tally has.
    pub(crate) fn finish(&self, mode: Mode, keys: Keys) -> Result<(Profile, Vec<u32>), MergeError> {
        if !self.listed.0.is_empty() {
            let mut settled = Tally { metadata: self.metadata.clone(), ..Tally::default() };
            settled.add_values(self, Some);
            return settled.finish(mode, keys);
        }
        let (canonical, places) = keys.canonical(mode.shape(), &self.rows);
        let mut ordered: Vec<&Column> = self.columns.iter().collect();
        ordered.sort_by_key(|column| (column.rank, &column.metric.name));

        let mut columns = Vec::with_capacity(ordered.len());
        for column in &ordered {
            let mut values = vec![0; places.len()];
            for (slot, &place) in places.iter().enumerate() {
                let stored = column.stored(mode, slot);
                values[place as usize] = stored.ok_or_else(|| {
                    column.overflow(canonical.describe(mode.shape(), RowId(place)))
                })?;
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
