use std::cmp::Reverse;

use super::Profile;
use crate::keys::{Keys, StackId};
use crate::mode::Shape;

/// A profile's rows as paths of names, which is all that a flame graph or folded text shows.
/// Stacks that differ only in lines or labels share a path, and a table's key parts are levels.
#[derive(Debug)]
pub struct NameTree {
    /// In preorder, with siblings sorted by name. Node 0 is the root.
    pub nodes: Vec<NameNode>,
    /// The node of each of the profile's rows.
    pub row_nodes: Vec<u32>,
}

/// The last name of a path.
#[derive(Clone, Copy, Debug, Default)]
pub struct NameNode {
    /// The number of names in the path.
    pub depth: u32,
    /// The path without this name.
    pub parent: u32,
    /// The name, as the tree's maker numbered it.
    pub name: u32,
}

impl NameTree {
    /// The paths of a call tree or a table, with the ids of its strings. Coverage has none.
    pub fn of(profile: &Profile) -> NameTree {
        let keys = &*profile.keys;
        match profile.mode.shape() {
            Shape::Tree => NameTree::of_stacks(keys, |node| keys.name_of(node).0, false),
            Shape::Table | Shape::Coverage => {
                NameTree::of_pairs(keys.rows.table.iter().map(|key| key.map(|id| id.0)).collect())
            }
        }
    }

    /// Adds a path after those that are there.
    pub fn push(&mut self, parent: u32, name: u32) -> u32 {
        self.nodes.push(NameNode { depth: self.nodes[parent as usize].depth + 1, parent, name });
        self.nodes.len() as u32 - 1
    }

    /// The paths of rows that have two names each, of which 0 is left out.
    pub fn of_pairs(pairs: Vec<[u32; 2]>) -> NameTree {
        let mut tree =
            NameTree { nodes: vec![NameNode::default()], row_nodes: vec![0; pairs.len()] };
        let mut rows = Vec::from_iter(pairs.into_iter().zip(0..));
        rows.sort_unstable();
        for rows in rows.chunk_by(|a, b| a.0[0] == b.0[0]) {
            let first = if rows[0].0[0] == 0 { 0 } else { tree.push(0, rows[0].0[0]) };
            for same in rows.chunk_by(|a, b| a.0 == b.0) {
                let node = if same[0].0[1] == 0 { first } else { tree.push(first, same[0].0[1]) };
                same.iter().for_each(|&(_, row): &(_, usize)| tree.row_nodes[row] = node);
            }
        }
        tree
    }

    /// The paths of a call tree. With `folds`, a name that follows itself is there only once.
    pub fn of_stacks(keys: &Keys, name_of: impl Fn(StackId) -> u32, folds: bool) -> NameTree {
        // In preorder, a node's children follow it, each after the subtree of the one before.
        let mut ends: Vec<u32> = (1..=keys.nodes.len() as u32).collect();
        for (id, node) in keys.nodes.iter().enumerate().skip(1).rev() {
            ends[node.parent.index()] = ends[node.parent.index()].max(ends[id]);
        }

        let mut tree = NameTree { nodes: Vec::with_capacity(ends.len()), row_nodes: Vec::new() };
        tree.nodes.push(NameNode::default());
        // Reuses the buffer: a node's subtree end is overwritten with its path once its children
        // are found.
        let mut paths = ends;
        // Stacks without a path yet, the next ones on top.
        let mut waiting: Vec<StackId> = Vec::new();
        let (mut path, mut members) = (0, vec![StackId::ROOT]);
        loop {
            let first_child = waiting.len();
            let folded = (folds && path != 0).then(|| tree.nodes[path as usize].name);
            while let Some(member) = members.pop() {
                let end = std::mem::replace(&mut paths[member.index()], path);
                let mut child = member.0 + 1;
                while child < end {
                    let is_folded = folded.is_some_and(|name| name == name_of(StackId(child)));
                    if is_folded { &mut members } else { &mut waiting }.push(StackId(child));
                    child = paths[child as usize];
                }
            }
            waiting[first_child..].sort_unstable_by_key(|&stack| Reverse(name_of(stack)));
            let step =
                |stack: StackId| (paths[keys.nodes[stack.index()].parent.index()], name_of(stack));
            let Some((parent, name)) = waiting.last().copied().map(step) else { break };
            while let Some(member) = waiting.pop_if(|top| step(*top) == (parent, name)) {
                members.push(member);
            }
            path = tree.push(parent, name);
        }
        drop(waiting);
        tree.row_nodes = keys.rows.tree.iter().map(|(node, _)| paths[node.index()]).collect();
        tree
    }

    /// The self value of each node that has a row counted in the total, in node order.
    pub fn self_values(
        &self,
        profile: &Profile,
        metric: usize,
    ) -> impl Iterator<Item = (u32, i128)> + Clone {
        self.self_values_where(profile, metric, |row| profile.counts_in_total(row))
    }

    /// Like [`NameTree::self_values`], for the rows that `counts` picks.
    pub fn self_values_where(
        &self,
        profile: &Profile,
        metric: usize,
        counts: impl Fn(usize) -> bool,
    ) -> impl Iterator<Item = (u32, i128)> + Clone {
        let counted = (0..self.row_nodes.len() as u32).filter(|&row| counts(row as usize));
        let node_of = |row: &u32| self.row_nodes[*row as usize];
        let mut rows = Vec::from_iter(counted);
        rows.sort_unstable_by_key(node_of);
        let mut rows = rows.into_iter().peekable();
        let (rule, column) = (profile.metrics[metric].rule, &profile.columns[metric]);
        std::iter::from_fn(move || {
            let node = node_of(rows.peek()?);
            let same = std::iter::from_fn(|| rows.next_if(|row| node_of(row) == node));
            Some((node, rule.total(same.map(|row| column[row as usize].into()))))
        })
    }

    /// For each node, the sum of these self values over its subtree.
    pub fn inclusive_values(&self, cells: impl Iterator<Item = (u32, i128)>) -> Vec<i128> {
        let mut sums = vec![0; self.nodes.len()];
        for (node, value) in cells {
            sums[node as usize] += value;
        }
        for (id, node) in self.nodes.iter().enumerate().skip(1).rev() {
            sums[node.parent as usize] += sums[id];
        }
        sums
    }
}
