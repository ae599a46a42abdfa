//! Compiles the patterns in a file, which are in Go's syntax.

use regex::{Regex, RegexBuilder};

/// pprof's own longest pattern has under 1 KiB. Matching takes time in proportion to these sizes.
const MAX_PATTERN_BYTES: usize = 16 << 10;
const MAX_COMPILED_BYTES: usize = 1 << 20;

/// A pattern that must match a whole name.
pub fn compile(pattern: &[u8]) -> Result<Regex, String> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(format!("a pattern is past the limit of {MAX_PATTERN_BYTES} bytes"));
    }
    let whole = format!("^({})$", from_go(&String::from_utf8_lossy(pattern)));
    let built = RegexBuilder::new(&whole).size_limit(MAX_COMPILED_BYTES).build();
    built.map_err(|error| {
        // The lines before the reason repeat the pattern.
        let message = error.to_string();
        message.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
    })
}

/// Escapes what is plain text to Go and syntax to the `regex` crate. C++ names have much of it.
fn from_go(mut rest: &str) -> String {
    let mut out = String::new();
    // In a class, where its members begin in `out`.
    let mut class = None;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        let after = &rest[length..];
        match first {
            '\\' if after.starts_with('Q') => {
                let (text, later) = after[1..].split_once("\\E").unwrap_or((&after[1..], ""));
                out += &regex::escape(text);
                length = rest.len() - later.len();
            }
            '\\' if after.starts_with(['<', '>']) => {}
            '\\' => {
                let is_braced = ["p{", "P{", "x{"].iter().any(|start| after.starts_with(start));
                let brace = is_braced.then(|| after.find('}')).flatten();
                length += brace.map_or(after.chars().next().map_or(0, char::len_utf8), |at| at + 1);
                out += &rest[..length];
            }
            '[' if class.is_none() => {
                length += usize::from(after.starts_with('^'));
                out += &rest[..length];
                class = Some(out.len());
            }
            '[' if after.starts_with(':') && after.contains(":]") => {
                length = rest.find(":]").map_or(length, |at| at + 2);
                out += &rest[..length];
            }
            ']' if class.is_some_and(|start| start < out.len()) => {
                class = None;
                out.push(first);
            }
            '[' | '&' | '~' => out.extend(['\\', first]),
            '{' if !begins_with_counts(after) => out += "\\{",
            _ => out.push(first),
        }
        rest = &rest[length..];
    }
    out
}

/// Whether this is the rest of `{2}`, `{2,}` or `{2,5}`.
fn begins_with_counts(text: &str) -> bool {
    let is_digit = |each: char| each.is_ascii_digit();
    let rest = text.trim_start_matches(is_digit);
    let end = rest.strip_prefix(',').unwrap_or(rest).trim_start_matches(is_digit);
    rest.len() < text.len() && end.starts_with('}')
}
