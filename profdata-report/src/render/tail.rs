//! The part of a frame's name that is worth showing where the whole does not fit.

use std::ops::Range;

/// Longer names are only cut short.
const MOST_BYTES: usize = 2_000;
/// A name that ends in one of these is that of a file.
const EXTENSIONS: [&str; 16] = [
    "c", "cc", "cpp", "go", "h", "java", "js", "lua", "mjs", "php", "py", "rb", "rs", "so", "star",
    "ts",
];

/// Where to begin with the function's type or package, where without, and where the name ends:
/// before its arguments or its place. They count UTF-16 units, as scripts do.
pub(super) fn of(name: &str) -> [usize; 3] {
    let units = |at: usize| if name.is_ascii() { at } else { name[..at].encode_utf16().count() };
    let Some(parts) = parts(name) else { return [0; 3] };
    let own = parts.iter().rposition(|part| !is_nameless(&name[part.clone()])).unwrap_or(0);
    let is_qualified = own > 0 && !name[..parts[own].start].ends_with(' ');
    let outer = &parts[own - usize::from(is_qualified)];
    [outer.start, parts[own].start, parts[parts.len() - 1].end].map(units)
}

/// The name, or as much of its tail as has at most `width` characters.
pub(super) fn fitted(name: &str, [outer, own, end]: [usize; 3], width: usize) -> String {
    if width == 0 {
        return String::new();
    }
    let units = Vec::from_iter(name.encode_utf16());
    let end = if end == 0 { units.len() } else { end };
    let choices = [&units[..], &units[..end], &units[outer..end], &units[own..end]];
    match choices.into_iter().find(|it| it.len() <= width) {
        Some(whole) => String::from_utf16_lossy(whole),
        None if width < 3 => String::new(),
        None => {
            String::from_iter(String::from_utf16_lossy(choices[3]).chars().take(width - 1)) + "…"
        }
    }
}

/// Splits a name at the separators that are outside all brackets.
fn parts(name: &str) -> Option<Vec<Range<usize>>> {
    let bytes = Some(name.as_bytes()).filter(|it| it.len() <= MOST_BYTES)?;
    let (mut parts, mut start, mut depth, mut end) = (Vec::new(), 0, 0usize, bytes.len());
    for (at, &byte) in bytes.iter().enumerate() {
        let is_suffix = match byte {
            b' ' => matches!(bytes.get(at + 1), Some(b'(' | b'[')),
            b'(' => at > start,
            _ => false,
        };
        match byte {
            _ if depth == 0 && is_suffix => {
                end = at;
                break;
            }
            b'(' | b'[' | b'<' | b'{' => depth += 1,
            b')' | b']' | b'>' | b'}' => depth = depth.saturating_sub(1),
            b'.' | b'/' | b':' | b' ' if depth == 0 => {
                parts.push(std::mem::replace(&mut start, at + 1)..at);
            }
            _ => {}
        }
    }
    parts.push(start..end);
    parts.retain(|part| !part.is_empty());
    Some(parts).filter(|parts| !parts.is_empty())
}

/// Whether a part says nothing without the one before: a closure, a line, a hash or an extension.
fn is_nameless(part: &str) -> bool {
    let is_hash = part.len() == 17 && part.bytes().skip(1).all(|it| it.is_ascii_hexdigit());
    let stem = part.trim_end_matches(|it: char| it.is_ascii_digit());
    is_hash
        || part.starts_with(['{', '<'])
        || stem.len() < part.len() && ["", "func", "gowrap", "deferwrap"].contains(&stem)
        || ["isra", "constprop", "part", "cold"].contains(&part)
        || EXTENSIONS.contains(&part)
}
