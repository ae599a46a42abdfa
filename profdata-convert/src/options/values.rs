//! The forms that the value of an option may take.

use std::fmt;

use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use crate::Error;

/// The value of an option of the form `LEFT=RIGHT`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// As on the command line.
    Text(String),
    /// From a map, so either side may hold `=`.
    Pair(String, String),
}

impl Entry {
    pub fn sides(
        &self,
        option: &'static str,
        form: &str,
        split: fn(&str) -> Option<(&str, &str)>,
    ) -> Result<(&str, &str), Error> {
        match self {
            Entry::Pair(left, right) => Ok((left, right)),
            Entry::Text(text) => split(text).ok_or_else(|| Error::BadOption {
                option,
                value: text.clone(),
                reason: format!("expected {form}"),
            }),
        }
    }
}

impl From<String> for Entry {
    fn from(text: String) -> Entry {
        Entry::Text(text)
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Entry::Text(text) => to.serialize_str(text),
            Entry::Pair(left, right) => to.collect_map([(left, right)]),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Texts {
    One(String),
    Many(Vec<String>),
}

impl Texts {
    fn list(self, one: fn(String) -> Vec<String>) -> Vec<String> {
        match self {
            Texts::One(text) => one(text),
            Texts::Many(texts) => texts,
        }
    }
}

pub fn texts<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(Texts::deserialize(from)?.list(|text| vec![text]))
}

pub fn with_commas<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(Texts::deserialize(from)?.list(|text| text.split(',').map(str::to_owned).collect()))
}

/// Keeps a map's order, in which renamings act.
pub fn entries<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Entry>, D::Error> {
    from.deserialize_any(EntriesVisitor)
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Entries(#[serde(deserialize_with = "entries")] Vec<Entry>);

struct EntriesVisitor;

impl<'de> Visitor<'de> for EntriesVisitor {
    type Value = Vec<Entry>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, a map or a list of them")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<Entry>, E> {
        Ok(vec![Entry::Text(text.to_owned())])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<Entry>, A::Error> {
        let mut all = Vec::new();
        while let Some(Entries(more)) = list.next_element()? {
            all.extend(more);
        }
        Ok(all)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Vec<Entry>, A::Error> {
        let mut all = Vec::new();
        while let Some((key, values)) = map.next_entry::<String, Texts>()? {
            let values = values.list(|text| vec![text]).into_iter();
            all.extend(values.map(|value| Entry::Pair(key.clone(), value)));
        }
        Ok(all)
    }
}

/// For a mode or a format, whose error lists the possible names.
pub mod by_name {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub fn serialize<T: Display, S: Serializer>(of: &Option<T>, to: S) -> Result<S::Ok, S::Error> {
        of.as_ref().map(T::to_string).serialize(to)
    }

    pub fn deserialize<'de, T: FromStr<Err: Display>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<T>, D::Error> {
        let name = Option::<String>::deserialize(from)?;
        name.map(|name| name.parse().map_err(de::Error::custom)).transpose()
    }
}

#[cfg(feature = "clap")]
pub fn one_of<T>(
    all: &[T],
    name: fn(T) -> &'static str,
) -> impl clap::builder::TypedValueParser<Value = T> + use<T>
where
    T: Copy + Send + Sync + 'static,
    T: std::str::FromStr<Err: std::error::Error + Send + Sync + 'static>,
{
    use clap::builder::{PossibleValuesParser, TypedValueParser};
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(|name| name.parse::<T>())
}

pub fn paths<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<std::path::PathBuf>, D::Error> {
    Ok(texts(input)?.into_iter().map(Into::into).collect())
}
