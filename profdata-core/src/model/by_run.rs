//! A pack's values, run by run.

use crate::keys::{NodeId, RowId};
use crate::merge::Tally;
use crate::{Pack, ProfileData};

impl Pack {
    /// The run at this position in [`Pack::runs`] as a profile, or `None` if there is no such run.
    /// Values are in the units of the merge.
    ///
    /// Each call costs as much as copying the merge. To follow one value through all the runs, the
    /// `by_run` methods are quicker.
    pub fn profile_of_run(&self, position: usize) -> Option<ProfileData> {
        let (run, merged) = (self.runs.get(position)?, self.merged.raw());
        let mut tally = Tally::default();
        tally.metadata = run.metadata.clone();
        for &metric in run.metrics.iter() {
            tally.ranked_column(&merged.metrics[metric], merged.ranks[metric]);
        }
        for ratio in &merged.ratios {
            let mut names = ratio.numerator.iter().chain(&ratio.denominator);
            if names.all(|name| tally.find_column(name).is_some()) {
                tally.add_ratio(ratio.clone());
            }
        }
        let rows = Vec::from_iter(run.grid.rows().map(RowId));
        tally.add_rows(&rows, |column| run.grid.column(column).map(|value| merged.widen(value)));
        let finished = tally.finish(merged.mode, (*merged.keys).clone());
        Some(finished.expect("each value is a stored one, so none overflows").0.into())
    }

    /// [`ProfileData::total`] for each run, or `None` if the merge has no such metric.
    /// A run that lacks a counter has 0 of it.
    pub fn total_by_run(&self, metric: &str) -> Option<Vec<i128>> {
        let merged = self.merged.raw();
        if !merged.mode.is_heap_summary() {
            return self.combined_by_run(metric, |row| merged.counts_in_total(row));
        }
        // Rows without a function count only in a run that has no others.
        let at = self.merged.metric_index(metric)?;
        let has_function = |row: usize| merged.keys.rows.table[row][0].0 != 0;
        let totals = self.runs.iter().map(|run| {
            let by_function = run.cells(at).any(|(row, _)| has_function(row));
            let counted = run.cells(at).filter(|&(row, _)| has_function(row) == by_function);
            merged.metrics[at].rule.total(counted.map(|(_, value)| value.into()))
        });
        Some(totals.collect())
    }

    /// The value of one [table row](crate::Table::row) in each run, and 0 in a run that lacks it.
    /// `None` if the merge has no such row or metric.
    pub fn row_by_run(&self, key: &[&str], metric: &str) -> Option<Vec<i128>> {
        let wanted = self.merged.as_table()?.row(key)?.index;
        self.combined_by_run(metric, |row| row == wanted)
    }

    /// A function's self value in each run: that of the stacks that end in it.
    /// `None` if the merge is no call tree, or has no such function or metric.
    pub fn self_by_run(&self, function: &str, metric: &str) -> Option<Vec<i128>> {
        let (keys, is_call) = (&self.merged.raw().keys, self.calls_of(function)?);
        self.combined_by_run(metric, |row| is_call(keys.rows.tree[row].0))
    }

    /// A function's inclusive value in each run: that of the stacks that hold it, each counted once
    /// under recursion. `None` if the merge is no call tree, or has no such function or metric.
    pub fn inclusive_by_run(&self, function: &str, metric: &str) -> Option<Vec<i128>> {
        let holds_call = self.merged.raw().keys.marks_of_stacks(self.calls_of(function)?);
        self.combined_by_run(metric, |row| holds_call[row])
    }

    /// A test of whether a stack ends in `function`, if any does.
    fn calls_of(&self, function: &str) -> Option<impl Fn(NodeId) -> bool> {
        let keys = &*self.merged.raw().keys;
        let name = keys.strings.find(function)?;
        let is_call = move |node| node != NodeId::ROOT && keys.name_of(node) == name;
        (0..keys.nodes.len() as u32).map(NodeId).any(is_call).then_some(is_call)
    }

    /// For each run, its values in the rows that `counts` picks, combined by the metric's rule.
    fn combined_by_run(&self, metric: &str, counts: impl Fn(usize) -> bool) -> Option<Vec<i128>> {
        let (merged, at) = (self.merged.raw(), self.merged.metric_index(metric)?);
        let values = self.runs.iter().map(|run| {
            let counted = run.cells(at).filter(|&(row, _)| counts(row));
            merged.metrics[at].rule.total(counted.map(|(_, value)| merged.widen(value)))
        });
        Some(values.collect())
    }
}
