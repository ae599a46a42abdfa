//! gperftools' binary CPU profiles.

use crate::format::Codec;
use crate::reader::{Fault, Reader};

pub const CODEC: Codec = Codec {
    reader: Reader::binary(
        "gperftools",
        |_| false,
        |_, _| Err(Fault::at_byte(0, "it is not read yet")),
    ),
    writer: None,
};
