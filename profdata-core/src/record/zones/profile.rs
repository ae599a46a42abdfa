use hashbrown::HashMap;

use super::Zone;
use crate::build::{Draft, RunBuilder, StackId};
use crate::record::RecordError;
use crate::record::ledger::{Cursor, Entry};
use crate::record::store::Store;
use crate::{Frame, Label, Metric, Mode, ProfileData, TableBuilder, Unit};

/// The stacks of zones that some rows need, copied out of the ledgers and numbered from 1, so that
/// a profile can be built without the registry's lock.
#[derive(Default)]
pub(in crate::record) struct Paths {
    numbers: HashMap<(usize, u32), usize>,
    parents_first: Vec<(usize, &'static Zone)>,
    missing: Vec<u32>,
}

impl Paths {
    /// Copies a path of a ledger with its callers, and returns its number.
    pub fn copy(
        &mut self,
        (ledger, paths): (usize, &[(u32, &'static Zone)]),
        mut path: u32,
    ) -> usize {
        let mut number = 0;
        while path != 0 {
            if let Some(&known) = self.numbers.get(&(ledger, path)) {
                number = known;
                break;
            }
            self.missing.push(path);
            path = paths[path as usize - 1].0;
        }
        while let Some(path) = self.missing.pop() {
            self.parents_first.push((number, paths[path as usize - 1].1));
            number = self.parents_first.len();
            self.numbers.insert((ledger, path), number);
        }
        number
    }

    /// By number, each path's node and the name of its innermost zone.
    pub fn intern(self, run: &mut RunBuilder) -> Vec<(StackId, &'static str)> {
        let mut nodes = vec![(StackId::ROOT, "")];
        for (parent, &Zone { subsystem, name, file, line }) in self.parents_first {
            let frame =
                Frame::new(name).at(file, line).starting_at(line).in_module(subsystem.name());
            let frame = run.frame(frame);
            nodes.push((run.call(nodes[parent].0, frame), name));
        }
        nodes
    }
}

pub(in crate::record) fn is_in_use(store: &Store) -> bool {
    let registry = store.registry();
    !registry.zones.named.is_empty()
        || registry.threads.ledgers.iter().any(|ledger| !ledger.paths.is_empty())
}

pub(in crate::record) fn profile(
    store: &Store,
    mode: Mode,
    cursor: &mut Cursor,
    problems: &mut Vec<RecordError>,
) -> Result<ProfileData, RecordError> {
    let (mut paths, mut rows) = (Paths::default(), Vec::new());
    cursor.read_ledgers(
        &mut store.registry().threads.ledgers,
        |entry| match entry {
            Entry::Zone { path, note, cells } => {
                Some(((path, note), cells.read(store, "a zone", problems)))
            }
            _ => None,
        },
        |ledger, (path, note), values| rows.push((paths.copy(ledger, path), note, values)),
    );

    let metrics = [Metric::new("time", Unit::NANOSECONDS), Metric::new("count", Unit::COUNT)];
    let mut draft = Draft::with_metrics(Mode::TimeFlame, metrics)?;
    let mut run = draft.run();
    let nodes = paths.intern(&mut run);
    for (path, note, values) in rows {
        let labels = run.labels(note.map(|text| Label::new("note", text)).as_slice());
        let row = run.stack_row(nodes[path].0, labels);
        run.add_all(row, values);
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
