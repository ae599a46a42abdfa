//! speedscope's JSON: shared frames, and profiles of weighted stacks or of timed events.

mod profile;
mod read;
mod write;

use profdata_core::{Metric, Unit};

use crate::format::{Codec, Writer};
use crate::reader::Reader;
use crate::text::json::head_keys;

pub const CODEC: Codec = Codec {
    reader: Reader::text("speedscope", recognises, read::read),
    writer: Some(Writer { holds: |mode| mode.is_call_tree(), write: write::write }),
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

/// What a profile measures, which only its unit and its name tell.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Quantity {
    Cpu,
    Time,
    Space,
    Freed,
    Samples,
}

impl Quantity {
    /// What a profile of this unit and name measures, and the part of the name that tells whose
    /// it is. Austin writes several for each thread, such as `CPU time profile for 7:8`.
    fn refined(self, name: &str) -> (Quantity, Option<&str>) {
        let (what, owner) = name.split_once(" profile for ").unwrap_or((name, ""));
        let what = what.to_lowercase();
        let quantity = match self {
            Quantity::Time if what.contains("cpu time") => Quantity::Cpu,
            Quantity::Space if what.contains("deallocation") => Quantity::Freed,
            other => other,
        };
        let is_id = owner.split(':').all(|id| id.parse::<u64>().is_ok());
        (quantity, is_id.then_some(owner))
    }

    fn is_time(self) -> bool {
        matches!(self, Quantity::Cpu | Quantity::Time)
    }

    fn metric(self) -> Metric {
        match self {
            Quantity::Cpu => Metric::new("cpu", Unit::NANOSECONDS),
            Quantity::Freed => Metric::new("freed", Unit::BYTES),
            Quantity::Time => Metric::new("time", Unit::NANOSECONDS),
            Quantity::Space => Metric::new("space", Unit::BYTES),
            Quantity::Samples => Metric::new("samples", Unit::COUNT),
        }
    }
}
