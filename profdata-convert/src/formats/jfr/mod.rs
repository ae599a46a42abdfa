//! Java Flight Recorder's recordings, from the JDK and async-profiler.
//!
//! A recording is a sequence of chunks, and each stands alone: a header, and then events. One event
//! is the metadata, which lays out all the others. Checkpoint events hold the constant pools of
//! stack traces, methods and threads, to which samples refer by key.

mod chunks;
mod cursor;
mod events;
mod first_samples;
mod pools;
mod recording;
mod samplers;
mod settings;
mod stacks;
mod types;

use crate::format::Codec;
use crate::reader::Reader;

pub const CODEC: Codec = Codec {
    reader: Reader::binary("jfr", |head| head.starts_with(chunks::MAGIC), chunks::read),
    writer: None,
};
