//! The inclusive values that a producer of call edges states, by group.

use hashbrown::HashMap;
use profdata_core::raw::FrameId;

use super::{Groups, Level, NO_GROUP};

/// For each caller and callee, the inclusive value of the calls.
pub(crate) type StatedCalls = HashMap<(u32, u32), i128>;

impl Groups<'_> {
    /// The group of a frame, if that is one function. Several may call each other, so their stated
    /// values do not add up.
    pub(crate) fn function_of(&self, side: usize, frame: FrameId) -> Option<u32> {
        let id = self.ids[side][frame.index()];
        let group = self.groups[id as usize];
        let is_one = group.one_file && group.one_start && group.one_module;
        let is_function = self.level == Level::Function || self.level == Level::Name && is_one;
        (is_function && group.one_name).then_some(id)
    }

    /// For each of a side's edges, the group whose inclusive value it states, or `NO_GROUP`.
    pub(crate) fn stated_functions(&self, side: usize, metric: usize) -> Vec<u32> {
        let rows = &self.sides[side].keys().rows;
        let mut groups = vec![NO_GROUP; rows.edges.len()];
        for (row, edge) in self.profile(side).raw().stated(metric, false).into_iter().flatten() {
            groups[row - rows.tree.len()] = self.function_of(side, edge.callee).unwrap_or(NO_GROUP);
        }
        groups
    }

    /// The calls between functions, if a side states them all. No function is its own caller.
    pub(crate) fn stated_calls(&self, side: usize, metric: usize) -> Option<StatedCalls> {
        let (raw, mut calls) = (self.profile(side).raw(), StatedCalls::new());
        let rows = raw.stated(metric, true).filter(|_| self.level == Level::Function)?;
        for (row, edge) in rows {
            let pair =
                (self.function_of(side, edge.caller?)?, self.function_of(side, edge.callee)?);
            if pair.0 != pair.1 {
                *calls.entry(pair).or_default() += i128::from(raw.columns[metric][row]);
            }
        }
        Some(calls)
    }
}
