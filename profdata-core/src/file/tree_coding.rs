//! Encodes and decodes the tree section. See [`wire::Tree`].

use std::hint::select_unpredictable;

use super::decode_keys::are_below;
use super::list::{List, gaps, sums};
use super::malformed;
use super::wire::{self, Packed};
use crate::Damage;
use crate::keys::{FrameId, Keys, LabelsId, Node, StackId, by_group};

pub fn encode(keys: &Keys) -> wire::Tree<Packed<'static>> {
    let nodes = &keys.nodes;
    let caller = |id: u32| nodes[nodes[id as usize].parent.index()].frame;

    let (by_caller, ends) = by_group(1..nodes.len() as u32, keys.frames.count(), |id| caller(id).0);
    let (mut callee_counts, mut callee_gaps) = (Vec::with_capacity(ends.len()), Vec::new());
    // For each node, its position among the callees; and the same by frame, for the current caller.
    let (mut position_gaps, mut positions) = (vec![0; nodes.len() - 1], vec![0u32; ends.len()]);
    let (mut callees, mut start) = (Vec::new(), 0);
    for end in ends {
        let calls = &by_caller[std::mem::replace(&mut start, end) as usize..end as usize];
        let frames = calls.iter().map(|&id| nodes[id as usize].frame.0);
        callees.extend(
            frames.clone().filter(|&it| std::mem::replace(&mut positions[it as usize], 1) == 0),
        );
        callees.sort_unstable();
        (0..).zip(&callees).for_each(|(at, &frame)| positions[frame as usize] = at);
        calls
            .iter()
            .zip(frames)
            .for_each(|(&id, it)| position_gaps[id as usize - 1] = positions[it as usize]);
        callee_counts.push(callees.len() as u32);
        callee_gaps.extend(gaps(callees.iter().copied()));
        callees.drain(..).for_each(|frame| positions[frame as usize] = 0);
    }
    drop((by_caller, positions));

    let (mut child_counts, mut next_position) = (vec![0; nodes.len()], vec![0; nodes.len()]);
    for (node, position) in nodes[1..].iter().zip(&mut position_gaps) {
        *position -= std::mem::replace(&mut next_position[node.parent.index()], *position + 1);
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
    let tree = wire::Tree {
        callee_counts,
        callee_gaps,
        child_counts,
        position_gaps,
        extra_rows,
        label_set,
    };
    tree.map(|list: Vec<u32>| Some(Packed::new(&list))).expect("each list is packed")
}

impl<L> wire::Tree<L> {
    fn map<M>(self, convert: impl Fn(L) -> Option<M>) -> Option<wire::Tree<M>> {
        Some(wire::Tree {
            callee_counts: convert(self.callee_counts)?,
            callee_gaps: convert(self.callee_gaps)?,
            child_counts: convert(self.child_counts)?,
            position_gaps: convert(self.position_gaps)?,
            extra_rows: convert(self.extra_rows)?,
            label_set: convert(self.label_set)?,
        })
    }
}

type Tree = wire::Tree<Vec<u32>>;

/// Fills in the nodes and rows of `keys`, whose frames and label sets are already there.
pub fn decode<'a, L: List<'a>>(stored: wire::Tree<L>, keys: &mut Keys) -> Result<(), Damage> {
    let mut tree = (stored.map(|list| list.decode()))
        .ok_or_else(|| malformed("the tree section holds a value out of range"))?;
    let count = tree.child_counts.len();
    if count != tree.position_gaps.len() + 1 || count != tree.extra_rows.len() {
        return Err(malformed("the tree's columns differ in length"));
    }
    let graph = CallGraph::decode(&mut tree, keys.frames.count())
        .ok_or_else(|| malformed("the call graph does not match the frames"))?;
    keys.nodes = nodes(&tree, &graph).ok_or_else(|| malformed("the nodes do not form a tree"))?;
    keys.rows.tree = rows(&tree, keys.label_sets.len())
        .ok_or_else(|| malformed("the tree's rows do not match their label sets"))?;
    Ok(())
}

// The shape of a tree defeats branch prediction, so the loops below select instead of branching.

struct CallGraph {
    /// The callees of frame `f` lie between `bounds[f]` and `bounds[f + 1]`.
    bounds: Vec<u32>,
    callees: Vec<u32>,
}

impl CallGraph {
    fn decode(tree: &mut Tree, frames: usize) -> Option<CallGraph> {
        let bounds = sums([&[0], &tree.callee_counts[..]].concat())?;
        let mut callees = std::mem::take(&mut tree.callee_gaps);
        let is_valid = bounds.len() == frames + 1 && bounds[frames] as usize == callees.len();
        let mut are_first = vec![false; callees.len() + 1];
        is_valid.then(|| bounds.iter().for_each(|&start| are_first[start as usize] = true))?;
        let mut next = 0u32;
        for (callee, is_first) in callees.iter_mut().zip(are_first) {
            *callee = callee.saturating_add(select_unpredictable(is_first, 0, next));
            next = callee.saturating_add(1);
        }
        are_below(&callees, frames).then_some(CallGraph { bounds, callees })
    }
}

/// A node that awaits children.
#[derive(Clone, Copy, Default)]
struct Parent {
    id: u32,
    children_left: u32,
    /// The callees that are left, as positions in the call graph.
    next: u32,
    end: u32,
}

fn nodes(tree: &Tree, graph: &CallGraph) -> Option<Vec<Node>> {
    let parent = |id, frame: u32, children_left| {
        let [next, end] = [0, 1].map(|at| graph.bounds[frame as usize + at]);
        Parent { id, children_left, next, end }
    };
    let mut nodes = vec![Node::default(); tree.child_counts.len()];
    // A stack, of which the first `depth` are in use.
    let mut open = vec![parent(0, 0, tree.child_counts[0]); 2];
    let mut depth = usize::from(tree.child_counts[0] > 0);
    let stored = tree.position_gaps.iter().zip(&tree.child_counts[1..]);
    for ((node, id), (&gap, &children)) in nodes[1..].iter_mut().zip(1..).zip(stored) {
        if depth == open.len() {
            open.resize(2 * depth, Parent::default());
        }
        let above = open.get_mut(depth.wrapping_sub(1))?;
        let position = above.next.checked_add(gap).filter(|&at| at < above.end)?;
        let frame = graph.callees[position as usize];
        *node = Node { parent: StackId(above.id), frame: FrameId(frame) };
        (above.next, above.children_left) = (position + 1, above.children_left - 1);
        depth -= usize::from(above.children_left == 0);
        open[depth] = parent(id, frame, children);
        depth += usize::from(children > 0);
    }
    (depth == 0).then_some(nodes)
}

fn rows(tree: &Tree, label_sets: usize) -> Option<Vec<(StackId, LabelsId)>> {
    let (sets, mut count) = (&tree.label_set, 0usize);
    // Each node is written where its first row would be, and the next overwrites it if it has none.
    let mut rows = vec![(StackId::ROOT, LabelsId::NONE); sets.len() + 1];
    for (id, (&extra, &children)) in (0..).zip(tree.extra_rows.iter().zip(&tree.child_counts)) {
        let own = (extra as usize).saturating_add(usize::from((id != 0) & (children == 0)));
        rows.get_mut(count)?.0 = StackId(id);
        if own > 1 {
            rows.get_mut(count..)?.get_mut(..own)?.fill((StackId(id), LabelsId::NONE));
        }
        count += own;
    }
    rows.pop();
    rows.iter_mut().zip(sets).for_each(|(row, &set)| row.1 = LabelsId(set));
    (count == sets.len() && are_below(sets, label_sets)).then_some(rows)
}
