//! The Firefox Profiler's JSON, Gecko's or processed, as from samply.

use crate::format::Codec;
use crate::reader::{Fault, Reader};

pub const CODEC: Codec = Codec {
    reader: Reader::text("firefox", |_| false, |_, _| Err(Fault::at_byte(0, "it is not read yet"))),
    writer: None,
};
