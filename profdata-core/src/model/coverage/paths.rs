//! The spelling of source paths.

use std::borrow::Cow;

/// A path may come from any system.
pub const SEPARATORS: [char; 2] = ['/', '\\'];

/// A NUL and 16 hexadecimal digits.
const TAG_BYTES: usize = 17;

/// The stored path of a file with a root. Its tag is a hash of its lines, so a project in any
/// number of checkouts has one set of rows, and unlike files of one name stay apart.
pub fn tagged(path: &[u8], hash_of_lines: u64) -> Vec<u8> {
    [path, format!("\0{hash_of_lines:016x}").as_bytes()].concat()
}

/// A stored path's name and its tag, which may be empty.
pub fn split_tag(stored: &str) -> (&str, &str) {
    let split = stored.len().checked_sub(TAG_BYTES).and_then(|at| stored.split_at_checked(at));
    split.filter(|(_, tag)| tag.starts_with('\0')).unwrap_or((stored, ""))
}

/// The path less its `.` segments, and each `..` with the folder before it.
pub fn without_dots(path: &str) -> Cow<'_, str> {
    if !path.split(SEPARATORS).any(|name| matches!(name, "." | "..")) {
        return path.into();
    }
    let is_folder = |segment: &mut &str| {
        let name = segment.trim_end_matches(SEPARATORS);
        !matches!(name, "" | "..") && !name.ends_with(':')
    };
    let mut kept = Vec::new();
    for (at, segment) in path.split_inclusive(SEPARATORS).enumerate() {
        let is_dropped = match segment.trim_end_matches(SEPARATORS) {
            "." => true,
            ".." => kept.pop_if(is_folder).is_some(),
            // `.//a` is still relative.
            "" => at > 0 && kept.is_empty(),
            _ => false,
        };
        kept.extend((!is_dropped).then_some(segment));
    }
    if kept.is_empty() { path.into() } else { kept.concat().into() }
}

/// Whether the path begins with a separator or a drive.
pub fn is_absolute(path: &str) -> bool {
    path.starts_with(SEPARATORS) || path.as_bytes().get(1) == Some(&b':')
}

pub(super) fn joined(root: &str, name: &str) -> String {
    let joint = if root.is_empty() || root.ends_with(SEPARATORS) { "" } else { "/" };
    without_dots(&format!("{root}{joint}{name}")).into_owned()
}

pub(super) fn with_slashes(path: &str) -> String {
    path.replace('\\', "/")
}
