use super::Profile;
use crate::MergeRule;
use crate::keys::{Keys, NodeId, StrId};

/// What all the frames of one name hold, for each of the profile's metrics.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionValues<'a> {
    name: &'a str,
    self_values: Vec<i128>,
    inclusive: Vec<i128>,
}

impl<'a> FunctionValues<'a> {
    /// The function's name.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The values of the stacks that end in the function.
    pub fn self_values(&self) -> &[i128] {
        &self.self_values
    }

    /// The values of the stacks that hold the function, each counted once under recursion.
    pub fn inclusive_values(&self) -> &[i128] {
        &self.inclusive
    }
}

/// For each node of canonical keys, whether none of its callers has its name.
pub fn outermost_calls(keys: &Keys) -> Vec<bool> {
    let mut outermost = vec![false; keys.nodes.len()];
    let mut open_calls = vec![0u32; keys.strings.count()];
    let mut path: Vec<(NodeId, StrId)> = Vec::new();
    for (id, node) in (0..).zip(&keys.nodes).skip(1) {
        while let Some((_, name)) = path.pop_if(|(top, _)| *top != node.parent) {
            open_calls[name.index()] -= 1;
        }
        let name = keys.frames.get(node.frame).name;
        outermost[id as usize] = open_calls[name.index()] == 0;
        open_calls[name.index()] += 1;
        path.push((NodeId(id), name));
    }
    outermost
}

pub(super) fn of(profile: &Profile) -> Vec<FunctionValues<'_>> {
    let keys = &*profile.keys;
    let outermost = outermost_calls(keys);

    let mut is_name = vec![false; keys.strings.count()];
    for node in &keys.nodes[1..] {
        is_name[keys.frames.get(node.frame).name.index()] = true;
    }
    let names = || (0..is_name.len()).filter(|&id| is_name[id]);
    let mut functions: Vec<FunctionValues> = names()
        .map(|id| FunctionValues {
            name: &keys.strings[StrId(id as u32)],
            self_values: Vec::with_capacity(profile.metrics.len()),
            inclusive: Vec::with_capacity(profile.metrics.len()),
        })
        .collect();

    for (metric, column) in profile.metrics.iter().zip(&profile.columns) {
        let (own, inclusive) = by_name(keys, &outermost, column, metric.rule);
        let or_zero = |value| if value == metric.rule.identity() { 0 } else { value };
        for (function, id) in functions.iter_mut().zip(names()) {
            function.self_values.push(or_zero(own[id]));
            function.inclusive.push(or_zero(inclusive[id]));
        }
    }
    functions
}

/// Self and inclusive values by string id.
fn by_name(
    keys: &Keys,
    outermost: &[bool],
    column: &[i64],
    rule: MergeRule,
) -> (Vec<i128>, Vec<i128>) {
    // Fewer than 2^32 values of 64 bits cannot leave 128 bits.
    let add = |sum: &mut i128, value: i128| *sum = rule.combine(*sum, value).unwrap_or(*sum);
    let mut own = vec![rule.identity(); keys.strings.count()];
    let mut inclusive = own.clone();

    // Backwards through the preorder, a subtree is complete when its root is reached, so only
    // the sums of the current node's callers are open.
    let mut open: Vec<(NodeId, i128)> = Vec::new();
    let mut rows = keys.rows.tree.iter().zip(column).rev().peekable();
    for id in (1..keys.nodes.len() as u32).rev().map(NodeId) {
        let name = keys.name_of(id).index();
        let mut subtree = open.pop_if(|top| top.0 == id).map_or(rule.identity(), |top| top.1);
        while let Some((_, &value)) = rows.next_if(|(row, _)| row.0 == id) {
            add(&mut own[name], value.into());
            add(&mut subtree, value.into());
        }
        if outermost[id.index()] {
            add(&mut inclusive[name], subtree);
        }
        let parent = keys.nodes[id.index()].parent;
        match open.last_mut() {
            Some((top, sum)) if *top == parent => add(sum, subtree),
            _ => open.push((parent, subtree)),
        }
    }
    (own, inclusive)
}
