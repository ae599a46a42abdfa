use hashbrown::HashMap;
use profdata_core::raw::{Dictionary, Held, NodeId};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{CallFrame, Function};
use crate::load::Expansion;
use crate::reader::Fault;
use crate::text::json::{Json, Whole};

// About what a node and a link take until the stacks are made, the stacks included.
const NODE_BYTES: usize = 160;
const LINK_BYTES: usize = 32;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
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
    parent: Option<usize>,
}

/// A profile's call tree. Nodes come in any order, and name their children, their parent or both.
pub struct Nodes {
    pub stacks: HashMap<i64, NodeId>,
    pub hits: Vec<(i64, u32)>,
    pub has_line_ticks: bool,
}

impl Nodes {
    pub fn read(
        json: &mut Json,
        dictionary: &mut Dictionary,
        expansion: &Expansion,
    ) -> Result<Nodes, Fault> {
        let (mut links, mut hits, mut has_line_ticks) = (Vec::new(), Vec::new(), false);
        let (mut nodes, mut positions, mut held) = (Vec::new(), HashMap::new(), Held::default());
        json.each(|json| {
            let line = json.line();
            let record: Record = json.value()?;
            let id = record.id.0;
            if positions.insert(id, positions.len()).is_some() {
                return Err(Fault::at_line(line, format!("two nodes have the id {id}")));
            }
            held.add(NODE_BYTES + LINK_BYTES * record.children.as_ref().map_or(0, Vec::len));
            expansion.check().map_err(|reason| Fault::at_line(line, reason))?;
            links.extend(record.children.into_iter().flatten().map(|child| (id, child.0, line)));
            links.extend(record.parent.map(|parent| (parent.0, id, line)));
            hits.extend(record.hit_count.filter(|count| count.0 > 0).map(|count| (id, count.0)));
            has_line_ticks |= record.position_ticks.is_some();
            nodes.push(Node {
                id,
                line,
                function: record.call_frame.intern(dictionary),
                parent: None,
            });
            Ok(())
        })?;
        for (parent, child, line) in links {
            let find = |id: i64| {
                let missing = || Fault::at_line(line, format!("no node has the id {id}"));
                positions.get(&id).copied().ok_or_else(missing)
            };
            let parent = find(parent)?;
            if nodes[find(child)?].parent.replace(parent).is_some_and(|other| other != parent) {
                return Err(Fault::at_line(line, format!("node {child} has two parents")));
            }
        }
        Ok(Nodes { stacks: stacks(&nodes, dictionary)?, hits, has_line_ticks })
    }
}

fn stacks(nodes: &[Node], dictionary: &mut Dictionary) -> Result<HashMap<i64, NodeId>, Fault> {
    let mut stacks = HashMap::with_capacity(nodes.len());
    let mut waiting = Vec::new();
    for first in nodes {
        let mut stack = NodeId::ROOT;
        for node in std::iter::successors(Some(first), |node| Some(&nodes[node.parent?])) {
            if let Some(&known) = stacks.get(&node.id) {
                stack = known;
                break;
            }
            if waiting.len() == nodes.len() {
                let reason = format!("node {} is its own ancestor", node.id);
                return Err(Fault::at_line(node.line, reason));
            }
            waiting.push(node);
        }
        while let Some(node) = waiting.pop() {
            stack = node.function.called_from(stack, dictionary);
            stacks.insert(node.id, stack);
        }
    }
    Ok(stacks)
}
