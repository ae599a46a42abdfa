//! Protobuf's mapping to JSON, in which a 64-bit number is a string.

use std::fmt::Display;

use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::proto::ValueType;

/// As a reader must take it: with quotes or without.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a whole number")]
enum Spelled {
    Signed(i64),
    Unsigned(u64),
    Quoted(String),
}

impl Spelled {
    fn value<T: TryFrom<i128>, E: Error>(self) -> Result<T, E> {
        let number = match self {
            Spelled::Signed(number) => Some(number.into()),
            Spelled::Unsigned(number) => Some(number.into()),
            Spelled::Quoted(text) => text.parse::<i128>().ok(),
        };
        number.and_then(|it| it.try_into().ok()).ok_or(E::custom("expected a 64-bit number"))
    }
}

pub mod number {
    use super::{Deserialize, Deserializer, Display, Serializer, Spelled};

    pub fn serialize<S: Serializer>(number: &impl Display, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(number)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: TryFrom<i128>>(
        input: D,
    ) -> Result<T, D::Error> {
        Spelled::deserialize(input)?.value()
    }
}

pub mod optional {
    use super::{Deserializer, Serialize, Serializer, number};

    pub fn serialize<S: Serializer>(number: &Option<i64>, out: S) -> Result<S::Ok, S::Error> {
        number.map(|it| it.to_string()).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<i64>, D::Error> {
        number::deserialize(input).map(Some)
    }
}

pub mod numbers {
    use super::{Deserialize, Deserializer, Display, Serializer, Spelled};

    pub fn serialize<S: Serializer>(numbers: &[impl Display], out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(numbers.iter().map(ToString::to_string))
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: TryFrom<i128>>(
        input: D,
    ) -> Result<Vec<T>, D::Error> {
        Vec::<Spelled>::deserialize(input)?.into_iter().map(Spelled::value).collect()
    }
}

/// Up to 1.7 it was a list. Such a message is refused by name, after it is decoded.
pub fn single<'de, D: Deserializer<'de>>(input: D) -> Result<Option<ValueType>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a sample type")]
    enum OneOrMore {
        More(#[allow(dead_code)] Vec<IgnoredAny>),
        One(Option<ValueType>),
    }
    Ok(if let OneOrMore::One(only) = OneOrMore::deserialize(input)? { only } else { None })
}

pub fn is_present<'de, D: Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(input).map(|_| true)
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
