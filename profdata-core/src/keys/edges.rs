//! Inclusive values that a producer states, because it records call edges and no stacks.
//!
//! In a finished profile they are rows of their own, after those of the stacks. In a
//! [`Dictionary`] they are stacks under a reserved frame, so merging treats them as any other row.

use super::{Dictionary, FrameId, FrameKey, Keys, LabelsId, RowId, StackId};

/// The key of a stated inclusive value.
///
/// With frame 0 as the callee, the row is the total cost of the runs that state their functions,
/// or their calls. Unless that is the whole total, other runs are merged in that do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    /// `None` for a function as a whole.
    pub caller: Option<FrameId>,
    pub callee: FrameId,
    pub labels: LabelsId,
}

fn reserved_frame() -> FrameKey {
    FrameKey { address: u64::MAX, inlined: true, value_type: true, ..FrameKey::default() }
}

impl Dictionary {
    /// The stack under which edges are interned.
    pub(crate) fn edges_root(&mut self) -> StackId {
        let frame = self.frame(reserved_frame());
        self.child(StackId::ROOT, frame)
    }

    pub fn edge_row(&mut self, Edge { caller, callee, labels }: Edge) -> RowId {
        let root = self.edges_root();
        let caller = caller.map_or(root, |caller| self.child(root, caller));
        let stack = self.child(caller, callee);
        self.tree_row(stack, labels)
    }
}

impl Keys {
    /// Tells which rows of a dictionary's call tree are edges.
    pub fn edge_finder(&self) -> impl Fn(RowId) -> Option<Edge> + Copy {
        let frame = self.frames.iter().position(|frame| frame == reserved_frame());
        let is_root = move |stack: StackId| {
            let node = self.nodes[stack.index()];
            node.parent == StackId::ROOT && Some(node.frame.index()) == frame
        };
        move |row| {
            frame?;
            let (stack, labels) = self.rows.tree[row.index()];
            let leaf = self.nodes[stack.index()];
            let above = self.nodes[leaf.parent.index()];
            let caller = (!is_root(leaf.parent)).then_some(above.frame);
            (caller.is_none() || is_root(above.parent)).then_some(Edge {
                caller,
                callee: leaf.frame,
                labels,
            })
        }
    }
}
