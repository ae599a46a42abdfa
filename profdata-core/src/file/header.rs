//! The 40 bytes that begin a record. Their layout is the same in every format version.

use super::{malformed, newer};
use crate::limits::{MAX_RECORD_BYTES, MAX_RECORD_EXPANSION};
use crate::{Damage, Mode};

/// The magic number of every record. The high bit and the line feed reveal a text-mode transfer.
pub const MAGIC: [u8; 8] = *b"\x89PRFDAT\n";
pub const LENGTH: usize = 40;
pub const VERSION: u16 = 2;
pub const PLAIN: u8 = 0;
pub const ZSTD: u8 = 1;

/// Indexed profiles, then raw ones from 64-bit and 32-bit programs.
const LLVM_MAGICS: [&[u8]; 3] = [b"\xfflprofi\x81", b"\x81rforpl\xff", b"\x81Rforpl\xff"];

/// Whether a file that begins so is for the profdata reader to read or to refuse.
pub fn is_native(start: &[u8]) -> bool {
    let shared = start.len().min(MAGIC.len());
    (shared > 0 && start[..shared] == MAGIC[..shared]) || is_llvm(start)
}

pub fn least_stored_length(plain_length: u64) -> u64 {
    plain_length.div_ceil(MAX_RECORD_EXPANSION).saturating_sub(LENGTH as u64)
}

fn is_llvm(start: &[u8]) -> bool {
    LLVM_MAGICS.iter().any(|magic| start.starts_with(magic))
}

/// The version, mode and codec may be a later release's: such a record can be skipped and copied.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub version: u16,
    pub mode: u8,
    pub codec: u8,
    /// This is record `index` of the `count` that were written together, from 0.
    pub index: u16,
    pub count: u16,
    pub stored_length: u64,
    pub plain_length: u64,
    pub body_checksum: u32,
}

impl Header {
    pub fn append_to(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend(MAGIC);
        out.extend(self.version.to_le_bytes());
        out.extend([self.mode, self.codec]);
        out.extend(self.index.to_le_bytes());
        out.extend(self.count.to_le_bytes());
        out.extend(self.stored_length.to_le_bytes());
        out.extend(self.plain_length.to_le_bytes());
        out.extend(self.body_checksum.to_le_bytes());
        out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
    }

    pub fn parse(bytes: &[u8]) -> Result<Header, Damage> {
        if is_llvm(bytes) {
            return Err(Damage::LlvmProfile);
        }
        if !is_native(bytes) {
            return Err(Damage::NotProfdata);
        }
        let bytes: &[u8; LENGTH] = bytes.first_chunk().ok_or(Damage::Truncated)?;
        if crc32fast::hash(&bytes[..36]) != u32::from_le_bytes(field(bytes, 36)) {
            return Err(Damage::HeaderChecksum);
        }
        let header = Header {
            version: u16::from_le_bytes(field(bytes, 8)),
            mode: bytes[10],
            codec: bytes[11],
            index: u16::from_le_bytes(field(bytes, 12)),
            count: u16::from_le_bytes(field(bytes, 14)),
            stored_length: u64::from_le_bytes(field(bytes, 16)),
            plain_length: u64::from_le_bytes(field(bytes, 24)),
            body_checksum: u32::from_le_bytes(field(bytes, 32)),
        };
        if header.version == 0 {
            return Err(malformed("there is no format version 0"));
        }
        if header.index >= header.count {
            return Err(malformed("its place is past the end of its group"));
        }
        if header.plain_length.max(header.stored_length) > MAX_RECORD_BYTES {
            header.check_version()?;
            return Err(Damage::TooLarge { what: "bytes", limit: MAX_RECORD_BYTES });
        }
        Ok(header)
    }

    pub fn mode(&self) -> Option<Mode> {
        Mode::ALL.iter().copied().find(|&mode| mode as u8 == self.mode)
    }

    /// The record's length in the file, including this header.
    pub fn record_length(&self) -> usize {
        LENGTH + self.stored_length as usize
    }

    fn check_version(&self) -> Result<(), Damage> {
        match self.version {
            1..=VERSION => Ok(()),
            version => Err(newer(format!("format version {version}"))),
        }
    }

    pub fn check_decodable(&self) -> Result<(), Damage> {
        self.check_version()?;
        if ![PLAIN, ZSTD].contains(&self.codec) {
            return Err(newer(format!("codec {}", self.codec)));
        }
        if self.stored_length < least_stored_length(self.plain_length) {
            let what = "times its stored size";
            return Err(Damage::TooLarge { what, limit: MAX_RECORD_EXPANSION });
        }
        Ok(())
    }
}

fn field<const N: usize>(bytes: &[u8; LENGTH], at: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[at + index])
}

/// Where a header may begin.
pub fn magic_positions(bytes: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
    (0..bytes.len()).filter(|&at| bytes[at..].starts_with(&MAGIC))
}
