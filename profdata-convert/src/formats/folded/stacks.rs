use profdata_core::raw::{Dictionary, FrameId, FrameKey, LabelsId, NodeId, RowId};

/// About how many bytes of a stack are looked up as one.
const STRETCH: usize = 128;

/// Finds the stacks of successive lines, which mostly share their outer frames.
pub struct Stacks<'a> {
    pub dictionary: &'a mut Dictionary,
    leaf_is_type: bool,
    /// The previous stack's text, up to its last `;`.
    previous: Vec<u8>,
    path: Path,
}

#[derive(Default)]
struct Path {
    /// For some or all frames of the previous stack: the offset after its `;`, and its node.
    steps: Vec<(usize, NodeId)>,
    frames: Vec<(usize, FrameId)>,
}

impl Path {
    /// Goes on from a step through each frame of `stack` that a `;` ends, and gives the last step.
    #[inline(always)]
    fn walk(
        &mut self,
        dictionary: &mut Dictionary,
        (from, mut node): (usize, NodeId),
        stack: &[u8],
    ) -> (usize, NodeId) {
        let mut start = from;
        for end in memchr::memchr_iter(b';', &stack[from..]).map(|at| from + at) {
            self.frames.push((end + 1, dictionary.bare_frame(&stack[start..end])));
            start = end + 1;
        }
        // Names do not depend on each other, so apart from the walk their lookups overlap.
        for (end, frame) in self.frames.drain(..) {
            node = dictionary.child(node, frame);
            self.steps.push((end, node));
        }
        (start, node)
    }
}

impl<'a> Stacks<'a> {
    pub fn new(dictionary: &'a mut Dictionary, leaf_is_type: bool) -> Stacks<'a> {
        Stacks { dictionary, leaf_is_type, previous: Vec::new(), path: Path::default() }
    }

    /// The node of all frames but the last, and the text of the last.
    #[inline]
    pub fn callers<'t>(&mut self, stack: &'t [u8]) -> (NodeId, &'t [u8]) {
        let shared = shared_prefix(stack, &self.previous);
        let steps = &mut self.path.steps;
        steps.truncate(steps.partition_point(|&(end, _)| end <= shared));
        let (from, mut node) = steps.last().copied().unwrap_or((0, NodeId::ROOT));
        let mut start = from;
        // In sorted input little is left, and looking that up does not pay.
        while 2 * shared < stack.len()
            && let Some(end) = stretch_end(stack, start)
        {
            let caller = node;
            node = self.dictionary.follow(caller, &stack[start..end], |dictionary| {
                self.path.walk(dictionary, (start, caller), &stack[..end]).1
            });
            self.path.steps.push((end, node));
            start = end;
        }
        (start, node) = self.path.walk(self.dictionary, (start, node), stack);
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

/// Stretches end at fixed offsets, so that a path is always cut in the same places. What is left
/// after the last one is seldom known, so it is walked.
#[inline]
fn stretch_end(stack: &[u8], start: usize) -> Option<usize> {
    let least = (start + 1).next_multiple_of(STRETCH);
    Some(least + memchr::memchr(b';', stack.get(least..)?)? + 1)
}

#[inline]
fn shared_prefix(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0);
    let start = 32 * blocks.take_while(|(a, b)| a == b).count();
    start + a[start..].iter().zip(&b[start..]).take_while(|(a, b)| a == b).count()
}
