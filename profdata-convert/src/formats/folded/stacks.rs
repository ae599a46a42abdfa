//! Interns the stacks of folded text, a batch of lines at a time.
//!
//! A stack that repeats is known by its fingerprint. Of another, only the end is read name by name.
//! Its start is that of the line before it, if the lines are sorted, and otherwise a cached prefix.

use hashbrown::HashMap;
use profdata_core::Frame;

use super::prefixes::{BLOCK, Fingerprints};
use super::{Meaning, places};
use crate::reader::{
    Call, Counted, FrameId, FrameKey, LabelsId, RowId, RunBuilder, StackId, StrId, TextFingerprint,
};
use crate::text::masks::{each_offset, shared_prefix};

pub struct Stacks<'a> {
    pub run: RunBuilder<'a>,
    leaf_is_type: bool,
    /// The frame of each text that may have a place, unless places are not read.
    located: Option<Counted<HashMap<StrId, FrameId>>>,
    /// The last stack that was read name by name.
    previous: Vec<u8>,
    /// For some of its first frames: the offset after the `;`, and the node.
    previous_path: Vec<(usize, StackId)>,
    /// Whether no stacks were read before this input's.
    is_first_input: bool,
    /// Whether the last batch had enough new stacks that the next should prefetch for them.
    were_many_new: bool,
    seed: TextFingerprint,
    fingerprints: Fingerprints,
}

/// The names of a batch that must be looked up. Callers are indexes into `nodes`, as it will be
/// once the node of each name is appended.
struct Plan<'t> {
    nodes: Vec<StackId>,
    names: Vec<&'t [u8]>,
    callers: Vec<u32>,
    /// The index of each stack's node.
    leaves: Vec<u32>,
    /// Which of `names` end a stack.
    leaf_names: Vec<usize>,
}

impl<'t> Plan<'t> {
    fn new(nodes: Vec<StackId>, stacks: usize) -> Plan<'t> {
        let (names, callers) = (Vec::with_capacity(8 * stacks), Vec::with_capacity(8 * stacks));
        let (leaves, leaf_names) = (Vec::with_capacity(stacks), Vec::with_capacity(stacks));
        Plan { nodes, names, callers, leaves, leaf_names }
    }

    #[inline(always)]
    fn call(&mut self, caller: u32, name: &'t [u8]) -> u32 {
        self.names.push(name);
        self.callers.push(caller);
        (self.nodes.len() + self.names.len() - 1) as u32
    }

    /// Adds the frames of `text` from the offset `start` on. `visit` gets the offset after each
    /// `;`, with the index of the node before it.
    #[inline(always)]
    fn add(
        &mut self,
        text: &'t [u8],
        (mut start, mut caller): (usize, u32),
        mut visit: impl FnMut((usize, u32)),
    ) {
        each_offset(text, start, b';', |end| {
            caller = self.call(caller, &text[start..end]);
            start = end + 1;
            visit((start, caller));
        });
        // heaptrack ends each stack with a `;`.
        if start < text.len() {
            self.leaf_names.push(self.names.len());
            caller = self.call(caller, &text[start..]);
        }
        self.leaves.push(caller);
    }

    /// The node of each stack, once the plan is resolved.
    fn stacks(&self) -> Vec<StackId> {
        self.leaves.iter().map(|&leaf| self.nodes[leaf as usize]).collect()
    }
}

impl<'a> Stacks<'a> {
    pub fn new(run: RunBuilder<'a>, meaning: &Meaning) -> Stacks<'a> {
        Stacks {
            leaf_is_type: meaning.leaf_is_type,
            located: meaning.has_places.then(Counted::default),
            previous: Vec::new(),
            previous_path: Vec::new(),
            is_first_input: run.stack_count() == 1,
            were_many_new: true,
            seed: TextFingerprint::new(&[meaning.leaf_is_type.into(), meaning.has_places.into()]),
            fingerprints: Fingerprints::default(),
            run,
        }
    }

    /// The row of each text. Each but the first has at least `shared` bytes at its start in common
    /// with the one before it.
    pub fn rows(&mut self, texts: &[&[u8]], shared: &mut [usize]) -> Vec<RowId> {
        let Some(first) = texts.first() else { return Vec::new() };
        shared[0] = shared_prefix(first, &self.previous);
        let bytes: usize = texts.iter().map(|text| text.len()).sum();
        let are_sorted = 2 * shared.iter().sum::<usize>() >= bytes;
        if are_sorted && self.is_first_input {
            // Any stack that repeats is next to itself.
            let nodes = self.after_neighbours(texts, shared);
            return self.run.stack_rows(&nodes, |_| LabelsId::NONE);
        }

        let wants_prefixes = self.were_many_new && !are_sorted;
        self.fingerprints.replace(self.seed, (texts, shared), |whole, prefixes| {
            self.run.prefetch_row(whole);
            if wants_prefixes {
                prefixes.iter().for_each(|it| self.run.seen_stacks().prefetch(it.value()));
            }
        });
        let (mut rows, unseen) = self.run.seen_rows(&self.fingerprints.wholes);
        self.were_many_new = 8 * unseen.len() > texts.len();
        let known_rows = self.run.stack_row_count();
        let new_texts = Vec::from_iter(unseen.iter().map(|&at| texts[at]));
        let nodes = if are_sorted {
            let mut next = 0;
            let shared = unseen.iter().map(|&at| {
                let since_last = &shared[std::mem::replace(&mut next, at + 1)..=at];
                since_last.iter().copied().min().unwrap_or(0)
            });
            self.after_neighbours(&new_texts, &Vec::from_iter(shared))
        } else {
            self.after_cached_prefixes(&new_texts, &unseen)
        };
        let new_rows = self.run.stack_rows(&nodes, |_| LabelsId::NONE);
        let most_repeat = 2 * unseen.len() < texts.len();
        for (at, row) in unseen.into_iter().zip(new_rows) {
            rows[at] = row;
            // Where few stacks repeat, one is cached only once it has.
            if most_repeat || row.index() < known_rows {
                self.run.remember_row(self.fingerprints.wholes[at], row);
            }
        }
        rows
    }

    fn remember_last(&mut self, texts: &[&[u8]]) {
        if let Some(last) = texts.last() {
            self.previous.clear();
            self.previous.extend_from_slice(last);
        }
    }

    /// The first text has `shared` bytes in common with `previous`.
    fn after_neighbours(&mut self, texts: &[&[u8]], shared: &[usize]) -> Vec<StackId> {
        if texts.is_empty() {
            return Vec::new();
        }
        self.remember_last(texts);
        let known = [(0, StackId::ROOT)].into_iter().chain(self.previous_path.drain(..));
        let (mut path, nodes): (Vec<_>, _) =
            known.zip(0..).map(|((end, node), index)| ((end, index), node)).unzip();
        let mut plan = Plan::new(nodes, texts.len());
        for (text, &shared) in texts.iter().zip(shared) {
            while path.pop_if(|(end, _)| *end > shared).is_some() {}
            plan.add(text, path[path.len() - 1], |step| path.push(step));
        }
        self.resolve(&mut plan);
        let steps = path[1..].iter().map(|&(end, index)| (end, plan.nodes[index as usize]));
        self.previous_path.extend(steps);
        plan.stacks()
    }

    /// `numbers` are the positions of the texts among the fingerprints.
    fn after_cached_prefixes(&mut self, texts: &[&[u8]], numbers: &[usize]) -> Vec<StackId> {
        self.remember_last(texts);
        self.previous_path.clear();
        let prefixes = self.fingerprints.longest(self.run.seen_stacks(), numbers);
        let mut plan = Plan::new(prefixes.iter().map(|it| it.node).collect(), texts.len());
        self.run.prefetch_callers(&plan.nodes);
        // Longer prefixes, each with the index of its node and of the one that it ends within.
        let mut longer = Vec::with_capacity(4 * texts.len());
        for (at, (text, prefix)) in texts.iter().zip(&prefixes).enumerate() {
            let known = &text[..prefix.blocks * BLOCK];
            let start = (memchr::memrchr(b';', known).map_or(0, |end| end + 1), at as u32);
            let fingerprints = self.fingerprints.prefixes(numbers[at]);
            let (mut blocks, mut before) = (prefix.blocks + 1, start.1);
            plan.add(text, start, |(end, index)| {
                while blocks * BLOCK < end {
                    longer.push((fingerprints[blocks], before, index));
                    blocks += 1;
                }
                before = index;
            });
        }
        let known_nodes = self.run.stack_count();
        self.resolve(&mut plan);
        for (fingerprint, node, next) in longer {
            // A prefix is cached only once it has repeated.
            if plan.nodes[next as usize].index() < known_nodes {
                self.run.seen_stacks().insert(fingerprint.value(), plan.nodes[node as usize].0);
            }
        }
        plan.stacks()
    }

    /// Appends the node of each name to the plan's.
    fn resolve(&mut self, plan: &mut Plan) {
        let names = self.run.strings(&plan.names).into_iter().zip(&plan.names).zip(&plan.callers);
        let call = |((name, text), &caller): ((_, &&[u8]), _)| Call {
            caller,
            frame: self.frame(name, text),
        };
        let mut calls = Vec::from_iter(names.map(call));
        if self.leaf_is_type {
            plan.leaf_names.iter().for_each(|&at| calls[at].frame = self.leaf(plan.names[at]));
        }
        self.run.calls(&mut plan.nodes, &calls);
    }

    #[inline(always)]
    fn frame(&mut self, id: StrId, text: &[u8]) -> FrameId {
        let Some(located) = self.located.as_mut().filter(|_| places::may_have_place(text)) else {
            return self.run.frame_of_name(id);
        };
        *located.entry(id).or_insert_with(|| {
            let text = String::from_utf8_lossy(text);
            let Some(place) = places::parse(&text) else { return self.run.frame_of_name(id) };
            // The whole text is kept, so that folded text is written as it was read.
            self.run
                .frame(Frame::new(place.name).at(place.file, place.line).with_linker_name(&text))
        })
    }

    fn leaf(&mut self, text: &[u8]) -> FrameId {
        let name = self.run.string(text);
        if !self.leaf_is_type {
            return self.frame(name, text);
        }
        self.run.keyed_frame(FrameKey { value_type: true, ..FrameKey::bare(name) })
    }

    /// The node of all frames of a stack but the last, and the text of the last.
    pub fn callers<'t>(&mut self, text: &'t [u8]) -> (StackId, &'t [u8]) {
        let (callers, leaf) = text.split_at(memchr::memrchr(b';', text).map_or(0, |end| end + 1));
        let shared = shared_prefix(callers, &self.previous);
        (self.after_neighbours(&[callers], &[shared])[0], leaf)
    }

    pub fn row(&mut self, mut node: StackId, leaf: &[u8]) -> RowId {
        if !leaf.is_empty() {
            let frame = self.leaf(leaf);
            node = self.run.call(node, frame);
        }
        self.run.stack_row(node, LabelsId::NONE)
    }
}
