//! The order of a history's values.

use serde::Serialize;

use crate::Checkout;

/// What put the values of a label in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum OrderedBy {
    /// They are all versions or numbers, after one prefix.
    Version,
    /// They are commits of the checkout. Any that it lacks follows the value that was added before.
    Ancestry,
    /// The order in which they were first added.
    Arrival,
}

/// Sorts values that are in order of arrival.
pub(super) fn sort(values: &mut Vec<&str>, checkout: Option<&Checkout>) -> OrderedBy {
    let prefix = |value: &str| value.find(|it: char| it.is_ascii_digit()).unwrap_or(value.len());
    let first = values.first().map_or("", |value| &value[..prefix(value)]);
    let version = |value| Version::parse(str::strip_prefix(value, first)?);
    // As 31.12.2024.
    let is_date = |it: &Version| matches!(it.numbers[..], [..=31, ..=31, 1970..=2200]);
    if values.iter().all(|it| version(it).is_some())
        && !values.iter().all(|it| version(it).is_some_and(|it| is_date(&it)))
    {
        values.sort_by_cached_key(|value| version(value));
        return OrderedBy::Version;
    }
    let Some(ranks) = checkout.and_then(|it| it.ancestry(values)) else {
        return OrderedBy::Arrival;
    };
    let ranks = ranks.into_iter().scan(0, |last, rank| {
        *last = rank.unwrap_or(*last);
        Some(*last)
    });
    let mut ranked = Vec::from_iter(ranks.zip(values.drain(..)));
    ranked.sort_by_key(|each| each.0);
    values.extend(ranked.into_iter().map(|each| each.1));
    OrderedBy::Ancestry
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Version<'a> {
    numbers: Vec<u64>,
    stage: Stage,
    /// Each word of what follows the numbers, with the number after it.
    suffix: Vec<(&'a str, u64)>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Development,
    Prerelease,
    Release,
    Later,
}

impl<'a> Version<'a> {
    /// A number, or numbers with dots and perhaps a suffix, as in `1.2.0-rc1` or `1.2-14-g4f2a9c1`.
    fn parse(text: &'a str) -> Option<Version<'a>> {
        let end = text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len());
        let numbers = text[..end].trim_end_matches('.').split('.').map(|it| it.parse().ok());
        let numbers: Vec<u64> = numbers.collect::<Option<_>>()?;
        let mut rest = text[end..].trim_start_matches(['-', '_', '~']);
        let stage = match rest {
            _ if end == text.len() => Stage::Release,
            _ if numbers.len() == 1 => return None,
            _ if rest.starts_with("dev") => Stage::Development,
            _ if rest.starts_with("post") || !rest.starts_with(char::is_alphabetic) => Stage::Later,
            _ => Stage::Prerelease,
        };
        let suffix = std::iter::from_fn(|| {
            let (word, after) =
                rest.split_at(rest.find(|it: char| it.is_ascii_digit()).unwrap_or(rest.len()));
            let next = after.trim_start_matches(|it: char| it.is_ascii_digit());
            let number = after[..after.len() - next.len()].parse().unwrap_or(0);
            (!std::mem::replace(&mut rest, next).is_empty()).then_some((word, number))
        });
        Some(Version { numbers, stage, suffix: suffix.collect() })
    }
}
