use std::ops::Range;

use profdata_core::raw::{Dictionary, FrameKey, LabelsId, NodeId, RowId, StrId};

/// A stack's text is cut into stretches of about this many bytes. A cache from a stretch's hash to
/// its node lets one lookup stand for several frames.
const STRETCH: usize = 128;

/// Interns the stacks of successive lines, reusing the prefix that each shares with the last.
pub struct Stacks<'a> {
    pub dictionary: &'a mut Dictionary,
    leaf_is_type: bool,
    /// The text of the previous batch's last stack.
    previous: Vec<u8>,
    /// For the first stretches of the last stack that was planned: where each ends, and its hash.
    chain: Vec<(usize, u32)>,
    /// For some or all frames of the latest stack: the offset after its `;`, and its node.
    steps: Vec<(usize, NodeId)>,
    /// The likely id of that stack's last name.
    leaf_guess: StrId,
}

/// Stacks whose hash table lookups were started together, so that their cache misses overlap.
pub struct Batch<'t> {
    stacks: Vec<Planned<'t>>,
    names: Vec<&'t [u8]>,
    /// The likely id of each name.
    guesses: Vec<StrId>,
    /// Where each stretch ends, and its hash.
    ends: Vec<usize>,
    hashes: Vec<u32>,
}

struct Planned<'t> {
    text: &'t [u8],
    /// How many bytes it has in common with the stack before it.
    shared: usize,
    /// Where the part begins that is read name by name.
    tail: usize,
    /// That part's range of the batch's names. The last is the leaf.
    names: Range<usize>,
    /// The offset of its first stretch that is not shared, and its range of the batch's stretches.
    stretched: usize,
    stretches: Range<usize>,
}

impl<'a> Stacks<'a> {
    pub fn new(dictionary: &'a mut Dictionary, leaf_is_type: bool) -> Stacks<'a> {
        let (previous, chain, steps, leaf_guess) = Default::default();
        Stacks { dictionary, leaf_is_type, previous, chain, steps, leaf_guess }
    }

    /// Each of the batch's stacks must then go to [`Stacks::callers`] in turn.
    pub fn batch<'t>(&mut self, texts: impl ExactSizeIterator<Item = &'t [u8]>) -> Batch<'t> {
        let mut stacks: Vec<Planned> = Vec::with_capacity(texts.len());
        let mut names = Vec::with_capacity(4 * texts.len());
        let (mut ends, mut hashes) = (Vec::new(), Vec::new());
        for text in texts {
            let shared =
                shared_prefix(text, stacks.last().map_or(&self.previous, |last| last.text));
            let mut tail = frame_start(text, shared);
            let first_stretch = ends.len();
            self.chain.truncate(self.chain.partition_point(|&(end, _)| end <= shared));
            let (stretched, mut hash) = self.chain.last().copied().unwrap_or_default();
            if has_stretches(text, shared) {
                let mut start = stretched;
                while let Some(end) = stretch_end(text, start) {
                    hash = self.dictionary.hash_path(hash, &text[start..end]);
                    self.chain.push((end, hash));
                    ends.push(end);
                    hashes.push(hash);
                    start = end;
                }
                tail = tail.max(start);
            }
            let (first, mut start) = (names.len(), tail);
            for end in memchr::memchr_iter(b';', &text[tail..]).map(|at| tail + at) {
                names.push(&text[std::mem::replace(&mut start, end + 1)..end]);
            }
            names.push(&text[start..]);
            let stretches = first_stretch..ends.len();
            stacks.push(Planned {
                text,
                shared,
                tail,
                names: first..names.len(),
                stretched,
                stretches,
            });
        }
        if let Some(last) = stacks.last() {
            last.text.clone_into(&mut self.previous);
        }
        self.dictionary.prefetch_paths(&hashes);
        Batch { stacks, guesses: self.dictionary.guess_strings(&names), names, ends, hashes }
    }

    /// Of the batch's stack at `at`: the node of all frames but the last, and the text of the last.
    #[inline]
    pub fn callers<'t>(&mut self, batch: &Batch<'t>, at: usize) -> (NodeId, &'t [u8]) {
        let Planned { text, shared, tail, ref names, stretched, ref stretches } = batch.stacks[at];
        let Stacks { dictionary, steps, .. } = self;
        steps.truncate(steps.partition_point(|&(end, _)| end <= shared));
        let (mut start, mut node) = steps.last().copied().unwrap_or((0, NodeId::ROOT));
        let mut begin = stretched;
        for stretch in stretches.clone() {
            let end = batch.ends[stretch];
            let path = &text[std::mem::replace(&mut begin, end)..end];
            if end <= start {
                continue;
            }
            // A stretch is looked up whole, so go back to its start even if part of it is shared.
            steps.truncate(steps.partition_point(|step| step.0 <= end - path.len()));
            let from = steps.last().copied().unwrap_or((0, NodeId::ROOT));
            let mut walk =
                |dictionary: &mut Dictionary| walk(dictionary, steps, from, &text[..end]);
            node = if from.0 == end - path.len() {
                dictionary.follow(from.1, (path, batch.hashes[stretch]), walk)
            } else {
                walk(dictionary)
            };
            steps.push((end, node));
            start = end;
        }
        if start < tail {
            node = walk(dictionary, steps, (start, node), &text[..tail]);
        }

        let (leaf, mut end) = (names.end - 1, tail);
        for (name, &guess) in
            batch.names[names.start..leaf].iter().zip(&batch.guesses[names.start..])
        {
            end += name.len() + 1;
            let name = dictionary.guessed_string(name, guess);
            let frame = dictionary.frame(FrameKey::bare(name));
            node = dictionary.child(node, frame);
            steps.push((end, node));
        }
        self.leaf_guess = batch.guesses[leaf];
        (node, batch.names[leaf])
    }

    #[inline(always)]
    pub fn node(&mut self, caller: NodeId, leaf: &[u8]) -> NodeId {
        // heaptrack ends each stack with a `;`.
        if leaf.is_empty() {
            return caller;
        }
        let name = self.dictionary.guessed_string(leaf, self.leaf_guess);
        let frame = FrameKey { name, value_type: self.leaf_is_type, ..FrameKey::default() };
        let frame = self.dictionary.frame(frame);
        self.dictionary.child(caller, frame)
    }

    pub fn row(&mut self, caller: NodeId, leaf: &[u8]) -> RowId {
        let node = self.node(caller, leaf);
        self.dictionary.tree_row(node, LabelsId(0))
    }
}

/// The slow path: interns each frame of `stack` after the offset `from` that a `;` ends.
fn walk(
    dictionary: &mut Dictionary,
    steps: &mut Vec<(usize, NodeId)>,
    (from, mut node): (usize, NodeId),
    stack: &[u8],
) -> NodeId {
    let mut start = from;
    for end in memchr::memchr_iter(b';', &stack[from..]).map(|at| from + at) {
        let frame = dictionary.bare_frame(&stack[start..end]);
        (start, node) = (end + 1, dictionary.child(node, frame));
        steps.push((start, node));
    }
    node
}

/// In sorted input little is left after the shared part, and looking that up does not pay.
#[inline]
fn has_stretches(stack: &[u8], shared: usize) -> bool {
    2 * shared < stack.len()
}

/// Where the frame begins that holds the offset `at`.
#[inline]
fn frame_start(stack: &[u8], at: usize) -> usize {
    memchr::memrchr(b';', &stack[..at]).map_or(0, |end| end + 1)
}

/// A stretch ends at the first `;` after a multiple of [`STRETCH`], so that a path is always cut in
/// the same places. The text after the last stretch is seldom cached, and is read by name.
#[inline]
fn stretch_end(stack: &[u8], start: usize) -> Option<usize> {
    let least = (start + 1).next_multiple_of(STRETCH);
    Some(least + memchr::memchr(b';', stack.get(least..)?)? + 1)
}

#[inline]
fn shared_prefix(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0);
    let start = 32 * blocks.take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[start..], &b[start..]);
    let (Some(a), Some(b)) = (a.first_chunk::<32>(), b.first_chunk::<32>()) else {
        return start + a.iter().zip(b).take_while(|(a, b)| a == b).count();
    };
    // Branch-free, since the position of the first difference is unpredictable.
    let halves = |block: &[u8; 32]| [0, 1].map(|at| u128::from_le_bytes(block.as_chunks().0[at]));
    let ([a_low, a_high], [b_low, b_high]) = (halves(a), halves(b));
    let (low, high) = ((a_low ^ b_low).trailing_zeros(), (a_high ^ b_high).trailing_zeros());
    start + (low + high * (low / 128)) as usize / 8
}
