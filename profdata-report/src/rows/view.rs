//! The name and the place of one group.

use std::borrow::Cow;

use profdata_core::Frame;

use super::{Group, Groups, Level, NO_GROUP, Place, frames, key_text, tables};

#[derive(Clone, Copy)]
pub(crate) struct View<'g, 'a> {
    pub(super) groups: &'g Groups<'a>,
    pub(super) group: Group,
}

/// What identifies a row that an edit above it would move.
pub(crate) struct Position<'a> {
    /// The rows that differ in nothing but their lines.
    pub family: (u32, [&'a str; 2]),
    pub line: u32,
}

impl<'a> View<'_, 'a> {
    pub(crate) fn key(&self) -> Vec<&'a str> {
        let (parts, count) = self.key_parts();
        parts[..count].to_vec()
    }

    /// The parts of the key, and how many of them it has.
    pub(super) fn key_parts(&self) -> ([&'a str; 2], usize) {
        if self.groups.is_tree() {
            return ([frames::key(self.groups, self.group.representative), ""], 1);
        }
        let parts = tables::key(self.groups, self.group.representative);
        (parts, parts.iter().rposition(|part| !part.is_empty()).map_or(0, |last| last + 1))
    }

    pub(crate) fn place(&self) -> Place<&'a str> {
        self.frame().map_or(Place::default(), |_| frames::place(self.groups, self.group))
    }

    /// The key, with as much of the place as tells the group from the others.
    pub(crate) fn label(&self) -> Cow<'a, str> {
        if self.groups.is_tree() {
            frames::label(self.groups, self.group)
        } else {
            key_text(self.groups.mode(), &self.key()).into()
        }
    }

    /// `None` in a table.
    pub(crate) fn frame(&self) -> Option<Frame<'a>> {
        let frame = || frames::frame(&self.groups.sides, self.group.representative);
        self.groups.is_tree().then(frame)
    }

    /// `None` if the row has more to tell it by than a line.
    pub(crate) fn position(&self) -> Option<Position<'a>> {
        let family = Some(self.group.family).filter(|&family| family != NO_GROUP)?;
        let (line, columns) = match (self.frame(), self.groups.level) {
            (Some(frame), Level::Line) => (frame.line()?, [""; 2]),
            (Some(frame), _) => (frame.start_line()?, [""; 2]),
            (None, _) => tables::span(self.key_parts().0[1])?,
        };
        Some(Position { family: (family, columns), line })
    }
}
