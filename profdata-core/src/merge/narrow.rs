//! Folds the stacks that are too narrow for a flame graph into their callers, before anything is
//! sorted.

use super::collector::{ModeState, RunningSum};
use super::{Collector, Tally};
use crate::MergeRule;
use crate::keys::{Dictionary, Keys, LabelsId, StackId};

impl Collector {
    /// Cuts each call tree down to the stacks that hold at least one of `parts` equal parts of its
    /// total, and drops the labels. Only a tree of bare names and one metric is cut: in others, a
    /// report may add several narrow stacks up to a wide one.
    pub fn fold_narrow_stacks(&mut self, parts: u32) {
        for ModeState { dictionary, sums, .. } in self.by_mode.values_mut() {
            let [RunningSum { total, runs }] = &mut sums[..] else { continue };
            let keys = dictionary.keys();
            if !runs.is_empty() || keys.rows.tree.is_empty() || !keys.frames.are_bare() {
                continue;
            }
            let Some(whole) = positive_sum(total) else { continue };
            let keys = std::mem::take(dictionary).into_keys();
            let stacks = copy_wide(&keys, total, whole.div_ceil(parts.max(1).into()), dictionary);
            let old = std::mem::take(total);
            total.absorb(&old, |row| {
                let (node, _) = keys.rows.tree[row.index()];
                Some(dictionary.tree_row(stacks[node.index()], LabelsId(0)))
            });
        }
    }
}

/// The sum of the only metric, if no value is negative and any part of it fits in a cell.
fn positive_sum(total: &Tally) -> Option<u64> {
    let (metric, mut values) = total.default_column().filter(|_| total.metrics().len() == 1)?;
    let sum =
        values.try_fold(0i64, |sum, value| sum.checked_add_unsigned(value.try_into().ok()?))?;
    (metric.rule() == MergeRule::Sum).then_some(sum.unsigned_abs())
}

/// Interns the stacks with at least this inclusive value, and maps each old stack to its nearest
/// ancestor among them.
fn copy_wide(keys: &Keys, total: &Tally, narrowest: u64, new: &mut Dictionary) -> Vec<StackId> {
    let mut widths = vec![0u64; keys.nodes.len()];
    let values = total.default_column().into_iter().flat_map(|column| column.1);
    for (row, value) in total.rows().iter().zip(values) {
        widths[keys.rows.tree[row.index()].0.index()] += value as u64;
    }
    for (id, node) in keys.nodes.iter().enumerate().skip(1).rev() {
        widths[node.parent.index()] += widths[id];
    }
    let mut stacks = vec![StackId::ROOT; keys.nodes.len()];
    for (id, node) in keys.nodes.iter().enumerate().skip(1) {
        stacks[id] = stacks[node.parent.index()];
        if widths[id] >= narrowest {
            let frame = new.bare_frame(&keys.strings[keys.frames.get(node.frame).name]);
            stacks[id] = new.child(stacks[id], frame);
        }
    }
    stacks
}
