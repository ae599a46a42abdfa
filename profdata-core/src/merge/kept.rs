use hashbrown::HashMap;

use super::Tally;
use super::tally::Source;
use crate::keys::{Keys, RowId};
use crate::model::{PackedColumn, Profile, widen};
use crate::{MergeError, Metadata, Metric, Mode, Run};

/// A run on its way into a pack, with no more than its stored values.
#[derive(Debug)]
pub(super) struct KeptRun {
    /// The place of its input among the inputs.
    pub order: usize,
    source: String,
    metadata: Metadata,
    pub rows: Vec<RowId>,
    columns: Vec<(Metric, Vec<i64>)>,
}

impl KeptRun {
    pub fn new(mode: Mode, keys: &Keys, run: &Tally, source: &str) -> Result<KeptRun, MergeError> {
        let mut columns = Vec::with_capacity(run.columns.len());
        for column in &run.columns {
            let mut values = Vec::with_capacity(run.rows.len());
            for slot in 0..run.rows.len() {
                let stored = column.stored(mode, slot);
                values.push(
                    stored.ok_or_else(|| {
                        column.overflow(keys.describe(mode.shape(), run.rows[slot]))
                    })?,
                );
            }
            columns.push((column.metric.clone(), values));
        }
        Ok(KeptRun {
            order: run.source.as_ref().map_or(0, |source| source.order),
            source: source.to_owned(),
            metadata: run.metadata.clone(),
            rows: run.rows.clone(),
            columns,
        })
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
        scratch.metadata = std::mem::take(&mut self.metadata);
        for (metric, _) in &self.columns {
            scratch.column(metric);
        }
        for (slot, row) in self.rows.iter().enumerate() {
            if let Some(place) = places[row.index()] {
                scratch.add_row(
                    place,
                    self.columns.iter().map(|(_, values)| widen(mode, values[slot])),
                );
            }
        }
        scratch.seal(&Source { order: self.order, name: self.source.as_str().into() });
        *self = KeptRun::new(mode, keys, scratch, &self.source)?;
        Ok(())
    }

    /// This run in the rows, metrics and units of `merged`, whose metrics have `positions`.
    pub fn finish(
        self,
        merged: &Profile,
        places: &[u32],
        positions: &HashMap<&str, usize>,
    ) -> Result<Run, MergeError> {
        let mut order: Vec<(u32, u32)> =
            self.rows.iter().zip(0..).map(|(row, slot)| (places[row.index()], slot)).collect();
        order.sort_unstable();

        let mut columns = Vec::with_capacity(self.columns.len());
        for (own, own_values) in &self.columns {
            let Some(&at) = positions.get(own.name()) else { continue };
            let metric = &merged.metrics[at];
            let factor = own.unit.factor_to(&metric.unit).unwrap_or(1);
            let mut values = Vec::with_capacity(order.len());
            for &(place, slot) in &order {
                let value = i64::try_from(i128::from(own_values[slot as usize]) * factor);
                values.push(value.map_err(|_| MergeError::Overflow {
                    metric: metric.name.clone(),
                    row: merged.keys.describe(merged.mode.shape(), RowId(place)),
                    inputs: vec![self.source.clone()],
                })?);
            }
            columns.push(PackedColumn { metric: at, values });
        }
        columns.sort_unstable_by_key(|column| column.metric);
        let rows = order.iter().map(|&(place, _)| place).collect();
        Ok(Run { source: self.source, metadata: self.metadata, rows, columns })
    }
}
