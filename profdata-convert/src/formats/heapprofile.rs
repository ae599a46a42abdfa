//! V8's sampling heap profiles: nested nodes, each with the bytes that it still holds.

use std::io::Read;

use profdata_core::raw::{Dictionary, Held, LabelsId, NodeId};
use profdata_core::{Metric, Mode, Unit};

use super::cpuprofile::{CallFrame, Function};
use crate::format::Codec;
use crate::reader::{Fault, Reader, Reading, RunBuilder};
use crate::text::json::{Json, Number, head_keys};

pub const CODEC: Codec =
    Codec { reader: Reader::text("heapprofile", recognises, read), writer: None };

fn recognises(head: &[u8]) -> bool {
    head_keys(head).any(|key| key.top == b"head" && matches!(key.name, b"callFrame" | b"selfSize"))
}

/// A node's children may come before its own members, so stacks are made once all are read.
#[derive(Default)]
struct Node {
    parent: Option<usize>,
    function: Option<Function>,
    size: Option<i64>,
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let RunBuilder { dictionary, tally, .. } = reading.run(Mode::HeapFlameRetained);
    let space = tally.column(&Metric::new("space", Unit::BYTES));
    let (mut nodes, mut has_samples) = (None, false);
    let mut json = Json::new(text);
    json.expect(b'{')?;
    while let Some(key) = json.next_key()? {
        has_samples |= key == "samples";
        match key.as_str() {
            "head" => nodes = Some(read_tree(&mut json, dictionary)?),
            _ => json.skip()?,
        }
    }
    let nodes = json.required(nodes, "head")?;
    json.finish()?;

    let mut stacks = Vec::with_capacity(nodes.len());
    for node in nodes {
        let caller = node.parent.map_or(NodeId::ROOT, |parent| stacks[parent]);
        let stack = node.function.map_or(caller, |each| each.called_from(caller, dictionary));
        stacks.push(stack);
        if let Some(size) = node.size.filter(|&size| size != 0) {
            tally.add(dictionary.tree_row(stack, LabelsId(0)), space, size);
        }
    }
    reading.lose_if(has_samples, "the sizes of single allocations");
    reading.end_run(Mode::HeapFlameRetained)
}

/// The nodes, parents first.
fn read_tree(json: &mut Json, dictionary: &mut Dictionary) -> Result<Vec<Node>, Fault> {
    let (mut nodes, mut current, mut held) = (vec![Node::default()], 0, Held::default());
    json.expect(b'{')?;
    loop {
        let node = &mut nodes[current];
        let mut in_children = false;
        match json.next_key()?.as_deref() {
            Some("callFrame") => {
                node.function = Some(json.value::<CallFrame>()?.intern(dictionary))
            }
            Some("selfSize") => {
                let size = json.value::<Number>()?.0.rounded().and_then(|all| all.try_into().ok());
                node.size = Some(size.ok_or_else(|| json.fault("the size is too large"))?);
            }
            Some("children") => {
                json.expect(b'[')?;
                in_children = true;
            }
            Some(_) => json.skip()?,
            None => {
                json.required(node.function, "callFrame")?;
                json.required(node.size, "selfSize")?;
                let Some(parent) = node.parent else { return Ok(nodes) };
                (current, in_children) = (parent, true);
            }
        }
        if in_children && json.next_item()? {
            json.expect(b'{')?;
            // Its stack and its row will take about as much again.
            held.add(2 * size_of::<Node>());
            nodes.push(Node { parent: Some(current), ..Node::default() });
            current = nodes.len() - 1;
        }
    }
}
