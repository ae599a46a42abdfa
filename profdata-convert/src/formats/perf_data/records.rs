//! Cuts a stream into records, and inflates those that hold others.

use std::io::{self, BufRead, BufReader, Read};

use profdata_core::limits::{ALWAYS_INFLATED_BYTES, MAX_ZSTD_EXPANSION};
use zstd::stream::raw::{Decoder, Operation};

use crate::formats::bytes::Bytes;
use crate::reader::{Fault, MemoryBudget};

const TRACING_DATA: u32 = 66;
const HARDWARE_TRACE: u32 = 71;
const COMPRESSED: u32 = 81;
/// Its data follows a length, and is padded.
const COMPRESSED_ALIGNED: u32 = 83;

const HEADER_BYTES: usize = 8;

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub kind: u32,
    pub misc: u16,
    pub body: &'a [u8],
    /// In the file: its own, or that of the compressed record in which it ends.
    pub offset: u64,
}

impl Record<'_> {
    pub fn damaged(&self) -> Fault {
        Fault::at_byte(self.offset, format!("a record of type {} is damaged", self.kind))
    }
}

/// The record that `bytes` begin with, if they hold all of it.
fn first(bytes: &[u8], offset: u64) -> Result<Option<Record<'_>>, Fault> {
    let mut rest = Bytes(bytes);
    let (Some(kind), Some(misc), Some(size)) = (rest.u32(), rest.u16(), rest.u16()) else {
        return Ok(None);
    };
    let size = size.checked_sub(HEADER_BYTES as u16);
    let size = size.ok_or_else(|| Fault::at_byte(offset, "a record is shorter than its header"))?;
    Ok(rest.take(size.into()).map(|body| Record { kind, misc, body, offset }))
}

pub struct Records<'a> {
    input: BufReader<&'a mut dyn Read>,
    offset: u64,
}

impl<'a> Records<'a> {
    pub fn new(input: &'a mut dyn Read, offset: u64) -> Records<'a> {
        Records { input: BufReader::with_capacity(1 << 18, input), offset }
    }

    /// False if the last record is incomplete.
    pub fn each(
        mut self,
        budget: &MemoryBudget,
        mut visit: impl FnMut(Record) -> Result<(), Fault>,
    ) -> Result<bool, Fault> {
        let (mut bytes, mut inflater) = (Vec::new(), None);
        while !self.input.fill_buf()?.is_empty() {
            bytes.clear();
            (&mut self.input).take(HEADER_BYTES as u64).read_to_end(&mut bytes)?;
            let size = Bytes::at(&bytes, 6).and_then(|mut it| it.u16()).unwrap_or(0);
            let rest = usize::from(size).saturating_sub(HEADER_BYTES);
            bytes.reserve(rest);
            (&mut self.input).take(rest as u64).read_to_end(&mut bytes)?;
            let Some(record) = first(&bytes, self.offset)? else { return Ok(false) };
            self.offset += bytes.len() as u64;
            let mut body = Bytes(record.body);
            let compressed = match record.kind {
                COMPRESSED => body.0,
                COMPRESSED_ALIGNED => {
                    body.u64().and_then(|it| body.take(it)).ok_or_else(|| record.damaged())?
                }
                TRACING_DATA => {
                    let size = body.u32().ok_or_else(|| record.damaged())?;
                    self.offset +=
                        io::copy(&mut (&mut self.input).take(size.into()), &mut io::sink())?;
                    continue;
                }
                HARDWARE_TRACE => {
                    let reason = "it is a hardware trace, which `perf script --itrace` must decode";
                    return Err(Fault::at_byte(record.offset, reason));
                }
                _ => {
                    visit(record)?;
                    continue;
                }
            };
            let inflater = match &mut inflater {
                Some(inflater) => inflater,
                None => inflater.insert(Inflater {
                    decoder: Decoder::new()?,
                    plain: Vec::new(),
                    total: 0,
                }),
            };
            inflater.add(compressed, record, budget, &mut visit)?;
        }
        Ok(inflater.is_none_or(|it| it.plain.is_empty()))
    }
}

/// All compressed records are one zstd stream, so a record may begin in one and end in the next.
struct Inflater {
    decoder: Decoder<'static>,
    plain: Vec<u8>,
    total: u64,
}

impl Inflater {
    fn add(
        &mut self,
        compressed: &[u8],
        outer: Record,
        budget: &MemoryBudget,
        visit: &mut impl FnMut(Record) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut input = zstd::stream::raw::InBuffer::around(compressed);
        loop {
            let held = self.plain.len();
            self.plain.reserve(1 << 17);
            let mut output = zstd::stream::raw::OutBuffer::around_pos(&mut self.plain, held);
            self.decoder.run(&mut input, &mut output).map_err(|_| outer.damaged())?;
            self.total += (self.plain.len() - held) as u64;
            if self.total > ALWAYS_INFLATED_BYTES + MAX_ZSTD_EXPANSION * budget.stored_bytes() {
                let reason =
                    format!("it inflates past the limit of {MAX_ZSTD_EXPANSION} times its size");
                return Err(Fault::at_byte(outer.offset, reason));
            }
            let (is_done, mut used) =
                (self.plain.len() == held && input.pos() == compressed.len(), 0);
            while let Some(record) = first(&self.plain[used..], outer.offset)? {
                used += HEADER_BYTES + record.body.len();
                visit(record)?;
            }
            self.plain.drain(..used);
            if is_done {
                return Ok(());
            }
        }
    }
}
