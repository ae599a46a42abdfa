//! Interns the keys of another profile.

use super::seen::SeenStacks;
use super::{
    BATCH, Call, Dictionary, FrameId, Keys, LabelsId, ModuleId, Node, RowId, StackId, StrId,
};

/// The entries of some keys that are to be interned. Modules and label sets always are.
struct Part<S, F, C> {
    strings: S,
    frames: F,
    /// With the frames' own ids. Each caller is one of the known stacks, or an earlier call.
    calls: C,
}

impl Dictionary {
    /// Interns all of `keys`, and returns our id for each of its rows.
    pub fn import(&mut self, keys: &Keys) -> Vec<RowId> {
        let calls = keys.nodes[1..].iter().map(|it| Call { caller: it.parent.0, frame: it.frame });
        let part = Part { strings: 0..keys.strings.count(), frames: 0..keys.frames.count(), calls };
        let mut stacks = Vec::with_capacity(keys.nodes.len());
        stacks.push(StackId::ROOT);
        self.import_part(keys, part, &mut stacks, StackId::index)
    }

    /// Like [`Dictionary::import`], but interns only what leads from the stacks that were seen
    /// before to new ones.
    pub(crate) fn import_unseen(&mut self, keys: &Keys) -> Vec<RowId> {
        const UNKNOWN: u32 = u32::MAX;
        if keys.rows.tree.is_empty() || keys.nodes.len() > SeenStacks::MOST_NODES {
            return self.import(keys);
        }
        let (fingerprints, landmarks) = (keys.stack_fingerprints(), landmarks(keys));
        // For each node, its place in `stacks`.
        let (mut stacks, mut places) = (vec![StackId::ROOT], vec![UNKNOWN; keys.nodes.len()]);
        places[0] = 0;
        let wanted = Vec::from_iter(landmarks.iter().map(|&node| fingerprints[node]));
        self.seen_stacks.find_all(&wanted, |at, stack| {
            places[landmarks[at]] = stacks.len() as u32;
            stacks.push(stack);
        });

        let (known, mut calls, mut path) = (stacks.len(), Vec::new(), Vec::new());
        let mut frames = vec![false; keys.frames.count()];
        let unseen = Vec::from_iter(landmarks.into_iter().filter(|&it| places[it] == UNKNOWN));
        for mut node in unseen.iter().copied() {
            while places[node] == UNKNOWN {
                path.push(node);
                node = keys.nodes[node].parent.index();
            }
            for node in path.drain(..).rev() {
                let Node { parent, frame } = keys.nodes[node];
                (places[node], frames[frame.index()]) = ((known + calls.len()) as u32, true);
                calls.push(Call { caller: places[parent.index()], frame });
            }
        }
        let stated = keys.rows.edges.iter().flat_map(|it| it.caller.into_iter().chain([it.callee]));
        stated.for_each(|frame| frames[frame.index()] = true);
        let frames = marked(&frames);
        let strings = marked(&strings_of(keys, &frames));
        let (strings, frames) = (strings.iter().copied(), frames.iter().copied());
        let part = Part { strings, frames, calls: calls.into_iter() };
        let rows = self.import_part(keys, part, &mut stacks, |node| places[node.index()] as usize);
        for node in unseen {
            self.seen_stacks.insert(fingerprints[node], stacks[places[node] as usize]);
        }
        rows
    }

    /// Appends the stack of each call to `stacks`, in which `place` then finds those of the rows.
    fn import_part(
        &mut self,
        keys: &Keys,
        part: Part<
            impl Iterator<Item = usize> + Clone,
            impl Iterator<Item = usize> + Clone,
            impl Iterator<Item = Call>,
        >,
        stacks: &mut Vec<StackId>,
        place: impl Fn(StackId) -> usize,
    ) -> Vec<RowId> {
        let (mut strings, mut next) =
            (vec![StrId::EMPTY; keys.strings.count()], part.strings.clone());
        in_batches(part.strings.map(|id| keys.strings.bytes(StrId(id as u32))), |batch| {
            self.strings(batch)
                .into_iter()
                .zip(&mut next)
                .for_each(|(ours, id)| strings[id] = ours);
        });
        let text = |id: StrId| strings[id.index()];
        let modules: Vec<ModuleId> =
            keys.modules.iter().map(|module| self.module(module.renumber(text))).collect();
        let (mut frames, mut next) = (vec![FrameId(0); keys.frames.count()], part.frames.clone());
        let theirs = part.frames.map(|id| keys.frames.get(FrameId(id as u32)));
        let mut ids = Vec::new();
        in_batches(theirs.map(|it| it.renumber(text, modules[it.module.index()])), |batch| {
            self.frames(batch, &mut ids);
            ids.drain(..).zip(&mut next).for_each(|(ours, id)| frames[id] = ours);
        });
        let label_sets: Vec<LabelsId> = (keys.label_sets.iter())
            .map(|set| self.label_set(&mut Vec::from_iter(set.iter().map(|l| l.renumber(text)))))
            .collect();
        let calls = part.calls.map(|call| Call { frame: frames[call.frame.index()], ..call });
        in_batches(calls, |batch| self.children(stacks, batch));

        let mut rows = Vec::with_capacity(keys.rows.len());
        rows.extend(keys.rows.table.iter().map(|key| self.table_row(key.map(text))));
        for batch in keys.rows.tree.chunks(2 * BATCH) {
            let nodes = Vec::from_iter(batch.iter().map(|row| stacks[place(row.0)]));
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

/// The nodes that have rows or several children. Only they are worth remembering: a new stack
/// nearly always leaves the known ones at such a node, or a little below.
fn landmarks(keys: &Keys) -> Vec<usize> {
    let mut are_landmarks = vec![false; keys.nodes.len()];
    keys.rows.tree.iter().for_each(|row| are_landmarks[row.0.index()] = true);
    // In preorder, only the first child directly follows its parent.
    for (id, node) in keys.nodes.iter().enumerate().skip(1) {
        are_landmarks[node.parent.index()] |= node.parent.index() + 1 != id;
    }
    are_landmarks[0] = false;
    marked(&are_landmarks)
}

/// Marks the strings of these frames, and of all modules and labels.
fn strings_of(keys: &Keys, frames: &[usize]) -> Vec<bool> {
    let mut strings = vec![false; keys.strings.count()];
    let mut mark = |id: StrId| {
        strings[id.index()] = true;
        id
    };
    for frame in frames.iter().map(|&id| keys.frames.get(FrameId(id as u32))) {
        frame.renumber(&mut mark, frame.module);
    }
    keys.modules.iter().for_each(|module| _ = module.renumber(&mut mark));
    keys.label_sets.iter().flatten().for_each(|label| _ = label.renumber(&mut mark));
    strings
}

/// The positions of the marks. Each is written and then kept or not, which needs no branch.
fn marked(marks: &[bool]) -> Vec<usize> {
    let count = marks.iter().filter(|&&is_marked| is_marked).count();
    let (mut positions, mut next) = (vec![0; count + 1], 0);
    for (at, &is_marked) in marks.iter().enumerate() {
        positions[next] = at;
        next += usize::from(is_marked);
    }
    positions.truncate(count);
    positions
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
