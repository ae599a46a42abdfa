//! Finds the nodes of a call tree by their parent and frame.
//!
//! A node's hash is chained from the frames of its stack, and not taken of its parent's id. All
//! hashes of a path are thus known before any of its lookups ends, and can be prefetched together.

use super::index::Index;
use super::{FrameId, Node, StackId, next_id, prefetch};
use crate::build::Reservation;

/// About what a node takes with its share of the hash table.
const NODE_BYTES: usize = 28;

/// A frame on top of the stack at the index `caller` of a list.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub caller: u32,
    pub frame: FrameId,
}

#[derive(Clone, Copy, Debug, Default)]
struct Details {
    hash: u32,
    /// The node's row without labels, plus one, or 0.
    plain_row: u32,
}

#[derive(Debug)]
pub(super) struct NodeIndex {
    /// By node.
    details: Vec<Details>,
    /// Leaves out the nodes that directly follow their parent, as all but the first of a new path
    /// do, and those in `siblings`.
    table: Index,
    /// By frame: a node of it that directly follows a sibling, or the root. This spares a very wide
    /// tree the hash table.
    siblings: Vec<StackId>,
    memory: Reservation,
}

impl Default for NodeIndex {
    fn default() -> NodeIndex {
        let (table, siblings, memory) = Default::default();
        NodeIndex { details: vec![Details::default()], table, siblings, memory }
    }
}

impl NodeIndex {
    /// For each frame this is a permutation, so deep recursion does not fall into a short cycle.
    #[inline(always)]
    fn chained(&self, parent_hash: u32, frame: FrameId) -> u32 {
        (parent_hash.rotate_left(15) ^ self.table.hash(frame)).wrapping_mul(0x9e37_79b1)
    }

    #[inline(always)]
    pub fn intern(&mut self, nodes: &mut Vec<Node>, node: Node) -> StackId {
        self.intern_hashed(nodes, node, None)
    }

    #[inline(always)]
    fn intern_hashed(&mut self, nodes: &mut Vec<Node>, node: Node, hash: Option<u32>) -> StackId {
        let next = node.parent.index() + 1;
        if nodes.get(next) == Some(&node) {
            return StackId(next as u32);
        }
        let hash = hash.unwrap_or_else(|| self.chained(self.details[next - 1].hash, node.frame));
        // The newest node has no children yet.
        if next != nodes.len() {
            let is_match = |id: u32| nodes[id as usize] == node;
            let sibling = || Some(self.siblings.get(node.frame.index())?.0).filter(|&id| id != 0);
            let found = self.table.find(hash, is_match);
            if let Some(id) = found.or_else(|| sibling().filter(|&id| is_match(id))) {
                return StackId(id);
            }
            self.index_next(nodes, node, hash);
        }
        self.memory.add(NODE_BYTES);
        self.details.push(Details { hash, plain_row: 0 });
        nodes.push(node);
        StackId(next_id(nodes.len() - 1))
    }

    /// Makes the node that is about to be added one that lookups find.
    fn index_next(&mut self, nodes: &[Node], node: Node, hash: u32) {
        let (id, frame) = (next_id(nodes.len()), node.frame.index());
        // A frame's id may be any number, so this list is never let outgrow that of the nodes.
        let is_sibling = nodes[nodes.len() - 1].parent == node.parent && frame <= nodes.len();
        if is_sibling && self.siblings.len() <= frame {
            self.siblings.resize(frame + 1, StackId::ROOT);
        }
        match self.siblings.get_mut(frame) {
            Some(free @ &mut StackId::ROOT) if is_sibling => *free = StackId(id),
            _ => _ = self.table.insert(hash, id),
        }
    }

    #[inline(always)]
    pub fn prefetch_caller(&self, nodes: &[Node], caller: StackId) {
        prefetch(&self.details, caller.index());
        prefetch(nodes, caller.index() + 1);
    }

    /// Appends the node of each call to `stacks`.
    pub fn intern_all(&mut self, nodes: &mut Vec<Node>, stacks: &mut Vec<StackId>, calls: &[Call]) {
        let known = calls.iter().filter_map(|call| stacks.get(call.caller as usize));
        known.for_each(|&caller| self.prefetch_caller(nodes, caller));
        let mut hashes: Vec<u32> = Vec::with_capacity(calls.len());
        for &Call { caller, frame } in calls {
            let parent_hash = match stacks.get(caller as usize) {
                Some(known) => self.details[known.index()].hash,
                None => hashes[caller as usize - stacks.len()],
            };
            hashes.push(self.table.prefetched(self.chained(parent_hash, frame)));
        }
        let guesses = Vec::from_iter(hashes.iter().map(|&hash| {
            let guess = self.table.guess(hash);
            // The path may go on in the nodes after it, and so into the next cache line.
            prefetch(nodes, guess as usize);
            prefetch(nodes, guess as usize + 3);
            guess
        }));
        stacks.reserve(calls.len());
        for ((&Call { caller, frame }, guess), hash) in calls.iter().zip(guesses).zip(hashes) {
            let node = Node { parent: stacks[caller as usize], frame };
            let likely = std::hint::select_unpredictable(guess == 0, node.parent.0 + 1, guess);
            stacks.push(match nodes.get(likely as usize) == Some(&node) {
                true => StackId(likely),
                false => self.intern_hashed(nodes, node, Some(hash)),
            });
        }
    }

    #[inline(always)]
    pub fn plain_row(&mut self, node: StackId) -> &mut u32 {
        &mut self.details[node.index()].plain_row
    }

    #[inline(always)]
    pub fn prefetch_row(&self, node: StackId) {
        prefetch(&self.details, node.index());
    }
}
