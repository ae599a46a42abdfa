//! A run's labels in two allocations, since a pack holds them for each of a million runs.

use std::collections::BTreeMap;
use std::fmt;

/// Sorted by key.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct RunLabels {
    /// Each key and then its value.
    text: Box<str>,
    /// Where each key and its value begin.
    starts: Box<[[usize; 2]]>,
}

impl RunLabels {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        (0..self.starts.len()).map(|at| self.at(at))
    }

    fn at(&self, at: usize) -> (&str, &str) {
        let [key, value] = self.starts[at];
        let end = self.starts.get(at + 1).map_or(self.text.len(), |next| next[0]);
        (&self.text[key..value], &self.text[value..end])
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let found = self.starts.binary_search_by_key(&key, |&[start, end]| &self.text[start..end]);
        found.ok().map(|at| self.at(at).1)
    }

    /// Adds labels, which replace those with the same keys.
    pub fn set<'a>(&mut self, labels: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let added = Vec::from_iter(labels);
        if !added.is_empty() {
            *self = self.iter().chain(added).collect();
        }
    }

    /// Keeps the labels that `other` has too.
    pub fn intersect(&mut self, other: &RunLabels) {
        let is_shared = |&(key, value): &(&str, &str)| other.get(key) == Some(value);
        if !self.iter().all(|label| is_shared(&label)) {
            *self = self.iter().filter(is_shared).collect();
        }
    }
}

/// The last value of a key counts.
impl<'a> FromIterator<(&'a str, &'a str)> for RunLabels {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(labels: I) -> RunLabels {
        let mut labels = labels.into_iter().peekable();
        if labels.peek().is_none() {
            return RunLabels::default();
        }
        let mut sorted = BTreeMap::new();
        sorted.extend(labels);
        let length = sorted.iter().map(|(key, value)| key.len() + value.len()).sum();
        let (mut text, mut starts) =
            (String::with_capacity(length), Vec::with_capacity(sorted.len()));
        for (key, value) in sorted {
            starts.push([text.len(), text.len() + key.len()]);
            text.extend([key, value]);
        }
        RunLabels { text: text.into(), starts: starts.into() }
    }
}

impl fmt::Debug for RunLabels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
