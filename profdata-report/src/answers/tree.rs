use std::cmp::Reverse;

use profdata_core::ProfileData;
use serde::Serialize;

use super::{Cost, ShownMetric};
use crate::Error;
use crate::notes::doubts_about_paths;
use crate::rows::{GroupBy, Groups};

/// A call tree from its roots down, without its small frames: `profdata show --tree`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Tree<'a> {
    #[serde(flatten)]
    pub shown: ShownMetric<'a>,
    /// The share of the total under which frames are left out.
    pub floor: f64,
    pub left_out: usize,
    /// Each frame comes before its callees, of which the largest is first.
    pub frames: Vec<TreeFrame<'a>>,
    #[serde(skip)]
    pub(crate) noun: &'static str,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TreeFrame<'a> {
    /// The number of its callers.
    pub depth: usize,
    #[serde(flatten)]
    pub cost: Cost<'a>,
}

impl<'a> Tree<'a> {
    /// The frames that hold at least `floor` of the total, such as 0.01 for 1%.
    ///
    /// # Errors
    ///
    /// [`Error::Lacks`] if the profile has no call stacks or its default metric is not a sum, and
    /// [`Error::CannotGroup`] if it lacks the data for the grouping.
    pub fn new(profile: &'a ProfileData, by: &GroupBy, floor: f64) -> Result<Tree<'a>, Error> {
        let (shown, groups) = (ShownMetric::of_stacks(profile)?, Groups::of(profile, by)?);
        let shown = ShownMetric { notes: doubts_about_paths([profile]), ..shown };
        let tree = groups.paths(0);
        let cells = Vec::from_iter(groups.cells(0, &tree, shown.at));
        // By magnitude, a caller is never smaller than its callee.
        let sizes = tree.inclusive_values(cells.iter().map(|&(node, value)| (node, value.abs())));
        let least = floor * shown.magnitude.sum as f64;
        let used = Vec::from_iter((1..sizes.len()).filter(|&node| sizes[node] > 0));
        let mut kept = Vec::from_iter(used.iter().copied().filter(|&it| sizes[it] as f64 >= least));
        let parent = |node: usize| tree.nodes[node].parent as usize;
        kept.sort_by_key(|&node| (parent(node), Reverse(sizes[node])));
        let callees = |of: usize| {
            let later = &kept[kept.partition_point(|&node| parent(node) < of)..];
            later[..later.partition_point(|&node| parent(node) == of)].iter().rev().copied()
        };

        let inclusive = tree.inclusive_values(cells.iter().copied());
        let (mut frames, mut waiting) = (Vec::new(), Vec::from_iter(callees(0)));
        while let Some(node) = waiting.pop() {
            let own = cells.binary_search_by_key(&(node as u32), |cell| cell.0);
            let values = [own.map_or(0, |at| cells[at].1), inclusive[node]];
            let cost = shown.cost(&groups, tree.nodes[node].name, values);
            frames.push(TreeFrame { depth: tree.nodes[node].depth as usize - 1, cost });
            waiting.extend(callees(node));
        }
        Ok(Tree { shown, floor, left_out: used.len() - frames.len(), frames, noun: groups.noun() })
    }
}
