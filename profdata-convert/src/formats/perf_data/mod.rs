//! What `perf record` writes, to a file or a pipe: samples, among records that say which files each
//! process had mapped at the time.

mod header;
mod processes;
mod recording;
mod records;
mod sample;
mod stacks;
mod unwind;

use std::fs::File;
use std::io::{Cursor, Read, Seek};

use header::{Header, MAGIC};
use profdata_core::Mode;
use recording::Recording;
use records::Records;

use crate::format::Codec;
use crate::reader::{Fault, Reader, Reading};

pub const CODEC: Codec =
    Codec { reader: Reader::binary("perf-data", recognises, read), writer: None };

/// The magic number and the size of the header, which is all of it in a pipe.
const START_BYTES: u64 = 16;

fn recognises(head: &[u8]) -> bool {
    head.starts_with(MAGIC) || head.starts_with(b"2ELIFREP")
}

fn read(input: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mut start = Vec::new();
    input.take(START_BYTES).read_to_end(&mut start)?;
    match start.strip_prefix(MAGIC) {
        Some(size) if size == START_BYTES.to_le_bytes() => {
            return add_records(Header::default(), Records::new(input, START_BYTES), reading);
        }
        Some(_) => {}
        None if recognises(&start) => {
            return Err(Fault::at_byte(0, "it is from a big-endian machine; use `perf script`"));
        }
        None => return Err(Fault::at_byte(0, "it lacks perf's header")),
    }
    // A file names its events and binaries at its end, so a stream of one must be held whole.
    if let Some(file) = plain_file(reading) {
        reading.budget().add_stored_bytes(file.metadata()?.len() as usize);
        return read_file(file, reading);
    }
    let _counted = reading.budget().read_whole(input, &mut start)?;
    read_file(Cursor::new(start), reading)
}

fn plain_file(reading: &Reading) -> Option<File> {
    let (mut file, mut magic) =
        (File::open(reading.path().filter(|it| it.is_file())?).ok()?, [0; 8]);
    file.read_exact(&mut magic).ok()?;
    (magic == *MAGIC).then_some(file)
}

fn read_file(mut file: impl Read + Seek, reading: &mut Reading) -> Result<(), Fault> {
    let (header, data) = Header::of_file(&mut file, reading)?;
    file.seek(std::io::SeekFrom::Start(data.start))?;
    add_records(header, Records::new(&mut file.take(data.end - data.start), data.start), reading)
}

fn add_records(header: Header, records: Records, reading: &mut Reading) -> Result<(), Fault> {
    let mode = reading.named_tree_mode().unwrap_or(Mode::Stacks);
    let (mut recording, budget) = (Recording::new(header, reading), reading.budget());
    let run = &mut reading.run(mode);
    let is_whole = records.each(budget, |record| recording.add(record, run))?;
    recording.flush(u64::MAX, run)?;
    recording.finish(mode, reading);
    if is_whole { Ok(()) } else { reading.cut_short("its last record is incomplete") }
}
