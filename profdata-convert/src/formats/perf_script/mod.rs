//! What `perf script` prints: a line for each sample, then its call graph, innermost first.

mod events;
mod frames;
mod heading;
mod read;
mod script;
mod words;

#[cfg(feature = "perf-data")]
pub(super) use events::Events;
use heading::Heading;

use crate::format::Codec;
use crate::reader::Reader;
use crate::text::{Decimal, head_lines};

pub const CODEC: Codec =
    Codec { reader: Reader::text("perf-script", recognises, read::read), writer: None };

fn recognises(head: &[u8]) -> bool {
    let lines = Vec::from_iter(head_lines(head).filter(|line| !line.starts_with(b"#")).take(8));
    if lines.is_empty() {
        return head_lines(head).any(|line| line.starts_with(b"# captured on"));
    }
    let is_call_graph =
        |two: &[&[u8]]| script::is_trimmed_frame(two[1]) && Heading::parse(two[0]).is_marked();
    lines.iter().copied().any(is_telling) || lines.windows(2).any(is_call_graph)
}

/// Whether a line has enough of perf's layout to come from nothing else.
fn is_telling(line: &[u8]) -> bool {
    if line.starts_with(b"\t") {
        return words::first(line).is_some_and(|word| word.is_padded_address());
    }
    // A folded stack may have any words in it, and ends in a count.
    let ends_in_count = words::last(line).is_some_and(|word| Decimal::parse(word.text).is_some());
    let first_break = memchr::memchr2(b';', b' ', line).map(|at| line[at]);
    if ends_in_count && first_break == Some(b';') {
        return false;
    }
    let heading = Heading::parse(line);
    let has_event = !heading.event.is_empty();
    let fields = [heading.has_time, heading.has_task, heading.period.is_some(), has_event];
    let known = fields.into_iter().filter(|&field| field).count();
    if ends_in_count {
        return heading.has_time && known >= 3 && !heading.command.contains(&b';');
    }
    let has_address = is_surely_frame(heading.location);
    let is_plain = !heading.command.iter().any(|byte| b";,\"".contains(byte));
    (heading.has_time && known >= 2)
        || (is_plain && (has_address || (has_event && heading.period.is_some())))
}

/// A table's padded column of numbers is not enough.
fn is_surely_frame(text: &[u8]) -> bool {
    words::first(text).filter(words::Word::is_padded_address).is_some_and(|address| {
        let marks: [&[u8]; 3] = [b"+0x", b" (/", b" (["];
        (address.text.len() >= 6 && !address.is_number())
            || marks.iter().any(|mark| memchr::memmem::find(address.rest, mark).is_some())
    })
}
