//! Puts keys in the one order that depends on their content alone. This is why a merge gives
//! the same bytes for any order, grouping or number of threads.

use super::order::{self, places};
use super::{
    Edge, FrameId, Frames, Keys, LabelKey, LabelsId, ModuleId, Node, RowId, Rows, StackId, StrId,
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

impl Used {
    fn is_all(&self) -> bool {
        let tables = [&self.strings, &self.modules, &self.frames, &self.nodes, &self.label_sets];
        tables.iter().all(|table| !table.contains(&false))
    }
}

impl Keys {
    /// Whether the tables of a call tree are in canonical order, with no entry twice.
    pub(super) fn is_sorted_tree(&self) -> bool {
        fn ascends<T: Ord>(entries: impl IntoIterator<Item = T>) -> bool {
            entries.into_iter().is_sorted_by(|a, b| a < b)
        }
        ascends(self.strings.iter())
            && ascends(&self.modules)
            && ascends(self.frames.iter())
            && ascends(&self.label_sets)
            && self.label_sets.iter().all(|set| set.is_sorted())
            && ascends(&self.rows.tree)
            && self.rows.edges.is_empty()
            && is_preorder(&self.nodes)
    }

    /// The canonical keys of `rows`, and the place of each of `rows` in them. Each old table is
    /// freed as soon as its new one is made, since this is where a merge needs the most memory.
    pub(crate) fn canonical(self, shape: Shape, rows: &[RowId]) -> (Keys, Vec<u32>) {
        let mut edges = Vec::from_iter({
            let edge_of = self.edge_finder();
            rows.iter().zip(0u32..).filter_map(move |(&row, at)| Some((edge_of(row)?, at)))
        });
        let mut is_edge = vec![false; edges.last().map_or(0, |last| last.1 as usize + 1)];
        edges.iter().for_each(|edge| is_edge[edge.1 as usize] = true);
        let all = (0..rows.len() as u32).filter(|&at| is_edge.get(at as usize) != Some(&true));
        let used = self.used_by(shape, rows, all.clone(), &edges);
        if rows.len() == self.rows.tree.len()
            && used.is_all()
            && shape == Shape::Tree
            && self.is_sorted_tree()
        {
            return (self, rows.iter().map(|row| row.0).collect());
        }

        let by_text = order::by_text(marked(&used.strings), &self.strings);
        let strings = self.strings.picked(&by_text[1..]);
        drop(self.strings);
        let string_ids = places(by_text, used.strings.len());
        let text = |id: StrId| StrId(string_ids[id.index()]);

        let (modules, module_ids) = sorted(&used.modules, |id| self.modules[id].renumber(text));
        let frame = |id: u32| {
            let frame = self.frames.get(FrameId(id));
            frame.renumber(text, ModuleId(module_ids[frame.module.index()]))
        };
        let name = |id: u32| text(self.frames.get(FrameId(id)).name).0;
        let by_content = order::by_key(marked(&used.frames), strings.count(), name, frame);
        let mut frames = Frames::default();
        for &id in &by_content[1..] {
            frames.push(frame(id));
        }
        drop(self.frames);
        let frame_ids = places(by_content, used.frames.len());
        let (label_sets, label_ids) = sorted(&used.label_sets, |id| {
            let mut set: Box<[LabelKey]> =
                self.label_sets[id].iter().map(|label| label.renumber(text)).collect();
            set.sort_unstable();
            set
        });
        let (nodes, node_ids) = preorder(&self.nodes, &used.nodes, &frame_ids);
        for (edge, _) in &mut edges {
            let labels = |id: LabelsId| LabelsId(label_ids[id.index()]);
            *edge = edge.renumber(|id| FrameId(frame_ids[id.index()]), labels);
        }
        edges.sort_unstable();
        drop((self.nodes, frame_ids));

        let old = |at: u32| rows[at as usize].index();
        let mut new = Rows::default();
        let mut in_order;
        match shape {
            Shape::Table => {
                let key = |at| self.rows.table[old(at)].map(text);
                in_order = order::by_key(all, strings.count(), |at| key(at)[0].0, key);
                new.table = in_order.iter().map(|&at| key(at)).collect();
            }
            Shape::Tree => {
                let key = |at| {
                    let (node, labels) = self.rows.tree[old(at)];
                    (StackId(node_ids[node.index()]), LabelsId(label_ids[labels.index()]))
                };
                let keys = Vec::from_iter((0..rows.len() as u32).map(key));
                let key = |at: u32| keys[at as usize];
                in_order = order::by_key(all, nodes.len(), |at| key(at).0.0, key);
                new.tree = in_order.iter().map(|&at| key(at)).collect();
                new.edges = edges.iter().map(|edge| edge.0).collect();
                in_order.extend(edges.iter().map(|edge| edge.1));
            }
            Shape::Coverage => {
                (new.coverage, in_order) = self.rows.coverage.sorted(rows, strings.count(), text);
            }
        }
        (
            Keys { strings, modules, frames, nodes, label_sets, rows: new },
            places(in_order, rows.len()),
        )
    }

    /// `stacks` are the positions in `rows` of those that are not `edges`.
    fn used_by(
        &self,
        shape: Shape,
        rows: &[RowId],
        stacks: impl Iterator<Item = u32>,
        edges: &[(Edge, u32)],
    ) -> Used {
        let only_first = |len: usize| (0..len).map(|id| id == 0).collect::<Vec<bool>>();
        let mut strings = only_first(self.strings.count());
        let mut modules = only_first(self.modules.len());
        let mut frames = only_first(self.frames.count());
        let mut nodes = only_first(self.nodes.len());
        let mut label_sets = only_first(self.label_sets.len());
        let mut mark = |id: StrId| {
            strings[id.index()] = true;
            id
        };

        match shape {
            Shape::Table => {
                rows.iter().for_each(|row| _ = self.rows.table[row.index()].map(&mut mark));
            }
            Shape::Coverage => self.rows.coverage.visit_strings(rows, &mut mark),
            Shape::Tree => {
                for (node, labels) in stacks.map(|at| self.rows.tree[rows[at as usize].index()]) {
                    nodes[node.index()] = true;
                    label_sets[labels.index()] = true;
                }
                for (Edge { caller, callee, labels }, _) in edges {
                    caller.iter().chain([callee]).for_each(|frame| frames[frame.index()] = true);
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
        for frame in marked(&frames).map(|id| self.frames.get(FrameId(id))) {
            modules[frame.renumber(&mut mark, frame.module).module.index()] = true;
        }
        for id in marked(&modules) {
            self.modules[id as usize].renumber(&mut mark);
        }
        for label in marked(&label_sets).flat_map(|id| &self.label_sets[id as usize]) {
            label.renumber(&mut mark);
        }
        Used { strings, modules, frames, nodes, label_sets }
    }
}

fn marked(used: &[bool]) -> impl Iterator<Item = u32> + Clone {
    (0..used.len() as u32).filter(|&id| used[id as usize])
}

/// The used entries in order, and the new id of each old one.
fn sorted<T: Ord>(used: &[bool], entry: impl Fn(usize) -> T) -> (Vec<T>, Vec<u32>) {
    let mut entries: Vec<(T, u32)> = marked(used).map(|id| (entry(id as usize), id)).collect();
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let (entries, order) = entries.into_iter().unzip();
    (entries, places(order, used.len()))
}

/// Whether the nodes are in depth-first order, with siblings by frame.
fn is_preorder(nodes: &[Node]) -> bool {
    (1..nodes.len()).all(|id| {
        // Climbs from the node before to the sibling before, if there is one.
        let (Node { parent, frame }, mut before) = (nodes[id], id - 1);
        while before > parent.index() && nodes[before].parent != parent {
            before = nodes[before].parent.index();
        }
        before == parent.index() || (before > parent.index() && nodes[before].frame < frame)
    })
}

/// The used nodes in depth-first order with siblings by frame, and the new id of each old one.
fn preorder(old: &[Node], used: &[bool], frame_ids: &[u32]) -> (Vec<Node>, Vec<u32>) {
    // Parents come first, so one backward pass gives the size of each subtree.
    let mut sizes = vec![1u32; old.len()];
    for id in (1..old.len()).rev().filter(|&id| used[id]) {
        sizes[old[id].parent.index()] += sizes[id];
    }

    // A node's place is its parent's, plus one, plus the subtrees of its earlier siblings.
    let has_siblings = |&id: &u32| sizes[old[id as usize].parent.index()] != sizes[id as usize] + 1;
    let frame = |id: u32| frame_ids[old[id as usize].frame.index()];
    let siblings = marked(used).skip(1).filter(has_siblings);
    let siblings = order::by_distinct_group(siblings.clone(), frame_ids.len(), frame)
        .unwrap_or_else(|| order::by_group(siblings, frame_ids.len(), frame).0);
    let (mut places, mut taken) = (vec![0u32; old.len()], vec![0u32; old.len()]);
    for id in siblings {
        let before = &mut taken[old[id as usize].parent.index()];
        places[id as usize] = std::mem::replace(before, *before + sizes[id as usize]);
    }
    let count = sizes[0] as usize;
    drop((taken, sizes));

    let mut nodes = vec![Node::default(); count];
    for id in marked(used).skip(1).map(|id| id as usize) {
        let parent = places[old[id].parent.index()];
        places[id] += parent + 1;
        let frame = FrameId(frame_ids[old[id].frame.index()]);
        nodes[places[id] as usize] = Node { parent: StackId(parent), frame };
    }
    (nodes, places)
}
