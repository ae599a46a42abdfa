//! profdata's own files, which `profdata-core` reads and writes.

use profdata_core::ProfileData;
use profdata_core::raw::{add_records, is_native};

use crate::Error;
use crate::error::Fault;
use crate::format::{Codec, Reader, Writer};
use crate::load::Reading;

pub const CODEC: Codec = Codec {
    recognises: is_native,
    reader: Reader::Binary(read),
    writer: Some(Writer {
        holds: |_| true,
        write: |profile, out, _| ProfileData::write_to(std::slice::from_ref(profile), out),
    }),
};

fn read(bytes: &[u8], reading: &mut Reading) -> Result<(), Fault> {
    let room = reading.expansion.most_bytes();
    let skipped = add_records(bytes, &mut reading.input, reading.keep_going, room)
        .map_err(|error| Fault::Other(Box::new(error.into())))?;
    reading.skipped.extend(skipped.into_iter().map(Error::from));
    reading.lose_if(reading.input.loses_runs(), "the separate runs of the pack");
    Ok(())
}
