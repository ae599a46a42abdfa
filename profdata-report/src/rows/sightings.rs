//! Records which runs contain each path or start line. Two that occur in one run are distinct; two
//! that never do may be the same file or function in two builds.

use profdata_core::raw::NodeId;

use super::{NO_GROUP, Side};

/// To bound memory, a side's later runs are listed only if they contain something new.
const ALWAYS_LISTED: usize = 32;

#[derive(Clone, Debug, Default)]
pub(super) struct Sighting {
    /// Ascending, numbered through all sides. A side whose runs are unknown counts as one.
    pub runs: Vec<u32>,
    /// The last run of all that holds it, listed or not.
    pub last: u32,
}

/// `items` has, for each side and member, a number below `count` or else [`NO_GROUP`].
pub(super) fn of(sides: &[Side], items: &[Vec<u32>], count: usize) -> Vec<Sighting> {
    let mut sightings = vec![Sighting::default(); count];
    let mut number = 0;
    let mut note = |held: &mut Vec<u32>, is_early: bool| {
        held.retain(|&item| item != NO_GROUP);
        let is_new = |item: &u32| sightings[*item as usize].runs.is_empty();
        let is_listed = is_early || held.iter().any(is_new);
        for item in held.drain(..) {
            let sighting = &mut sightings[item as usize];
            sighting.last = number;
            if is_listed && sighting.runs.last() != Some(&number) {
                sighting.runs.push(number);
            }
        }
        number += 1;
    };
    for (side, items) in sides.iter().zip(items) {
        if side.runs.len() < 2 || items.iter().all(|&item| item == NO_GROUP) {
            note(&mut items.clone(), true);
            continue;
        }
        let (keys, mut held) = (side.keys(), Vec::new());
        let mut visited_in = vec![usize::MAX; keys.nodes.len()];
        for (at, run) in side.runs.iter().enumerate() {
            for (row, _) in run.cells(0) {
                let Some(&(mut node, _)) = keys.rows.tree.get(row) else {
                    held.extend(keys.rows.edge(row).is_none().then(|| items[row]));
                    continue;
                };
                while node != NodeId::ROOT && visited_in[node.index()] != at {
                    visited_in[node.index()] = at;
                    held.push(items[keys.nodes[node.index()].frame.index()]);
                    node = keys.nodes[node.index()].parent;
                }
            }
            note(&mut held, at < ALWAYS_LISTED);
        }
    }
    sightings
}

/// Whether some run holds two of these.
pub(super) fn any_together<'s>(sightings: impl Iterator<Item = &'s Sighting>) -> bool {
    let mut runs = Vec::from_iter(sightings.flat_map(|each| &each.runs));
    runs.sort_unstable();
    runs.windows(2).any(|pair| pair[0] == pair[1])
}
