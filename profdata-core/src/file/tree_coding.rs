//! Encodes and decodes the tree section. See [`wire::Tree`].

use super::encode::gaps;
use super::{malformed, wire};
use crate::Damage;
use crate::keys::{FrameId, Keys, LabelsId, Node, StackId};

pub fn encode(keys: &Keys) -> wire::Tree {
    let nodes = &keys.nodes;
    let caller = |node: &Node| nodes[node.parent.index()].frame;

    let distinct: hashbrown::HashSet<(FrameId, FrameId)> =
        nodes[1..].iter().fold(Default::default(), |mut calls, node| {
            calls.insert((caller(node), node.frame));
            calls
        });
    let mut calls = Vec::from_iter(distinct);
    calls.sort_unstable();
    let mut callee_counts = vec![0; keys.frames.count()];
    let mut callee_gaps = Vec::with_capacity(calls.len());
    let mut callees = vec![&calls[..0]; keys.frames.count()];
    for from_one in calls.chunk_by(|a, b| a.0 == b.0) {
        callees[from_one[0].0.index()] = from_one;
        callee_counts[from_one[0].0.index()] = from_one.len() as u32;
        callee_gaps.extend(gaps(from_one.iter().map(|call| call.1.0)));
    }

    let mut child_counts = vec![0; nodes.len()];
    let mut next_position = vec![0; nodes.len()];
    let mut position_gaps = Vec::with_capacity(nodes.len() - 1);
    for node in &nodes[1..] {
        let callees = callees[caller(node).index()];
        let position = callees.partition_point(|call| call.1 < node.frame) as u32;
        let next = std::mem::replace(&mut next_position[node.parent.index()], position + 1);
        position_gaps.push(position - next);
        child_counts[node.parent.index()] += 1;
    }

    let mut extra_rows = next_position;
    extra_rows.fill(0);
    for (node, _) in &keys.rows.tree {
        extra_rows[node.index()] += 1;
    }
    for (rows, &children) in extra_rows.iter_mut().zip(&child_counts).skip(1) {
        *rows -= u32::from(children == 0);
    }
    let label_set = keys.rows.tree.iter().map(|(_, labels)| labels.0).collect();
    wire::Tree { callee_counts, callee_gaps, child_counts, position_gaps, extra_rows, label_set }
}

/// Fills in the nodes and rows of `keys`, whose frames and label sets are already there.
pub fn decode(tree: &wire::Tree, keys: &mut Keys) -> Result<(), Damage> {
    let count = tree.child_counts.len();
    if count != tree.position_gaps.len() + 1 || count != tree.extra_rows.len() {
        return Err(malformed("the tree's columns differ in length"));
    }
    let graph = CallGraph::decode(tree, keys.frames.count())
        .ok_or_else(|| malformed("the call graph does not match the frames"))?;
    keys.nodes = nodes(tree, &graph).ok_or_else(|| malformed("the nodes do not form a tree"))?;
    keys.rows.tree = rows(tree, keys.label_sets.len())
        .ok_or_else(|| malformed("the tree's rows do not match their label sets"))?;
    Ok(())
}

struct CallGraph {
    /// The callees of frame `f` lie between `bounds[f]` and `bounds[f + 1]`.
    bounds: Vec<usize>,
    callees: Vec<FrameId>,
}

impl CallGraph {
    fn decode(tree: &wire::Tree, frames: usize) -> Option<CallGraph> {
        let mut graph = CallGraph { bounds: vec![0], callees: Vec::new() };
        let mut rest = &tree.callee_gaps[..];
        for &count in &tree.callee_counts {
            let mut next = 0;
            for &gap in rest.split_off(..count as usize)? {
                let callee = gap.checked_add(next).filter(|&callee| (callee as usize) < frames)?;
                graph.callees.push(FrameId(callee));
                next = callee + 1;
            }
            graph.bounds.push(graph.callees.len());
        }
        (rest.is_empty() && tree.callee_counts.len() == frames).then_some(graph)
    }

    fn callees(&self, frame: FrameId) -> &[FrameId] {
        &self.callees[self.bounds[frame.index()]..self.bounds[frame.index() + 1]]
    }
}

fn nodes(tree: &wire::Tree, graph: &CallGraph) -> Option<Vec<Node>> {
    let mut nodes = Vec::with_capacity(tree.child_counts.len());
    nodes.push(Node::default());
    // The nodes that still await children: each with how many, and the callees that are left.
    let mut open = Vec::new();
    let awaiting =
        |id, frame, children| (children > 0).then(|| (id, children, graph.callees(frame)));
    open.extend(awaiting(StackId::ROOT, FrameId(0), tree.child_counts[0]));
    for (&gap, &children) in tree.position_gaps.iter().zip(&tree.child_counts[1..]) {
        let (parent, left, callees) = open.last_mut()?;
        let (&frame, later) = callees.get(gap as usize..)?.split_first()?;
        let id = StackId(nodes.len() as u32);
        nodes.push(Node { parent: *parent, frame });
        (*callees, *left) = (later, *left - 1);
        if *left == 0 {
            open.pop();
        }
        open.extend(awaiting(id, frame, children));
    }
    open.is_empty().then_some(nodes)
}

fn rows(tree: &wire::Tree, label_sets: usize) -> Option<Vec<(StackId, LabelsId)>> {
    let mut rows = Vec::with_capacity(tree.label_set.len());
    let mut sets = tree.label_set.iter();
    for (id, (&extra, &children)) in (0..).zip(tree.extra_rows.iter().zip(&tree.child_counts)) {
        for _ in 0..u64::from(extra) + u64::from(id != 0 && children == 0) {
            let set = sets.next().filter(|&&set| (set as usize) < label_sets)?;
            rows.push((StackId(id), LabelsId(*set)));
        }
    }
    sets.next().is_none().then_some(rows)
}
