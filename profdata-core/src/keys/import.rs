//! Interns the keys of another profile.

use super::{BATCH, Call, Dictionary, FrameId, Keys, LabelsId, ModuleId, RowId, StackId, StrId};

impl Dictionary {
    /// Interns all of `keys`, and returns our id for each of its rows.
    pub fn import(&mut self, keys: &Keys) -> Vec<RowId> {
        self.import_under(keys, &mut vec![StackId::ROOT])
    }

    /// Like [`Dictionary::import`], where the ids of stacks in `keys` are indexes into `stacks`. The
    /// stack of each node but the root is appended to that.
    pub(super) fn import_under(&mut self, keys: &Keys, stacks: &mut Vec<StackId>) -> Vec<RowId> {
        let mut strings = Vec::with_capacity(keys.strings.count());
        let texts = (0..keys.strings.count() as u32).map(|id| keys.strings.bytes(StrId(id)));
        in_batches(texts, |batch| strings.extend(self.strings(batch)));
        let text = |id: StrId| strings[id.index()];
        let modules: Vec<ModuleId> =
            keys.modules.iter().map(|module| self.module(module.renumber(text))).collect();
        let mut frames: Vec<FrameId> = Vec::with_capacity(keys.frames.count());
        let theirs = keys.frames.iter().map(|it| it.renumber(text, modules[it.module.index()]));
        in_batches(theirs, |batch| self.frames(batch, &mut frames));
        let label_sets: Vec<LabelsId> = (keys.label_sets.iter())
            .map(|set| self.label_set(&mut Vec::from_iter(set.iter().map(|l| l.renumber(text)))))
            .collect();
        stacks.reserve_exact(keys.nodes.len() - 1);
        let calls = keys.nodes[1..].iter();
        let calls = calls.map(|it| Call { caller: it.parent.0, frame: frames[it.frame.index()] });
        in_batches(calls, |batch| self.children(stacks, batch));

        let mut rows = Vec::with_capacity(keys.rows.len());
        rows.extend(keys.rows.table.iter().map(|key| self.table_row(key.map(text))));
        for batch in keys.rows.tree.chunks(2 * BATCH) {
            let nodes = Vec::from_iter(batch.iter().map(|row| stacks[row.0.index()]));
            rows.extend(self.tree_rows(&nodes, |at| label_sets[batch[at].1.index()]));
        }
        rows.extend(keys.rows.edges.iter().map(|edge| {
            self.edge_row(edge.renumber(|id| frames[id.index()], |id| label_sets[id.index()]))
        }));
        for site in keys.rows.coverage.iter() {
            // A branch's second row is found by its first.
            let expected = rows.last().map_or(0, |row| row.index());
            rows.push(self.coverage_row_near(site.renumber(text), expected));
        }
        rows
    }
}

fn in_batches<T>(mut items: impl Iterator<Item = T>, mut visit: impl FnMut(&[T])) {
    let mut batch = Vec::new();
    loop {
        batch.clear();
        batch.extend(items.by_ref().take(2 * BATCH));
        if batch.is_empty() {
            return;
        }
        visit(&batch);
    }
}
