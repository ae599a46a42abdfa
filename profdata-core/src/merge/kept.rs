//! Runs on their way into a pack. What they have in common is held once.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::tally::InputId;
use super::{KeepOfRuns, Tally};
use crate::keys::{Keys, Listing, RowId};
use crate::metadata::Origin;
use crate::model::{Grid, Profile, widen};
use crate::{MergeError, Metadata, Metric, Mode, Run};

/// What the kept runs of one mode share.
#[derive(Debug, Default)]
pub(super) struct Common {
    metrics: HashSet<Arc<[Metric]>>,
    origins: HashSet<Arc<Origin>>,
    listings: HashSet<Arc<Listing>>,
}

/// A run in compact form: its values in its own units, by the dictionary's row ids.
#[derive(Debug)]
pub(super) struct KeptRun {
    /// The place of its input among the inputs.
    order: usize,
    source: Box<str>,
    metadata: Metadata,
    metrics: Arc<[Metric]>,
    /// For coverage, whose grid has only the rows that were reached.
    keep: Option<KeepOfRuns>,
    grid: Grid,
    listed: Option<Arc<Listing>>,
}

impl KeptRun {
    pub fn new(
        mode: Mode,
        keep: KeepOfRuns,
        keys: &Keys,
        run: &Tally,
        source: &str,
        common: &mut Common,
    ) -> Result<KeptRun, MergeError> {
        let mut grid = Grid::default();
        let keep = (mode == Mode::Coverage).then_some(keep);
        let listed = (keep == Some(KeepOfRuns::All)).then(|| {
            let listed = run.listed.sorted_with(run.rows.iter().copied());
            common.listings.get_or_insert(listed.into()).clone()
        });
        store(mode, keep, keys, run, &mut grid)?;
        let metrics = Vec::from_iter(run.metrics().cloned());
        let metrics = common.metrics.get_or_insert_with(&metrics[..], |new| new.into()).clone();
        let mut metadata = run.metadata.clone();
        metadata.origin.intern(&mut common.origins);
        let order = run.source.as_ref().map_or(0, |source| source.order);
        Ok(KeptRun { order, source: source.into(), metadata, metrics, keep, grid, listed })
    }

    /// Gives each row the id that it has in another dictionary.
    pub fn renumber(&mut self, ids: &[RowId]) {
        let rows = Vec::from_iter(self.grid.rows().map(|row| ids[row as usize].0));
        let values = Vec::from_iter((0..self.metrics.len()).flat_map(|at| self.grid.column(at)));
        fill(&mut self.grid, self.keep, rows.into_iter(), &values);
    }

    /// Moves each row to its place in `keys`, or drops it if it has none.
    pub fn move_rows(
        &mut self,
        mode: Mode,
        keys: &Keys,
        places: &[Option<RowId>],
        scratch: &mut Tally,
    ) -> Result<(), MergeError> {
        scratch.clear();
        for metric in self.metrics.iter() {
            scratch.column(metric);
        }
        for (slot, row) in self.grid.rows().enumerate() {
            if let Some(place) = places[row as usize] {
                let values = (0..self.metrics.len()).map(|at| self.grid.value(at, slot));
                scratch.add_row(place, values.map(|value| widen(mode, value)));
            }
        }
        scratch.seal(&InputId { order: self.order, name: Arc::from(&*self.source) });
        store(mode, self.keep, keys, scratch, &mut self.grid)
    }

    /// This run in the rows, metrics and units of `merged`.
    fn finish(
        mut self,
        merged: &Profile,
        places: &[u32],
        layout: &Layout,
    ) -> Result<Run, MergeError> {
        let mut order = Vec::from_iter(self.grid.rows().map(|row| places[row as usize]).zip(0..));
        order.sort_unstable();
        let mut values = Vec::with_capacity(order.len() * layout.metrics.len());
        for (&metric, &(column, factor)) in layout.metrics.iter().zip(&layout.columns) {
            for &(place, slot) in &order {
                let value = i64::try_from(i128::from(self.grid.value(column, slot)) * factor);
                values.push(value.map_err(|_| MergeError::Overflow {
                    metric: merged.metrics[metric].name.clone(),
                    row: merged.keys.describe(merged.mode.shape(), RowId(place)),
                    inputs: vec![self.source.to_string()],
                })?);
            }
        }
        self.grid.fill(order.iter().map(|&(place, _)| place), &values);
        let KeptRun { source, metadata, grid, listed, .. } = self;
        Ok(Run { source, metadata, metrics: layout.metrics.clone(), grid, listed })
    }
}

/// Moves the rows of each listing once, however many runs share it.
pub(super) fn move_listings(runs: &mut [KeptRun], place: impl Fn(RowId) -> Option<RowId>) {
    let (mut by_address, mut distinct) = (HashMap::new(), HashSet::<Arc<Listing>>::new());
    for listed in runs.iter_mut().flat_map(|run| &mut run.listed) {
        // The old listing is held, so that no new one gets its address.
        let (_, moved) = by_address.entry(Arc::as_ptr(listed)).or_insert_with(|| {
            (listed.clone(), distinct.get_or_insert(listed.moved(&place).into()).clone())
        });
        listed.clone_from(moved);
    }
}

fn store(
    mode: Mode,
    keep: Option<KeepOfRuns>,
    keys: &Keys,
    run: &Tally,
    grid: &mut Grid,
) -> Result<(), MergeError> {
    let mut values = Vec::with_capacity(run.columns.len() * run.rows.len());
    for column in &run.columns {
        for (slot, &row) in run.rows.iter().enumerate() {
            let stored = column.stored(mode, slot);
            values.push(stored.ok_or_else(|| column.overflow(keys.describe(mode.shape(), row)))?);
        }
    }
    fill(grid, keep, run.rows.iter().map(|row| row.0), &values);
    Ok(())
}

fn fill(
    grid: &mut Grid,
    keep: Option<KeepOfRuns>,
    rows: impl ExactSizeIterator<Item = u32> + Clone,
    values: &[i64],
) {
    let Some(keep) = keep else { return grid.fill(rows, values) };
    // Ascending rows may become a bitmap.
    let mut hits = Vec::from_iter(rows.zip(values).filter(|hit| *hit.1 != 0));
    hits.sort_by_key(|hit| hit.0);
    let has_counts = matches!(keep, KeepOfRuns::All | KeepOfRuns::Hits);
    let counts = hits.iter().map(|hit| if has_counts { *hit.1 } else { 1 });
    grid.fill(hits.iter().map(|hit| hit.0), &Vec::from_iter(counts));
}

/// Where a run's own metrics go among the merged profile's.
struct Layout {
    /// The positions in the merged profile, ascending.
    metrics: Arc<[usize]>,
    /// For each of those, the run's column and the factor to the merged unit.
    columns: Vec<(usize, i128)>,
}

impl Layout {
    fn new(own: &[Metric], merged: &Profile, positions: &HashMap<&str, usize>) -> Layout {
        let mut found = Vec::from_iter(own.iter().enumerate().filter_map(|(column, own)| {
            let at = *positions.get(own.name())?;
            Some((at, (column, own.unit.factor_to(&merged.metrics[at].unit).unwrap_or(1))))
        }));
        found.sort_unstable();
        let (metrics, columns): (Vec<_>, _) = found.into_iter().unzip();
        Layout { metrics: metrics.into(), columns }
    }
}

/// Moves `more` to the end of `runs`, and frees its buffer.
pub(super) fn append(runs: &mut Vec<KeptRun>, more: Vec<KeptRun>) {
    if runs.len() < more.len() {
        // Reuses the longer list's buffer, to keep peak memory down.
        let earlier = std::mem::replace(runs, more);
        runs.splice(..0, earlier);
    } else {
        runs.extend(more);
    }
}

/// The runs of a pack, in the order of their inputs. `places` has each row's place in `merged`.
pub(super) fn finish(
    mut runs: Vec<KeptRun>,
    merged: &Profile,
    places: &[u32],
) -> Result<Vec<Run>, MergeError> {
    if runs.is_empty() {
        return Ok(Vec::new());
    }
    // Stable, and moves the runs in place.
    runs.sort_by_cached_key(|run| run.order);
    move_listings(&mut runs, |row| Some(RowId(places[row.index()])));
    let positions = merged.metrics.iter().map(Metric::name).zip(0..).collect();
    let mut layouts = HashMap::new();
    let finished = runs.into_iter().map(|run| {
        let layout = layouts.entry(run.metrics.as_ptr());
        let layout = layout.or_insert_with(|| Layout::new(&run.metrics, merged, &positions));
        run.finish(merged, places, layout)
    });
    finished.collect()
}
