use std::cmp::Reverse;

use super::Profile;
use crate::keys::{Keys, NodeId, StrId};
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
    /// The name, in the profile's strings.
    pub name: StrId,
}

impl NameTree {
    /// The paths of a call tree or a table. Coverage has none.
    pub fn of(profile: &Profile) -> NameTree {
        match profile.mode.shape() {
            Shape::Tree => NameTree::of_stacks(&profile.keys),
            Shape::Table | Shape::Coverage => NameTree::of_table(&profile.keys),
        }
    }

    fn push(&mut self, parent: u32, name: StrId) -> u32 {
        self.nodes.push(NameNode { depth: self.nodes[parent as usize].depth + 1, parent, name });
        self.nodes.len() as u32 - 1
    }

    fn of_table(keys: &Keys) -> NameTree {
        let mut tree = NameTree { nodes: vec![NameNode::default()], row_nodes: Vec::new() };
        for rows in keys.rows.table.chunk_by(|a, b| a[0] == b[0]) {
            let first = if rows[0][0].0 == 0 { 0 } else { tree.push(0, rows[0][0]) };
            for &[_, second] in rows {
                let node = if second.0 == 0 { first } else { tree.push(first, second) };
                tree.row_nodes.push(node);
            }
        }
        tree
    }

    fn of_stacks(keys: &Keys) -> NameTree {
        // In preorder, a node's children follow it, each after the subtree of the one before.
        let mut ends: Vec<u32> = (1..=keys.nodes.len() as u32).collect();
        for (id, node) in keys.nodes.iter().enumerate().skip(1).rev() {
            ends[node.parent.index()] = ends[node.parent.index()].max(ends[id]);
        }

        let mut tree = NameTree { nodes: Vec::with_capacity(ends.len()), row_nodes: Vec::new() };
        tree.nodes.push(NameNode::default());
        // A stack's end is replaced by its path once its children are found.
        let mut paths = ends;
        // Stacks without a path yet, the next ones on top.
        let mut waiting: Vec<NodeId> = Vec::new();
        let (mut path, mut members) = (0, vec![NodeId::ROOT]);
        loop {
            let first_child = waiting.len();
            for member in members.drain(..) {
                let end = std::mem::replace(&mut paths[member.index()], path);
                let mut child = member.0 + 1;
                while child < end {
                    waiting.push(NodeId(child));
                    child = paths[child as usize];
                }
            }
            waiting[first_child..].sort_unstable_by_key(|&stack| Reverse(keys.name_of(stack)));
            let step = |stack: NodeId| {
                (paths[keys.nodes[stack.index()].parent.index()], keys.name_of(stack))
            };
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
        let counted =
            (0..self.row_nodes.len() as u32).filter(|&row| profile.counts_in_total(row as usize));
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
