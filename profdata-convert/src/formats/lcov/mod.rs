//! lcov's tracefiles: for each source file, records such as `DA:12,3` up to `end_of_record`.

mod functions;
mod plain;
mod read;
mod write;

use profdata_core::Mode;

use crate::format::{Codec, Writer};
use crate::reader::Reader;
use crate::text::head_lines;

const END_OF_RECORD: &[u8] = b"end_of_record";

pub const CODEC: Codec = Codec {
    reader: Reader::text("lcov", recognises, read::read),
    writer: Some(Writer { holds: |mode| mode == Mode::Coverage, write: write::write }),
};

/// A folded stack may begin like a tracefile, so a later line must look like a record too.
fn recognises(head: &[u8]) -> bool {
    let lines = head_lines(head).map(<[u8]>::trim_ascii_start);
    let mut lines = lines.filter(|line| !line.starts_with(b"#")).peekable();
    let begins = |line: &[u8], tags: &[&[u8]]| tags.iter().any(|tag| line.starts_with(tag));
    let later: [&[u8]; 6] = [b"SF:", b"DA:", b"FN", b"BRDA:", b"LF:", END_OF_RECORD];
    lines.next().is_some_and(|first| begins(first, &[b"TN:", b"SF:", b"KF:"]))
        && (lines.peek().is_none() || lines.any(|line| begins(line, &later)))
}
