//! Decides which frames or table rows make up one row of a report. `docs/finding.md` gives the
//! rules.
//!
//! A profile keeps frames apart if they differ in any detail. [`Groups`] maps each frame, or each
//! row of a table, to the id of the report row that shows it. The sides of a comparison share one
//! set of ids.

use std::borrow::Cow;

use profdata_core::raw::{FrameId, Keys, NameTree, NodeId, Shape};
use profdata_core::{Mode, Pack, ProfileData, Run};

use super::{GroupBy, Level, Place, View, frames, levels, tables};
use crate::Error;

/// The id of what belongs to no group.
pub(crate) const NO_GROUP: u32 = u32::MAX;

/// A profile, and its runs if they are known. They show which places belong to one build.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side<'a> {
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
    pub(crate) fn keys(&self) -> &'a Keys {
        &self.profile.raw().keys
    }

    /// The number of frames of a call tree, or of rows of a table.
    pub(crate) fn members(&self) -> usize {
        if self.profile.mode().is_call_tree() {
            self.keys().frames.count()
        } else {
            self.keys().rows.table.len()
        }
    }
}

/// A frame of a call tree, or a row of a table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub side: u32,
    pub at: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Group {
    /// The member whose name and place are shown, from the last side that has one.
    pub representative: Member,
    /// Which details the members on that side agree in.
    pub one_file: bool,
    pub one_start: bool,
    pub one_module: bool,
    /// Whether no side has it under two names, as a function and its clone.
    pub one_name: bool,
    /// Shared by the groups that only their lines tell apart, or `NO_GROUP`: the closures of a
    /// file, the lines of a function, or the statements of a file.
    pub family: u32,
    /// What the label needs to be unique: how many trailing path components, the line, and a mark
    /// for a value type.
    pub path_parts: u8,
    pub shows_line: bool,
    pub shows_type: bool,
}

impl Group {
    pub(super) fn of(representative: Member) -> Group {
        let (one_file, one_start, one_module) = (true, true, true);
        let (path_parts, shows_line, shows_type) = (0, false, false);
        Group {
            representative,
            one_file,
            one_start,
            one_module,
            one_name: true,
            family: NO_GROUP,
            path_parts,
            shows_line,
            shows_type,
        }
    }
}

/// The groups of one or more profiles of one mode, in order of key.
#[derive(Clone, Debug)]
pub(crate) struct Groups<'a> {
    pub(super) sides: Vec<Side<'a>>,
    pub(super) level: Level,
    /// Whether the cost of a heap profile's value-type frame counts as its caller's self value.
    folds_types: bool,
    pub(super) groups: Vec<Group>,
    /// For each side, the group of each member.
    pub(super) ids: Vec<Vec<u32>>,
}

impl<'a> Groups<'a> {
    pub(crate) fn new(sides: impl IntoIterator<Item: Into<Side<'a>>>, level: Level) -> Groups<'a> {
        let sides = Vec::from_iter(sides.into_iter().map(Into::into));
        let has_builds = sides.len() > 1;
        Groups::make(sides, level, has_builds)
    }

    /// The groups of packs that hold different builds, even if there is only one pack.
    pub(crate) fn of_builds(packs: &[&'a Pack], level: Level) -> Groups<'a> {
        Groups::make(packs.iter().map(|&pack| pack.into()).collect(), level, true)
    }

    fn make(sides: Vec<Side<'a>>, level: Level, has_builds: bool) -> Groups<'a> {
        let ids = sides.iter().map(|side: &Side| vec![NO_GROUP; side.members()]).collect();
        let has_types = |side: &Side| side.keys().frames.iter().any(|frame| frame.value_type);
        let folds_types = level != Level::Name && sides.iter().any(has_types);
        let mut groups = Groups { sides, level, folds_types, groups: Vec::new(), ids };
        if groups.is_tree() {
            frames::group(&mut groups, has_builds)
        } else {
            tables::group(&mut groups)
        }
        groups
    }

    /// The groups of each of some profiles.
    pub(crate) fn of_each(
        profiles: &[&'a ProfileData],
        by: &GroupBy,
    ) -> Result<Vec<Groups<'a>>, Error> {
        let each = levels(by, profiles.iter().map(|&profile| [profile]))?.into_iter().zip(profiles);
        Ok(each.map(|(level, &profile)| Groups::new([profile], level)).collect())
    }

    pub(crate) fn of(profile: &'a ProfileData, by: &GroupBy) -> Result<Groups<'a>, Error> {
        Ok(Groups::of_each(&[profile], by)?.remove(0))
    }

    /// The same groups for a profile that has the keys of the only side, and other values.
    pub(crate) fn with_values_of(&self, profile: &'a ProfileData) -> Groups<'a> {
        Groups { sides: vec![profile.into()], ..self.clone() }
    }

    /// The same groups, in which a value type has its own cost, if there are any.
    pub(crate) fn with_types_apart(&self) -> Option<Groups<'a>> {
        self.has_types().then(|| Groups { folds_types: false, ..self.clone() })
    }

    fn has_types(&self) -> bool {
        self.folds_types && self.level == Level::Function
    }

    /// Whether a group is the value type at the end of a heap profile's stacks.
    pub(crate) fn is_value_type(&self, id: u32) -> bool {
        self.is_tree() && self.level == Level::Function && {
            let Member { side, at } = self.groups[id as usize].representative;
            self.sides[side as usize].keys().frames.get(FrameId(at)).value_type
        }
    }

    /// Makes these members the next group.
    pub(super) fn push(&mut self, group: Group, members: impl IntoIterator<Item = Member>) {
        for member in members {
            self.ids[member.side as usize][member.at as usize] = self.groups.len() as u32;
        }
        self.groups.push(group);
    }

    pub(crate) fn count(&self) -> usize {
        self.groups.len()
    }

    pub(crate) fn level(&self) -> Level {
        self.level
    }

    pub(crate) fn profile(&self, side: usize) -> &'a ProfileData {
        self.sides[side].profile
    }

    pub(crate) fn mode(&self) -> Mode {
        self.profile(0).mode()
    }

    pub(crate) fn is_tree(&self) -> bool {
        self.mode().is_call_tree()
    }

    /// The names of the parts of a key.
    pub(crate) fn key_columns(&self) -> &'static [&'static str] {
        match (self.mode().shape(), self.level) {
            (Shape::Coverage, Level::Folder) => &["folder"],
            (Shape::Coverage, _) | (Shape::Tree, Level::File) => &["file"],
            (Shape::Tree, Level::Module) => &["module"],
            (Shape::Tree, _) => &["function"],
            (Shape::Table, Level::Line) => &["file", "line"],
            (Shape::Table, Level::Column(at)) => &self.mode().key_columns()[at..=at],
            (Shape::Table, _) => self.mode().key_columns(),
        }
    }

    /// What one row is, in a word.
    pub(crate) fn noun(&self) -> &'static str {
        match self.level {
            Level::Line => "line",
            Level::Column(_) => self.key_columns()[0],
            _ if self.is_tree() => self.key_columns()[0],
            _ => "row",
        }
    }

    pub(crate) fn key(&self, id: u32) -> Vec<&'a str> {
        self.view(id).key()
    }

    /// The parts of a key, and how many of them it has.
    pub(crate) fn key_parts(&self, id: u32) -> ([&'a str; 2], usize) {
        self.view(id).key_parts()
    }

    pub(crate) fn place(&self, id: u32) -> Place<&'a str> {
        self.view(id).place()
    }

    pub(crate) fn label(&self, id: u32) -> Cow<'a, str> {
        self.view(id).label()
    }

    pub(crate) fn view(&self, id: u32) -> View<'_, 'a> {
        View { groups: self, group: self.groups[id as usize] }
    }

    /// A member's group, with that member's name and place.
    pub(crate) fn view_of(&self, member: Member) -> View<'_, 'a> {
        let group = self.groups[self.of_member(member) as usize];
        View { groups: self, group: Group { representative: member, ..group } }
    }

    pub(crate) fn of_member(&self, member: Member) -> u32 {
        self.ids[member.side as usize][member.at as usize]
    }

    /// Each of a side's members, frames or table rows.
    pub(crate) fn members(&self, side: usize) -> impl Iterator<Item = Member> + use<> {
        (0..self.ids[side].len() as u32).map(move |at| Member { side: side as u32, at })
    }

    /// The group here that contains the representative of `other`'s group `id`.
    pub(crate) fn holding(&self, other: &Groups, id: u32) -> u32 {
        self.of_member(other.groups[id as usize].representative)
    }

    /// The frame that stands for a stack. A value type has no place, so that is its caller.
    #[inline]
    pub(crate) fn frame_of(&self, side: usize, node: NodeId) -> FrameId {
        let keys = self.sides[side].keys();
        let node = keys.nodes[node.index()];
        let has_no_place = |frame: FrameId| keys.frames.get(frame).value_type;
        if self.folds_types && node.parent != NodeId::ROOT && has_no_place(node.frame) {
            return keys.nodes[node.parent.index()].frame;
        }
        node.frame
    }

    #[inline]
    pub(crate) fn of_node(&self, side: usize, node: NodeId) -> u32 {
        self.ids[side][self.frame_of(side, node).index()]
    }

    /// The group whose self value a stored row is part of.
    pub(crate) fn of_row(&self, side: usize, row: usize) -> u32 {
        match self.sides[side].keys().rows.tree.get(row) {
            Some(&(NodeId::ROOT, _)) => NO_GROUP,
            Some(&(node, _)) => self.of_node(side, node),
            None if self.is_tree() => NO_GROUP,
            None => self.ids[side][row],
        }
    }

    /// Whether a stored row is part of the total. A heap summary may hold two views of it.
    pub(crate) fn counts(&self, side: usize, row: usize) -> bool {
        match self.level {
            Level::Column(_) => self.ids[side][row] != NO_GROUP,
            _ => self.profile(side).raw().counts_in_total(row),
        }
    }

    /// For each stored row, the union of `mark` over the groups whose inclusive value it is part of.
    pub(crate) fn marks_of_rows<T>(
        &self,
        side: usize,
        metric: usize,
        mark: impl Fn(u32) -> T,
    ) -> Vec<T>
    where
        T: Copy + Default + std::ops::BitOr<Output = T>,
    {
        let mark = |id: u32| if id == NO_GROUP { T::default() } else { mark(id) };
        if !self.is_tree() {
            return self.ids[side].iter().copied().map(mark).collect();
        }
        let stated = self.stated_functions(side, metric);
        let is_stated = hashbrown::HashSet::<u32>::from_iter(stated.iter().copied());
        let of_stack = |node| Some(self.of_node(side, node)).filter(|it| !is_stated.contains(it));
        let keys = self.sides[side].keys();
        let mut marks = keys.marks_of_stacks(|node| of_stack(node).map(&mark).unwrap_or_default());
        marks.extend(stated.into_iter().map(mark));
        marks
    }

    /// Like [`Groups::drawn_paths`], with the cost of a value type at the node that allocated it.
    pub(crate) fn paths(&self, side: usize) -> NameTree {
        let mut tree = self.drawn_paths(side);
        for at in tree.row_nodes.iter_mut().filter(|_| self.has_types()) {
            let node = tree.nodes[*at as usize];
            if node.parent != 0 && self.is_value_type(node.name) {
                *at = node.parent;
            }
        }
        tree
    }

    /// A side's rows as paths, whose names are for [`Groups::step_label`].
    pub(crate) fn drawn_paths(&self, side: usize) -> NameTree {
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
    pub(crate) fn cells<'t>(
        &'t self,
        side: usize,
        paths: &'t NameTree,
        metric: usize,
    ) -> impl Iterator<Item = (u32, i128)> + Clone + use<'t, 'a> {
        paths.self_values_where(self.profile(side).raw(), metric, move |row| self.counts(side, row))
    }

    /// One step of a path: a group of a call tree, or a part of a table's key.
    pub(crate) fn step_label(&self, name: u32) -> Cow<'a, str> {
        if self.is_tree() { self.label(name) } else { tables::step(self, name).into() }
    }
}

/// A key's parts as one name.
pub(crate) fn key_text(mode: Mode, key: &[&str]) -> String {
    key.join(match mode {
        Mode::BytecodePairs => " → ",
        Mode::Statement => ":",
        Mode::Bytecode => " in ",
        _ => " / ",
    })
}
