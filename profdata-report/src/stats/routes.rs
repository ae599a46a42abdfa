//! Which series each stack adds to.
//!
//! A function that only one side has is inlined into its nearest caller that both have, so a rename
//! or a split changes no series.

use hashbrown::HashMap;

use super::Observations;

pub(super) const NONE: u32 = u32::MAX;

/// A value that each observation has. A function's self value and its calls add up to its inclusive
/// value, since in a recursion a stack belongs to the innermost call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Series {
    Total,
    Own(u32),
    Inclusive(u32),
    /// The inclusive value of a callee, the second row, under one caller.
    Call(u32, u32),
}

impl Series {
    /// The row whose cost it is.
    pub(crate) fn row(self) -> Option<u32> {
        match self {
            Series::Total => None,
            Series::Own(row) | Series::Inclusive(row) | Series::Call(_, row) => Some(row),
        }
    }
}

/// One node's series, by number or `NONE`.
#[derive(Clone, Copy)]
pub(super) struct Route {
    /// Its row, or the one that it is inlined into.
    pub owner: u32,
    /// Takes its self value.
    pub own: u32,
    /// These take its subtree.
    pub inclusive: u32,
    pub call: u32,
    /// The call by which its function came to call itself, which gives the subtree up.
    pub reentry: u32,
}

/// The route of each node that is reached, and the series that they number.
pub(super) fn routes(
    all: &Observations,
    is_reached: &[bool],
    is_shared: &[bool],
) -> (Vec<Route>, Vec<Series>) {
    let (nodes, root) = (&all.tree.nodes, all.root());
    let (mut ids, mut series) = (HashMap::new(), vec![Series::Total, Series::Own(root)]);
    let mut intern = |new: Series| {
        *ids.entry(new).or_insert_with(|| {
            series.push(new);
            series.len() as u32 - 1
        })
    };
    let (mut first_child, mut sibling) = (vec![0; nodes.len()], vec![0; nodes.len()]);
    for at in (1..nodes.len()).rev().filter(|&at| is_reached[at]) {
        sibling[at] = std::mem::replace(&mut first_child[nodes[at].parent as usize], at);
    }
    let outside = Route { owner: root, own: 1, inclusive: NONE, call: NONE, reentry: NONE };
    let mut routes = vec![outside; nodes.len()];

    // The shared nodes on the path, each with where its row was on the path before.
    let (mut path, mut innermost) = (Vec::<(usize, u32)>::new(), vec![NONE; root as usize]);
    let mut waiting = Vec::from_iter(Some(first_child[0]).filter(|&at| at != 0));
    while let Some(at) = waiting.pop() {
        waiting.extend([sibling[at], first_child[at]].into_iter().filter(|&next| next != 0));
        while let Some((ended, outer)) = path.pop_if(|top| nodes[top.0].depth >= nodes[at].depth) {
            innermost[nodes[ended].name as usize] = outer;
        }
        let (row, above) = (nodes[at].name, routes[nodes[at].parent as usize]);
        routes[at] = Route { owner: above.owner, own: above.own, ..outside };
        if !is_shared[row as usize] || row == above.owner {
            continue;
        }
        let outer = std::mem::replace(&mut innermost[row as usize], path.len() as u32);
        routes[at] = Route {
            owner: row,
            own: intern(Series::Own(row)),
            inclusive: if outer == NONE { intern(Series::Inclusive(row)) } else { NONE },
            call: intern(Series::Call(above.owner, row)),
            reentry: if outer == NONE { NONE } else { routes[path[outer as usize + 1].0].call },
        };
        path.push((at, outer));
    }
    (routes, series)
}
