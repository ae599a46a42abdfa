use super::Tally;
use crate::keys::Dictionary;
use crate::{MergeError, MergeRule, ProfileData};

impl ProfileData {
    /// What must be merged into `earlier` to give this profile's values: sums as differences,
    /// and peaks as they are now. Rows that did not change are left out.
    ///
    /// A sum whose unit changed is given in the finer of the two. A change of base unit or of rule
    /// is an error, since the result would not merge with `earlier`.
    pub(crate) fn changes_since(&self, earlier: &ProfileData) -> Result<ProfileData, MergeError> {
        let (now, earlier) = (self.raw(), earlier.raw());
        let (mut dictionary, mut tally) = (Dictionary::default(), Tally::default());
        tally.declare_like(now);

        let old_rows = dictionary.import(&earlier.keys);
        for (metric, values) in earlier.metrics.iter().zip(&earlier.columns) {
            let current = tally.find_column(&metric.name).map(|at| &tally.columns[at].metric);
            if let Some(current) = current.filter(|current| !current.merges_with(metric)) {
                return Err(MergeError::DifferentMetrics {
                    input: "the latest profile".to_owned(),
                    found: vec![current.clone()],
                    other: "the one before".to_owned(),
                    expected: vec![metric.clone()],
                });
            }
            if metric.rule == MergeRule::Sum {
                let column = tally.column(metric);
                tally.refine(column, &metric.unit);
                let unit = tally.columns[column].metric.unit.clone();
                let factor = metric.unit.factor_to(&unit).unwrap_or(1);
                for (&row, &value) in old_rows.iter().zip(values) {
                    tally.add(row, column, -earlier.widen(value) * factor);
                }
            }
        }
        let rows = dictionary.import(&now.keys);
        for (column, (metric, values)) in now.metrics.iter().zip(&now.columns).enumerate() {
            let factor = metric.unit.factor_to(&tally.columns[column].metric.unit).unwrap_or(1);
            for (&row, &value) in rows.iter().zip(values) {
                tally.add(row, column, now.widen(value) * factor);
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
