use std::io::{self, Write};

use hashbrown::HashMap;
use profdata_core::raw::{Dictionary, FrameId, FrameKey, Keys, StackId};
use profdata_core::{Mode, ProfileData, Unit};
use serde::Serialize;

use super::Quantity;
use crate::export::Losses;

const SCHEMA: &str = "https://www.speedscope.app/file-format-schema.json";

/// A function. speedscope draws each frame apart, so its lines must not be frames of their own.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
struct Frame<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    col: Option<u32>,
}

impl<'a> Frame<'a> {
    fn new(keys: &'a Keys, frame: &FrameKey) -> Frame<'a> {
        // Only the module tells two equal addresses apart.
        let is_address = frame.address != 0 && frame.file.0 == 0;
        let file = if is_address { keys.modules[frame.module.index()].path } else { frame.file };
        Frame {
            name: &keys.strings[frame.name],
            file: &keys.strings[file],
            line: Some(frame.start_line).filter(|&line| line != 0),
            // Beside a running line, the column is that line's.
            col: Some(frame.column).filter(|&column| column != 0 && frame.line == 0),
        }
    }
}

/// A profile's stacks as stacks of functions.
struct Functions<'a> {
    frames: Vec<Frame<'a>>,
    /// Its frames are positions in `frames`.
    stacks: Dictionary,
    samples: Vec<(StackId, i128)>,
}

impl<'a> Functions<'a> {
    fn new(keys: &'a Keys, values: &[i64]) -> Functions<'a> {
        let (mut frames, mut known) = (Vec::new(), HashMap::new());
        let functions = Vec::from_iter(keys.frames.iter().map(|frame| {
            *known.entry(Frame::new(keys, &frame)).or_insert_with_key(|&frame| {
                frames.push(frame);
                FrameId(frames.len() as u32 - 1)
            })
        }));
        let (mut stacks, mut nodes) = (Dictionary::default(), vec![StackId::ROOT]);
        for node in &keys.nodes[1..] {
            nodes.push(stacks.child(nodes[node.parent.index()], functions[node.frame.index()]));
        }
        let mut sums = vec![None; stacks.keys().nodes.len()];
        for ((node, _), &value) in keys.rows.tree.iter().zip(values) {
            *sums[nodes[node.index()].index()].get_or_insert(0) += i128::from(value);
        }
        let samples = (0..).zip(sums).filter_map(|(node, sum)| Some((StackId(node), sum?)));
        Functions { frames, stacks, samples: samples.collect() }
    }
}

/// Writes the default metric alone, because the profiles of a file add up when it is read.
pub fn write(profile: &ProfileData, out: &mut dyn Write, losses: &mut Losses) -> io::Result<()> {
    let (raw, index) = (profile.raw(), profile.default_metric_index());
    let keys = &raw.keys;
    let metric = index.map_or_else(|| Quantity::Samples.metric(), |at| raw.metrics[at].clone());
    let unit = metric.unit();
    let (quantity, unit_name, mode) = match unit.name() {
        name if unit.is_time() => (Quantity::Time, name, Mode::TimeFlame),
        name if name == Unit::BYTES.name() => (Quantity::Space, name, Mode::Stacks),
        _ => (Quantity::Samples, "none", Mode::Stacks),
    };
    let values = index.map_or(&[][..], |at| &raw.columns[at]);
    let Functions { frames, stacks, mut samples } = Functions::new(keys, values);

    losses.add_metrics(profile, |each| *each == metric);
    let is_renamed = metric.name() != quantity.metric().name();
    losses.add_if(is_renamed, &format!("the metric's name, which is {}", metric.name()));
    let has_own_unit = quantity == Quantity::Samples && unit.name() != Unit::COUNT.name();
    losses.add_if(has_own_unit, &format!("the unit, which is {unit}"));
    losses.add_if(profile.mode() != mode, &format!("the mode, which is {}", profile.mode()));
    losses.add_runs(profile);
    add_frame_losses(keys, losses);
    // speedscope refuses a file that has a negative weight.
    losses.add_if(samples.iter().any(|sample| sample.1 < 0), "the stacks with negative values");
    samples.retain(|sample| sample.1 >= 0);

    let exporter = concat!("profdata@", env!("CARGO_PKG_VERSION"));
    write!(out, r#"{{"$schema":"{SCHEMA}","exporter":"{exporter}","shared":{{"frames":"#)?;
    write_array(out, &frames, |out, frame| write_json(out, frame))?;
    write!(out, r#"}},"profiles":[{{"type":"sampled","name":"#)?;
    write_json(out, &metric.name())?;
    let total = unit.exact(samples.iter().map(|sample| sample.1).sum());
    write!(out, r#","unit":"{unit_name}","startValue":0,"endValue":{total},"samples":"#)?;
    let mut stack = Vec::new();
    write_array(out, &samples, |out, &(node, _)| {
        stack.clear();
        stack.extend(stacks.keys().frames_of(node).map(|frame| frame.0));
        stack.reverse();
        write_json(out, &stack)
    })?;
    write!(out, r#","weights":"#)?;
    write_array(out, &samples, |out, sample| write!(out, "{}", unit.exact(sample.1)))?;
    writeln!(out, "}}]}}")
}

fn add_frame_losses(keys: &Keys, losses: &mut Losses) {
    let any = |has: fn(FrameKey) -> bool| keys.frames.iter().any(has);
    losses.add_if(any(|frame| frame.line != 0), "the lines within functions");
    losses.add_if(any(|frame| frame.module.0 != 0), "modules");
    losses.add_if(any(|frame| frame.system_name.0 != 0), "the linker's names of functions");
    losses.add_if(any(|frame| frame.inlined), "which calls were inlined");
    losses.add_value_types(keys);
    losses.add_if(keys.label_sets.len() > 1, "the labels of the samples");
}

fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    Ok(serde_json::to_writer(out, value)?)
}

/// Writes each item on a line of its own.
fn write_array<T>(
    out: &mut dyn Write,
    items: impl IntoIterator<Item = T>,
    mut write_item: impl FnMut(&mut dyn Write, T) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(b"[")?;
    for (at, item) in items.into_iter().enumerate() {
        out.write_all(if at == 0 { b"\n" } else { b",\n" })?;
        write_item(out, item)?;
    }
    out.write_all(b"\n]")
}
