//! Encodes and decodes the tree section. See [`wire::Tree`].

use super::decode_keys::{are_below, invalid};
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

type Row = (StackId, LabelsId);

/// The nodes and the rows of a record that has so many frames and label sets.
pub fn decode<'a, L: List<'a>>(
    stored: wire::Tree<L>,
    frames: usize,
    label_sets: usize,
) -> Result<(Vec<Node>, Vec<Row>), Damage> {
    let mut tree = (stored.map(|list| list.decode())).ok_or_else(|| invalid("tree"))?;
    let count = tree.child_counts.len();
    if count != tree.position_gaps.len() + 1 || count != tree.extra_rows.len() {
        return Err(malformed("the tree's columns differ in length"));
    }
    let graph = CallGraph::decode(&tree, frames)
        .ok_or_else(|| malformed("the call graph does not match the frames"))?;
    let nodes = nodes(&tree, &graph).ok_or_else(|| malformed("the nodes do not form a tree"))?;
    let rows = rows(&mut tree, label_sets)
        .ok_or_else(|| malformed("the tree's rows do not match their label sets"))?;
    Ok((nodes, rows))
}

// The shape of a tree defeats branch prediction, so the loops below select instead of branching.

struct CallGraph {
    /// The callees of frame `f` lie between `bounds[f]` and `bounds[f + 1]`.
    bounds: Vec<u32>,
    /// The sum of the gaps, each plus 1, before each callee and after the last. A callee is its
    /// caller's part of that.
    sums: Vec<u64>,
}

impl CallGraph {
    fn decode(tree: &Tree, frames: usize) -> Option<CallGraph> {
        let bounds = sums([&[0], &tree.callee_counts[..]].concat())?;
        let gaps = &tree.callee_gaps;
        let is_valid = bounds.len() == frames + 1 && bounds[frames] as usize == gaps.len();
        let (mut sums, mut sum) = (Vec::with_capacity(gaps.len() + 1), 0);
        sums.push(0);
        sums.extend(gaps.iter().map(|&gap| {
            sum += u64::from(gap) + 1;
            sum
        }));
        is_valid.then_some(CallGraph { bounds, sums })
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
    /// How far the sums after its frame's callees exceed their ids.
    base: u64,
}

fn nodes(tree: &Tree, CallGraph { bounds, sums }: &CallGraph) -> Option<Vec<Node>> {
    let (starts, ends, sums) = (&bounds[..bounds.len() - 1], &bounds[1..], &sums[..]);
    let parent = |id, frame: u64, children_left| {
        let frame = usize::try_from(frame).ok()?;
        let (next, end) = (*starts.get(frame)?, ends[frame]);
        Some(Parent { id, children_left, next, end, base: sums.get(next as usize)? + 1 })
    };
    let mut nodes = vec![Node::default(); tree.child_counts.len()];
    // A stack whose top is at `depth`, and whose bottom has no callees. A node leaves it as its last
    // child comes, so only those with several children pile up.
    let forks = tree.child_counts.iter().map(|&children| u32::from(children > 1)).sum::<u32>();
    let open = &mut vec![Parent::default(); forks as usize + 2][..];
    open[1] = parent(0, 0, tree.child_counts[0])?;
    let mut depth = usize::from(tree.child_counts[0] > 0);
    let stored = tree.position_gaps.iter().zip(&tree.child_counts[1..]);
    for (at, (node, (&gap, &children))) in nodes[1..].iter_mut().zip(stored).enumerate() {
        let above = open.get_mut(depth)?;
        let position = u64::from(above.next) + u64::from(gap) + 1;
        if position > u64::from(above.end) {
            return None;
        }
        let frame = sums.get(position as usize)? - above.base;
        *node = Node { parent: StackId(above.id), frame: FrameId(frame as u32) };
        (above.next, above.children_left) = (position as u32, above.children_left - 1);
        depth += usize::from(above.children_left != 0);
        *open.get_mut(depth)? = parent(at as u32 + 1, frame, children)?;
        depth -= usize::from(children == 0);
    }
    (depth == 0).then_some(nodes)
}

fn rows(tree: &mut Tree, label_sets: usize) -> Option<Vec<Row>> {
    let wire::Tree { extra_rows: own_rows, child_counts, label_set: sets, .. } = tree;
    let most = u32::try_from(sets.len()).ok()?;
    are_below(own_rows, most as usize + 1).then_some(())?;
    let others = own_rows[1..].iter_mut().zip(&child_counts[1..]);
    others.for_each(|(rows, &children)| *rows += u32::from(children == 0));
    // Each node is written where its first row would be, and the next overwrites it if it has none.
    let (mut firsts, mut count) = (vec![0; sets.len() + 1], 0);
    for (id, &own) in (0..).zip(&*own_rows) {
        *firsts.get_mut(count)? = id;
        count += own as usize;
    }
    let mut node = 0;
    let rows = firsts.iter().zip(&*sets).map(|(&first, &set)| {
        node = first.max(node);
        (StackId(node), LabelsId(set))
    });
    (count == sets.len() && are_below(sets, label_sets)).then(|| rows.collect())
}
