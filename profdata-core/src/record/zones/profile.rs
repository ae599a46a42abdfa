use super::Zone;
use crate::build::Draft;
use crate::keys::{LabelsId, NodeId};
use crate::record::RecordError;
use crate::record::clock::clock;
use crate::record::registry::registry;
use crate::record::thread::Entry;
use crate::{Frame, Label, Metric, Mode, ProfileData, TableBuilder, Unit};

/// One thread's stacks of zones as nodes of a draft.
pub(in crate::record) struct Paths(Vec<(NodeId, &'static str)>);

impl Paths {
    pub fn of(ledger: &[Entry], draft: &mut Draft) -> Paths {
        let mut paths = vec![(NodeId::ROOT, "")];
        for entry in ledger {
            if let Entry::Path { parent, zone: &Zone { subsystem, name, file, line }, .. } = *entry
            {
                let frame =
                    Frame::new(name).at(file, line).starting_at(line).in_module(subsystem.name());
                let frame = frame.intern(&mut draft.dictionary);
                paths.push((draft.dictionary.child(paths[parent as usize].0, frame), name));
            }
        }
        Paths(paths)
    }

    /// The path's node, and the name of its innermost zone.
    pub fn get(&self, path: u32) -> (NodeId, &'static str) {
        self.0[path as usize]
    }
}

pub(in crate::record) fn is_in_use() -> bool {
    let registry = registry();
    let mut entries = registry.threads.ledgers.iter().flatten();
    !registry.zones.named.is_empty() || entries.any(|entry| matches!(entry, Entry::Path { .. }))
}

pub(in crate::record) fn profile(
    mode: Mode,
    _: &mut Vec<RecordError>,
) -> Result<ProfileData, RecordError> {
    let metrics = [Metric::new("time", Unit::NANOSECONDS), Metric::new("count", Unit::COUNT)];
    let mut draft = Draft::with_metrics(Mode::TimeFlame, metrics)?;
    let ledgers = registry().threads.ledgers.clone();
    for ledger in &ledgers {
        let paths = Paths::of(ledger, &mut draft);
        let mut last_path = 0;
        for entry in ledger {
            let (path, labels, cells) = match *entry {
                Entry::Path { cells, .. } => {
                    last_path += 1;
                    (last_path, LabelsId(0), cells)
                }
                Entry::Note { path, text, cells } => {
                    let label = Label::new("note", text).intern(&mut draft.dictionary);
                    (path, draft.dictionary.label_set(&mut [label]), cells)
                }
                _ => continue,
            };
            let row = draft.dictionary.tree_row(paths.get(path).0, labels);
            draft.tally.add_row(row, [clock().nanoseconds(cells.ticks.get()), cells.count.get()]);
        }
    }
    let flame = draft.build()?;
    let Some(tree) = flame.as_tree().filter(|_| mode == Mode::TimeSummary) else {
        return Ok(flame);
    };

    let mut summary = TableBuilder::new(mode)?;
    for zone in tree.functions() {
        let values = [zone.self_values()[0], zone.inclusive_values()[0], zone.self_values()[1]];
        summary.add([zone.name()], values.map(|value| value.try_into().unwrap_or(i64::MAX)))?;
    }
    Ok(summary.build()?)
}
