//! Labels in a merge: filtering by them, listing them for messages, and copying a run's to its
//! samples.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;

use super::{Selection, Tally};
use crate::Metadata;
use crate::keys::{Dictionary, Keys, LabelKey, RowId};
use crate::model::Label;
use crate::text::list;

/// How many keys or values a message names.
const MOST_LISTED: usize = 20;

/// A filter on one label: it must have one of the values or, if negated, none of them. It tests the
/// run's label if there is one, and otherwise each sample's.
#[derive(Clone, Debug)]
pub struct Condition {
    /// The label's key.
    pub key: String,
    /// The alternatives.
    pub values: Vec<String>,
    /// What lacks the key meets a negated condition.
    pub is_negated: bool,
}

impl Condition {
    pub(super) fn keeps_run(&self, value: Option<&str>) -> bool {
        value.is_some_and(|value| self.values.iter().any(|each| each == value)) != self.is_negated
    }

    pub(super) fn keeps_sample(&self, keys: &Keys, labels: &[LabelKey]) -> bool {
        let is = |label: &LabelKey, value: &str| match label.number {
            Some(number) => value.parse() == Ok(number),
            None => keys.strings[label.text] == *value,
        };
        let mut with_key = labels.iter().filter(|label| keys.strings[label.key] == *self.key);
        with_key.any(|label| self.values.iter().any(|value| is(label, value))) != self.is_negated
    }

    /// As in `host!=a`, for each value.
    pub fn spelled(&self) -> impl Iterator<Item = String> {
        let sign = if self.is_negated { "!=" } else { "=" };
        self.values.iter().map(move |value| format!("{}{sign}{value}", self.key))
    }
}

/// How many runs the conditions left out, and how many they took only some samples of.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unselected {
    /// Those of which nothing was taken.
    pub whole: u64,
    /// Those that lost samples.
    pub partly: u64,
}

impl Unselected {
    pub(super) fn add(&mut self, other: Unselected) {
        self.whole = self.whole.saturating_add(other.whole);
        self.partly = self.partly.saturating_add(other.partly);
    }
}

/// The keys that the inputs had before selecting, with the values of those that were asked for.
#[derive(Debug, Default)]
pub struct KnownLabels(BTreeMap<String, BTreeSet<String>>);

impl KnownLabels {
    /// Notes a run's labels, and the label sets from the `first` on.
    pub(super) fn note(&mut self, asked: &Selection, run: &Metadata, keys: &Keys, first: usize) {
        let of_samples = keys.label_sets[first..].iter().flatten();
        let of_run = run.labels().map(|(key, value)| Label::new(key, value));
        for label in of_samples.map(|label| Label::stored(keys, label)).chain(of_run) {
            let values = self.0.entry(label.key().to_owned()).or_default();
            if asked.labels.iter().any(|condition| condition.key == label.key()) {
                values.insert(label.to_string());
            }
        }
    }

    pub(super) fn absorb(&mut self, other: KnownLabels) {
        for (key, mut values) in other.0 {
            self.0.entry(key).or_default().append(&mut values);
        }
    }

    /// Whether a run or a sample had the key, and the value if one is given.
    pub fn has(&self, key: &str, value: Option<&str>) -> bool {
        let number = value.and_then(|value| value.parse::<i64>().ok()).map(|each| each.to_string());
        self.0.get(key).is_some_and(|values| {
            value.is_none_or(|value| values.contains(value))
                || number.is_some_and(|number| values.contains(&number))
        })
    }

    /// The values of the key, or if nothing has it the keys, as a clause of a message.
    pub fn describe(&self, key: &str) -> String {
        match self.0.get(key) {
            Some(values) => format!("the values of {key} are {}", first_few(values.iter())),
            None if self.0.is_empty() => "the inputs have no labels".to_owned(),
            None => format!("the keys are {}", first_few(self.0.keys())),
        }
    }
}

fn first_few<'a>(all: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = all.len().saturating_sub(MOST_LISTED);
    let listed = list(&Vec::from_iter(all.take(MOST_LISTED)));
    if more == 0 { listed } else { format!("{listed} and {more} more") }
}

/// Gives each sample of a sealed run the run's labels of these keys, since a merge would drop them.
pub(super) fn copy_to_samples(
    wanted: &[String],
    dictionary: &mut Dictionary,
    run: &mut Tally,
    scratch: &mut Tally,
) {
    let of_run = run.metadata.labels().filter(|(key, _)| wanted.iter().any(|each| each == key));
    let copied = Vec::from_iter(of_run.map(|(key, text)| Label::new(key, text).intern(dictionary)));
    if copied.is_empty() {
        return;
    }
    let mut sets = HashMap::new();
    scratch.clear();
    scratch.absorb(run, |row: RowId| {
        let (node, own) = dictionary.keys().rows.tree[row.index()];
        let labels = *sets.entry(own).or_insert_with(|| {
            let own = dictionary.keys().label_sets[own.index()].iter();
            let others = own.filter(|label| copied.iter().all(|each| each.key != label.key));
            let mut labels = Vec::from_iter(others.chain(&copied).copied());
            dictionary.label_set(&mut labels)
        });
        Some(dictionary.tree_row(node, labels))
    });
    std::mem::swap(run, scratch);
}
