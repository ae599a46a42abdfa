//! Imports a file's call tree by interning only the rows that no earlier file had.

use super::fingerprint::TreeFingerprints;
use super::seen::SeenIds;
use super::{Dictionary, Node, RowId, StackId, StoredTree};

/// Most new stacks leave the known ones within this many calls of their leaf.
const PREFETCHED_CALLERS: usize = 3;

/// The paths from known stacks to some rows of a stored tree.
struct Paths {
    /// Our id of each stack that a path begins at.
    known: Vec<StackId>,
    /// The other nodes, parents first.
    new: Vec<StackId>,
    /// Those of `new` that were looked up in vain.
    missed: Vec<StackId>,
    /// For each node of either kind, its position in `known` followed by `new`.
    places: Vec<u32>,
}

impl Dictionary {
    /// Like [`Dictionary::adopt`].
    pub(crate) fn adopt_stored(&mut self, tree: StoredTree) -> Vec<RowId> {
        let entries = tree.nodes.len().max(tree.rows.len());
        if self.is_empty() || entries > SeenIds::MOST_IN_A_RECORD {
            return self.adopt(tree.into_keys());
        }
        self.indexed().import_unseen(tree)
    }

    fn import_unseen(&mut self, tree: StoredTree) -> Vec<RowId> {
        let TreeFingerprints { stacks: fingerprints, rows: wanted } =
            TreeFingerprints::of(&tree, |row| self.seen_rows.prefetch(row));
        let (mut rows, unseen) = self.seen_rows.find_rows(&wanted);
        if unseen.is_empty() && tree.edges.is_empty() {
            return rows;
        }

        let ends = Vec::from_iter(unseen.iter().map(|&at| tree.rows[at].0));
        let Paths { known: mut stacks, new, missed, places } =
            self.paths_to(&ends, &tree.nodes, &fingerprints);
        let place = |node: StackId| StackId(places[node.index()]);
        let nodes = [StackId::ROOT].iter().chain(&new).map(|node| tree.nodes[node.index()]);
        let nodes = nodes.map(|node| Node { parent: place(node.parent), ..node }).collect();
        let new_rows = unseen.iter().map(|&at| tree.rows[at]);
        let new_rows = new_rows.map(|(stack, labels)| (place(stack), labels)).collect();
        let earlier_stacks = self.keys().nodes.len();
        let mut ours = self.import_under(&tree.excerpt(nodes, new_rows), &mut stacks).into_iter();
        for (at, id) in unseen.into_iter().zip(&mut ours) {
            self.seen_rows.insert(wanted[at], id.0);
            rows[at] = id;
        }
        rows.extend(ours);
        for node in missed {
            // Most stacks never get a second row under them, so one is cached only once it has.
            let stack = stacks[place(node).index()];
            if stack.index() < earlier_stacks {
                self.seen_stacks.insert(fingerprints[node.index()], stack.0);
            }
        }
        rows
    }

    fn paths_to(&self, ends: &[StackId], nodes: &[Node], fingerprints: &[u128]) -> Paths {
        const UNVISITED: u32 = u32::MAX;
        let prefetch_callers = |mut node: StackId| {
            for _ in 0..PREFETCHED_CALLERS {
                node = nodes[node.index()].parent;
                self.seen_stacks.prefetch(fingerprints[node.index()]);
            }
        };
        let lookahead = SeenIds::LOOKAHEAD / PREFETCHED_CALLERS;
        ends.iter().take(lookahead).for_each(|&end| prefetch_callers(end));
        let (mut known, mut new, mut missed) = (vec![StackId::ROOT], Vec::new(), Vec::new());
        let mut places = vec![UNVISITED; nodes.len()];
        places[0] = 0;
        for (at, &end) in ends.iter().enumerate() {
            ends.get(at + lookahead).inspect(|&&later| prefetch_callers(later));
            let (first, mut node) = (new.len(), end);
            while places[node.index()] == UNVISITED {
                places[node.index()] = known.len() as u32;
                // The stack of a new row is nearly always new, too.
                if node != end {
                    if let Some(stack) = self.seen_stacks.find(fingerprints[node.index()]) {
                        known.push(StackId(stack));
                        break;
                    }
                    missed.push(node);
                }
                new.push(node);
                node = nodes[node.index()].parent;
            }
            new[first..].reverse();
        }
        (known.len() as u32..).zip(&new).for_each(|(place, node)| places[node.index()] = place);
        Paths { known, new, missed, places }
    }
}
