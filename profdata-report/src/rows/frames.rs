//! Groups the frames of call trees.

use std::borrow::Cow;
use std::cmp::Reverse;

use profdata_core::Frame;
use profdata_core::raw::{FrameId, FrameKey, Keys, StrId};

use super::moves::{self, Start};
use super::symbols::{is_vague, stem};
use super::{Group, Groups, Level, Member, NO_GROUP, Place, Side, paths, sightings};

pub(super) fn frame<'a>(sides: &[Side<'a>], member: Member) -> Frame<'a> {
    Frame::stored(sides[member.side as usize].keys(), FrameId(member.at))
}

/// A frame's interned ids and lines, which is all that sorting needs.
#[inline]
fn details(sides: &[Side], member: Member) -> FrameKey {
    sides[member.side as usize].keys().frames.get(FrameId(member.at))
}

fn start_line(sides: &[Side], member: Member) -> Option<u32> {
    Some(details(sides, member).start_line).filter(|&line| line != 0)
}

fn file_of(keys: &Keys, frame: usize) -> StrId {
    keys.frames.get(FrameId(frame as u32)).file
}

fn module_of(keys: &Keys, frame: usize) -> StrId {
    keys.modules[keys.frames.get(FrameId(frame as u32)).module.index()].path
}

/// The path that a function belongs to: its file, or else the module if its name is vague.
fn home<'a>(frame: &Frame<'a>) -> Option<&'a str> {
    frame.file().or(frame.module().filter(|_| is_vague(frame)))
}

/// A number for each frame of each side.
struct ByMember(Vec<Vec<u32>>);

impl ByMember {
    fn get(&self, member: Member) -> u32 {
        self.0[member.side as usize][member.at as usize]
    }

    fn set(&mut self, member: Member, number: u32) {
        self.0[member.side as usize][member.at as usize] = number;
    }
}

/// With `has_builds`, the names that compilers give one function in different builds are matched.
pub(super) fn group(groups: &mut Groups, has_builds: bool) {
    let sides = groups.sides.clone();
    let all = sides
        .iter()
        .zip(0..)
        .flat_map(|(each, side)| (0..each.members() as u32).map(move |at| Member { side, at }));
    let mut members = Vec::from_iter(all);
    if let Level::File | Level::Module = groups.level {
        let path_of = if groups.level == Level::File { file_of } else { module_of };
        let files = ByMember(paths::files(&sides, path_of));
        members.sort_by_key(|&member| files.get(member));
        for same in members.chunk_by(|&a, &b| files.get(a) == files.get(b)) {
            groups.push(described(&sides, same), same.iter().copied());
        }
        return;
    }
    let matches_stems = has_builds && groups.level != Level::Name;
    let name = |member: &Member| {
        let FrameKey { name, start_line, .. } = details(&sides, *member);
        let name = &sides[member.side as usize].keys().strings[name];
        if matches_stems { stem(name, start_line != 0) } else { name }
    };
    let is_namesake = |a: &Member, b: &Member| match has_builds {
        true => name(a) == name(b),
        false => details(&sides, *a).name == details(&sides, *b).name,
    };
    // Each side's frames are in order of name already.
    if has_builds {
        members.sort_by_key(name);
    }
    let mut by_name = Vec::from_iter(members.chunk_by_mut(is_namesake));
    let is_bare = |side: &Side| side.keys().frames.are_bare();
    if groups.level == Level::Name || sides.iter().all(is_bare) {
        for same in by_name {
            groups.push(described(&sides, same), same.iter().copied());
        }
        return;
    }
    let functions = Functions::find(&sides, &mut by_name);
    by_name.into_iter().for_each(|same| functions.add(groups, same));
}

/// The group of these members, with no place in its label.
fn described(sides: &[Side], members: &[Member]) -> Group {
    if let [only] = members {
        return Group::of(*only);
    }
    // The file, start line and module, each 0 if it is unknown.
    let place = |member: Member| {
        let (frame, keys) = (details(sides, member), sides[member.side as usize].keys());
        [frame.file.0, frame.start_line, keys.modules[frame.module.index()].path.0]
    };
    // Names are numbered in order, so a function comes before its clones.
    let name = |member: &Member| details(sides, *member).name;
    let rank = |it: &Member| (it.side, place(*it).map(|part| part != 0), Reverse(name(it).0));
    let mut group = Group::of(members.iter().copied().max_by_key(rank).unwrap_or(members[0]));
    let ours = place(group.representative);
    group.one_name = (0..sides.len() as u32).all(|side| {
        let mut names = members.iter().filter(|member| member.side == side).map(name);
        names.next().is_none_or(|first| names.all(|other| other == first))
    });
    for member in members.iter().filter(|member| member.side == group.representative.side) {
        let theirs = place(*member);
        let agrees = |part: usize| theirs[part] == 0 || theirs[part] == ours[part];
        group.one_file &= agrees(0);
        group.one_start &= agrees(1);
        group.one_module &= agrees(2);
    }
    group
}

/// Some compilers, such as Go's, give inlined code its own file but its caller's name. Frames with
/// the same qualified name, module and start line are therefore assigned to their most common file.
fn assign_inlined_to_home(
    sides: &[Side],
    same_name: &mut [Member],
    modules: &ByMember,
    homes: &mut ByMember,
) {
    let first = frame(sides, same_name[0]);
    if is_vague(&first) || !(first.name().contains('.') || first.name().contains("::")) {
        return;
    }
    let symbol = |it: &Member| (it.side, modules.get(*it), start_line(sides, *it));
    same_name.sort_by_key(|member| (symbol(member), homes.get(*member)));
    for same in same_name.chunk_by(|a, b| symbol(a) == symbol(b)) {
        let by_home = same.chunk_by(|a, b| homes.get(*a) == homes.get(*b));
        let most = by_home.max_by_key(|frames| frames.len()).map(|frames| homes.get(frames[0]));
        if let ((_, 1.., Some(_)), Some(home @ 1..)) = (symbol(&same[0]), most) {
            same.iter().for_each(|&member| homes.set(member, home));
        }
    }
}

/// What tells apart the functions of one name.
struct Functions {
    files: ByMember,
    /// The id of each frame's `home`: 0 for none, twice a file's number, or twice a module's plus
    /// 1.
    homes: ByMember,
    /// Tells apart the functions with one name and file, such as closures. 0 if there is only one,
    /// or the start line is unknown.
    numbers: ByMember,
}

impl Functions {
    fn find(sides: &[Side], by_name: &mut [&mut [Member]]) -> Functions {
        let files = ByMember(paths::files(sides, file_of));
        let mut homes = ByMember(files.0.clone());
        let modules = ByMember(paths::files(sides, module_of));
        for &member in by_name.iter().flat_map(|same| &**same) {
            let home = match (homes.get(member), modules.get(member)) {
                (0, module @ 1..) if is_vague(&frame(sides, member)) => 2 * module + 1,
                (file, _) => 2 * file,
            };
            homes.set(member, home);
        }

        let start = |member: &Member| start_line(sides, *member);
        let for_all =
            |value| ByMember(sides.iter().map(|side| vec![value; side.members()]).collect());
        let (mut numbers, mut items, mut count) = (for_all(0), for_all(NO_GROUP), 0);
        // The frames of each start line, for each name and file that has several.
        let mut doubtful: Vec<Vec<&[Member]>> = Vec::new();
        for same_name in by_name {
            assign_inlined_to_home(sides, same_name, &modules, &mut homes);
            same_name.sort_by_key(|member| (homes.get(*member), member.side, start(member)));
            for same_home in same_name.chunk_by(|a, b| homes.get(*a) == homes.get(*b)) {
                let lines = same_home.chunk_by(|a, b| (a.side, start(a)) == (b.side, start(b)));
                let lines = Vec::from_iter(lines.filter(|same| start(&same[0]).is_some()));
                if lines.windows(2).all(|pair| pair[0][0].side != pair[1][0].side) {
                    continue;
                }
                for same in &lines {
                    same.iter().for_each(|&member| items.set(member, count));
                    count += 1;
                }
                doubtful.push(lines);
            }
        }
        let seen = sightings::of(sides, &items.0, count as usize);
        for lines in doubtful {
            let starts = Vec::from_iter(lines.iter().map(|same| Start {
                side: same[0].side,
                line: start(&same[0]).unwrap_or(0),
                seen: &seen[items.get(same[0]) as usize],
            }));
            let found = moves::functions(&starts);
            if found.iter().any(|&number| number > 0) {
                for (same, number) in lines.into_iter().zip(found) {
                    same.iter().for_each(|&member| numbers.set(member, number + 1));
                }
            }
        }
        Functions { files, homes, numbers }
    }

    /// Adds the functions, or their lines, that these frames of one name belong to.
    fn add(&self, groups: &mut Groups, members: &mut [Member]) {
        let sides = groups.sides.clone();
        let own_key = |member: Member| {
            let is_type = details(&sides, member).value_type;
            (is_type, self.homes.get(member), self.numbers.get(member))
        };
        // A frame with no place belongs to the function of its name, if there is only one.
        let mut placed = members.iter().map(|&member| own_key(member)).filter(|key| key.1 != 0);
        let only = placed.next().filter(|first| placed.all(|other| other == *first));
        let key = |member: &Member| match (own_key(*member), only) {
            ((false, 0, _), Some(only)) => only,
            (key, _) => key,
        };
        // Code inlined from another file gets its own line row, and is never the function's
        // representative.
        let foreign_file =
            |member: &Member| Some(self.files.get(*member)).filter(|it| 2 * it != key(member).1);
        members.sort_by_key(|member| (key(member), foreign_file(member).is_none()));
        let functions = Vec::from_iter(members.chunk_by_mut(|a, b| key(a) == key(b)));
        let described_all = Vec::from_iter(functions.iter().map(|same| described(&sides, same)));
        let homes = described_all.iter().map(|group| home(&frame(&sides, group.representative)));
        let parts = paths::parts_to_show(&Vec::from_iter(homes.map(Option::unwrap_or_default)));

        let is_shared = functions.iter().filter(|same| !key(&same[0]).0).count() > 1;
        let has_namesake = functions.len() > 1;
        let mut first_of_home = (0, NO_GROUP);
        for ((same, group), parts) in functions.into_iter().zip(described_all).zip(parts) {
            let ((is_type, home, number), parts) = (key(&same[0]), parts.min(255) as u8);
            let next = groups.count() as u32;
            let (is_vague, shows_type) =
                (is_vague(&frame(&sides, same[0])), is_type && has_namesake);
            if groups.level == Level::Function {
                let path_parts = if is_shared || is_vague { parts } else { 0 };
                let shows_line = number > 0 || is_vague;
                if first_of_home.0 != home || first_of_home.1 == NO_GROUP {
                    first_of_home = (home, next);
                }
                let family = if number > 0 { first_of_home.1 } else { NO_GROUP };
                let group = Group { path_parts, shows_line, shows_type, family, ..group };
                groups.push(group, same.to_vec());
                continue;
            }
            // Lines are matched by their offset from the function's start, which survives edits
            // above it.
            let offset = |member: &Member| {
                let FrameKey { line, start_line, .. } = details(&sides, *member);
                let start = if foreign_file(member).is_none() { start_line } else { 0 };
                (line != 0).then(|| (foreign_file(member), i64::from(line) - i64::from(start)))
            };
            same.sort_by_key(offset);
            for line in same.chunk_by(|a, b| offset(a) == offset(b)) {
                let group = described(&sides, line);
                let family = if foreign_file(&line[0]).is_none() { next } else { NO_GROUP };
                let (path_parts, shows_line) = (parts, true);
                let group = Group { path_parts, shows_line, shows_type, family, ..group };
                groups.push(group, line.iter().copied());
            }
        }
    }
}

pub(super) fn key<'a>(groups: &Groups<'a>, representative: Member) -> &'a str {
    let frame = frame(&groups.sides, representative);
    match groups.level {
        Level::File => frame.file().unwrap_or_default(),
        Level::Module => frame.module().unwrap_or_default(),
        _ => frame.name(),
    }
}

pub(super) fn place<'a>(groups: &Groups<'a>, group: Group) -> Place<&'a str> {
    let (frame, level) = (frame(&groups.sides, group.representative), groups.level);
    let is_function = !matches!(level, Level::File | Level::Module);
    // If builds disagree on a function's place, the representative's is shown.
    let (one_file, one_start) = match level {
        Level::Name => (group.one_file, group.one_file && group.one_start),
        _ => (level != Level::Module, is_function),
    };
    Place {
        file: frame.file().filter(|_| one_file),
        line: frame.line().filter(|_| level == Level::Line),
        start_line: frame.start_line().filter(|_| one_start),
        module: frame.module().filter(|_| group.one_module || level == Level::Module),
    }
}

pub(super) fn label<'a>(groups: &Groups<'a>, group: Group) -> Cow<'a, str> {
    let (frame, key) =
        (frame(&groups.sides, group.representative), key(groups, group.representative));
    let path = home(&frame).filter(|_| group.path_parts > 0);
    let path = path.map(|path| paths::ending(path, group.path_parts.into()));
    let line = if groups.level == Level::Line { frame.line() } else { frame.start_line() };
    match (path, line.filter(|_| group.shows_line)) {
        _ if key.is_empty() && groups.level == Level::File => "(no file)".into(),
        _ if key.is_empty() && groups.level == Level::Module => "(no module)".into(),
        _ if group.shows_type => format!("{key} (type)").into(),
        (Some(path), Some(line)) => format!("{key} ({path}:{line})").into(),
        // perf names a frame without a symbol after its module.
        (Some(path), None) if !key.contains(path) => format!("{key} ({path})").into(),
        (None, Some(line)) => format!("{key} (line {line})").into(),
        _ => key.into(),
    }
}
