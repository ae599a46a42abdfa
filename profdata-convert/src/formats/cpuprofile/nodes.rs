//! A call tree as a list. Nodes come in any order, and name their children, their parent or both.

use std::ops::Index;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::call_frame::{CallFrame, Function};
use super::positions::Positions;
use crate::reader::{Counted, Fault, RunBuilder, StackId};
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
    position_ticks: Option<IgnoredAny>,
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
    pub has_line_ticks: bool,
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
        self.has_line_ticks |= record.position_ticks.is_some();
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
        let stacks = stacks.into_iter().map(|stack| stack.unwrap_or(StackId::ROOT));
        Ok(Stacks { positions: std::mem::take(&mut self.positions), stacks: stacks.collect() })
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
