//! The only module that calls bincode.

use std::io::{self, Read};

use bincode::config::{Configuration, standard};
use serde::{Deserialize, Serialize};

use super::malformed;
use crate::Damage;

/// Little-endian, with variable-length integers.
const CONFIG: Configuration = standard();

pub fn append(out: &mut Vec<u8>, value: &impl Serialize) {
    bincode::serde::encode_into_std_write(value, out, CONFIG)
        .expect("wire types have known lengths, and a Vec takes any write");
}

/// Takes one value off the front of `bytes`. Text is borrowed and lists grow as their items are
/// read, so no claimed length is allocated before its bytes are seen.
pub fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T, Damage> {
    let (value, used) = bincode::serde::borrow_decode_from_slice(bytes, CONFIG)
        .map_err(|error| malformed(format!("a section cannot be decoded ({error})")))?;
    *bytes = &bytes[used..];
    Ok(value)
}

pub fn whole<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> Result<T, Damage> {
    let value = take(&mut bytes)?;
    if bytes.is_empty() { Ok(value) } else { Err(malformed("a section has bytes left over")) }
}

/// What comes before the payload of a required section.
pub fn section_head(tag: u32, length: usize) -> Vec<u8> {
    let mut head = Vec::new();
    append(&mut head, &(tag, true, length as u64));
    head
}

/// Reads a section's tag and the length of its payload from a stream.
pub fn section_start(body: &mut impl Read) -> io::Result<(u32, u64)> {
    let (tag, _, length): (u32, bool, u64) =
        bincode::serde::decode_from_std_read(body, CONFIG).map_err(io::Error::other)?;
    Ok((tag, length))
}
