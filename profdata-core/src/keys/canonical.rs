//! Puts keys in the one order that depends on their content alone. This is why a merge gives
//! the same bytes for any order, grouping or number of threads.

use super::{
    FrameId, Keys, LabelKey, LabelsId, ModuleId, Node, NodeId, RowId, Rows, StrId, Strings,
};
use crate::mode::Shape;

/// Which entries of each table some rows refer to.
struct Used {
    strings: Vec<bool>,
    modules: Vec<bool>,
    frames: Vec<bool>,
    nodes: Vec<bool>,
    label_sets: Vec<bool>,
}

impl Keys {
    /// The canonical keys of `rows`, and the place of each of `rows` in them.
    pub(crate) fn canonical(&self, shape: Shape, rows: &[RowId]) -> (Keys, Vec<u32>) {
        let used = self.used_by(shape, rows);

        let (texts, string_ids) = sorted(&used.strings, |id| &self.strings[StrId(id as u32)]);
        let mut strings = Strings::default();
        for text in &texts[1..] {
            strings.push(text);
        }
        let text = |id: StrId| StrId(string_ids[id.index()]);

        let (modules, module_ids) = sorted(&used.modules, |id| self.modules[id].renumber(text));
        let (frames, frame_ids) = sorted(&used.frames, |id| {
            let frame = self.frames[id];
            frame.renumber(text, ModuleId(module_ids[frame.module.index()]))
        });
        let (label_sets, label_ids) = sorted(&used.label_sets, |id| {
            let mut set: Box<[LabelKey]> =
                self.label_sets[id].iter().map(|label| label.renumber(text)).collect();
            set.sort_unstable();
            set
        });
        let (nodes, node_ids) = preorder(&self.nodes, &used.nodes, &frame_ids);

        let (all, old) = (vec![true; rows.len()], &self.rows);
        let mut new = Rows::default();
        let places;
        match shape {
            Shape::Table => {
                (new.table, places) = sorted(&all, |at| old.table[rows[at].index()].map(text));
            }
            Shape::Tree => {
                (new.tree, places) = sorted(&all, |at| {
                    let (node, labels) = old.tree[rows[at].index()];
                    (NodeId(node_ids[node.index()]), LabelsId(label_ids[labels.index()]))
                });
            }
            Shape::Coverage => {
                (new.coverage, places) =
                    sorted(&all, |at| old.coverage[rows[at].index()].renumber(text));
            }
        }
        (Keys { strings, modules, frames, nodes, label_sets, rows: new }, places)
    }

    fn used_by(&self, shape: Shape, rows: &[RowId]) -> Used {
        let only_first = |len: usize| (0..len).map(|id| id == 0).collect::<Vec<bool>>();
        let mut strings = only_first(self.strings.count());
        let mut modules = only_first(self.modules.len());
        let mut frames = only_first(self.frames.len());
        let mut nodes = only_first(self.nodes.len());
        let mut label_sets = only_first(self.label_sets.len());
        let mut mark = |id: StrId| {
            strings[id.index()] = true;
            id
        };

        for row in rows {
            match shape {
                Shape::Table => _ = self.rows.table[row.index()].map(&mut mark),
                Shape::Coverage => _ = self.rows.coverage[row.index()].renumber(&mut mark),
                Shape::Tree => {
                    let (node, labels) = self.rows.tree[row.index()];
                    nodes[node.index()] = true;
                    label_sets[labels.index()] = true;
                }
            }
        }
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if nodes[id] {
                nodes[node.parent.index()] = true;
                frames[node.frame.index()] = true;
            }
        }
        for frame in marked(&frames).map(|id| self.frames[id]) {
            modules[frame.renumber(&mut mark, frame.module).module.index()] = true;
        }
        for id in marked(&modules) {
            self.modules[id].renumber(&mut mark);
        }
        for label in marked(&label_sets).flat_map(|id| &self.label_sets[id]) {
            label.renumber(&mut mark);
        }
        Used { strings, modules, frames, nodes, label_sets }
    }
}

fn marked(used: &[bool]) -> impl Iterator<Item = usize> {
    (0..used.len()).filter(|&id| used[id])
}

/// The used entries in order, and the new id of each old one.
fn sorted<T: Ord>(used: &[bool], entry: impl Fn(usize) -> T) -> (Vec<T>, Vec<u32>) {
    let mut entries: Vec<(T, u32)> = marked(used).map(|id| (entry(id), id as u32)).collect();
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let mut new_ids = vec![0; used.len()];
    for (new, (_, old)) in (0..).zip(&entries) {
        new_ids[*old as usize] = new;
    }
    (entries.into_iter().map(|(entry, _)| entry).collect(), new_ids)
}

/// The used nodes in depth-first order with siblings by frame, and the new id of each old one.
fn preorder(old: &[Node], used: &[bool], frame_ids: &[u32]) -> (Vec<Node>, Vec<u32>) {
    // Parents come first, so one backward pass gives the size of each subtree.
    let mut sizes = vec![1u32; old.len()];
    for id in (1..old.len()).rev().filter(|&id| used[id]) {
        sizes[old[id].parent.index()] += sizes[id];
    }

    // A node's place is its parent's, plus one, plus the subtrees of its earlier siblings.
    // Only nodes with siblings need sorting, and they are few.
    let has_siblings = |id: usize| sizes[old[id].parent.index()] != sizes[id] + 1;
    let mut siblings: Vec<(NodeId, u32, u32)> = (marked(used).skip(1))
        .filter(|&id| has_siblings(id))
        .map(|id| (old[id].parent, frame_ids[old[id].frame.index()], id as u32))
        .collect();
    siblings.sort_unstable();
    let mut places = vec![0u32; old.len()];
    for family in siblings.chunk_by(|a, b| a.0 == b.0) {
        let mut before = 0;
        for &(_, _, id) in family {
            places[id as usize] = before;
            before += sizes[id as usize];
        }
    }
    let count = sizes[0] as usize;
    drop((siblings, sizes));

    let mut nodes = vec![Node::default(); count];
    for id in marked(used).skip(1) {
        let parent = places[old[id].parent.index()];
        places[id] += parent + 1;
        let frame = FrameId(frame_ids[old[id].frame.index()]);
        nodes[places[id] as usize] = Node { parent: NodeId(parent), frame };
    }
    (nodes, places)
}
