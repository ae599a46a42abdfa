//! Splits a recording into chunks, and holds one at a time.

use std::io::{self, Read};

use super::recording::Recording;
use crate::reader::{Counted, Fault, Reading};

pub const MAGIC: &[u8] = b"FLR\0";
pub const HEADER_BYTES: usize = 68;
/// The JDK begins a new chunk at about 12 MB, and async-profiler at 100 MB.
const MAX_CHUNK_BYTES: u64 = 1 << 30;
/// A chunk's claimed size is not trusted, so its buffer grows by this much at a time.
const STEP_BYTES: usize = 4 << 20;

/// After the magic and two 16-bit version numbers, big-endian 64-bit numbers: the chunk's size,
/// the offsets of its last checkpoint and its metadata, its start and duration, and two about ticks.
/// Then comes a byte that is 0 once the JDK has finished the chunk.
pub struct Header {
    size: usize,
    pub metadata_at: usize,
    pub start_nanos: i64,
    pub duration_nanos: u64,
    pub ticks_per_second: u64,
    is_finished: bool,
}

enum Next {
    Chunk(Header),
    End,
    /// The rest of the input cannot be read, for this reason, though what came before is sound.
    Torn(&'static str),
}

#[derive(Default)]
struct Buffer {
    bytes: Counted<Vec<u8>>,
}

impl Buffer {
    /// False if the input ends before the buffer has `size` bytes.
    fn fill(&mut self, input: &mut dyn Read, size: usize) -> io::Result<bool> {
        while self.bytes.len() < size {
            let step = STEP_BYTES.min(size - self.bytes.len());
            self.bytes.try_reserve(step)?;
            if input.take(step as u64).read_to_end(&mut self.bytes)? < step {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn next_chunk(&mut self, input: &mut dyn Read, start: u64) -> Result<Next, Fault> {
        self.bytes.clear();
        let is_whole = self.fill(input, HEADER_BYTES)?;
        let bytes = &self.bytes;
        if bytes.is_empty() && start > 0 {
            return Ok(Next::End);
        } else if !bytes.starts_with(MAGIC) && !MAGIC.starts_with(bytes) {
            return Ok(Next::Torn("no chunk begins here"));
        } else if !is_whole {
            return Ok(Next::Torn("the recording is cut off in a chunk's header"));
        }
        let [major, minor] = [4, 6].map(|at| u16::from_be_bytes([bytes[at], bytes[at + 1]]));
        if !matches!(major, 1 | 2) {
            let reason = format!("its version is {major}.{minor}, and only 1 and 2 are read");
            return Err(Fault::at_byte(start + 4, reason));
        }
        let [size, checkpoint_at, metadata_at, start_nanos, duration_nanos, ticks_per_second] =
            [8, 16, 24, 32, 40, 56]
                .map(|at| u64::from_be_bytes(std::array::from_fn(|index| bytes[at + index])));
        if checkpoint_at == 0 || metadata_at == 0 {
            return Ok(Next::Torn(
                "a chunk was never finished, so its stacks are missing; stop or dump the recording first",
            ));
        } else if size > MAX_CHUNK_BYTES {
            return Err(Fault::at_byte(start + 8, "a chunk is past the limit of 1 GiB"));
        } else if !(HEADER_BYTES as u64..size).contains(&metadata_at) {
            return Err(Fault::at_byte(start + 24, "a chunk's metadata lies outside it"));
        }
        let header = Header {
            size: size as usize,
            metadata_at: metadata_at as usize,
            start_nanos: start_nanos.cast_signed(),
            duration_nanos,
            ticks_per_second,
            is_finished: bytes[64] == 0,
        };
        Ok(match self.fill(input, header.size)? {
            true => Next::Chunk(header),
            false => Next::Torn("the recording is cut off in the chunk that begins here"),
        })
    }
}

pub fn read(input: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let (mut recording, mut buffer) = (Recording::default(), Buffer::default());
    let mut start = 0;
    loop {
        match buffer.next_chunk(input, start)? {
            Next::Chunk(header) => {
                recording.add(&header, &buffer.bytes, start, reading)?;
                if !header.is_finished {
                    reading.cut_short(format_args!(
                        "the chunk at byte {start} was still being written"
                    ))?;
                }
                start += header.size as u64;
            }
            Next::End => break,
            // What a killed JVM wrote after its last flush is torn too.
            Next::Torn(reason) if start > 0 && reading.keeps_going() => {
                reading.warn(format_args!("all from byte {start} on is left out: {reason}"));
                break;
            }
            Next::Torn(reason) => return Err(Fault::at_byte(start, reason)),
        }
    }
    recording.finish(reading);
    Ok(())
}
