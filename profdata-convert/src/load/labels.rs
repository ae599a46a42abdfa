//! The labels that inputs are given, and what the options that name labels did.

use profdata_core::FilterEffect;
use profdata_core::raw::Collector;
use regex::Regex;

use super::{Loader, Source};
use crate::Error;

/// A warning for each key or value that was asked for and that nothing has.
pub fn unmatched(collector: &Collector) -> Vec<String> {
    let (selection, known) = (collector.selection(), collector.known_labels());
    let mut warnings = Vec::new();
    for condition in &selection.labels {
        let key = &condition.key;
        for (value, spelled) in condition.values.iter().zip(condition.spelled()) {
            if !known.has(key, Some(value)) {
                let known = known.describe(key);
                warnings.push(format!("--where {spelled}: nothing has that label; {known}"));
            }
        }
    }
    for key in selection.copied_labels.iter().filter(|key| !known.has(key, None)) {
        warnings.push(format!("--split {key}: nothing has that label; {}", known.describe(key)));
    }
    warnings
}

/// What the conditions removed from each mode.
pub fn effects(collector: &Collector) -> Vec<FilterEffect> {
    let spelled = collector.selection().labels.iter().flat_map(|condition| condition.spelled());
    let flags = Vec::from_iter(spelled.map(|each| format!("--where {each}"))).join(" ");
    let mut effects = Vec::new();
    for (mode, runs) in collector.unselected().filter(|_| !flags.is_empty()) {
        let effect = |count: u64| {
            FilterEffect::new(mode, flags.clone(), (count.try_into().unwrap_or(usize::MAX), "run"))
        };
        effects.extend((runs.whole > 0 || runs.partly == 0).then(|| effect(runs.whole)));
        effects.extend((runs.partly > 0).then(|| effect(runs.partly).did("removed samples from")));
    }
    effects
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Fixed(String),
    FromPath(Regex),
}

/// The labels to give one input's runs.
pub(super) fn of(loader: &Loader, source: &Source) -> Result<Vec<(String, String)>, Error> {
    let each = loader.labels.iter().map(|(key, value)| {
        let value = match value {
            Value::Fixed(text) => Some(&text[..]),
            Value::FromPath(pattern) => {
                let found = pattern.captures(source.name());
                found.and_then(|it| it.get(1).or(it.get(0))).map(|it| it.as_str())
            }
        };
        let missing = || Error::NoLabelInPath { input: source.name().to_owned(), key: key.clone() };
        Ok((key.clone(), value.ok_or_else(missing)?.to_owned()))
    });
    each.collect()
}
