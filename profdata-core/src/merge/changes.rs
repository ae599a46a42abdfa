use super::Tally;
use crate::keys::Dictionary;
use crate::{MergeError, MergeRule, ProfileData};

impl ProfileData {
    /// What must be merged into `earlier` to give this profile's values: sums as differences,
    /// and peaks as they are now. Rows that did not change are left out.
    pub(crate) fn changes_since(&self, earlier: &ProfileData) -> Result<ProfileData, MergeError> {
        let (now, earlier) = (self.raw(), earlier.raw());
        let (mut dictionary, mut tally) = (Dictionary::default(), Tally::default());
        tally.declare_like(now);

        let old_rows = dictionary.import(&earlier.keys);
        for (metric, values) in earlier.metrics.iter().zip(&earlier.columns) {
            if metric.rule == MergeRule::Sum {
                let column = tally.column(metric);
                let unit = tally.columns[column].metric.unit.clone();
                let factor = metric.unit.factor_to(&unit).unwrap_or(1);
                for (&row, &value) in old_rows.iter().zip(values) {
                    tally.add(row, column, -earlier.widen(value) * factor);
                }
            }
        }
        for (at, row) in dictionary.import(&now.keys).into_iter().enumerate() {
            for (column, values) in now.columns.iter().enumerate() {
                tally.add(row, column, now.widen(values[at]));
            }
        }

        let changed = (0..tally.rows.len()).map(|slot| {
            let is_new = tally.rows[slot].index() >= old_rows.len();
            let differs = |column: &super::column::Column| {
                column.metric.rule != MergeRule::Sum || column.values.get(slot) != 0
            };
            is_new || tally.columns.iter().any(differs)
        });
        let mut changed = Vec::from_iter(changed).into_iter();
        tally.retain_rows(|_| changed.next() == Some(true));
        Ok(tally.finish(now.mode, dictionary.into_keys())?.0.into())
    }
}
