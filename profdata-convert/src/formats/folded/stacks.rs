use profdata_core::raw::{Dictionary, FrameId, FrameKey, LabelsId, NodeId, RowId};

/// Finds the stacks of successive lines, which mostly share their outer frames.
pub struct Stacks<'a> {
    pub dictionary: &'a mut Dictionary,
    leaf_is_type: bool,
    /// The previous stack's text, up to its last `;`.
    previous: Vec<u8>,
    /// For each frame in `previous`: the offset after its `;`, and its node.
    path: Vec<(usize, NodeId)>,
    frames: Vec<(usize, FrameId)>,
}

impl<'a> Stacks<'a> {
    pub fn new(dictionary: &'a mut Dictionary, leaf_is_type: bool) -> Stacks<'a> {
        Stacks {
            dictionary,
            leaf_is_type,
            previous: Vec::new(),
            path: Vec::new(),
            frames: Vec::new(),
        }
    }

    /// The node of all frames but the last, and the text of the last.
    #[inline]
    pub fn callers<'t>(&mut self, stack: &'t [u8]) -> (NodeId, &'t [u8]) {
        let shared = shared_prefix(stack, &self.previous);
        self.path.truncate(self.path.partition_point(|&(end, _)| end <= shared));
        let (from, mut node) = self.path.last().copied().unwrap_or((0, NodeId::ROOT));
        let mut start = from;
        for end in memchr::memchr_iter(b';', &stack[from..]).map(|at| from + at) {
            self.frames.push((end + 1, self.dictionary.bare_frame(&stack[start..end])));
            start = end + 1;
        }
        // Names do not depend on each other, so apart from the walk their lookups overlap.
        for (end, frame) in self.frames.drain(..) {
            node = self.dictionary.child(node, frame);
            self.path.push((end, node));
        }
        self.previous.truncate(from);
        self.previous.extend_from_slice(&stack[from..start]);
        (node, &stack[start..])
    }

    #[inline]
    pub fn row(&mut self, caller: NodeId, leaf: &[u8]) -> RowId {
        let node = if caller == NodeId::ROOT && leaf.is_empty() {
            NodeId::ROOT
        } else if self.leaf_is_type {
            let name = self.dictionary.string(leaf);
            let frame =
                self.dictionary.frame(FrameKey { name, value_type: true, ..FrameKey::default() });
            self.dictionary.child(caller, frame)
        } else {
            let frame = self.dictionary.bare_frame(leaf);
            self.dictionary.child(caller, frame)
        };
        self.dictionary.tree_row(node, LabelsId(0))
    }
}

#[inline]
fn shared_prefix(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0);
    let start = 32 * blocks.take_while(|(a, b)| a == b).count();
    start + a[start..].iter().zip(&b[start..]).take_while(|(a, b)| a == b).count()
}
