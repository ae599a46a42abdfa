//! Interns the stacks of folded text, a batch of lines at a time.
//!
//! Only the end of a line is read name by name. Its start is that of the line before it, if the
//! lines are sorted, and otherwise a cached prefix.

use hashbrown::HashMap;
use profdata_core::Frame;

use super::{Meaning, places, prefixes};
use crate::reader::{
    Call, Counted, FrameId, FrameKey, LabelsId, RowId, RunBuilder, StackId, StrId,
};
use crate::text::masks::{each_offset, shared_prefix};

/// One line in this many has its prefixes cached, which keeps most rare ones out.
const LINES_FOR_EACH_CACHED: usize = 8;

pub struct Stacks<'a> {
    pub run: RunBuilder<'a>,
    leaf_is_type: bool,
    /// The frame of each text that may have a place, unless places are not read.
    located: Option<Counted<HashMap<StrId, FrameId>>>,
    /// The last stack of the previous batch.
    previous: Vec<u8>,
    /// For some of its first frames: the offset after the `;`, and the node.
    previous_path: Vec<(usize, StackId)>,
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
        let (leaf_is_type, located) =
            (meaning.leaf_is_type, meaning.has_places.then(Counted::default));
        Stacks { run, leaf_is_type, located, previous: Vec::new(), previous_path: Vec::new() }
    }

    /// The node of each text. Each but the first has at least `shared` bytes at its start in common
    /// with the one before it.
    pub fn nodes(&mut self, texts: &[&[u8]], shared: &mut [usize]) -> Vec<StackId> {
        let (Some(first), Some(last)) = (texts.first(), texts.last()) else { return Vec::new() };
        shared[0] = shared_prefix(first, &self.previous);
        self.previous.clear();
        self.previous.extend_from_slice(last);
        let bytes: usize = texts.iter().map(|text| text.len()).sum();
        if 2 * shared.iter().sum::<usize>() >= bytes {
            self.after_neighbours(texts, shared)
        } else {
            self.previous_path.clear();
            self.after_cached_prefixes(texts)
        }
    }

    fn after_neighbours(&mut self, texts: &[&[u8]], shared: &[usize]) -> Vec<StackId> {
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

    fn after_cached_prefixes(&mut self, texts: &[&[u8]]) -> Vec<StackId> {
        let prefixes = prefixes::longest(self.run.folded_paths(), texts);
        let mut plan = Plan::new(prefixes.iter().map(|it| it.node).collect(), texts.len());
        let mut paths = Vec::new();
        for (at, (text, prefix)) in texts.iter().zip(&prefixes).enumerate() {
            let start = memchr::memrchr(b';', &text[..prefix.length]).map_or(0, |end| end + 1);
            let start = (start, at as u32);
            if at % LINES_FOR_EACH_CACHED == 0 {
                let mut path = vec![start];
                plan.add(text, start, |step| path.push(step));
                paths.push((at, path));
            } else {
                plan.add(text, start, |_| {});
            }
        }
        let known_nodes = self.run.stack_count();
        self.resolve(&mut plan);
        for (at, path) in paths {
            prefixes[at].extend(self.run.folded_paths(), texts[at], |length| {
                let (_, index) = path[path.partition_point(|&(end, _)| end <= length) - 1];
                Some(plan.nodes[index as usize]).filter(|node| node.index() < known_nodes)
            });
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
        (self.nodes(&[callers], &mut [0])[0], leaf)
    }

    pub fn row(&mut self, mut node: StackId, leaf: &[u8]) -> RowId {
        if !leaf.is_empty() {
            let frame = self.leaf(leaf);
            node = self.run.call(node, frame);
        }
        self.run.stack_row(node, LabelsId::NONE)
    }
}
