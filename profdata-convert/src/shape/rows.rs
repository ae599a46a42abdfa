//! Says where each old row goes, for each shape of profile.

use hashbrown::{HashMap, HashSet};
use profdata_core::Mode;
use profdata_core::limits::MAX_INVERTED_FRAMES;
use profdata_core::raw::{
    Edge, Fact, Item, Keys, Located, RowId, Shape, Site, StackId, StrId, Tally,
};

use super::filter::{Fate, Filter, Matches};
use super::renamer::Renamer;
use super::{Shaping, located, split};
use crate::Error;

pub struct Shaper<'a, 'm> {
    pub shaping: &'a Shaping,
    pub located: &'a HashMap<StrId, Located>,
    pub renamer: Renamer<'a, 'm>,
    pub filter: Filter<'a>,
    /// How many root frames the split made.
    pub roots: usize,
}

impl Shaper<'_, '_> {
    /// The new id of each old row that `total` has and that stays.
    pub fn rows(&mut self, mode: Mode, total: &mut Tally) -> Result<Vec<Option<RowId>>, Error> {
        let mut rows = vec![None; self.renamer.old.rows.len()];
        match mode.shape() {
            _ if mode.metrics_are_rows() => rows.fill(Some(self.counters_row(total))),
            Shape::Table => self.table_rows(mode, total.rows(), &mut rows),
            Shape::Coverage => self.coverage_rows(total.rows(), &mut rows),
            Shape::Tree => {
                let edge_of = self.renamer.old.edge_finder();
                let stacks = total.rows().iter().copied().filter(|&row| edge_of(row).is_none());
                self.tree_rows(&Vec::from_iter(stacks), &mut rows)?;
                for &row in total.rows() {
                    let Some(edge) = edge_of(row) else { continue };
                    rows[row.index()] = self.edge_row(edge);
                }
            }
        }
        Ok(rows)
    }

    /// Counters are the columns of a single row.
    fn counters_row(&mut self, total: &mut Tally) -> RowId {
        let (new, filter) = (&mut self.renamer.new, &mut self.filter);
        total.retain_columns(|metric| {
            let names = [metric.name(), metric.group()].map(|text| new.string(text));
            let fate = filter.fate(new.keys(), &names);
            filter.count(fate);
            fate == Fate::Kept
        });
        new.table_row([StrId::EMPTY; 2])
    }

    fn table_rows(&mut self, mode: Mode, present: &[RowId], rows: &mut [Option<RowId>]) {
        let Shaper { renamer, filter, .. } = self;
        for row in present {
            let [first, second] = renamer.old.rows.table[row.index()];
            let first =
                if mode == Mode::Statement { renamer.path(first) } else { renamer.name(first) };
            let key = [first, renamer.name(second)];
            let fate = filter.fate(renamer.new.keys(), &key);
            filter.fates[row.index()] = fate;
            filter.count(fate);
            rows[row.index()] = (fate == Fate::Kept).then(|| renamer.new.table_row(key));
        }
    }

    fn coverage_rows(&mut self, present: &[RowId], rows: &mut [Option<RowId>]) {
        let Shaper { renamer, filter, located, .. } = self;
        let (mut files, mut counted) = (HashMap::new(), HashSet::new());
        for row in present {
            let Site { file, item } = renamer.old.rows.coverage.get(row.index());
            let (file, fate, located) = *files.entry(file).or_insert_with(|| {
                let located = located.get(&file);
                let (file, spellings) =
                    renamer.source_file(file, located.and_then(|it| it.path.as_deref()));
                let fate = filter.fate(renamer.new.keys(), &spellings);
                if counted.insert(spellings[1]) {
                    filter.count(fate);
                }
                (file, fate, located)
            });
            if fate == Fate::Kept
                && !located.is_some_and(|it| it.is_excluded || located::excludes(it, item))
            {
                let mut item = renamer.item(item);
                if let Item::Fact { fact: Fact::Root | Fact::Module, text, .. } = &mut item
                    && located.is_some_and(|it| it.path.is_some())
                {
                    *text = renamer.new.string(".");
                }
                rows[row.index()] = Some(renamer.new.coverage_row_near(Site { file, item }, 0));
            }
        }
    }

    /// A stated value is dropped if the shaping makes it wrong, and reports then use the stacks.
    fn edge_row(&mut self, Edge { caller, callee, labels }: Edge) -> Option<RowId> {
        let Shaping { focus, ignore, hide, invert, renames, split, .. } = self.shaping;
        let keeps_functions = focus.is_empty() && ignore.is_empty() && renames.is_empty();
        let keeps_calls = hide.is_empty() && split.is_empty() && !invert;
        if !keeps_functions || caller.is_some() && !keeps_calls {
            return None;
        }
        let renamer = &mut self.renamer;
        let mut frame = |old| renamer.frame(renamer.old.frames.get(old));
        let (caller, callee) = (caller.map(&mut frame), frame(callee));
        let labels = renamer.labels(labels);
        Some(renamer.new.edge_row(Edge { caller, callee, labels }))
    }

    fn tree_rows(&mut self, present: &[RowId], rows: &mut [Option<RowId>]) -> Result<(), Error> {
        let Shaper { shaping, renamer, filter, roots, .. } = self;
        let old = renamer.old;
        // The dictionary also holds stacks that were not selected, which must not count as matches.
        let is_present = with_callers(old, present.iter().copied());

        // For each old frame: the new frame, and the patterns that match it.
        let mut frames = vec![None; old.frames.iter().count()];
        // For each old stack: the new stack, and the patterns that match any of its frames. `hide`
        // is about the leaf frame alone.
        let mut stacks = vec![(StackId::ROOT, Matches::default()); old.nodes.len()];
        for (id, node) in old.nodes.iter().enumerate().skip(1).filter(|(id, _)| is_present[*id]) {
            let (frame, own) = *frames[node.frame.index()].get_or_insert_with(|| {
                let frame = renamer.frame(old.frames.get(node.frame));
                let new = renamer.new.keys();
                (frame, filter.test_frame(new, new.frames.get(frame)))
            });
            let (parent, above) = stacks[node.parent.index()];
            let stack = if own.hide { parent } else { renamer.new.child(parent, frame) };
            stacks[id] = (stack, Matches { hide: own.hide, ..above | own });
        }

        let (mut budget, mut grafts) = (MAX_INVERTED_FRAMES, split::Grafts::default());
        // By old label set: the new one, and the root of its stacks.
        let mut label_sets = vec![None; old.label_sets.len()];
        for row in present {
            let (node, labels) = old.rows.tree[row.index()];
            let (mut stack, matches) = stacks[node.index()];
            let fate = filter.fate_of(matches);
            filter.fates[row.index()] = fate;
            if let Fate::Unfocused | Fate::Ignored = fate {
                filter.count(fate);
                continue;
            }
            let (labels, root) = *label_sets[labels.index()].get_or_insert_with(|| {
                (renamer.labels(labels), split::root(&shaping.split, old, labels, &mut renamer.new))
            });
            if shaping.invert {
                let leaf_first = Vec::from_iter(renamer.new.keys().frames_of(stack));
                budget = budget.checked_sub(leaf_first.len()).ok_or(Error::TooLargeToInvert)?;
                let descend = |node, frame| renamer.new.child(node, frame);
                stack = leaf_first.into_iter().fold(root, descend);
            } else if root != StackId::ROOT {
                stack = grafts.under(root, stack, &mut renamer.new);
            }
            rows[row.index()] = Some(renamer.new.tree_row(stack, labels));
        }
        let made = label_sets.iter().flatten().map(|(_, root)| *root);
        *roots = HashSet::<StackId>::from_iter(made.filter(|root| *root != StackId::ROOT)).len();

        let kept = present.iter().copied().filter(|row| rows[row.index()].is_some());
        let in_use = with_callers(old, kept).into_iter().enumerate();
        let hidden = in_use.filter(|&(id, is_used)| is_used && stacks[id].1.hide);
        let names = hidden.map(|(id, _)| renamer.name(old.name_of(StackId(id as u32))));
        filter.counts[Fate::Hidden as usize] = HashSet::<StrId>::from_iter(names).len();
        Ok(())
    }
}

/// For each node, whether it is in the stack of one of the rows.
fn with_callers(keys: &Keys, rows: impl Iterator<Item = RowId>) -> Vec<bool> {
    let mut marks = vec![false; keys.nodes.len()];
    rows.for_each(|row| marks[keys.rows.tree[row.index()].0.index()] = true);
    for (id, node) in keys.nodes.iter().enumerate().rev() {
        marks[node.parent.index()] |= marks[id];
    }
    marks
}
