//! A call tree as a list. Nodes come in any order, and name their children, their parent or both.

use std::ops::Index;

use serde::Deserialize;

use super::call_frame::{CallFrame, Function};
use super::positions::Positions;
use crate::reader::{Counted, Fault, FrameKey, RunBuilder, StackId};
use crate::text::json::Whole;

/// A node as V8 writes it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record<'a> {
    id: Whole<i64>,
    #[serde(borrow)]
    call_frame: CallFrame<'a>,
    hit_count: Option<Whole<u32>>,
    children: Option<Vec<Whole<i64>>>,
    parent: Option<Whole<i64>>,
    position_ticks: Option<Vec<LineTicks>>,
}

/// How often a line of a node's function was running.
#[derive(Deserialize)]
struct LineTicks {
    line: Whole<i64>,
    ticks: Whole<u32>,
}

struct Node {
    id: i64,
    line: u64,
    function: Function,
    parent: Option<u32>,
}

struct Link {
    parent: i64,
    child: i64,
    line: u64,
}

/// The stack of each node's id.
#[derive(Default)]
pub struct Stacks {
    positions: Positions,
    stacks: Counted<Vec<StackId>>,
    /// In order: a node's position, its stack with a line on the last frame, and the line's ticks.
    lines: Counted<Vec<(u32, StackId, u32)>>,
}

impl Stacks {
    pub fn count(&self) -> usize {
        self.stacks.len()
    }

    /// False if the id has a stack already.
    pub fn insert(&mut self, id: i64, stack: StackId) -> bool {
        self.stacks.push(stack);
        self.positions.push(id)
    }

    pub fn get(&self, id: i64) -> Option<StackId> {
        Some(self.stacks[self.positions.get(id)?])
    }

    /// Shares out a node's time and samples among its lines, by their ticks. `None` if no node has
    /// the id.
    pub fn by_line(
        &self,
        id: i64,
        mut left: [i128; 2],
    ) -> Option<impl Iterator<Item = (StackId, [i128; 2])>> {
        let at = self.positions.get(id)?;
        let later = &self.lines[self.lines.partition_point(|it| (it.0 as usize) < at)..];
        let lines = &later[..later.iter().take_while(|it| it.0 as usize == at).count()];
        let lines = lines
            .iter()
            .map(|it| (it.1, i128::from(it.2)))
            .chain(lines.is_empty().then_some((self.stacks[at], 1)));
        let mut ticks_left: i128 = lines.clone().map(|line| line.1).sum();
        Some(lines.map(move |(stack, ticks)| {
            let parts =
                if ticks == ticks_left { left } else { left.map(|it| it * ticks / ticks_left) };
            (left, ticks_left) = ([left[0] - parts[0], left[1] - parts[1]], ticks_left - ticks);
            (stack, parts)
        }))
    }
}

impl Index<i64> for Stacks {
    type Output = StackId;

    fn index(&self, id: i64) -> &StackId {
        &self.stacks[self.positions.get(id).expect("the id is a node's")]
    }
}

/// The nodes read so far.
#[derive(Default)]
pub struct Nodes {
    nodes: Counted<Vec<Node>>,
    positions: Positions,
    links: Counted<Vec<Link>>,
    /// The id and the `hitCount` of each node that was hit.
    pub hits: Counted<Vec<(i64, u32)>>,
    /// A node's position, one of its lines, and the line's ticks.
    line_ticks: Counted<Vec<(u32, u32, u32)>>,
}

impl Nodes {
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// `line` is the node's line in the input.
    pub fn add_record(
        &mut self,
        record: Record,
        line: u64,
        run: &mut RunBuilder,
    ) -> Result<(), String> {
        let (id, children) = (record.id.0, record.children.unwrap_or_default());
        self.add(id, record.call_frame.intern(run), record.parent.map(|it| it.0), line)?;
        run.check_memory()?;
        self.links.extend(children.iter().map(|child| Link { parent: id, child: child.0, line }));
        self.hits.extend(record.hit_count.filter(|count| count.0 > 0).map(|count| (id, count.0)));
        let ticks = record.position_ticks.iter().flatten().filter(|it| it.ticks.0 > 0);
        let at = self.nodes.len() as u32 - 1;
        self.line_ticks.extend(ticks.map(|it| (at, it.line.0.try_into().unwrap_or(0), it.ticks.0)));
        Ok(())
    }

    pub fn add(
        &mut self,
        id: i64,
        function: Function,
        parent: Option<i64>,
        line: u64,
    ) -> Result<(), String> {
        if !self.positions.push(id) {
            return Err(format!("two nodes have the id {id}"));
        }
        self.links.extend(parent.map(|parent| Link { parent, child: id, line }));
        self.nodes.push(Node { id, line, function, parent: None });
        Ok(())
    }

    /// Makes a node that calls `(unknown)` for each id that a link or a sample has and no node has.
    /// Gives their number.
    pub fn fill_gaps(
        &mut self,
        sampled: impl Iterator<Item = i64>,
        run: &mut RunBuilder,
    ) -> Result<usize, String> {
        let known = self.nodes.len();
        let linked = Vec::from_iter(self.links.iter().flat_map(|link| [link.parent, link.child]));
        for id in linked.into_iter().chain(sampled) {
            if self.positions.get(id).is_none() {
                let unknown = Function { frame: run.named_frame("(unknown)"), is_root: false };
                self.add(id, unknown, None, 0)?;
                run.check_memory()?;
            }
        }
        Ok(self.nodes.len() - known)
    }

    /// The stack of each id.
    pub fn stacks(&mut self, run: &mut RunBuilder) -> Result<Stacks, Fault> {
        self.link()?;
        let nodes = &self.nodes;
        let (mut stacks, mut waiting) = (vec![None; nodes.len()], Vec::new());
        for first in 0..nodes.len() {
            let mut stack = StackId::ROOT;
            for at in std::iter::successors(Some(first), |&at| Some(nodes[at].parent? as usize)) {
                if let Some(known) = stacks[at] {
                    stack = known;
                    break;
                }
                if waiting.len() == nodes.len() {
                    let reason = format!("node {} is its own ancestor", nodes[at].id);
                    return Err(Fault::at_line(nodes[at].line, reason));
                }
                waiting.push(at);
            }
            while let Some(at) = waiting.pop() {
                stack = nodes[at].function.called_from(stack, run);
                stacks[at] = Some(stack);
            }
        }
        let stacks =
            Counted::<Vec<_>>::from_iter(stacks.into_iter().map(Option::unwrap_or_default));
        let lines = self.line_ticks.iter().filter(|it| stacks[it.0 as usize] != StackId::ROOT);
        let lines = Counted::from_iter(lines.map(|&(at, line, ticks)| {
            let Node { function, parent, .. } = nodes[at as usize];
            let frame = run.keyed_frame(FrameKey { line, ..run.frame_key(function.frame) });
            (at, run.call(parent.map_or(StackId::ROOT, |it| stacks[it as usize]), frame), ticks)
        }));
        Ok(Stacks { positions: std::mem::take(&mut self.positions), stacks, lines })
    }

    fn link(&mut self) -> Result<(), Fault> {
        for Link { parent, child, line } in std::mem::take(&mut self.links) {
            let find = |id: i64| {
                let missing = || Fault::at_line(line, format!("no node has the id {id}"));
                self.positions.get(id).ok_or_else(missing)
            };
            let (parent, at) = (find(parent)? as u32, find(child)?);
            if self.nodes[at].parent.replace(parent).is_some_and(|other| other != parent) {
                return Err(Fault::at_line(line, format!("node {child} has two parents")));
            }
        }
        Ok(())
    }
}
