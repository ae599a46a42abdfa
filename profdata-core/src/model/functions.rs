use std::mem::replace;

use super::Profile;
use crate::MergeRule;
use crate::keys::{FrameId, Keys, StackId, StrId};

/// The values of all the frames with one name, for each of the profile's metrics.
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

    /// The values of the stacks that hold the function, each counted once under recursion. Where
    /// the producer recorded call edges and no stacks, these are the values that it states.
    pub fn inclusive_values(&self) -> &[i128] {
        &self.inclusive
    }
}

pub(super) fn of(profile: &Profile) -> Vec<FunctionValues<'_>> {
    let keys = &*profile.keys;
    // Namesakes may call each other, so their stated values do not add up.
    let mut frames_by_name = vec![0u32; keys.strings.count()];
    let functions = keys.rows.edges.iter().filter(|edge| edge.caller.is_none());
    let mut stated = Vec::from_iter(functions.map(|edge| edge.callee));
    stated.dedup();
    stated.iter().for_each(|&frame| frames_by_name[keys.frames.get(frame).name.index()] += 1);
    let only =
        |frame| Some(keys.frames.get(frame).name.0).filter(|&it| frames_by_name[it as usize] == 1);
    let sums = sums_by_group(profile, keys.strings.count(), |node| keys.name_of(node).0, only);
    let function = |(id, [self_values, inclusive]): (u32, [Vec<i128>; 2])| FunctionValues {
        name: &keys.strings[StrId(id)],
        self_values,
        inclusive,
    };
    sums.into_iter().map(function).collect()
}

/// The self and inclusive values, by metric, of each group in use, in ascending order.
/// `group_of` maps a stack's top frame to a group below `count`. A function's stated inclusive
/// value takes the place of that of its stacks, in the group that `stated_for` gives.
pub fn sums_by_group(
    profile: &Profile,
    count: usize,
    group_of: impl Fn(StackId) -> u32,
    stated_for: impl Fn(FrameId) -> Option<u32>,
) -> Vec<(u32, [Vec<i128>; 2])> {
    let keys = &*profile.keys;
    let groups = Vec::from_iter((0..keys.nodes.len() as u32).map(StackId).map(group_of));
    let outermost = outermost_calls(keys, &groups, count);
    let mut is_used = vec![false; count];
    groups[1..].iter().for_each(|&group| is_used[group as usize] = true);
    // The rows with no callee state totals.
    let stated = keys.rows.edges.iter().filter(|edge| edge.callee.0 != 0);
    let stated = stated.filter_map(|edge| stated_for(edge.callee));
    stated.for_each(|group| is_used[group as usize] = true);
    let room = || [(); 2].map(|()| Vec::with_capacity(profile.metrics.len()));
    let used = (0..count as u32).filter(|&group| is_used[group as usize]);
    let mut sums = Vec::from_iter(used.map(|group| (group, room())));

    for (at, (metric, column)) in profile.metrics.iter().zip(&profile.columns).enumerate() {
        let mut both = column_sums(keys, (&groups, count), &outermost, column, metric.rule);
        let gains = || column[..keys.rows.tree.len()].iter().map(|&it| i128::from(it.max(0))).sum();
        let most = std::cell::OnceCell::new();
        let mut is_stated = vec![false; count];
        for (row, edge) in profile.stated(at, false).into_iter().flatten() {
            let Some(group) = stated_for(edge.callee).map(|it| it as usize) else { continue };
            let so_far = if replace(&mut is_stated[group], true) { both[1][group] } else { 0 };
            // A function that is stated line by line is counted twice where those call each other.
            let (frame, sum) = (keys.frames.get(edge.callee), so_far + i128::from(column[row]));
            let is_line = frame.line != frame.start_line;
            both[1][group] = if is_line { sum.min(*most.get_or_init(gains)) } else { sum };
        }
        let or_zero = |value| if value == metric.rule.identity() { 0 } else { value };
        for (group, values) in &mut sums {
            (0..2).for_each(|kind| values[kind].push(or_zero(both[kind][*group as usize])));
        }
    }
    sums
}

/// For each node of canonical keys, whether none of its callers is in its group.
fn outermost_calls(keys: &Keys, groups: &[u32], count: usize) -> Vec<bool> {
    let mut outermost = vec![false; keys.nodes.len()];
    let mut open_calls = vec![0u32; count];
    let mut path: Vec<StackId> = Vec::new();
    for (id, node) in (0..).zip(&keys.nodes).skip(1) {
        while let Some(ended) = path.pop_if(|top| *top != node.parent) {
            open_calls[groups[ended.index()] as usize] -= 1;
        }
        let open = &mut open_calls[groups[id as usize] as usize];
        outermost[id as usize] = *open == 0;
        *open += 1;
        path.push(StackId(id));
    }
    outermost
}

/// Self and inclusive values by group.
fn column_sums(
    keys: &Keys,
    (groups, count): (&[u32], usize),
    outermost: &[bool],
    column: &[i64],
    rule: MergeRule,
) -> [Vec<i128>; 2] {
    // Fewer than 2^32 values of 64 bits cannot leave 128 bits.
    let add = |sum: &mut i128, value: i128| *sum = rule.combine(*sum, value).unwrap_or(*sum);
    let mut own = vec![rule.identity(); count];
    let mut inclusive = own.clone();

    // In reverse preorder a subtree is complete when its root is reached, so only the current
    // node's ancestors have partial sums.
    let mut open: Vec<(StackId, i128)> = Vec::new();
    let mut rows = keys.rows.tree.iter().zip(column).rev().peekable();
    for id in (1..keys.nodes.len() as u32).rev().map(StackId) {
        let group = groups[id.index()] as usize;
        let mut subtree = open.pop_if(|top| top.0 == id).map_or(rule.identity(), |top| top.1);
        while let Some((_, &value)) = rows.next_if(|(row, _)| row.0 == id) {
            add(&mut own[group], value.into());
            add(&mut subtree, value.into());
        }
        if outermost[id.index()] {
            add(&mut inclusive[group], subtree);
        }
        let parent = keys.nodes[id.index()].parent;
        match open.last_mut() {
            Some((top, sum)) if *top == parent => add(sum, subtree),
            _ => open.push((parent, subtree)),
        }
    }
    [own, inclusive]
}
