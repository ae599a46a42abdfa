use std::io::{self, Write};

use profdata_core::raw::{FrameKey, Keys, NameTree, StackId, StrId};
use profdata_core::{ProfileData, Unit, printable};

use super::BEFORE_AND_AFTER;
use super::places::{self, Located};
use crate::export::Losses;

pub fn write(profile: &ProfileData, out: &mut dyn Write, losses: &mut Losses) -> io::Result<()> {
    let metrics: Vec<usize> = match BEFORE_AND_AFTER.map(|name| profile.metric_index(name)) {
        [Some(before), Some(after)] => vec![before, after],
        _ => profile.default_metric_index().into_iter().collect(),
    };
    let written = || metrics.iter().map(|&at| &profile.metrics()[at]);
    losses.add_metrics(profile, |metric| written().any(|each| each == metric));
    for unit in written().map(|metric| metric.unit()) {
        losses.add_if(unit.name() != Unit::COUNT.name(), &format!("the unit, which is {unit}"));
    }
    losses.add_value_types(&profile.raw().keys);
    write_stacks(profile, &metrics, Unit::exact, out, losses)
}

/// Writes a line for each path of names, with these metrics' values spelled by `spell`.
pub fn write_stacks(
    profile: &ProfileData,
    metrics: &[usize],
    spell: impl Fn(&Unit, i128) -> String,
    out: &mut dyn Write,
    losses: &mut Losses,
) -> io::Result<()> {
    losses.add_runs(profile);
    let raw = profile.raw();
    let has_second_view = (0..raw.keys.rows.table.len()).any(|row| !raw.counts_in_total(row));
    losses.add_if(has_second_view, "the rows by type alone");
    let keys = &*raw.keys;
    let spelled = Vec::from_iter(keys.frames.iter().map(|frame| spelled_place(frame, keys)));
    losses.add_frame_details(profile, |frame| spelled[frame].is_some());
    let text = |node: StackId| {
        spelled[keys.nodes[node.index()].frame.index()].unwrap_or(keys.name_of(node)).0
    };
    let tree = if raw.mode.is_call_tree() {
        NameTree::of_stacks(keys, text, false)
    } else {
        NameTree::of(raw)
    };
    let columns: Vec<_> =
        metrics.iter().map(|&metric| Vec::from_iter(tree.self_values(raw, metric))).collect();
    let names: Vec<String> = raw.keys.strings.iter().map(frame_text).collect();
    let is_respelled = |name: u32| names[name as usize] != raw.keys.strings[StrId(name)];
    losses.add_if(
        tree.nodes.iter().any(|node| is_respelled(node.name)),
        "the spelling of names with `;` (written as `:`), control characters or a leading `#`",
    );

    let mut line = String::new();
    let mut ends = vec![0];
    let mut visited = 0;
    for (at, &(node, _)) in columns.first().into_iter().flatten().enumerate() {
        for passed in &tree.nodes[visited + 1..=node as usize] {
            ends.truncate(passed.depth as usize);
            line.truncate(ends[ends.len() - 1]);
            line.push_str(if passed.depth > 1 { ";" } else { "" });
            line.push_str(&names[passed.name as usize]);
            ends.push(line.len());
        }
        visited = node as usize;
        out.write_all(line.as_bytes())?;
        for (column, &metric) in columns.iter().zip(metrics) {
            write!(out, " {}", spell(raw.metrics[metric].unit(), column[at].1))?;
        }
        out.write_all(b"\n")?;
    }
    Ok(())
}

/// The text that a frame's place was read from, unless it was renamed or moved since.
fn spelled_place(frame: FrameKey, keys: &Keys) -> Option<StrId> {
    let [text, name, file] =
        [frame.system_name, frame.name, frame.file].map(|id| &keys.strings[id]);
    (places::parse(text)? == Located { name, file, line: frame.line }).then_some(frame.system_name)
}

/// A name that stays one frame, and cannot make its line a comment.
fn frame_text(name: &str) -> String {
    let text = printable(name).replace(';', ":");
    if text == "#" || text.starts_with("# ") { format!("_{text}") } else { text }
}
