//! Groups the rows of tables.

use profdata_core::Mode;
use profdata_core::raw::NameTree;

use super::{Group, Groups, Level, Member, NO_GROUP, paths};

/// The line on which a statement's span begins, as text.
fn first_line(span: &str) -> &str {
    span.split([':', '-']).next().unwrap_or_default()
}

/// A statement's first line, and its first and last column.
pub(super) fn span(text: &str) -> Option<(u32, [&str; 2])> {
    let mut columns = text.split([':', '-']).skip(1);
    Some((
        first_line(text).parse().ok()?,
        [columns.next(), columns.last()].map(Option::unwrap_or_default),
    ))
}

pub(super) fn key<'a>(groups: &Groups<'a>, member: Member) -> [&'a str; 2] {
    let keys = groups.sides[member.side as usize].keys();
    let parts = keys.rows.table[member.at as usize].map(|part| &keys.strings[part]);
    match groups.level {
        Level::Line => [parts[0], first_line(parts[1])],
        Level::Column(at) => [parts[at], ""],
        _ => parts,
    }
}

pub(super) fn group(groups: &mut Groups) {
    let has_files =
        groups.mode() == Mode::Statement && !matches!(groups.level, Level::Name | Level::Column(1));
    let files = has_files.then(|| paths::files(&groups.sides, |keys, row| keys.rows.table[row][0]));
    let mut members = Vec::new();
    for (side, number) in groups.sides.iter().zip(0..) {
        let counts = |row: usize| side.profile.raw().counts_in_total(row);
        // A heap summary may hold its total twice: in rows by function, and in rows by type alone.
        let view = groups.level != Level::Column(1) || (0..side.members()).all(counts);
        let is_whole = !matches!(groups.level, Level::Column(_));
        for at in (0..side.members()).filter(|&row| is_whole || counts(row) == view) {
            let member = Member { side: number, at: at as u32 };
            let [first, second] = key(groups, member);
            members.push(match &files {
                Some(files) => ((files[number as usize][at], "", second), member),
                None => ((0, first, second), member),
            });
        }
    }
    members.sort_by_key(|each| each.0);
    for same in members.chunk_by(|a, b| a.0 == b.0) {
        let ((file, ..), last) = same[same.len() - 1];
        let family = if has_files { file } else { NO_GROUP };
        groups.push(Group { family, ..Group::of(last) }, same.iter().map(|each| each.1));
    }
}

/// The rows as paths with a level for each key part. A node's name is `2 * group + column + 1`, for
/// the first group with that text, and 0 means an empty part.
pub(super) fn paths(groups: &Groups, side: usize) -> NameTree {
    let mut steps: Vec<[u32; 2]> = Vec::with_capacity(groups.count());
    let mut first = ("", 0);
    for (group, id) in groups.groups.iter().zip(0..) {
        let parts = key(groups, group.representative);
        if parts[0] != first.0 {
            first = (parts[0], if parts[0].is_empty() { 0 } else { 2 * id + 1 });
        }
        steps.push([first.1, if parts[1].is_empty() { 0 } else { 2 * id + 2 }]);
    }
    let of_row = |&id: &u32| if id == NO_GROUP { [0, 0] } else { steps[id as usize] };
    NameTree::of_pairs(groups.ids[side].iter().map(of_row).collect())
}

pub(super) fn step<'a>(groups: &Groups<'a>, name: u32) -> &'a str {
    let Some(name) = (name as usize).checked_sub(1) else { return "" };
    key(groups, groups.groups[name / 2].representative)[name % 2]
}
