//! Lets serde decode a record straight from a [`Cursor`], in one pass.

use std::borrow::Cow;

use serde::de::value::{StrDeserializer, U32Deserializer};
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, Visitor};
use serde::forward_to_deserialize_any;

use super::cursor::{Cursor, Error};
use crate::text::digits::short_items;
use crate::text::{quote, whole_number};

/// Decoding recurses, unlike skipping.
const MAX_DEPTH: u8 = 128;

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn value<T: de::Deserialize<'a>>(&mut self) -> Result<T, Error> {
        T::deserialize(self)
    }

    /// Reads an array of numbers: `short` gets most of the whole ones, and `read` is called at each of
    /// the rest, with its index.
    #[inline]
    pub fn numbers<T>(
        &mut self,
        short: impl Fn(i64) -> T,
        mut read: impl FnMut(&mut Self, usize) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        self.expect(b'[', "an array")?;
        let (mut numbers, mut goes_on) = (Vec::with_capacity(120), !self.take(b']'));
        while goes_on {
            self.at += short_items(self.rest(), &mut numbers, &short);
            numbers.push(read(self, numbers.len())?);
            goes_on = self.goes_on(b']')?;
        }
        Ok(numbers)
    }

    /// Calls `read` one level further down.
    #[inline(always)]
    pub fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.depth == MAX_DEPTH {
            return Err(Error::custom("recursion limit exceeded"));
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    /// Visits the object or array that begins here and ends with `close`.
    #[inline(always)]
    fn parts<T>(
        &mut self,
        close: u8,
        visit: impl FnOnce(&mut Parts<'_, 'a>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.at += 1;
        self.nested(|cursor| {
            let goes_on = !cursor.take(close);
            let mut parts = Parts { cursor, goes_on };
            let value = visit(&mut parts)?;
            if parts.goes_on {
                return Err(cursor.unexpected("no more items"));
            }
            Ok(value)
        })
    }
}

/// Reads a member into its place, which must still be empty.
#[inline(always)]
pub fn once<T>(place: &mut Option<T>, key: &[u8], value: T) -> Result<(), Error> {
    match place.replace(value) {
        Some(_) => Err(Error::custom(format_args!("duplicate field `{}`", key.escape_ascii()))),
        None => Ok(()),
    }
}

fn visit_scalar<'a, V: Visitor<'a>>(text: &[u8], visitor: V) -> Result<V::Value, Error> {
    if let Some(whole) = whole_number(text) {
        return visitor.visit_u64(whole);
    }
    match &*String::from_utf8_lossy(text) {
        "null" => visitor.visit_unit(),
        word @ ("true" | "false") => visitor.visit_bool(word == "true"),
        word if word.contains(['N', 'I']) => visitor.visit_str(word),
        number => match (number.parse(), number.parse::<f64>()) {
            (Ok(whole), _) => visitor.visit_i64(whole),
            (_, Ok(float)) if float.is_finite() => visitor.visit_f64(float),
            _ => Err(Error::custom("number out of range")),
        },
    }
}

#[inline(always)]
fn visit_text<'a, V: Visitor<'a>>(text: Cow<'a, [u8]>, visitor: V) -> Result<V::Value, Error> {
    match text {
        Cow::Borrowed(text) => visitor.visit_borrowed_bytes(text),
        Cow::Owned(text) => visitor.visit_bytes(&text),
    }
}

impl<'a> Deserializer<'a> for &mut Cursor<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.peek() {
            Some(b'{') => self.parts(b'}', |parts| visitor.visit_map(parts)),
            Some(b'[') => self.parts(b']', |parts| visitor.visit_seq(parts)),
            Some(b'"') => visitor.visit_str(&String::from_utf8_lossy(&self.string()?)),
            _ => visit_scalar(self.scalar()?, visitor),
        }
    }

    #[inline(always)]
    fn deserialize_i64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.short_whole() {
            Some(whole) => visitor.visit_i64(whole),
            None => self.deserialize_any(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_bytes<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.peek() {
            Some(b'"') => visit_text(self.string()?, visitor),
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.peek() {
            Some(b'n') => self.scalar().and_then(|_| visitor.visit_none()),
            _ => visitor.visit_some(self),
        }
    }

    /// Gives a value's text, for [`Raw`](super::Raw).
    #[inline(always)]
    fn deserialize_byte_buf<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_bytes(self.skip()?)
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.skip().and_then(|_| visitor.visit_unit())
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let text = self.string()?;
        match variants.iter().position(|variant| variant.bytes().eq(text.iter().copied())) {
            Some(index) => visitor.visit_enum(U32Deserializer::new(index as u32)),
            None => visitor.visit_enum(StrDeserializer::new(&String::from_utf8_lossy(&text))),
        }
    }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 u8 u16 u32 u64 f32 f64 char str string unit unit_struct newtype_struct
        seq tuple tuple_struct map struct identifier
    }
}

/// The items of an array, or the members of an object.
struct Parts<'c, 'a> {
    cursor: &'c mut Cursor<'a>,
    goes_on: bool,
}

impl Parts<'_, '_> {
    #[inline(always)]
    fn after<T>(&mut self, value: T, close: u8) -> Result<T, Error> {
        self.goes_on = self.cursor.goes_on(close)?;
        Ok(value)
    }
}

impl<'a> de::SeqAccess<'a> for Parts<'_, 'a> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if !self.goes_on {
            return Ok(None);
        }
        let item = seed.deserialize(&mut *self.cursor)?;
        self.after(Some(item), b']')
    }
}

impl<'a> de::MapAccess<'a> for Parts<'_, 'a> {
    type Error = Error;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if !self.goes_on {
            return Ok(None);
        }
        seed.deserialize(Key(self.cursor.key()?)).map(Some)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let value = seed.deserialize(&mut *self.cursor)?;
        self.after(value, b'}')
    }
}

/// The name of a field, or a map's key.
struct Key<'a>(Cow<'a, [u8]>);

impl<'a> Deserializer<'a> for Key<'a> {
    type Error = Error;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bytes(&self.0)
    }

    fn deserialize_u64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match whole_number(&self.0).filter(|_| !matches!(*self.0, [b'0', _, ..])) {
            Some(whole) => visitor.visit_u64(whole),
            None => Err(Error::custom(format!("expected a number as key, not {}", quote(&self.0)))),
        }
    }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
