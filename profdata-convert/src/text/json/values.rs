//! The values in records, as profilers write them.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer};

use crate::text::{Decimal, quote};

/// The text of a value that has been checked and not decoded.
#[derive(Clone, Copy)]
pub struct Raw<'a>(pub &'a [u8]);

impl<'a> Raw<'a> {
    /// The text without its quotes, if it is a string. Escapes are not decoded.
    #[inline]
    pub fn unquoted(self) -> &'a [u8] {
        match self.0 {
            [b'"', inner @ .., b'"'] => inner,
            other => other,
        }
    }

    /// The text of an id, which is the same for `7`, `7.0`, `7e0` and `"7"`.
    #[inline]
    pub fn id(self) -> Cow<'a, [u8]> {
        let is_float = matches!(self.0, [b'-' | b'0'..=b'9', ..])
            && self.0.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E'));
        if is_float
            && let Some(number) = Decimal::parse(self.0).filter(|number| number.decimals() == 0)
            && let Some(whole) = number.rounded()
        {
            return whole.to_string().into_bytes().into();
        }
        self.unquoted().into()
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Raw<'a>, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Raw<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a value")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Raw<'de>, E> {
                Ok(Raw(bytes))
            }
        }
        from.deserialize_byte_buf(Visitor)
    }
}

/// A number with no rounding. Some producers put it in quotes, to keep it from being a double.
#[derive(Clone, Copy)]
pub struct Number(pub Decimal);

impl Number {
    #[inline]
    pub fn parse(raw: Raw) -> Result<Number, String> {
        let number = Decimal::parse(raw.unquoted()).map(Number);
        number.ok_or_else(|| format!("expected a number, not {}", quote(raw.unquoted())))
    }

    /// This number of microseconds in nanoseconds.
    #[inline]
    pub fn micros_as_nanos(self) -> Result<i64, String> {
        let nanos = self.0.shifted(3).rounded().and_then(|nanos| nanos.try_into().ok());
        nanos.ok_or_else(|| "the time is too large".to_owned())
    }
}

impl<'de> Deserialize<'de> for Number {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Number, D::Error> {
        Number::parse(Deserialize::deserialize(from)?).map_err(de::Error::custom)
    }
}

/// An id or a count. JSON has one kind of number, so `7.0` is 7.
#[derive(Clone, Copy)]
pub struct Whole<T>(pub T);

impl<'de, T: TryFrom<i64>> Deserialize<'de> for Whole<T> {
    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Whole<T>, D::Error> {
        const LARGEST_EXACT: f64 = (1u64 << 53) as f64;
        fn refused<E: de::Error>(number: impl fmt::Debug) -> E {
            E::custom(format_args!("{number:?} is not a whole number in range"))
        }
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = i64;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number")
            }

            fn visit_i64<E>(self, whole: i64) -> Result<i64, E> {
                Ok(whole)
            }

            fn visit_u64<E: de::Error>(self, whole: u64) -> Result<i64, E> {
                whole.try_into().map_err(|_| refused(whole))
            }

            fn visit_f64<E: de::Error>(self, float: f64) -> Result<i64, E> {
                let is_whole = float.fract() == 0.0 && float.abs() <= LARGEST_EXACT;
                if is_whole { Ok(float as i64) } else { Err(refused(float)) }
            }
        }
        let whole = from.deserialize_i64(Visitor)?;
        whole.try_into().map(Whole).map_err(|_| refused(whole))
    }
}

/// A string that may hold half of a surrogate pair, as JavaScript's do.
#[derive(Default)]
pub struct Text<'a>(pub Cow<'a, [u8]>);

impl Text<'_> {
    pub fn lossy(&self) -> Cow<'_, str> {
        // The strict check is several times quicker.
        str::from_utf8(&self.0).map_or_else(|_| String::from_utf8_lossy(&self.0), Cow::from)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Text<'a>, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Text<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Text<'de>, E> {
                Ok(Text(bytes.into()))
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Text<'de>, E> {
                self.visit_bytes(text.as_bytes())
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text<'de>, E> {
                Ok(Text(bytes.to_vec().into()))
            }
        }
        from.deserialize_bytes(Visitor)
    }
}
