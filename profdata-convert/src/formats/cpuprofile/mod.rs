//! V8's CPU profiles: a call tree, and the node and time of each sample.
//!
//! The tree is a list of `nodes`, with all times in microseconds. In the older layout it is nested
//! under `head`, and `startTime` and `endTime` are in seconds.

pub mod call_frame;
pub mod nested;
pub mod nodes;
mod positions;
pub mod timeline;

use std::io::Read;
use std::time::Duration;

use nodes::{Nodes, Stacks};
use profdata_core::{Metric, Mode, Unit};
use timeline::{Deltas, Total, totals};

use crate::format::Codec;
use crate::reader::{Counted, Fault, LabelsId, MetricId, Reader, Reading, RunBuilder, StackId};
use crate::text::Series;
use crate::text::json::{Json, Number, head_keys};

pub const CODEC: Codec =
    Codec { reader: Reader::text("cpuprofile", recognises, read), writer: None };

fn recognises(head: &[u8]) -> bool {
    head_keys(head).any(|key| {
        matches!(
            (key.top, key.name),
            (b"nodes", b"callFrame") | (b"timeDeltas", _) | (b"head", b"hitCount" | b"callUID")
        )
    })
}

/// Adds the metrics `time` and `samples`.
pub fn sample_metrics(run: &mut RunBuilder) -> [MetricId; 2] {
    [("time", Unit::NANOSECONDS), ("samples", Unit::COUNT)]
        .map(|(name, unit)| run.metric(&Metric::new(name, unit)))
}

/// The call tree, of either layout.
#[derive(Default)]
struct Tree {
    stacks: Stacks,
    hits: Counted<Vec<(StackId, i64)>>,
    /// An id that two nested nodes have, which matters only if there are samples.
    repeated_id: Option<i64>,
    is_nested: bool,
}

impl Tree {
    fn read_listed(json: &mut Json, run: &mut RunBuilder) -> Result<Tree, Fault> {
        let mut nodes = Nodes::default();
        json.each(|json| {
            let line = json.line();
            nodes.add_record(json.value()?, line, run).map_err(|why| Fault::at_line(line, why))
        })?;
        let stacks = nodes.stacks(run)?;
        let hits = nodes.hits.iter().map(|&(id, hits)| (stacks[id], hits.into())).collect();
        Ok(Tree { stacks, hits, ..Tree::default() })
    }

    fn read_nested(json: &mut Json, run: &mut RunBuilder) -> Result<Tree, Fault> {
        let mut tree = Tree { is_nested: true, ..Tree::default() };
        for node in nested::read(json, run, nested::Value::HitCount)? {
            if node.id.is_some_and(|id| !tree.stacks.insert(id, node.stack)) {
                tree.repeated_id = node.id;
            }
            tree.hits.extend((node.value > 0).then_some((node.stack, node.value)));
        }
        Ok(tree)
    }

    /// `startTime` or `endTime`, with its line, in nanoseconds.
    fn bound(&self, (time, line): (Number, u64)) -> Result<i128, Fault> {
        let micros = Number(time.0.shifted(if self.is_nested { 6 } else { 0 }));
        micros.micros_as_nanos().map(i128::from).map_err(|reason| Fault::at_line(line, reason))
    }
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mut run = reading.run(Mode::TimeFlame);
    let (mut tree, mut start, mut end) = (None, None, None);
    let (mut samples, mut deltas, mut timestamps) = (Series::default(), None, None);
    let mut json = Json::new(text);
    let mut samples_line = json.line();
    json.members(|json, key| {
        match key {
            "nodes" => tree = Some(Tree::read_listed(json, &mut run)?),
            "head" => tree = Some(Tree::read_nested(json, &mut run)?),
            "startTime" => start = Some((json.number()?, json.line())),
            "endTime" => end = Some((json.number()?, json.line())),
            "timeDeltas" => deltas = Some(read_deltas(json)?),
            "timestamps" => timestamps = Some(read_timestamps(json)?),
            "samples" => {
                (samples, samples_line) = (Series::default(), json.line());
                json.numbers(&mut samples, Series::extend, |samples, json| {
                    json.whole().map(|id| samples.push(id))
                })?;
            }
            _ => json.skip()?,
        }
        Ok(())
    })?;
    let tree = json.required(tree, "nodes")?;
    let end = tree.bound(json.required(end, "endTime")?)?;
    let length = end - tree.bound(json.required(start, "startTime")?)?;
    json.finish()?;

    let fault = |reason| Fault::at_line(samples_line, reason);
    let (times, times_key, end) = match (deltas, timestamps) {
        (None, Some(timestamps)) => (timestamps, "timestamps", end),
        (deltas, _) => (deltas.unwrap_or_default(), "timeDeltas", length),
    };
    let count = samples.len();
    if count != times.len() && !(tree.is_nested && times.len() == 0) {
        return Err(fault(format!("there are {count} samples and {} {times_key}", times.len())));
    }
    if let Some(id) = tree.repeated_id.filter(|_| count > 0) {
        return Err(fault(format!("two nodes have the id {id}")));
    }

    sample_metrics(&mut run);
    if let Ok(length) = length.try_into() {
        run.metadata().set_duration(Duration::from_nanos(length));
    }
    let missing = |id: i64| fault(format!("no node has a sample's id, {id}"));
    let stack = |id: i64| tree.stacks.get(id).ok_or_else(|| missing(id));
    if times.len() > 0 {
        drop(tree.hits);
        let totals = totals((&samples, &times), Some(end), tree.stacks.count(), &run)?;
        drop((samples, times));
        for Total { id, time, samples } in totals {
            let lines =
                tree.stacks.by_line(id, [time, samples.into()]).ok_or_else(|| missing(id))?;
            lines.for_each(|(stack, values)| add(&mut run, stack, values));
        }
    } else if count > 0 {
        let hits = samples.iter().map(|id| Ok((stack(id)?, 1)));
        distribute(length, count as i128, hits, &mut run)?;
        reading.warn("the samples have no timestamps, so the time is shared out evenly");
    } else if !tree.hits.is_empty() {
        // Recording the samples is optional in V8. Each node still says how often it was hit.
        let total = tree.hits.iter().map(|&(_, hits)| i128::from(hits)).sum();
        distribute(length, total, tree.hits.iter().copied().map(Ok), &mut run)?;
        reading.warn("there are no samples, so the time is shared out by hitCount");
    }
    reading.lose_if(count > 1, "the order of the samples");
    Ok(())
}

fn read_nanos(json: &mut Json) -> Result<i64, Fault> {
    json.number()?.micros_as_nanos().map_err(|reason| json.fault(reason))
}

fn read_deltas(json: &mut Json) -> Result<Deltas, Fault> {
    let mut deltas = Deltas::default();
    json.numbers(&mut deltas, Deltas::extend, |deltas, json| {
        read_nanos(json).map(|nanos| deltas.push(nanos))
    })?;
    Ok(deltas)
}

fn read_timestamps(json: &mut Json) -> Result<Deltas, Fault> {
    let mut deltas = Deltas::default();
    json.each(|json| read_nanos(json).map(|nanos| deltas.push_time(nanos)))?;
    Ok(deltas)
}

/// Divides `time` among `hits`, which add up to `hits_left`, with no remainder.
fn distribute(
    time: i128,
    mut hits_left: i128,
    hits: impl Iterator<Item = Result<(StackId, i64), Fault>>,
    run: &mut RunBuilder,
) -> Result<(), Fault> {
    let mut time_left = time.max(0);
    for hit in hits {
        let (stack, hits) = hit?;
        let time = time_left * i128::from(hits) / hits_left;
        add(run, stack, [time, hits.into()]);
        (time_left, hits_left) = (time_left - time, hits_left - i128::from(hits));
    }
    Ok(())
}

fn add(run: &mut RunBuilder, stack: StackId, time_and_samples: [i128; 2]) {
    let row = run.stack_row(stack, LabelsId::NONE);
    run.add_all(row, time_and_samples);
}
