//! V8's CPU profiles: a call tree, and the node and time of each sample.

mod call_frame;
mod nodes;
mod timeline;

use std::io::Read;
use std::time::Duration;

pub use call_frame::{CallFrame, Function};
use nodes::Nodes;
use profdata_core::raw::LabelsId;
use profdata_core::{Metric, Mode, Unit};
use timeline::{Deltas, for_each_sample};

use crate::format::Codec;
use crate::reader::{Fault, Reader, Reading, RunBuilder};
use crate::text::Series;
use crate::text::json::{Json, head_keys};

pub const CODEC: Codec =
    Codec { reader: Reader::text("cpuprofile", recognises, read), writer: None };

fn recognises(head: &[u8]) -> bool {
    head_keys(head)
        .any(|key| matches!((key.top, key.name), (b"nodes", b"callFrame") | (b"timeDeltas", _)))
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let expansion = reading.expansion;
    let RunBuilder { dictionary, tally, .. } = reading.run(Mode::TimeFlame);
    let (mut nodes, mut start, mut end) = (None, None, None);
    let (mut samples, mut deltas) = (Series::default(), Deltas::default());
    let mut json = Json::new(text);
    json.expect(b'{')?;
    let mut samples_line = json.line();
    while let Some(key) = json.next_key()? {
        match key.as_str() {
            "nodes" => nodes = Some(Nodes::read(&mut json, dictionary, expansion)?),
            "startTime" => start = Some(nanos(&mut json)?),
            "endTime" => end = Some(nanos(&mut json)?),
            "timeDeltas" => {
                deltas = Deltas::default();
                json.each(|json| nanos(json).map(|delta| deltas.push(delta)))?;
            }
            "samples" => {
                (samples, samples_line) = (Series::default(), json.line());
                json.each(|json| json.whole().map(|id| samples.push(id)))?;
            }
            _ => json.skip()?,
        }
    }
    let nodes = json.required(nodes, "nodes")?;
    let length =
        i128::from(json.required(end, "endTime")?) - i128::from(json.required(start, "startTime")?);
    json.finish()?;
    if samples.len() != deltas.len() {
        let reason = format!("there are {} samples and {} timeDeltas", samples.len(), deltas.len());
        return Err(Fault::at_line(samples_line, reason));
    }

    tally.column(&Metric::new("time", Unit::NANOSECONDS));
    tally.column(&Metric::new("samples", Unit::COUNT));
    if let Ok(length) = length.try_into() {
        tally.metadata.set_duration(Duration::from_nanos(length));
    }
    let mut add = |id: i64, time: i128, count: u32| -> Result<(), Fault> {
        let missing = || Fault::at_line(samples_line, format!("no node has a sample's id, {id}"));
        let stack = *nodes.stacks.get(&id).ok_or_else(missing)?;
        tally.add_row(dictionary.tree_row(stack, LabelsId(0)), [time, count.into()]);
        Ok(())
    };
    for_each_sample((&samples, &deltas), length, expansion, |id, time| add(id, time, 1))?;
    // Recording the samples is optional in V8. Each node still says how often it was hit.
    if samples.len() == 0 && !nodes.hits.is_empty() {
        let mut hits_left: i128 = nodes.hits.iter().map(|&(_, hits)| i128::from(hits)).sum();
        let mut time_left = length.max(0);
        for &(id, hits) in &nodes.hits {
            let time = time_left * i128::from(hits) / hits_left;
            add(id, time, hits)?;
            (time_left, hits_left) = (time_left - time, hits_left - i128::from(hits));
        }
        reading.warn("there are no samples, so the time is shared out by hitCount");
    }
    reading.lose_if(samples.len() > 1, "the order of the samples");
    reading.lose_if(nodes.has_line_ticks, "the hits on each line");
    Ok(())
}

fn nanos(json: &mut Json) -> Result<i64, Fault> {
    json.number()?.micros_as_nanos().map_err(|reason| json.fault(reason))
}
