//! The modes whose rows are call paths: time and the heap.

use std::sync::Arc;

use hashbrown::HashMap;

use super::{Gathered, Source};
use crate::build::{Draft, LabelsId, RunBuilder, StackId};
use crate::record::runtime::{OTHER, Subsystem};
use crate::record::store::ledger::{Entry, Site};
use crate::record::store::{Registry, identified};
use crate::record::thread::OUTSIDE_ZONES;
use crate::{Frame, Label, Metric, Mode, TableBuilder, Unit};

/// The function in a heap summary of what is allocated while no zone is open.
const NO_ZONE: &str = "(no zone)";
/// The value type under which Rust's own allocations appear.
const RUST: &str = "(Rust)";

/// The call paths that some rows need, copied out of the ledgers and numbered from 1, so that
/// a profile can be built without the registry's lock.
#[derive(Default)]
struct Paths {
    numbers: HashMap<(usize, u32), usize>,
    parents_first: Vec<(usize, Site)>,
    missing: Vec<u32>,
    functions: HashMap<u32, (Arc<str>, Arc<str>, u32)>,
}

impl Paths {
    /// Copies a path of a ledger with its callers, and returns its number.
    fn copy(&mut self, (ledger, paths): (usize, &[(u32, Site)]), mut path: u32) -> usize {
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

    fn copy_functions(&mut self, registry: &Registry) {
        for (_, site) in &self.parents_first {
            if let &Site::Function(number) = site {
                self.functions.insert(number, registry.functions.all[number as usize].clone());
            }
        }
    }

    /// By number, each path's node and the name of its last step.
    fn intern(&self, run: &mut RunBuilder) -> Vec<(StackId, &str)> {
        let mut nodes = vec![(StackId::ROOT, NO_ZONE)];
        for &(parent, site) in &self.parents_first {
            let (subsystem, name, file, line) = match site {
                Site::Zone(zone) => (zone.subsystem(), zone.name(), zone.file(), zone.line()),
                Site::Function(number) => {
                    let (name, file, line) = &self.functions[&number];
                    (Subsystem::main(), &**name, &**file, *line)
                }
            };
            let frame = Frame::new(name).at(file, line).starting_at(line);
            let is_native = file.is_empty()
                && std::ptr::eq(subsystem, Subsystem::main())
                && site.key() != Site::Zone(&OTHER).key();
            let frame = run.frame(if is_native {
                identified(frame)
            } else {
                frame.in_module(subsystem.name())
            });
            nodes.push((run.call(nodes[parent].0, frame), name));
        }
        nodes
    }
}

pub fn time(Source { store, mode, cursor, problems }: Source) -> Gathered {
    let (mut paths, mut rows, mut registry) = (Paths::default(), Vec::new(), store.registry());
    cursor.read_ledgers(
        &mut registry.ledgers,
        |entry, cells| {
            let Entry::Zone { path, note } = entry else { return None };
            Some(((*path, note.clone()), super::read_time(store, cells, "a zone", problems)))
        },
        |ledger, (path, note), values| rows.push((paths.copy(ledger, path), note, values)),
    );
    paths.copy_functions(&registry);
    drop(registry);

    let metrics = [Metric::new("time", Unit::NANOSECONDS), Metric::new("count", Unit::COUNT)];
    let mut draft = Draft::with_metrics(Mode::TimeFlame, metrics)?;
    let mut run = draft.run();
    let nodes = paths.intern(&mut run);
    for (path, note, values) in rows {
        let labels = run.labels(note.as_deref().map(|text| Label::new("note", text)).as_slice());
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

pub fn heap(Source { store, mode, cursor, .. }: Source) -> Gathered {
    let less_freed = matches!(mode, Mode::HeapSummaryRetained | Mode::HeapFlameRetained);
    let mut outside = [0; 2];
    if store.is_default() {
        let now = OUTSIDE_ZONES.read_heap(less_freed);
        cursor.read_array(0, now.into_iter(), |at, change| outside[at] = change);
    }

    let (mut paths, mut rows, mut registry) =
        (Paths::default(), vec![(0, None, outside)], store.registry());
    let Registry { ledgers, value_types, .. } = &mut *registry;
    cursor.read_ledgers(
        ledgers,
        |entry, cells| match *entry {
            Entry::Heap { path, value_type } => {
                Some(((path, Some(value_type)), cells.read_heap(less_freed)))
            }
            Entry::Zone { path, .. } => Some(((path, None), cells.read_heap(less_freed))),
            _ => None,
        },
        |ledger, (path, value_type), values| {
            if values != [0, 0] {
                let name = value_type.map(|number| value_types.all[number as usize].clone());
                rows.push((paths.copy(ledger, path), name, values.map(i128::from)));
            }
        },
    );
    paths.copy_functions(&registry);
    drop(registry);

    let mut draft = Draft::standard(mode);
    let mut run = draft.run();
    let stacks = paths.intern(&mut run);
    for (path, value_type, values) in rows.into_iter().filter(|row| row.2 != [0, 0]) {
        let ((stack, zone), value_type) = (stacks[path], value_type.as_deref().unwrap_or(RUST));
        let row = if mode.is_call_tree() {
            let leaf = run.frame(Frame::value_type(value_type));
            let stack = run.call(stack, leaf);
            run.stack_row(stack, LabelsId::NONE)
        } else {
            run.table_row(if zone.is_empty() { NO_ZONE } else { zone }, value_type)
        };
        run.add_all(row, values);
    }
    Ok(draft.build()?)
}
