//! Turns runs into observations: sparse values on one tree of rows.

use std::ops::Range;

use hashbrown::HashMap;
use profdata_core::raw::{FrameId, NameNode, NameTree, NodeId};
use profdata_core::{MergeRule, Run};

use super::Subject;
use super::subject::MOST_MEASURES;
use super::subtrees::Subtrees;
use super::tracks::Tracks;
use crate::rows::{Member, NO_GROUP, View};

/// Runs of one pack whose mean is one observation. It is a single run unless there are very many.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'r> {
    pub side: usize,
    pub runs: &'r [&'r Run],
    /// Batches of one cluster, such as a commit, were measured together.
    pub cluster: usize,
}

impl<'r> Batch<'r> {
    /// At most `most` batches of neighbouring runs.
    pub(crate) fn split(self, most: usize) -> impl Iterator<Item = Batch<'r>> {
        let (all, count) = (self.runs.len(), self.runs.len().min(most));
        let part = move |at: usize| &self.runs[at * all / count..(at + 1) * all / count];
        (0..count).map(move |at| Batch { runs: part(at), ..self })
    }
}

pub(crate) struct Observation<'r> {
    pub batch: Batch<'r>,
    cells: Range<usize>,
    /// By measure: the total, and what one sample adds to it, which is 0 if it is not sampled.
    pub totals: [f64; MOST_MEASURES],
    pub quanta: [f64; MOST_MEASURES],
    /// The main measure's stated values, by caller (`NO_GROUP` for a whole function) and callee.
    pub(super) stated: Vec<([u32; 2], f64)>,
}

pub(crate) struct Observations<'s, 'a> {
    pub subject: &'s Subject<'a>,
    pub each: Vec<Observation<'s>>,
    /// The stacks, named by row, with parents first. A table's rows all hang from the root.
    pub(super) tree: NameTree,
    /// The node of each cell, and by measure its self value.
    nodes: Vec<u32>,
    values: Vec<Vec<f64>>,
    tracks: Tracks<'s>,
}

/// The buffers for one side's stored rows and stacks.
struct Scratch {
    values: Vec<Option<[f64; MOST_MEASURES]>>,
    rows: Vec<usize>,
    /// By stack: its node, which holds while `epoch` stays.
    nodes: Vec<(usize, u32)>,
    epoch: usize,
    subtrees: Subtrees,
}

impl<'s, 'a> Observations<'s, 'a> {
    pub(crate) fn new(subject: &'s Subject<'a>, batches: Vec<Batch<'s>>) -> Observations<'s, 'a> {
        let mut all = Observations {
            subject,
            each: Vec::with_capacity(batches.len()),
            tree: NameTree { nodes: vec![NameNode::default()], row_nodes: Vec::new() },
            nodes: Vec::new(),
            values: vec![Vec::new(); subject.measures.len()],
            tracks: Tracks::new(&subject.slots, subject.rows() as u32),
        };
        let mut scratches = Vec::from_iter(subject.packs.iter().map(|pack| {
            let keys = &pack.merged().raw().keys;
            Scratch {
                values: vec![None; keys.rows.len().max(subject.counters.len())],
                rows: Vec::new(),
                nodes: vec![(0, 0); keys.nodes.len()],
                epoch: 1,
                subtrees: Subtrees::new(keys.nodes.len()),
            }
        }));
        let (mut children, mut cell_of) = (HashMap::new(), Vec::new());
        for batch in batches {
            let scratch = &mut scratches[batch.side];
            all.read(batch, scratch);
            all.track(scratch);
            all.store(scratch, &mut children, &mut cell_of);
        }
        all
    }

    /// Begins an observation, and leaves its mean for each stored row in `scratch`.
    fn read(&mut self, batch: Batch<'s>, scratch: &mut Scratch) {
        let [mut totals, mut quanta] = [[0.0; MOST_MEASURES]; 2];
        let size = batch.runs.len() as f64;
        for run in batch.runs {
            let sums = self.subject.visit((batch.side, run), |row, measure, value| {
                let values = scratch.values[row].get_or_insert_with(|| {
                    scratch.rows.push(row);
                    [0.0; MOST_MEASURES]
                });
                values[measure] += value / size;
            });
            for (measure, (total, quantum)) in sums.into_iter().enumerate() {
                totals[measure] += total / size;
                quanta[measure] += quantum / (size * size);
            }
        }
        self.each.push(Observation { batch, cells: 0..0, totals, quanta, stated: Vec::new() });
    }

    /// Finds which rows the newest observation's closures or lines are.
    fn track(&mut self, scratch: &mut Scratch) {
        let (subject, at) = (self.subject, self.each.len() - 1);
        if subject.slots.is_empty() {
            return;
        }
        let (Observation { batch, totals, quanta, .. }, mut seen) =
            (&self.each[at], HashMap::new());
        let cells =
            scratch.rows.iter().map(|&row| (row, scratch.values[row].map_or(0.0, |it| it[0])));
        let whole = totals[0].abs().max(f64::MIN_POSITIVE);
        subject.by_member(batch.side, cells, &mut scratch.subtrees, |member, value| {
            if let Some(slot) = subject.slots.of(member) {
                *seen.entry(slot).or_default() += value.abs() / whole;
            }
        });
        let has_moved = self.tracks.advance(at, seen.into_iter().collect(), quanta[0] / whole);
        scratch.epoch += usize::from(has_moved);
    }

    /// Moves the newest observation's values from `scratch` onto the tree.
    fn store(
        &mut self,
        scratch: &mut Scratch,
        children: &mut HashMap<[u32; 2], u32>,
        cell_of: &mut Vec<usize>,
    ) {
        let (subject, at, start) = (self.subject, self.each.len() - 1, self.nodes.len());
        let (side, rule) = (self.each[at].batch.side, subject.rule());
        let rows = &subject.packs[side].merged().raw().keys.rows;
        for row in std::mem::take(&mut scratch.rows) {
            let values = scratch.values[row].take().unwrap_or_default();
            if let Some(edge) = rows.edge(row).filter(|_| subject.groups.is_tree()) {
                let of = |frame: FrameId| self.row(Member { side: side as u32, at: frame.0 }, at);
                if edge.callee.0 != 0 && subject.is_stated(side, edge) {
                    let rows = [edge.caller.map_or(NO_GROUP, of), of(edge.callee)];
                    self.each[at].stated.push((rows, values[0]));
                }
                continue;
            }
            let Some(node) = self.node(row, scratch, children) else { continue };
            cell_of.resize(self.tree.nodes.len(), usize::MAX);
            let cell = &mut cell_of[node as usize];
            if (start..self.nodes.len()).contains(cell) {
                let each = self.values.iter_mut().zip(values);
                each.for_each(|(all, value)| all[*cell] = combine(rule, all[*cell], value));
            } else {
                *cell = self.nodes.len();
                self.nodes.push(node);
                self.values.iter_mut().zip(values).for_each(|(all, value)| all.push(value));
            }
        }
        self.each[at].cells = start..self.nodes.len();
    }

    /// Interns a stored row of the newest observation.
    fn node(
        &mut self,
        row: usize,
        scratch: &mut Scratch,
        children: &mut HashMap<[u32; 2], u32>,
    ) -> Option<u32> {
        let (subject, at) = (self.subject, self.each.len() - 1);
        let side = self.each[at].batch.side;
        let mut child = |tree: &mut NameTree, parent, row| {
            *children.entry([parent, row]).or_insert_with(|| tree.push(parent, row))
        };
        let member = |at: u32| Member { side: side as u32, at };
        if !subject.groups.is_tree() {
            let is_counter = !subject.counters.is_empty();
            let row = if is_counter { row as u32 } else { self.row(member(row as u32), at) };
            return (row != NO_GROUP).then(|| child(&mut self.tree, 0, row));
        }
        let keys = &subject.packs[side].merged().raw().keys;
        let (mut stack, mut unknown) = (keys.rows.tree[row].0, Vec::new());
        while stack != NodeId::ROOT && scratch.nodes[stack.index()].0 != scratch.epoch {
            unknown.push(stack);
            stack = keys.nodes[stack.index()].parent;
        }
        let mut node = scratch.nodes[stack.index()].1;
        for stack in unknown.into_iter().rev() {
            let row = self.row(member(subject.groups.frame_of(side, stack).0), at);
            node = child(&mut self.tree, node, row);
            scratch.nodes[stack.index()] = (scratch.epoch, node);
        }
        Some(node)
    }

    /// The row that a frame or a table's row is in one observation.
    pub(super) fn row(&self, member: Member, observation: usize) -> u32 {
        let tracked = self.subject.slots.of(member).and_then(|it| self.tracks.row(it, observation));
        tracked.unwrap_or_else(|| self.subject.groups.of_member(member))
    }

    /// The row that stands for the code outside all functions. The others come before it.
    pub(super) fn root(&self) -> u32 {
        self.tracks.next_row
    }

    /// A row's name and place in one observation. A counter and the root have none.
    pub(crate) fn view(&self, row: u32, observation: usize) -> Option<View<'s, 'a>> {
        let groups = &self.subject.groups;
        match row as usize {
            _ if !self.subject.counters.is_empty() => None,
            id if id < groups.count() => Some(groups.view(row)),
            _ => self.tracks.member(row, observation).map(|member| groups.view_of(member)),
        }
    }

    /// Each node that an observation has, with its self value.
    pub(super) fn cells(&self, at: usize, measure: usize) -> impl Iterator<Item = (u32, f64)> {
        let range = self.each[at].cells.clone();
        self.nodes[range.clone()].iter().copied().zip(self.values[measure][range].iter().copied())
    }
}

#[inline]
pub(super) fn combine(rule: MergeRule, a: f64, b: f64) -> f64 {
    match rule {
        MergeRule::Max => a.max(b),
        MergeRule::Min => a.min(b),
        _ => a + b,
    }
}
