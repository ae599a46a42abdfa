use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;

use super::column::{Column, NO_SLOT};
use super::values::Values;
use crate::build::Reservation;
use crate::keys::{Keys, Listing, RowId, RowSet, prefetch};
use crate::metric::clash;
use crate::model::{Profile, widen};
use crate::simd::vectorized;
use crate::{MergeError, MergeRule, Metadata, Metric, Mode, Ratio, Unit};

/// So many are found sooner by a scan than by hashing.
const FEW_COLUMNS: usize = 8;
/// In a list of rows: the value is left out.
const NO_ROW: RowId = RowId(u32::MAX);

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
    /// Empty while there are at most [`FEW_COLUMNS`].
    by_name: HashMap<String, usize>,
    ratios: BTreeSet<Ratio>,
    /// The facts about the run.
    pub metadata: Metadata,
    /// The row in each slot.
    pub(super) rows: Vec<RowId>,
    /// For each row, its slot plus one, or 0.
    slots: Vec<u32>,
    /// Set by [`Tally::add_stored`], until [`Tally::index`]: `slots` is not filled in, and `rows`
    /// may have repeats.
    lacks_index: bool,
    /// Cleared columns, last first, since allocating them again for each input is slow.
    spare: Vec<Column>,
    /// The first input counted here. `None` until the tally is sealed or absorbs another.
    pub(super) source: Option<InputId>,
    /// Rows that it has even if they have no slot. They get one when the tally is added to a sum.
    pub(crate) listed: Listing,
    /// The rows that [`Tally::add_zeros`] gave a slot.
    ever_listed: RowSet,
    memory: Reservation,
}

impl Tally {
    /// The column of the metric with this name, which is added if it is new.
    pub fn column(&mut self, metric: &Metric) -> usize {
        self.ranked_column(metric, self.columns.len() as u32)
    }

    pub(crate) fn ranked_column(&mut self, metric: &Metric, rank: u32) -> usize {
        self.find_column(&metric.name).unwrap_or_else(|| {
            self.memory.add(size_of::<Column>() + 2 * metric.name.len() + 8 * self.rows.len());
            self.columns.push(Column::new(metric, rank, self.rows.len(), self.spare.pop()));
            self.index_names();
            self.columns.len() - 1
        })
    }

    /// Adds the columns that `by_name` lacks.
    fn index_names(&mut self) {
        if self.columns.len() > FEW_COLUMNS {
            let new = self.columns[self.by_name.len()..].iter().zip(self.by_name.len()..);
            self.by_name.extend(new.map(|(column, at)| (column.metric.name.clone(), at)));
        }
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
        match self.columns.len() {
            ..=FEW_COLUMNS => self.columns.iter().position(|column| column.metric.name == name),
            _ => self.by_name.get(name).copied(),
        }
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
                self.columns.push(column.renamed(metric, self.columns.len() as u32));
            }
        }
        self.index_names();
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
        self.by_name.clear();
        self.index_names();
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

    /// The slot of each row, which is added if it is new. [`NO_ROW`] gets no slot.
    fn touch_all(&mut self, rows: &[RowId]) -> Vec<u32> {
        self.index();
        let before = self.rows.len();
        // Most rows have a slot, so the first pass only looks them up, with no branch to mispredict.
        let known = &self.slots[..];
        let look_up = |row: &RowId| known.get(row.index()).map_or(NO_SLOT, |it| it.wrapping_sub(1));
        let mut slots = Vec::from_iter(rows.iter().map(look_up));
        for (slots, rows) in slots.chunks_mut(32).zip(rows.chunks(32)) {
            if !slots.iter().fold(false, |any, &slot| any | (slot == NO_SLOT)) {
                continue;
            }
            for (slot, &row) in slots.iter_mut().zip(rows).filter(|it| *it.1 != NO_ROW) {
                if self.slots.len() <= row.index() {
                    self.slots.resize(row.index() + 1024, 0);
                }
                let known = &mut self.slots[row.index()];
                if *known == 0 {
                    self.rows.push(row);
                    *known = self.rows.len() as u32;
                }
                *slot = *known - 1;
            }
        }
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
        let slots = self.touch_all(rows);
        for (at, column) in self.columns.iter_mut().enumerate() {
            column.add_all(&slots, values(at));
        }
    }

    /// [`Tally::add_rows`] for the values of a file. An empty tally takes the vectors as they are, and
    /// leaves others in their place: most are only added to a sum, for which they need no index.
    pub(crate) fn add_stored(
        &mut self,
        mode: Mode,
        rows: &mut Vec<RowId>,
        columns: &mut [Vec<i64>],
    ) {
        let has_sign =
            |values: &Vec<i64>| vectorized(|| values.iter().fold(0, |bits, it| bits | it)) < 0;
        if !self.rows.is_empty() || (mode == Mode::Coverage && columns.iter().any(has_sign)) {
            let values = |at| columns.get(at).map_or(&[][..], Vec::as_slice);
            return self.add_rows(rows, |at| values(at).iter().map(|&it| widen(mode, it)));
        }
        self.memory.add(rows.len() * (8 + 8 * self.columns.len()));
        std::mem::swap(&mut self.rows, rows);
        for (column, values) in self.columns.iter_mut().zip(columns) {
            column.values.exchange(values);
        }
        self.lacks_index = true;
    }

    /// Gives each row one slot.
    #[inline]
    pub(super) fn index(&mut self) {
        if std::mem::take(&mut self.lacks_index) {
            let rows = std::mem::take(&mut self.rows);
            let old = self.columns.iter_mut().map(|column| std::mem::take(&mut column.values));
            let old = Vec::from_iter(old);
            self.memory.remove(rows.len() * (8 + 8 * old.len()));
            let slots = self.touch_all(&rows);
            for (column, values) in self.columns.iter_mut().zip(old) {
                column.add_all(&slots, values.iter());
            }
        }
    }

    /// Loads what adding to these rows will read, with the cache misses overlapped.
    #[inline]
    pub fn prefetch(&self, rows: &[RowId]) {
        let Some(Values::Narrow(cells)) = self.columns.first().map(|it| &it.values) else { return };
        for row in rows {
            let slot = self.slots.get(row.index()).copied().unwrap_or(0);
            prefetch(cells, (slot as usize).wrapping_sub(1));
        }
    }

    /// Gives each row a slot. Nearly all were listed before, which their bits show quickly.
    pub(crate) fn add_zeros(&mut self, listed: &Listing) {
        let new = self.ever_listed.insert_all(listed);
        self.touch_all(&new);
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
        if !self.lacks_index {
            self.rows.iter().for_each(|row| self.slots[row.index()] = 0);
        }
        self.rows.clear();
        self.spare.extend(self.columns.drain(..).rev());
        self.by_name.clear();
        self.listed.clear();
        self.ever_listed.clear();
        (self.ratios, self.metadata, self.source, self.lacks_index, self.memory) =
            Default::default();
    }

    pub(super) fn clear_ratios(&mut self) {
        self.ratios.clear();
    }

    pub(crate) fn retain_rows(&mut self, keep: impl FnMut(&RowId) -> bool) {
        self.index();
        self.ever_listed.clear();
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
            if self.absorb_facts(other) {
                self.add_values_to(other, &other.rows);
            }
        }
        other.clear();
    }

    /// Merges in the rows of `other` for which `our_row` gives an id in our dictionary.
    pub(crate) fn absorb(&mut self, other: &Tally, our_row: impl FnMut(RowId) -> Option<RowId>) {
        if self.absorb_facts(other) {
            self.add_values(other, our_row);
        }
    }

    /// Merges in all but the values. False if `other` counts nothing.
    fn absorb_facts(&mut self, other: &Tally) -> bool {
        match (&self.source, &other.source) {
            (_, None) => return false,
            (None, _) => self.metadata = other.metadata.clone(),
            _ => self.metadata.absorb(&other.metadata),
        }
        self.source = self.source.take().into_iter().chain(other.source.clone()).min();
        self.ratios.extend(other.ratios.iter().cloned());
        true
    }

    /// Like merging, for the values alone: another part of the same run.
    pub fn add_values(&mut self, other: &Tally, mut our_row: impl FnMut(RowId) -> Option<RowId>) {
        self.touch_all(&Vec::from_iter(other.listed.rows().filter_map(&mut our_row)));
        let rows = Vec::from_iter(other.rows.iter().map(|&row| our_row(row).unwrap_or(NO_ROW)));
        self.add_values_to(other, &rows);
    }

    /// Adds each of the other's slots to the row at the same place in `rows`.
    fn add_values_to(&mut self, other: &Tally, rows: &[RowId]) {
        let slots = self.touch_all(rows);
        for theirs in &other.columns {
            let at = self.ranked_column(&theirs.metric, theirs.rank);
            self.columns[at].absorb(theirs, &slots);
        }
    }

    /// The finished profile, and its row for each row of `keys` that this tally has.
    pub(crate) fn finish(&self, mode: Mode, keys: Keys) -> Result<(Profile, Vec<u32>), MergeError> {
        if !self.listed.is_empty() {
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
