//! V8's CPU profiles: a call tree, and the node and time of each sample.

mod call_frame;
mod nodes;

use std::io::Read;
use std::time::Duration;

pub use call_frame::{CallFrame, Function};
use nodes::Nodes;
use profdata_core::raw::LabelsId;
use profdata_core::{Metric, Mode, Unit};

use crate::error::Fault;
use crate::format::{Codec, Reader};
use crate::load::Reading;
use crate::text::json::{Json, Number, Whole, head_keys};

pub const CODEC: Codec = Codec { recognises, reader: Reader::Text(read), writer: None };

fn recognises(head: &[u8]) -> bool {
    head_keys(head)
        .any(|key| matches!((key.top, key.name), (b"nodes", b"callFrame") | (b"timeDeltas", _)))
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let (dictionary, tally) = reading.input.begin_run(Mode::TimeFlame);
    let (mut nodes, mut start, mut end) = (None, None, None);
    let (mut samples, mut deltas) = (Vec::new(), Vec::new());
    let mut json = Json::new(text);
    json.expect(b'{')?;
    let mut samples_line = json.line();
    while let Some(key) = json.next_key()? {
        match key.as_str() {
            "nodes" => nodes = Some(Nodes::read(&mut json, dictionary)?),
            "startTime" => start = Some(nanos(&mut json)?),
            "endTime" => end = Some(nanos(&mut json)?),
            "timeDeltas" => deltas = json.list(nanos)?,
            "samples" => {
                samples_line = json.line();
                samples = json.list(|json| Ok(json.value::<Whole<i64>>()?.0))?;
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
    let timeline = in_time_order(&samples, &deltas);
    for (at, &(time, id)) in timeline.iter().enumerate() {
        let until = timeline.get(at + 1).map_or(length.max(time), |next| next.0);
        add(id, until - time, 1)?;
    }
    // Recording the samples is optional in V8. Each node still says how often it was hit.
    if samples.is_empty() && !nodes.hits.is_empty() {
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
    Ok(reading.input.end_run(Mode::TimeFlame)?)
}

fn nanos(json: &mut Json) -> Result<i64, Fault> {
    json.value::<Number>()?.micros_as_nanos().map_err(|reason| json.fault(reason))
}

/// Each sample's time since the start, and its node. A delta may be negative.
fn in_time_order(samples: &[i64], deltas: &[i64]) -> Vec<(i128, i64)> {
    let times = deltas.iter().scan(0, |clock, &delta| {
        *clock += i128::from(delta);
        Some(*clock)
    });
    let mut timeline: Vec<_> = times.zip(samples.iter().copied()).collect();
    timeline.sort_by_key(|&(time, _)| time);
    timeline
}
