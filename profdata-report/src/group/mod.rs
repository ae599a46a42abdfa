//! Decides which frames or table rows make up one row of a report. `docs/finding.md` gives the
//! rules.
//!
//! A profile keeps frames apart if they differ in any detail. [`Groups`] maps each frame, or each
//! row of a table, to the id of the report row that shows it. The sides of a comparison share one
//! set of ids.

mod by;
mod frames;
mod moves;
mod paths;
mod place;
mod sightings;
mod tables;

use std::borrow::Cow;

pub use by::GroupBy;
pub(crate) use by::{Level, levels};
pub(crate) use paths::ends_with_path;
pub(crate) use place::OwnedPlace;
pub use place::Place;
use profdata_core::raw::{FrameId, Keys, NameTree, NodeId, Shape};
use profdata_core::{Mode, Pack, ProfileData, Run};

use crate::text::key_text;

/// The id of what belongs to no group.
pub const NO_GROUP: u32 = u32::MAX;

/// A profile, and its runs if they are known. They show which places belong to one build.
#[derive(Clone, Copy, Debug)]
pub struct Side<'a> {
    pub profile: &'a ProfileData,
    pub runs: &'a [Run],
}

impl<'a> From<&'a ProfileData> for Side<'a> {
    fn from(profile: &'a ProfileData) -> Side<'a> {
        Side { profile, runs: &[] }
    }
}

impl<'a> From<&'a Pack> for Side<'a> {
    fn from(pack: &'a Pack) -> Side<'a> {
        Side { profile: pack.merged(), runs: pack.runs() }
    }
}

impl<'a> Side<'a> {
    fn keys(&self) -> &'a Keys {
        &self.profile.raw().keys
    }

    /// The number of frames of a call tree, or of rows of a table.
    fn members(&self) -> usize {
        if self.profile.mode().is_call_tree() {
            self.keys().frames.count()
        } else {
            self.keys().rows.table.len()
        }
    }
}

/// A frame of a call tree, or a row of a table.
#[derive(Clone, Copy, Debug)]
struct Member {
    side: u32,
    at: u32,
}

#[derive(Clone, Copy, Debug)]
struct Group {
    /// The member whose name and place are shown, from the last side that has one.
    representative: Member,
    /// Which details the members on that side agree in.
    one_file: bool,
    one_start: bool,
    one_module: bool,
    /// What the label needs to be unique: how many trailing path components, the line, and a mark
    /// for a value type.
    path_parts: u8,
    shows_line: bool,
    shows_type: bool,
}

impl Group {
    fn of(representative: Member) -> Group {
        let (one_file, one_start, one_module) = (true, true, true);
        let (path_parts, shows_line, shows_type) = (0, false, false);
        Group {
            representative,
            one_file,
            one_start,
            one_module,
            path_parts,
            shows_line,
            shows_type,
        }
    }
}

/// The groups of one or more profiles of one mode, in order of key.
#[derive(Clone, Debug)]
pub struct Groups<'a> {
    sides: Vec<Side<'a>>,
    level: Level,
    /// Whether the cost of a heap profile's value-type frame counts as its caller's self value.
    folds_types: bool,
    groups: Vec<Group>,
    /// For each side, the group of each member.
    ids: Vec<Vec<u32>>,
}

impl<'a> Groups<'a> {
    pub fn new(sides: impl IntoIterator<Item: Into<Side<'a>>>, level: Level) -> Groups<'a> {
        let sides = Vec::from_iter(sides.into_iter().map(Into::into));
        let ids = sides.iter().map(|side: &Side| vec![NO_GROUP; side.members()]).collect();
        let mut groups =
            Groups { sides, level, folds_types: level.is_place(), groups: Vec::new(), ids };
        if groups.is_tree() {
            frames::group(&mut groups)
        } else {
            tables::group(&mut groups)
        }
        groups
    }

    /// The same groups for a profile that has the keys of the only side, and other values.
    pub fn with_values_of(&self, profile: &'a ProfileData) -> Groups<'a> {
        Groups { sides: vec![profile.into()], ..self.clone() }
    }

    /// The same groups, with each value type counted as the function that allocated it.
    pub fn with_types_in_callers(&self) -> Groups<'a> {
        Groups { folds_types: true, ..self.clone() }
    }

    /// Whether a row is the value type at the end of a heap profile's stacks.
    pub fn is_value_type(&self, id: u32) -> bool {
        self.is_tree() && !self.level.is_place() && {
            let Member { side, at } = self.groups[id as usize].representative;
            self.sides[side as usize].keys().frames.get(FrameId(at)).value_type
        }
    }

    /// Makes these members the next group.
    fn push(&mut self, group: Group, members: impl IntoIterator<Item = Member>) {
        for member in members {
            self.ids[member.side as usize][member.at as usize] = self.groups.len() as u32;
        }
        self.groups.push(group);
    }

    pub fn count(&self) -> usize {
        self.groups.len()
    }

    pub fn level(&self) -> Level {
        self.level
    }

    pub fn profile(&self, side: usize) -> &'a ProfileData {
        self.sides[side].profile
    }

    pub fn mode(&self) -> Mode {
        self.profile(0).mode()
    }

    pub fn is_tree(&self) -> bool {
        self.mode().is_call_tree()
    }

    /// The names of the parts of a key.
    pub fn key_columns(&self) -> &'static [&'static str] {
        match (self.mode().shape(), self.level) {
            (Shape::Coverage, _) | (Shape::Tree, Level::File) => &["file"],
            (Shape::Tree, Level::Module) => &["module"],
            (Shape::Tree, _) => &["function"],
            (Shape::Table, Level::Line) => &["file", "line"],
            (Shape::Table, Level::Column(at)) => &self.mode().key_columns()[at..=at],
            (Shape::Table, _) => self.mode().key_columns(),
        }
    }

    /// What one row is, in a word.
    pub fn noun(&self) -> &'static str {
        match self.level {
            Level::Line => "line",
            Level::Column(_) => self.key_columns()[0],
            _ if self.is_tree() => self.key_columns()[0],
            _ => "row",
        }
    }

    pub fn key(&self, id: u32) -> Vec<&'a str> {
        let (parts, count) = self.key_parts(id);
        parts[..count].to_vec()
    }

    /// The parts of a key, and how many of them it has.
    pub fn key_parts(&self, id: u32) -> ([&'a str; 2], usize) {
        let representative = self.groups[id as usize].representative;
        if self.is_tree() {
            return ([frames::key(self, representative), ""], 1);
        }
        let parts = tables::key(self, representative);
        (parts, parts.iter().rposition(|part| !part.is_empty()).map_or(0, |last| last + 1))
    }

    pub fn place(&self, id: u32) -> Place<'a> {
        if self.is_tree() {
            frames::place(self, self.groups[id as usize])
        } else {
            Place::default()
        }
    }

    /// The key, with as much of the place as tells the group from the others.
    pub fn label(&self, id: u32) -> Cow<'a, str> {
        if self.is_tree() {
            frames::label(self, self.groups[id as usize])
        } else {
            key_text(self.mode(), &self.key(id)).into()
        }
    }

    /// The group here that contains the representative of `other`'s group `id`.
    pub fn holding(&self, other: &Groups, id: u32) -> u32 {
        let Member { side, at } = other.groups[id as usize].representative;
        self.ids[side as usize][at as usize]
    }

    /// The group of a stack's top frame. A value type has no place, so it is in its caller's.
    #[inline]
    pub fn of_node(&self, side: usize, node: NodeId) -> u32 {
        let (keys, ids) = (self.sides[side].keys(), &self.ids[side]);
        let node = keys.nodes[node.index()];
        let has_no_place = |frame: FrameId| keys.frames.get(frame).value_type;
        if self.folds_types && node.parent != NodeId::ROOT && has_no_place(node.frame) {
            return ids[keys.nodes[node.parent.index()].frame.index()];
        }
        ids[node.frame.index()]
    }

    /// The group whose self value a stored row is part of.
    pub fn of_row(&self, side: usize, row: usize) -> u32 {
        match self.sides[side].keys().rows.tree.get(row) {
            Some(&(NodeId::ROOT, _)) => NO_GROUP,
            Some(&(node, _)) => self.of_node(side, node),
            None => self.ids[side][row],
        }
    }

    /// Whether a stored row is part of the total. A heap summary may hold two views of it.
    pub fn counts(&self, side: usize, row: usize) -> bool {
        match self.level {
            Level::Column(_) => self.ids[side][row] != NO_GROUP,
            _ => self.profile(side).raw().counts_in_total(row),
        }
    }

    /// For each stored row, the union of `mark` over its groups: one, or those of its stack.
    pub fn marks_of_rows<T>(&self, side: usize, mark: impl Fn(u32) -> T) -> Vec<T>
    where
        T: Copy + Default + std::ops::BitOr<Output = T>,
    {
        if self.is_tree() {
            return self.sides[side].keys().marks_of_stacks(|node| mark(self.of_node(side, node)));
        }
        let ids = self.ids[side].iter();
        ids.map(|&id| if id == NO_GROUP { T::default() } else { mark(id) }).collect()
    }

    /// A side's rows as paths, whose names are for [`Groups::step_label`].
    pub fn paths(&self, side: usize) -> NameTree {
        if !self.is_tree() {
            return tables::paths(self, side);
        }
        let is_coarse = matches!(self.level, Level::File | Level::Module);
        let (keys, ids) = (self.sides[side].keys(), &self.ids[side][..]);
        if self.level.is_place() {
            return NameTree::of_stacks(keys, |node| self.of_node(side, node), is_coarse);
        }
        NameTree::of_stacks(keys, |node| ids[keys.nodes[node.index()].frame.index()], false)
    }

    /// The self value of each node of [`Groups::paths`] that has one, in node order.
    pub fn cells<'t>(
        &'t self,
        side: usize,
        paths: &'t NameTree,
        metric: usize,
    ) -> impl Iterator<Item = (u32, i128)> + Clone + use<'t, 'a> {
        paths.self_values_where(self.profile(side).raw(), metric, move |row| self.counts(side, row))
    }

    /// One step of a path: a group of a call tree, or a part of a table's key.
    pub fn step_label(&self, name: u32) -> Cow<'a, str> {
        if self.is_tree() { self.label(name) } else { tables::step(self, name).into() }
    }
}
