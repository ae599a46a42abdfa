use super::{BATCH, Call, Dictionary, Keys, LabelsId, ModuleId, RowId, StackId, StrId};

impl Dictionary {
    /// Interns all of `keys`, and returns our id for each of its rows.
    pub fn import(&mut self, keys: &Keys) -> Vec<RowId> {
        let mut strings = Vec::with_capacity(keys.strings.count());
        in_batches(keys.strings.iter().map(str::as_bytes), |it| strings.extend(self.strings(it)));
        let text = |id: StrId| strings[id.index()];
        let modules: Vec<ModuleId> =
            keys.modules.iter().map(|module| self.module(module.renumber(text))).collect();
        let renumbered =
            keys.frames.iter().map(|frame| frame.renumber(text, modules[frame.module.index()]));
        let mut frames = Vec::with_capacity(keys.frames.count());
        in_batches(renumbered, |batch| self.frames(batch, &mut frames));
        let label_sets: Vec<LabelsId> = (keys.label_sets.iter())
            .map(|set| self.label_set(&mut Vec::from_iter(set.iter().map(|l| l.renumber(text)))))
            .collect();
        let mut nodes = Vec::with_capacity(keys.nodes.len());
        nodes.push(StackId::ROOT);
        let calls = keys.nodes[1..].iter();
        let calls = calls.map(|it| Call { caller: it.parent.0, frame: frames[it.frame.index()] });
        in_batches(calls, |batch| self.children(&mut nodes, batch));

        let mut rows = Vec::with_capacity(keys.rows.len());
        rows.extend(keys.rows.table.iter().map(|key| self.table_row(key.map(text))));
        rows.extend(
            keys.rows.tree.iter().map(|(node, labels)| {
                self.tree_row(nodes[node.index()], label_sets[labels.index()])
            }),
        );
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
