//! A chunk's constant pools. A constant is only located, and is decoded if a sample needs it.

use std::borrow::Cow;
use std::cell::Cell;

use hashbrown::HashMap;

use super::cursor::{ChunkFault, Cursor, Text};
use super::types::{Field, STRING, Storage, Types};
use crate::reader::{Counted, MemoryBudget};

/// Few bytes can refer to a long constant many times. This bounds the bytes that are decoded.
const MAX_DECODED_PER_BYTE: usize = 256;
/// A class's name is a symbol, whose field is a string, which may be pooled.
const MAX_LINKS: usize = 8;

/// Something in the chunk, and how it is stored.
#[derive(Clone, Copy)]
pub struct Value {
    storage: Storage,
    at: usize,
}

impl Value {
    /// The record of this type that is at the cursor.
    pub fn record(of: usize, cursor: Cursor) -> Value {
        Value { storage: Storage::Fields(of), at: cursor.at }
    }
}

pub struct Pools<'a> {
    pub types: &'a Types,
    chunk: &'a [u8],
    /// By type, where each key's constant is.
    places: Vec<Counted<HashMap<u64, usize>>>,
    strings: Option<usize>,
    decodable_bytes: Cell<usize>,
    budget: &'a MemoryBudget,
}

impl<'a> Pools<'a> {
    pub fn new(chunk: &'a [u8], types: &'a Types, budget: &'a MemoryBudget) -> Pools<'a> {
        Pools {
            types,
            chunk,
            places: vec![Counted::default(); types.all.len()],
            strings: types.named(STRING),
            decodable_bytes: Cell::new(chunk.len().saturating_mul(MAX_DECODED_PER_BYTE)),
            budget,
        }
    }

    /// Adds a checkpoint event's constants. As in the JDK, the first of one key stays.
    pub fn add(&mut self, mut event: Cursor) -> Result<(), ChunkFault> {
        // Its time, its duration, the distance to the previous one, and flags.
        event.skip_numbers(3)?;
        event.byte()?;
        for _ in 0..event.count()? {
            let of = self.types.index(event.number()?);
            let of = of.ok_or_else(|| event.damage("a constant pool's type is not declared"))?;
            for _ in 0..event.count()? {
                self.places[of].entry(event.number()?).or_insert(event.at);
                self.check_memory(event.at)?;
                self.types.skip(self.types.all[of].storage, false, &mut event)?;
            }
        }
        Ok(())
    }

    pub fn check_memory(&self, at: usize) -> Result<(), ChunkFault> {
        let reason = "a chunk needs memory past the limit for an input of this size";
        self.budget.check().map_err(|_| ChunkFault(at, reason))
    }

    /// Counts work on the constant at `at` against the limit.
    fn spend(&self, bytes: usize, at: usize) -> Result<(), ChunkFault> {
        let reason = "the names in a chunk expand past the limit of 256 times its size";
        self.decodable_bytes
            .set(self.decodable_bytes.get().checked_sub(bytes).ok_or(ChunkFault(at, reason))?);
        Ok(())
    }

    pub fn constant(&self, of: Option<usize>, key: u64) -> Option<Value> {
        let at = *self.places[of?].get(&key)?;
        Some(Value { storage: self.types.all[of?].storage, at })
    }

    fn find(
        &self,
        record: Option<Value>,
        name: &str,
    ) -> Result<Option<(&'a Field, Cursor<'a>)>, ChunkFault> {
        let Some(Value { storage: Storage::Fields(of), at }) = record else { return Ok(None) };
        let (mut cursor, mut found) = (Cursor::new(self.chunk, at), None);
        for field in &*self.types.all[of].fields {
            if *field.name == name {
                found = Some((field, cursor));
                break;
            }
            self.types.skip(field.storage, field.is_array, &mut cursor)?;
        }
        self.spend(cursor.at - at, at).map(|()| found)
    }

    /// A record's field, or the constant that it refers to.
    pub fn field(&self, record: Option<Value>, name: &str) -> Result<Option<Value>, ChunkFault> {
        Ok(match self.find(record, name)? {
            None | Some((Field { is_array: true, .. }, _)) => None,
            Some((Field { storage: Storage::Key(of), .. }, mut cursor)) => {
                self.constant(Some(*of), cursor.number()?)
            }
            Some((field, cursor)) => Some(Value { storage: field.storage, at: cursor.at }),
        })
    }

    /// A field that is an array of records: their type, and a cursor at their count.
    pub fn records(
        &self,
        record: Option<Value>,
        name: &str,
    ) -> Result<Option<(usize, Cursor<'a>)>, ChunkFault> {
        Ok(match self.find(record, name)? {
            Some((Field { storage: Storage::Fields(of), is_array: true, .. }, cursor)) => {
                Some((*of, cursor))
            }
            _ => None,
        })
    }

    /// A field that is an integer or a boolean, or else 0.
    pub fn number(&self, record: Option<Value>, name: &str) -> Result<u64, ChunkFault> {
        match self.field(record, name)? {
            Some(Value { storage: Storage::Byte | Storage::Number, at }) => {
                Cursor::new(self.chunk, at).number()
            }
            _ => Ok(0),
        }
    }

    /// A field that is a string or a symbol, or else "".
    pub fn text(&self, record: Option<Value>, name: &str) -> Result<Cow<'a, str>, ChunkFault> {
        let mut value = self.field(record, name)?;
        for _ in 0..MAX_LINKS {
            let Some(Value { storage, at }) = value else { break };
            let mut cursor = Cursor::new(self.chunk, at);
            value = match storage {
                Storage::Text => match cursor.text()? {
                    Text::Pooled(key) => self.constant(self.strings, key),
                    text => return self.spend(cursor.at - at, at).map(|()| text.decode()),
                },
                _ => self.field(value, "string")?,
            };
        }
        Ok(Cow::Borrowed(""))
    }
}
