//! speedscope's JSON: shared frames, and profiles of weighted stacks or of timed events.

mod profile;
mod read;
mod write;

use profdata_core::raw::Shape;
use profdata_core::{Metric, Unit};

use crate::format::{Codec, Reader, Writer};
use crate::text::json::head_keys;

pub const CODEC: Codec = Codec {
    recognises,
    reader: Reader::Text(read::read),
    writer: Some(Writer { holds: |mode| mode.shape() == Shape::Tree, write: write::write }),
};

fn recognises(head: &[u8]) -> bool {
    head_keys(head).any(|key| {
        matches!(
            (key.top, key.depth, key.name),
            (b"shared", 2, b"frames")
                | (
                    b"profiles",
                    3,
                    b"startValue" | b"endValue" | b"events" | b"samples" | b"weights"
                )
        )
    })
}

/// What a profile measures, which the format tells only by the unit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Quantity {
    Time,
    Space,
    Samples,
}

impl Quantity {
    fn metric(self) -> Metric {
        match self {
            Quantity::Time => Metric::new("time", Unit::NANOSECONDS),
            Quantity::Space => Metric::new("space", Unit::BYTES),
            Quantity::Samples => Metric::new("samples", Unit::COUNT),
        }
    }
}
