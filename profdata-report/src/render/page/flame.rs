//! Both flame graphs and the calls between functions, summed over all stacks and then pruned.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use profdata_core::MergeRule;
use profdata_core::raw::NameTree;

use super::data::{Budget, CallEdges, Flame, Names, Numbers, Tree};
use crate::quantity::{grouped, percent};
use crate::rows::{Edges, Groups, NO_GROUP};

/// The most values in one tree, and in the list of calls.
const MOST_VALUES: usize = 50_000;
/// Deep recursion could keep the bottom-up graph growing for a long time.
const MOST_STEPS: usize = 50_000_000;
/// Below this share of the total, what is left out under a frame is not worth a frame of its own.
const NARROWEST_REST: f64 = 1e-4;

/// Self values at some nodes of a tree.
pub(super) struct Stacks<'a> {
    pub groups: &'a Groups<'a>,
    pub tree: &'a NameTree,
    pub nodes: Vec<u32>,
    /// Each has a value for each of `nodes`.
    pub columns: Vec<Vec<f64>>,
    /// For each column, the values of the calls, if the producer states them.
    pub stated_calls: Vec<Option<BTreeMap<(u32, u32), f64>>>,
    pub views: Vec<Option<(usize, usize, Option<usize>)>>,
}

pub(super) fn of_profile(groups: &Groups, budget: Budget, names: &mut Names) -> Option<Flame> {
    let profile = groups.is_tree().then(|| groups.profile(0))?;
    let tree = groups.drawn_paths(0);
    let (nodes, columns, stated_calls, views) = Default::default();
    let mut stacks = Stacks { groups, tree: &tree, nodes, columns, stated_calls, views };
    for (at, metric) in profile.metrics().iter().enumerate() {
        let view = (metric.rule() == MergeRule::Sum).then(|| {
            let values: Vec<f64>;
            (stacks.nodes, values) =
                groups.cells(0, &tree, at).map(|(node, value)| (node, value as f64)).unzip();
            let width = stacks.columns.len();
            stacks.columns.push(values.iter().map(|value| value.abs()).collect());
            stacks.columns.extend(values.iter().any(|&value| value < 0.0).then_some(values));
            let calls = groups.stated_calls(0, at);
            let calls = calls.map(|all| all.into_iter().map(|it| (it.0, it.1 as f64)).collect());
            stacks.stated_calls.resize(stacks.columns.len(), calls);
            (width, stacks.columns.len() - 1, None)
        });
        stacks.views.push(view);
    }
    (!stacks.columns.is_empty()).then(|| stacks.flame(budget, names))
}

impl Stacks<'_> {
    pub(super) fn flame(self, budget: Budget, names: &mut Names) -> Flame {
        let inclusive = Vec::from_iter(self.columns.iter().map(|column| self.inclusive(column)));
        let widths =
            Vec::from_iter(self.views.iter().flatten().map(|view| (view.0, inclusive[view.0][0])));
        let pruner = Pruner {
            stacks: &self,
            widths,
            most: budget.part_of(MOST_VALUES) / self.columns.len().clamp(2, 16),
        };
        let (top_down, calls) =
            (pruner.top_down(&inclusive, names), pruner.calls(&inclusive, names));
        let bottom_up = pruner.bottom_up(names);
        Flame { views: self.views, top_down, bottom_up, calls }
    }

    fn inclusive(&self, column: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.tree.nodes.len()];
        self.nodes.iter().zip(column).for_each(|(&node, &value)| sums[node as usize] = value);
        for (id, node) in self.tree.nodes.iter().enumerate().skip(1).rev() {
            sums[node.parent as usize] += sums[id];
        }
        sums
    }
}

struct Pruner<'a> {
    stacks: &'a Stacks<'a>,
    /// Each column of widths with its total.
    widths: Vec<(usize, f64)>,
    most: usize,
}

impl Pruner<'_> {
    /// The largest share that something has of any metric.
    fn share(&self, value: impl Fn(usize) -> f64) -> f64 {
        self.widths
            .iter()
            .fold(0.0, |largest, &(column, total)| (value(column) / total).max(largest))
    }

    /// The positions of the largest shares, in order, and a note on the rest.
    fn largest(&self, shares: &[f64], noun: &str) -> (Vec<usize>, Option<String>) {
        let mut kept = Vec::from_iter((0..shares.len()).filter(|&at| at == 0 || shares[at] > 0.0));
        if kept.len() <= self.most {
            return (kept, None);
        }
        // Ties keep the earlier node, so that a child is never kept without its parent.
        let (_, first_out, _) = kept.select_nth_unstable_by(self.most, |&a, &b| {
            shares[b].total_cmp(&shares[a]).then(a.cmp(&b))
        });
        let (bound, left_out) = (percent(shares[*first_out]), grouped(kept.len() - self.most));
        kept.truncate(self.most);
        kept.sort_unstable();
        (
            kept,
            Some(format!("Left out: {left_out} {noun}, each with at most {bound} of the total.")),
        )
    }

    fn name(&self, name: u32, names: &mut Names) -> u32 {
        names.id(&if name == NO_GROUP { "".into() } else { self.stacks.groups.label(name) })
    }

    fn top_down(&self, inclusive: &[Vec<f64>], names: &mut Names) -> Tree {
        let nodes = &self.stacks.tree.nodes;
        let shares = Vec::from_iter(
            (0..nodes.len()).map(|node| self.share(|column| inclusive[column][node])),
        );
        let (kept, note) = self.largest(&shares, "frames");
        let place_of = |node: u32| kept.binary_search(&(node as usize)).map(|at| at as u32);
        let mut tree = Tree {
            parents: kept.iter().map(|&at| place_of(nodes[at].parent).unwrap_or(0)).collect(),
            names: kept
                .iter()
                .map(|&at| self.name(if at == 0 { NO_GROUP } else { nodes[at].name }, names))
                .collect(),
            columns: inclusive
                .iter()
                .map(|column| kept.iter().map(|&at| column[at]).collect())
                .collect(),
            rests: Vec::new(),
            note,
        };
        let mut is_kept = vec![false; nodes.len()];
        kept.iter().for_each(|&at| is_kept[at] = true);
        let left_out =
            (1..nodes.len()).filter(|&at| !is_kept[at] && is_kept[nodes[at].parent as usize]);
        let left_out = left_out.map(|at| {
            (place_of(nodes[at].parent).unwrap_or(0), inclusive.iter().map(move |it| it[at]))
        });
        self.add_rests(&mut tree, left_out, names);
        tree
    }

    /// Gives each node one child for all those of its children that are left out, each of which
    /// comes with its parent and its values.
    fn add_rests(
        &self,
        tree: &mut Tree,
        left_out: impl Iterator<Item = (u32, impl Iterator<Item = f64>)>,
        names: &mut Names,
    ) {
        let mut rests = BTreeMap::new();
        for (parent, values) in left_out {
            let sums = rests.entry(parent).or_insert_with(|| vec![0.0; tree.columns.len()]);
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
        for (parent, sums) in rests {
            if parent == 0 || self.share(|column| sums[column]) >= NARROWEST_REST {
                tree.rests.push(tree.parents.len() as u32);
                tree.parents.push(parent);
                tree.names.push(self.name(NO_GROUP, names));
                tree.columns.iter_mut().zip(sums).for_each(|(column, sum)| column.0.push(sum));
            }
        }
    }

    /// Builds the inverted tree best-first: a max-heap gives the widest node to expand next.
    fn bottom_up(&self, names: &mut Names) -> Tree {
        let Stacks { tree: NameTree { nodes, .. }, columns, .. } = self.stacks;
        // A stack is its index in the columns, and the node that the walk towards the root has
        // reached.
        let sum = |stacks: &[(u32, u32)], column: usize| {
            stacks.iter().map(|each| columns[column][each.0 as usize]).sum()
        };
        let mut stacks: Vec<(u32, u32)> = (0..).zip(self.stacks.nodes.iter().copied()).collect();
        let mut tree = Tree { columns: vec![Numbers::default(); columns.len()], ..Tree::default() };
        let mut waiting = BinaryHeap::from([(1f64.to_bits(), 0, NO_GROUP, 0, stacks.len())]);
        let mut steps = 0;
        while tree.parents.len() < self.most && steps < MOST_STEPS {
            let Some((_, parent, name, mut start, end)) = waiting.pop() else { break };
            let (id, group) = (tree.parents.len() as u32, &mut stacks[start..end]);
            tree.parents.push(parent);
            tree.names.push(self.name(name, names));
            tree.columns
                .iter_mut()
                .enumerate()
                .for_each(|(at, column)| column.0.push(sum(group, at)));
            steps += group.len();

            let next = |stack: &(u32, u32)| (stack.1 != 0).then(|| nodes[stack.1 as usize].name);
            group.sort_unstable_by_key(next);
            for same in group.chunk_by_mut(|a, b| next(a) == next(b)) {
                let share = self.share(|column| sum(same, column));
                if let Some(name) = next(&same[0]).filter(|_| share > 0.0) {
                    same.iter_mut().for_each(|stack| stack.1 = nodes[stack.1 as usize].parent);
                    // The bits of positive floats sort as the floats do.
                    waiting.push((share.to_bits(), id, name, start, start + same.len()));
                }
                start += same.len();
            }
        }
        let bound = waiting.peek().map(|widest| percent(f64::from_bits(widest.0)));
        tree.note =
            bound.map(|bound| format!("Left out: frames with at most {bound} of the total each."));
        let left_out = waiting.into_iter().map(|(_, parent, _, start, end)| {
            let group = &stacks[start..end];
            (parent, (0..columns.len()).map(move |column| sum(group, column)))
        });
        self.add_rests(&mut tree, left_out, names);
        tree
    }

    fn calls(&self, inclusive: &[Vec<f64>], names: &mut Names) -> CallEdges {
        let Edges { pairs: mut calls, first_uses } = Edges::of(self.stacks.tree, |_| true);
        let stated = &self.stacks.stated_calls;
        let mut undrawn = BTreeSet::from_iter(stated.iter().flatten().flat_map(BTreeMap::keys));
        calls.iter().for_each(|pair| _ = undrawn.remove(pair));
        calls.extend(undrawn);
        let sums = Vec::from_iter(inclusive.iter().zip(stated).map(|(column, stated)| {
            if let Some(stated) = stated {
                return calls.iter().map(|pair| stated.get(pair).copied().unwrap_or(0.0)).collect();
            }
            let mut sums = vec![0.0; calls.len()];
            first_uses
                .iter()
                .for_each(|&(node, call)| sums[call as usize] += column[node as usize]);
            sums
        }));
        let shares =
            Vec::from_iter((0..calls.len()).map(|call| self.share(|column| sums[column][call])));
        let (kept, note) = self.largest(&shares, "calls of the whole profile");
        CallEdges {
            callers: kept.iter().map(|&at| self.name(calls[at].0, names)).collect(),
            callees: kept.iter().map(|&at| self.name(calls[at].1, names)).collect(),
            columns: sums
                .iter()
                .map(|column| kept.iter().map(|&at| column[at]).collect())
                .collect(),
            note,
        }
    }
}
