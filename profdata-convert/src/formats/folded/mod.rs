//! Folded stacks: frames with `;` between them, outermost first, then a space and a count.

mod differential;
mod places;
mod prefixes;
mod read;
mod stacks;
mod write;

use profdata_core::{Metric, Mode, Unit};
pub use read::{Meaning, read_stacks};
pub use write::write_stacks;

use crate::format::{Codec, Writer};
use crate::reader::Reader;
use crate::text::head_lines;

/// The metrics of a differential file, in which every line has two counts.
const BEFORE_AND_AFTER: [&str; 2] = ["before", "after"];

pub const CODEC: Codec = Codec {
    reader: Reader::text("folded", recognises, |text, reading| {
        let meaning = Meaning {
            mode: reading.named_tree_mode().unwrap_or(Mode::Stacks),
            metric: Metric::new("samples", Unit::COUNT),
            may_be_differential: !reading.named_metric().iter().any(|name| name == "samples"),
            leaf_is_type: false,
            has_places: true,
        };
        read_stacks(text, &meaning, reading)
    }),
    writer: Some(Writer {
        holds: |mode| mode.is_call_tree() || !mode.key_columns().is_empty(),
        write: write::write,
    }),
};

/// Half of the lines are enough, so that a bad one is reported with its number.
pub fn recognises(head: &[u8]) -> bool {
    let (mut stacks, mut others) = (0, 0);
    for line in head_lines(head).filter(|line| !line.starts_with(b"#")).take(64) {
        match read::split_count(line) {
            Some((stack, _)) if !stack.is_empty() && !stack.contains(&0) => stacks += 1,
            Some(_) if line[0] == b' ' => stacks += 1,
            _ => others += 1,
        }
    }
    stacks > 0 && stacks >= others
}
