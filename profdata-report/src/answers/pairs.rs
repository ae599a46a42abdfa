//! Advice for VM authors, from opcode pairs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use profdata_core::{Mode, ProfileData};
use serde::Serialize;

use crate::rows::{Groups, Level, SortBy};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Advice<'a> {
    /// The pairs, by how many dispatches a superinstruction for each would save at most.
    pub fuse: Vec<Fusion<'a>>,
    /// The opcodes, hottest first.
    pub opcodes: Vec<Neighbours<'a>>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Fusion<'a> {
    pub key: [&'a str; 2],
    /// Reached only if no jump, call or return lies between the two.
    pub saves_at_most: i128,
}

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Neighbours<'a> {
    pub opcode: &'a str,
    /// Each with its count, largest first.
    pub predecessors: Vec<(&'a str, i128)>,
    pub successors: Vec<(&'a str, i128)>,
}

impl Neighbours<'_> {
    /// A run's first opcode has no predecessor, and its last no successor.
    pub(crate) fn count(&self) -> i128 {
        let sum = |neighbours: &[(&str, i128)]| neighbours.iter().map(|it| it.1).sum::<i128>();
        sum(&self.predecessors).max(sum(&self.successors))
    }
}

/// The pairs and opcodes of a `bytecode-pairs` profile.
pub(super) fn advice(profile: &ProfileData) -> Option<Advice<'_>> {
    let metric =
        profile.default_metric_index().filter(|_| profile.mode() == Mode::BytecodePairs)?;
    let mut fuse = Vec::new();
    let mut by_opcode: BTreeMap<&str, Neighbours> = BTreeMap::new();
    for row in Groups::new([profile], Level::Name).rows(SortBy::Own) {
        let (&[first, next], count @ 1..) = (&row.key[..], row.values[metric]) else { continue };
        by_opcode.entry(first).or_default().successors.push((next, count));
        by_opcode.entry(next).or_default().predecessors.push((first, count));
        fuse.push(Fusion { key: [first, next], saves_at_most: count });
    }
    let mut opcodes =
        Vec::from_iter(by_opcode.into_iter().map(|(opcode, each)| Neighbours { opcode, ..each }));
    opcodes.sort_by_cached_key(|each| Reverse(each.count()));
    Some(Advice { fuse, opcodes })
}
