//! V8's sampling heap profiles: nested nodes, each with the bytes that it still holds.

use std::io::Read;

use profdata_core::{Metric, Mode, Unit};

use super::cpuprofile::nested;
use crate::format::Codec;
use crate::reader::{Fault, LabelsId, Reader, Reading};
use crate::text::json::{Json, head_keys};

pub const CODEC: Codec =
    Codec { reader: Reader::text("heapprofile", recognises, read), writer: None };

/// An older CPU profile has a `head` too, but its reader is tried first and finds its `hitCount`.
fn recognises(head: &[u8]) -> bool {
    head_keys(head).any(|key| key.top == b"head" && matches!(key.name, b"callFrame" | b"selfSize"))
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mut run = reading.run(Mode::HeapFlameRetained);
    let space = run.metric(&Metric::new("space", Unit::BYTES));
    let (mut nodes, mut has_samples) = (None, false);
    let mut json = Json::new(text);
    json.members(|json, key| {
        has_samples |= key == "samples";
        match key {
            "head" => nodes = Some(nested::read(json, &mut run, nested::Value::SelfSize)?),
            _ => json.skip()?,
        }
        Ok(())
    })?;
    let nodes = json.required(nodes, "head")?;
    json.finish()?;

    for node in nodes.iter().filter(|node| node.value != 0) {
        let row = run.stack_row(node.stack, LabelsId::NONE);
        run.add(row, space, node.value);
    }
    reading.lose_if(has_samples, "the sizes of single allocations");
    Ok(())
}
