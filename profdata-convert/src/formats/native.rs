//! profdata's own files, which `profdata-core` reads and writes.

use std::io::Read;

use profdata_core::ProfileData;
use profdata_core::raw::{RecordReader, is_native};

use crate::format::{Codec, Writer};
use crate::reader::{Fault, Reader, Reading};

pub const CODEC: Codec = Codec {
    reader: Reader::binary("native", is_native, read),
    writer: Some(Writer {
        holds: |_| true,
        write: |profile, out, _| ProfileData::write_to(std::slice::from_ref(profile), out),
    }),
};

fn read(file: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let (allowance, purpose) = (reading.allowance, reading.purpose);
    let reader =
        RecordReader { salvage: reading.keep_going, purpose, room: &|| allowance.most_bytes() };
    reading.remarks.has_rows = true;
    reading.remarks.leftovers =
        reader.add(file, &mut reading.input).map_err(|error| match error {
            profdata_core::Error::Read { cause, .. } => Fault::Io(cause),
            other => Fault::Other(Box::new(other.into())),
        })?;
    reading.lose_if(reading.input.loses_runs(), "the separate runs of the pack");
    Ok(())
}
