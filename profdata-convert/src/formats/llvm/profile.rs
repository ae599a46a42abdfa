//! The counters in a raw profile (`.profraw`) or an indexed one (`.profdata`).

use std::ops::RangeInclusive;

use crate::formats::bytes::Bytes;
use crate::reader::Fault;

const RAW_64: u64 = u64::from_be_bytes(*b"\xfflprofr\x81");
const RAW_32: u64 = u64::from_be_bytes(*b"\xfflprofR\x81");
const INDEXED: u64 = u64::from_le_bytes(*b"\xfflprofi\x81");

/// Those of LLVM 14 to 22.
const RAW_VERSIONS: RangeInclusive<u32> = 8..=10;
const INDEXED_VERSIONS: RangeInclusive<u32> = 7..=13;

/// The bits beside the version that mark a profile which we cannot map to the source.
const VARIANTS: [(u32, &str); 4] = [
    (56, "it is for profile-guided optimisation, and has no source regions"),
    (59, "its layout is in the debug information; build without -profile-correlate"),
    (60, "its counters are single bytes; build without -enable-single-byte-coverage"),
    (62, "it is a memory profile"),
];

/// Functions may share counters, though not so often that the work outgrows the file.
const MOST_SHARING: usize = 8;

/// One function's counters.
pub struct Record<'a> {
    /// The MD5 hash of its name.
    pub name: u64,
    /// The hash of its control flow.
    pub hash: u64,
    pub counters: &'a [[u8; 8]],
}

/// What one executable or library wrote, or all of an indexed profile.
pub struct Part<'a> {
    pub build_ids: Vec<&'a [u8]>,
    pub records: Vec<Record<'a>>,
    pub is_indexed: bool,
}

pub fn recognises(head: &[u8]) -> bool {
    let is_magic = |word| matches!(word, RAW_64 | RAW_32 | INDEXED);
    Bytes(head).u64().is_some_and(|word| is_magic(word) || is_magic(word.swap_bytes()))
}

pub fn parse(file: &[u8]) -> Result<Vec<Part<'_>>, Fault> {
    let (mut rest, mut parts, mut counters) = (Bytes(file), Vec::new(), 0);
    loop {
        let offset = (file.len() - rest.0.len()) as u64;
        let fault = |reason: String| Fault::at_byte(offset, reason);
        let (magic, version) = header(&mut rest).map_err(fault)?;
        let part = match magic {
            INDEXED if offset == 0 => indexed(file, version),
            INDEXED => None,
            _ => raw(&mut rest, version, magic == RAW_64),
        };
        let part = part.ok_or_else(|| fault("it is cut short or damaged".into()))?;
        counters += part.records.iter().map(|it| it.counters.len()).sum::<usize>();
        if counters > MOST_SHARING * file.len() / 8 {
            return Err(fault("its functions claim more counters than it has".into()));
        }
        parts.push(part);
        // Each shared library appends a profile of its own, after some padding.
        rest.0 = &rest.0[rest.0.iter().take_while(|&&byte| byte == 0).count()..];
        if magic == INDEXED || rest.0.is_empty() {
            return Ok(parts);
        }
    }
}

fn header(bytes: &mut Bytes) -> Result<(u64, u32), String> {
    let (magic, word) = bytes.u64().zip(bytes.u64()).ok_or("it is cut short in its header")?;
    let (kind, known) = match magic {
        RAW_64 | RAW_32 => ("raw", RAW_VERSIONS),
        INDEXED => ("indexed", INDEXED_VERSIONS),
        _ if recognises(&magic.to_le_bytes()) => {
            return Err("it is from a big-endian machine; convert it with llvm-profdata".into());
        }
        _ => return Err("it lacks the header of a profile".into()),
    };
    let version = word as u32;
    if !known.contains(&version) {
        let (first, last) = known.into_inner();
        return Err(format!(
            "it has the {kind} version {version}, and profdata reads {first} to {last}, which \
             LLVM 14 to 22 write"
        ));
    }
    match VARIANTS.iter().find(|(bit, _)| word >> bit & 1 == 1) {
        Some((_, why)) => Err((*why).into()),
        None => Ok((magic, version)),
    }
}

/// The bytes of one function's record in a raw profile, and in its binary.
pub fn record_size(has_bitmaps: bool, is_64: bool) -> usize {
    match (has_bitmaps, is_64) {
        (true, true) => 64,
        (false, false) => 40,
        _ => 48,
    }
}

fn raw<'a>(bytes: &mut Bytes<'a>, version: u32, is_64: bool) -> Option<Part<'a>> {
    let mut since = |first: u32| if version >= first { bytes.u64() } else { Some(0) };
    let (ids_size, functions) = (since(8)?, since(8)?);
    let (before_counters, counters, after_counters) = (since(8)?, since(8)?, since(8)?);
    let (bitmap, after_bitmap, names_size) = (since(9)?, since(9)?, since(8)?);
    let (counters_delta, _bitmap_delta, _names_delta) = (since(8)?, since(9)?, since(8)?);
    let (vtables, vtable_names, _last_value_kind) = (since(10)?, since(10)?, since(8)?);

    let size = record_size(version >= 9, is_64);
    let build_ids = build_ids(bytes.take(ids_size)?)?;
    let data = bytes.take(functions.checked_mul(size as u64)?)?;
    bytes.take(before_counters)?;
    let counters = bytes.words(counters)?;
    let vtables = vtables.checked_mul(if is_64 { 24 } else { 16 })?;
    let padded = |size: u64| size.checked_next_multiple_of(8);
    for skipped in [after_counters, bitmap, after_bitmap, padded(names_size)?, vtables] {
        bytes.take(skipped)?;
    }
    bytes.take(padded(vtable_names)?)?;

    let (pointers, value_kinds) = (3 + u64::from(version >= 9), 2 + usize::from(version >= 10));
    let mut records = Vec::with_capacity(data.len() / size);
    for (at, record) in data.chunks_exact(size).enumerate() {
        let mut record = Bytes(record);
        let (name, hash) = (record.u64()?, record.u64()?);
        let mut pointers = Bytes(record.take(pointers * if is_64 { 8 } else { 4 })?);
        // The pointer is relative to the record, and the header's delta to the first record.
        let pointer = if is_64 { pointers.u64()? } else { pointers.u32()?.into() };
        let offset = pointer.wrapping_add((at * size) as u64).wrapping_sub(counters_delta);
        let offset = if is_64 { offset } else { offset & u64::from(u32::MAX) };
        let counters = counters.get(usize::try_from(offset / 8).ok()?..)?;
        records.push(Record { name, hash, counters: counters.get(..record.u32()? as usize)? });
        if (0..value_kinds).any(|_| record.u16() != Some(0)) {
            skip_value_profile(bytes)?;
        }
    }
    Some(Part { build_ids, records, is_indexed: false })
}

fn skip_value_profile(bytes: &mut Bytes) -> Option<()> {
    let size = { *bytes }.u32().filter(|&size| size >= 8)?;
    bytes.take(size.into()).map(drop)
}

fn build_ids(list: &[u8]) -> Option<Vec<&[u8]>> {
    let (mut list, mut ids) = (Bytes(list), Vec::new());
    while !list.0.is_empty() {
        let length = list.u64().filter(|&length| length > 0)?;
        ids.push(list.take(length)?);
        list.take(length.wrapping_neg() % 8)?;
    }
    Some(ids)
}

/// Its records are in a chained hash table, by name.
fn indexed(file: &[u8], version: u32) -> Option<Part<'_>> {
    let word = |at: u64| Bytes::at(file, 8 * at)?.u64();
    let build_ids = match if version >= 9 { word(6)? } else { 0 } {
        0 => Vec::new(),
        offset => {
            let mut list = Bytes::at(file, offset)?;
            build_ids(list.u64().and_then(|size| list.take(size))?)?
        }
    };
    let mut table = Bytes::at(file, word(4)?)?;
    let (buckets, mut names_left) = (table.u64()?, table.u64()?);
    let (mut records, mut bytes_left) = (Vec::new(), file.len());
    for offset in table.words(buckets)?.iter().map(|word| u64::from_le_bytes(*word)) {
        let mut bucket = Bytes::at(file, offset)?;
        for _ in 0..if offset == 0 { 0 } else { bucket.u16()? } {
            let (name, name_size, size) = (bucket.u64()?, bucket.u64()?, bucket.u64()?);
            bucket.take(name_size)?;
            let mut entry = Bytes(bucket.take(size)?);
            // Buckets that overlap would list their records again and again.
            bytes_left = bytes_left.checked_sub(24 + entry.0.len())?;
            names_left = names_left.checked_sub(1)?;
            while !entry.0.is_empty() {
                let (hash, counters) = (entry.u64()?, entry.u64()?);
                records.push(Record { name, hash, counters: entry.words(counters)? });
                if version >= 11 {
                    entry.u64().and_then(|bitmap_bytes| entry.words(bitmap_bytes))?;
                }
                skip_value_profile(&mut entry)?;
            }
        }
    }
    (names_left == 0).then_some(Part { build_ids, records, is_indexed: true })
}
