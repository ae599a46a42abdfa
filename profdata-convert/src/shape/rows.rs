//! Says where each old row goes, for each shape of profile.

use hashbrown::HashSet;
use profdata_core::Mode;
use profdata_core::limits::MAX_INVERTED_FRAMES;
use profdata_core::raw::{NodeId, RowId, Shape, Site, Tally};

use super::Shaping;
use super::filter::{Fate, Filter};
use super::renamer::Renamer;
use crate::Error;

pub struct Shaper<'a, 'm> {
    pub shaping: &'a Shaping,
    pub renamer: Renamer<'a, 'm>,
    pub filter: Filter<'a>,
}

impl Shaper<'_, '_> {
    /// The new id of each old row that `total` has and that stays.
    pub fn rows(&mut self, mode: Mode, total: &mut Tally) -> Result<Vec<Option<RowId>>, Error> {
        let mut rows = vec![None; self.renamer.old.rows.len()];
        match mode.shape() {
            _ if mode == Mode::Counters => rows.fill(Some(self.counters_row(total))),
            Shape::Table => self.table_rows(mode, total.rows(), &mut rows),
            Shape::Coverage => self.coverage_rows(total.rows(), &mut rows),
            Shape::Tree => self.tree_rows(total.rows(), &mut rows)?,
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
        new.named_row("", "")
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
        let Shaper { renamer, filter, .. } = self;
        let mut files = HashSet::new();
        for row in present {
            let Site { file, item } = renamer.old.rows.coverage.get(row.index());
            let file = renamer.path(file);
            let fate = filter.fate(renamer.new.keys(), &[file]);
            if files.insert(file) {
                filter.count(fate);
            }
            if fate == Fate::Kept {
                let item = renamer.item(item);
                rows[row.index()] = Some(renamer.new.coverage_row(Site { file, item }));
            }
        }
    }

    fn tree_rows(&mut self, present: &[RowId], rows: &mut [Option<RowId>]) -> Result<(), Error> {
        let Shaper { shaping, renamer, filter } = self;
        let old = renamer.old;
        // These three are by old frame.
        let frames = Vec::from_iter(old.frames.iter().map(|frame| renamer.frame(frame)));
        let names = Vec::from_iter(old.frames.iter().map(|frame| renamer.name(frame.name)));
        let matches =
            Vec::from_iter(names.iter().map(|&name| filter.test(renamer.new.keys(), name)));

        // For each old stack: the new one, and whether the focus matches any of its frames.
        let mut stacks = vec![(NodeId::ROOT, shaping.focus.is_empty())];
        for node in &old.nodes[1..] {
            let ((parent, is_focused), at) = (stacks[node.parent.index()], node.frame.index());
            let stack =
                if matches[at].hide { parent } else { renamer.new.child(parent, frames[at]) };
            stacks.push((stack, is_focused || matches[at].focus));
        }

        let mut budget = MAX_INVERTED_FRAMES;
        let mut in_use = vec![false; old.nodes.len()];
        let mut label_sets = vec![None; old.label_sets.len()];
        for row in present {
            let (node, labels) = old.rows.tree[row.index()];
            let (mut stack, is_focused) = stacks[node.index()];
            if !is_focused {
                filter.fates[row.index()] = Fate::Unfocused;
                filter.unfocused += 1;
                continue;
            }
            in_use[node.index()] = true;
            if matches[old.nodes[node.index()].frame.index()].hide {
                filter.fates[row.index()] = Fate::Hidden;
            }
            if shaping.invert {
                let leaf_first = Vec::from_iter(renamer.new.keys().frames_of(stack));
                budget = budget.checked_sub(leaf_first.len()).ok_or(Error::TooLargeToInvert)?;
                let descend = |node, frame| renamer.new.child(node, frame);
                stack = leaf_first.into_iter().fold(NodeId::ROOT, descend);
            }
            let labels = *label_sets[labels.index()].get_or_insert_with(|| renamer.labels(labels));
            rows[row.index()] = Some(renamer.new.tree_row(stack, labels));
        }

        let mut hidden = HashSet::new();
        for (id, node) in old.nodes.iter().enumerate().rev() {
            in_use[node.parent.index()] |= in_use[id];
            if in_use[id] && matches[node.frame.index()].hide {
                hidden.insert(names[node.frame.index()]);
            }
        }
        filter.hidden = hidden.len();
        Ok(())
    }
}
