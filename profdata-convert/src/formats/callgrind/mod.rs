//! Callgrind's format, of which Cachegrind and Xdebug write subsets.
//!
//! It has the costs of lines and of calls, and no stacks. The stacks are estimated from the calls,
//! except for Xdebug's. A caller's frame has the line of the call.

mod graph;
mod names;
mod part;
mod read;
mod xdebug;

use crate::format::Codec;
use crate::reader::Reader;
use crate::text::head_lines;

pub const CODEC: Codec =
    Codec { reader: Reader::text("callgrind", recognises, read::read), writer: None };

const KEYS: [&[u8]; 10] = [
    b"version",
    b"creator",
    b"pid",
    b"cmd",
    b"part",
    b"thread",
    b"desc",
    b"positions",
    b"event",
    b"summary",
];
/// Xdebug writes this before each run that it appends to a file.
const NEW_RUN: &[u8] = b"==== NEW PROFILING FILE";

/// The mark is optional, so a header that leads to `events:` is enough.
fn recognises(head: &[u8]) -> bool {
    let (mut known, mut in_command) = (0, false);
    let mut lines = head_lines(head);
    while let Some(line) = lines.next() {
        match split_key(line) {
            _ if line == b"# callgrind format" => return true,
            _ if line.starts_with(b"#") || line.starts_with(NEW_RUN) => {}
            Some((b"events", b':', names))
                if names.first().is_some_and(|it| !it.is_ascii_digit()) =>
            {
                return known > 0 || lines.take(16).any(|line| line.starts_with(b"fn="));
            }
            Some((key, b':', _)) if KEYS.contains(&key) => {
                (known, in_command) = (known + 1, key == b"cmd")
            }
            _ if in_command && known > 1 => {}
            _ => return false,
        }
    }
    false
}

/// The key, separator and value of `key: value` or `key=value`.
fn split_key(line: &[u8]) -> Option<(&[u8], u8, &[u8])> {
    let end = line.iter().position(|byte| !byte.is_ascii_alphabetic()).filter(|&end| end > 0)?;
    matches!(line[end], b':' | b'=')
        .then(|| (&line[..end], line[end], line[end + 1..].trim_ascii()))
}

fn fields(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty())
}

fn number(text: &[u8]) -> Option<u64> {
    match text.strip_prefix(b"0x") {
        Some(digits) => u64::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok(),
        None => crate::text::whole_number(text),
    }
}
