//! profdata's own files, which `profdata-core` reads and writes.

use profdata_core::{ProfileData, is_native};

use crate::format::{Codec, Writer};
use crate::reader::Reader;

pub const CODEC: Codec = Codec {
    reader: Reader::binary("native", is_native, |file, reading| reading.add_records(file)),
    writer: Some(Writer {
        holds: |_| true,
        write: |profile, out, _| ProfileData::write_to(std::slice::from_ref(profile), out),
    }),
};
