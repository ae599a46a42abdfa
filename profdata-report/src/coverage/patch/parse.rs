//! The only module that calls diffy. diffy passes over text that it does not expect, so each file's
//! part is parsed alone and then checked for lines that were left over.

use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use diffy::{Hunk, HunkRange, Line};
use hashbrown::HashSet;

use super::FileChange;
use crate::coverage::lines::joined;
use crate::matching::parts;

const GIT_HEADER: &str = "diff --git ";

/// A line's number, and what is wrong there.
type Fault = (usize, String);

pub(super) fn files(text: &str) -> Result<Vec<FileChange>, Fault> {
    let lines = Vec::from_iter(text.lines());
    let begins = |at: usize, start: &str| lines.get(at).is_some_and(|line| line.starts_with(start));
    let is_git = (0..lines.len()).any(|at| begins(at, GIT_HEADER));
    let (mut starts, mut at) = (Vec::new(), 0);
    while at < lines.len() {
        let is_start = match is_git {
            true => begins(at, GIT_HEADER),
            false => begins(at, "--- ") && begins(at + 1, "+++ "),
        };
        starts.extend(is_start.then_some(at));
        at += 1 + if is_git { 0 } else { hunk_length(&lines[at..]).unwrap_or(0) };
    }
    if let Some(at) = lines.iter().position(|line| line.starts_with("@@@")) {
        return Err((at + 1, "this is the combined diff of a merge; compare two commits".into()));
    }
    let Some(&first) = starts.first() else {
        return match lines.iter().position(|line| !line.trim().is_empty()) {
            None => Ok(Vec::new()),
            Some(at) if text.contains("\x1b[") => {
                Err((at + 1, "it has colour codes; use `git diff --no-color`".into()))
            }
            Some(at) => Err((at + 1, "this is not a unified diff".into())),
        };
    };
    all_is_read(&lines[..first], &[]).map_err(|(at, reason)| (at + 1, reason))?;

    let (mut files, mut written, mut folders) = (Vec::new(), HashSet::new(), None);
    for (&start, &end) in starts.iter().zip(starts[1..].iter().chain([&lines.len()])) {
        let (file, compared) =
            file(&lines[start..end]).map_err(|(at, reason)| (start + at + 1, reason))?;
        folders = folders.or(compared.clone());
        // The line numbers of a series of commits belong to different versions.
        if let Some(path) = file.paths.iter().flatten().find(|path| written.contains(*path)) {
            let reason = format!("{path} is changed twice; give one diff of the whole change");
            return Err((start + 1, reason));
        }
        written.extend(file.paths[1].clone());
        files.push((file, compared.is_some()));
    }
    // `git diff --no-index` leaves the two folders' names on new, deleted and renamed files.
    for (file, _) in files.iter_mut().filter(|(_, is_stripped)| !is_stripped) {
        for (path, folder) in file.paths.iter_mut().zip(folders.iter().flatten()) {
            let inside = path.as_ref().and_then(|it| it.strip_prefix(folder)?.strip_prefix('/'));
            *path = inside.map(str::to_owned).or(path.take());
        }
    }
    Ok(files.into_iter().map(|(file, _)| file).collect())
}

/// If a hunk begins here, how many lines follow its header. They may look like a file's header.
fn hunk_length(lines: &[&str]) -> Option<usize> {
    let mut ranges = lines[0].strip_prefix("@@ ")?.split(' ');
    let mut size = || ranges.next()?.split_once(',').map_or(Some(1), |it| it.1.parse::<i64>().ok());
    let (mut old, mut new) = (size()?, size()?);
    let own = lines[1..].iter().take_while(|line| {
        let is_inside = old > 0 || new > 0;
        old -= i64::from(!line.starts_with(['+', '\\']));
        new -= i64::from(!line.starts_with(['-', '\\']));
        is_inside
    });
    Some(own.count())
}

/// One file's part of a patch, and the folders that were compared. A fault's line counts from 0.
fn file(lines: &[&str]) -> Result<(FileChange, Option<[String; 2]>), Fault> {
    let (text, git_paths) = (lines.join("\n") + "\n", lines[0].strip_prefix(GIT_HEADER));
    let options = git_paths.map_or(ParseOptions::unidiff(), |_| ParseOptions::gitdiff());
    let in_this_file = |reason: &str| (0, format!("in the file that begins here: {reason}"));
    let parsed = PatchSet::parse(&text, options).next().ok_or_else(|| in_this_file("no hunk"))?;
    let parsed = parsed.map_err(|error| {
        // Keep only diffy's reason: its byte offsets are relative to this part, not to the patch.
        in_this_file(error.to_string().rsplit(": ").next().unwrap_or_default())
    })?;
    let body = parsed.patch().as_text();
    let hunks = body.map_or(&[][..], diffy::Patch::hunks);
    all_is_read(lines, hunks)?;
    let needs_hunks = body.is_some_and(|body| {
        body.original().is_some() || parsed.operation().is_modify() && parsed.new_mode().is_none()
    });
    if needs_hunks && hunks.is_empty() {
        return Err(in_this_file("the hunks are missing"));
    }
    let (paths, folders) = paths(parsed.operation(), git_paths);
    let is_new = matches!(parsed.operation(), FileOperation::Create(_));
    let change = with_lines(FileChange { paths, is_new, ..FileChange::default() }, hunks);
    Ok((change.ok_or_else(|| in_this_file("a line number is out of range"))?, folders))
}

/// Fails for a hunk that was not parsed, or that is longer than its header says.
fn all_is_read(lines: &[&str], hunks: &[Hunk<str>]) -> Result<(), Fault> {
    let mut hunks = hunks.iter();
    for at in (0..lines.len()).filter(|&at| lines[at].starts_with('@')) {
        let reason = match lines[at].trim_end() {
            "@" | "@@" => "the patch is cut short here",
            line if line.starts_with("@@ ") => "this hunk belongs to no file",
            _ => continue,
        };
        let hunk = hunks.next().ok_or_else(|| (at, reason.to_owned()))?;
        let mut after = lines[at + 1..].iter().filter(|line| !line.starts_with('\\'));
        // `-- ` begins a mail's signature.
        let next = after.nth(hunk.lines().len()).map_or("", |line| line.trim_end());
        if next.starts_with(['+', '-', ' ']) && next != "--" {
            return Err((at, "this hunk has more lines than its header says".into()));
        }
    }
    Ok(())
}

/// The paths before and after, without prefixes such as `a/` and `b/`, and the folders that were
/// compared if git names them.
fn paths(
    operation: &FileOperation<str>,
    git_paths: Option<&str>,
) -> ([Option<String>; 2], Option<[String; 2]>) {
    // With --no-prefix, git's header has the same path twice.
    let has_prefix = |path: &str| match git_paths.map(str::as_bytes) {
        Some(both) => both.get(..both.len() / 2) != both.get(both.len() / 2 + 1..),
        None => path.starts_with("a/") || path.starts_with("b/"),
    };
    let bare = |path: &str| {
        let rest = path.split_once('/').filter(|_| has_prefix(path));
        Some(rest.map_or(path, |(_, rest)| rest).to_owned())
    };
    let mut folders = None;
    let paths = match operation {
        FileOperation::Create(new) => [None, bare(new)],
        FileOperation::Delete(old) => [bare(old), None],
        FileOperation::Rename { from, to } => [Some(from.to_string()), Some(to.to_string())],
        FileOperation::Copy { to, .. } => [None, Some(to.to_string())],
        FileOperation::Modify { original, modified } => {
            let (old, new) = (parts("", original), parts("", modified));
            let ends = old.iter().rev().zip(new.iter().rev());
            match ends.take_while(|(old, new)| old == new && **old != "/").count() {
                0 if old.first() == Some(&"a") => [bare(original), bare(modified)],
                // As in `diff -u x.c.orig x.c`.
                0 => [(); 2].map(|()| Some(modified.to_string())),
                shared => {
                    let rest = |all: &[&str]| all.get(1..all.len() - shared).map(|it| it.join("/"));
                    folders = rest(&old).zip(rest(&new)).map(<[String; 2]>::from);
                    folders.take_if(|it| git_paths.is_none() || it[1].is_empty());
                    [(); 2].map(|()| Some(new[new.len() - shared..].join("/")))
                }
            }
        }
    };
    (paths, folders)
}

fn with_lines(mut change: FileChange, hunks: &[Hunk<str>]) -> Option<FileChange> {
    // An empty range gives the line before it.
    let first = |it: HunkRange| u32::try_from(it.start()).ok()?.checked_add(it.is_empty().into());
    let (mut old, mut new, mut added) = (1, 1, Vec::new());
    for hunk in hunks {
        let start = first(hunk.old_range())?;
        change.kept.extend((old < start).then(|| (old..=start - 1, new)));
        (old, new) = (start, first(hunk.new_range())?);
        for line in hunk.lines() {
            let (in_old, in_new, text) = match line {
                Line::Context(text) => (true, true, text),
                Line::Delete(text) => (true, false, text),
                Line::Insert(text) => (false, true, text),
            };
            change.kept.extend((in_old && in_new).then_some((old..=old, new)));
            change.text.extend(in_new.then(|| (new, text.trim_end_matches('\n').to_owned())));
            if !in_new && change.deletions.last() != Some(&new) {
                change.deletions.push(new);
            }
            added.extend((!in_old).then_some(new..=new));
            (old, new) = (old.checked_add(in_old.into())?, new.checked_add(in_new.into())?);
        }
    }
    change.kept.push((old..=u32::MAX, new));
    Some(FileChange { added: joined(added), ..change })
}
