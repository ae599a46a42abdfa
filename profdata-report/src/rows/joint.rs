use hashbrown::HashMap;
use profdata_core::raw::NameTree;

use super::{Groups, SharedMetric};
use crate::names::shortened;

/// Both sides' paths as one tree, with what each side has at each.
pub(crate) struct Joint<'g, 'a> {
    pub groups: &'g Groups<'a>,
    pub tree: NameTree,
    /// Each node that has a row, with its self value on both sides, in node order.
    pub cells: Vec<(u32, [f64; 2])>,
    /// The calls between functions, if both sides state them.
    pub calls: Option<HashMap<(u32, u32), [f64; 2]>>,
}

impl<'g, 'a> Joint<'g, 'a> {
    /// Each side's values of the metric are multiplied by its scale.
    pub(crate) fn new(
        groups: &'g Groups<'a>,
        shared: &SharedMetric,
        scales: [f64; 2],
    ) -> Joint<'g, 'a> {
        let trees = [0, 1].map(|side| groups.drawn_paths(side));
        let (tree, positions) = union(&trees);
        let mut cells: Vec<(u32, [f64; 2])> = Vec::new();
        for (side, (at, factor)) in shared.sides.into_iter().enumerate() {
            for (node, value) in at.into_iter().flat_map(|at| groups.cells(side, &trees[side], at))
            {
                let mut values = [0.0; 2];
                values[side] = value as f64 * factor as f64 * scales[side];
                cells.push((positions[side][node as usize], values));
            }
        }
        cells.sort_by_key(|cell| cell.0);
        cells.dedup_by(|head, base| {
            base.1[1] += if head.0 == base.0 { head.1[1] } else { 0.0 };
            head.0 == base.0
        });
        let calls = (0..2).try_fold(HashMap::<_, [f64; 2]>::new(), |mut calls, side| {
            let (at, factor) = shared.sides[side];
            for (pair, value) in groups.stated_calls(side, at?)? {
                calls.entry(pair).or_default()[side] = value as f64 * factor as f64 * scales[side];
            }
            Some(calls)
        });
        Joint { groups, tree, cells, calls }
    }

    pub(crate) fn name(&self, node: usize) -> String {
        shortened(&self.groups.step_label(self.tree.nodes[node].name)).into_owned()
    }

    /// For each node, both sides' sums over its subtree.
    pub(crate) fn inclusive(&self) -> Vec<[f64; 2]> {
        let mut sums = vec![[0.0; 2]; self.tree.nodes.len()];
        self.cells.iter().for_each(|&(node, values)| sums[node as usize] = values);
        for (id, node) in self.tree.nodes.iter().enumerate().skip(1).rev() {
            let parent = node.parent as usize;
            sums[parent] = [0, 1].map(|side| sums[parent][side] + sums[id][side]);
        }
        sums
    }
}

/// Merges two trees, and maps each one's node indices to the merged tree's.
fn union(trees: &[NameTree; 2]) -> (NameTree, [Vec<u32>; 2]) {
    let mut both = NameTree { nodes: trees[0].nodes[..1].to_vec(), row_nodes: Vec::new() };
    let mut positions = [vec![0u32], vec![0u32]];
    loop {
        // A merge of two preorder lists. Both candidates' parents are on the current path, so the
        // child of the deeper parent comes first.
        let next = [0, 1].map(|side| {
            let node = trees[side].nodes.get(positions[side].len())?;
            Some((std::cmp::Reverse(positions[side][node.parent as usize]), node.name))
        });
        let Some(first) = next.into_iter().flatten().min() else { return (both, positions) };
        let node = both.push(first.0.0, first.1);
        (0..2)
            .filter(|&side| next[side] == Some(first))
            .for_each(|side| positions[side].push(node));
    }
}
