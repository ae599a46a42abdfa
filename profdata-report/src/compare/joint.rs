use std::borrow::Cow;

use profdata_core::raw::{Collector, Keys, NameTree};
use profdata_core::{Metric, ProfileData, Unit};

use super::sides::Sides;
use crate::names::shortened;

/// Both sides' paths of names as one tree, with what each side has at each.
pub struct Joint {
    profile: ProfileData,
    pub tree: NameTree,
    /// Each node that has a row, with its self value on both sides, in node order.
    pub cells: Vec<(u32, [f64; 2])>,
}

impl Joint {
    /// Each side's values of the compared metric are multiplied by its scale.
    pub fn new(sides: &Sides, scales: [f64; 2]) -> Option<Joint> {
        let (mode, shared) = (sides.mode(), sides.metrics.first()?);
        let mut collector = Collector::default();
        let mut input = collector.input(0, "");
        let (dictionary, tally) = input.begin_run(mode);
        for (side, name) in ["base", "head"].into_iter().enumerate() {
            let (raw, column) =
                (sides.profiles[side].raw(), tally.column(&Metric::new(name, Unit::COUNT)));
            for (row, &value) in
                dictionary.import(&raw.keys).into_iter().zip(&raw.columns[shared.sides[side].0?])
            {
                tally.add(row, column, value);
            }
        }
        input.end_run(mode).and_then(|()| input.commit()).ok()?;
        let profile = collector.finish().ok()?.pop()?;

        let tree = NameTree::of(profile.raw());
        let [base, head] = [0, 1].map(|side| tree.self_values(profile.raw(), side));
        let scaled =
            |side: usize, value: i128| value as f64 * shared.sides[side].1 as f64 * scales[side];
        let cells = base.zip(head).map(|((node, a), (_, b))| (node, [scaled(0, a), scaled(1, b)]));
        let cells = cells.collect();
        Some(Joint { cells, profile, tree })
    }

    pub fn keys(&self) -> &Keys {
        &self.profile.raw().keys
    }

    pub fn name(&self, node: usize) -> Cow<'_, str> {
        shortened(&self.keys().strings[self.tree.nodes[node].name])
    }

    /// The last names on the way from the root to a node.
    pub fn path(&self, node: u32, most_names: usize) -> Vec<String> {
        let up = std::iter::successors(Some(node as usize), |&node| {
            Some(self.tree.nodes[node].parent as usize)
        });
        let up = up.take_while(|&node| node != 0).take(most_names);
        let mut names = Vec::from_iter(up.map(|node| self.name(node).into_owned()));
        names.reverse();
        names
    }

    /// For each node, both sides' sums over its subtree.
    pub fn inclusive(&self) -> Vec<[f64; 2]> {
        let mut sums = vec![[0.0; 2]; self.tree.nodes.len()];
        self.cells.iter().for_each(|&(node, values)| sums[node as usize] = values);
        for (id, node) in self.tree.nodes.iter().enumerate().skip(1).rev() {
            let parent = node.parent as usize;
            sums[parent] = [0, 1].map(|side| sums[parent][side] + sums[id][side]);
        }
        sums
    }
}
