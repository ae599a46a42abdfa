//! The functions that only one side has, by the function that they are inlined into. They decide
//! nothing, and only put a name to a change.

use std::collections::BTreeMap;

use super::Matrix;

/// Only this many of a caller's largest new and gone functions are paired.
const MOST_PAIRED: usize = 64;
/// A renamed function keeps its cost to within this factor.
const LIKE_SIZE: f64 = 2.0;

/// A function that is new under one caller.
#[derive(Clone, Copy)]
pub(super) struct Newcomer {
    pub row: u32,
    /// Its inclusive cost.
    pub cost: f64,
    /// The function of like cost that is gone from the same caller, with that cost.
    pub replaces: Option<(u32, f64)>,
}

impl Newcomer {
    pub(super) fn excess(&self) -> f64 {
        self.cost - self.replaces.map_or(0.0, |gone| gone.1)
    }
}

/// Each caller's new functions, by falling excess. `cells` are the self values before and after.
pub(super) fn newcomers(matrix: &Matrix, cells: &[Vec<f64>; 2]) -> BTreeMap<u32, Vec<Newcomer>> {
    let (nodes, routes) = (&matrix.all.tree.nodes, &matrix.routes);
    let [gone, new] = cells.each_ref().map(|cells| {
        let (mut costs, mut by_host) = (BTreeMap::new(), BTreeMap::<u32, Vec<(u32, f64)>>::new());
        let is_inlined = |at: usize| at != 0 && routes[at].owner != nodes[at].name;
        for (at, size) in matrix.subtrees(cells.clone()).into_iter().enumerate() {
            if size > 0.0 && is_inlined(at) && !is_inlined(nodes[at].parent as usize) {
                *costs.entry((routes[at].owner, nodes[at].name)).or_default() += size;
            }
        }
        costs
            .into_iter()
            .for_each(|((host, row), cost)| by_host.entry(host).or_default().push((row, cost)));
        by_host.values_mut().for_each(|rows| rows.sort_by(|a, b| b.1.total_cmp(&a.1)));
        by_host
    });
    let each = new.into_iter().map(|(host, new)| {
        let gone = gone.get(&host).map_or(&[][..], |rows| &rows[..rows.len().min(MOST_PAIRED)]);
        let mut pairs = Vec::new();
        for (at, &(_, cost)) in new.iter().enumerate().take(MOST_PAIRED) {
            pairs.extend(
                gone.iter().zip(0..).map(|(old, from)| ((cost / old.1).ln().abs(), at, from)),
            );
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut new = Vec::from_iter(new.into_iter().map(|(row, cost)| Newcomer {
            row,
            cost,
            replaces: None,
        }));
        let mut is_taken = vec![false; gone.len()];
        for (_, at, from) in pairs.into_iter().take_while(|pair| pair.0 < LIKE_SIZE.ln()) {
            if new[at].replaces.is_none() && !std::mem::replace(&mut is_taken[from], true) {
                new[at].replaces = Some(gone[from]);
            }
        }
        new.sort_by(|a, b| b.excess().total_cmp(&a.excess()));
        (host, new)
    });
    each.collect()
}
