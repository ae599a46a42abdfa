//! pprof's `profile.proto`, as Go, gperftools, Parca and many others write it.

mod locations;
mod pattern;
pub(super) mod proto;
mod prune;
mod read;
mod samples;
mod units;
mod write;

#[cfg(feature = "otlp")]
pub(super) use {
    locations::{line_number, place_frames},
    read::mode_of,
    units::convertible,
    write::Tables,
};

use crate::format::{Codec, Writer};
use crate::reader::Reader;

/// Begins the comment in which our files say their mode.
const MODE_COMMENT: &str = "profdata mode: ";

pub const CODEC: Codec = Codec {
    reader: Reader::whole("pprof", read::recognises, read::read),
    writer: Some(Writer { holds: |mode| mode.is_call_tree(), write: write::write }),
};
