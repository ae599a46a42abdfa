//! A pack's runs in order of a label.

use hashbrown::{HashMap, HashSet};
use profdata_core::{Run, printable};
use serde::Serialize;

use crate::answers::History;

#[derive(Serialize)]
pub(super) struct HistoryChart {
    key: String,
    headline: String,
    /// The label's values, in order.
    values: Vec<String>,
    /// For each run, the position of its value.
    places: Vec<Option<usize>>,
    notes: Vec<String>,
}

pub(super) fn of(history: &History, steps: usize, runs: &[Run]) -> Option<HistoryChart> {
    let labels = Vec::from_iter(runs.iter().map(|run| run.metadata().label(&history.by)));
    let present: HashSet<&str> = labels.iter().flatten().copied().collect();
    let values = history.order.iter().map(String::as_str).filter(|it| present.contains(it));
    let values = Vec::from_iter(values);
    let places: HashMap<&str, usize> = values.iter().copied().zip(0..).collect();
    let text = |text: &str| printable(text).into_owned();
    (values.len() > 1).then(|| HistoryChart {
        key: text(&history.by),
        headline: text(&history.headline(steps)),
        values: values.iter().map(|value| text(value)).collect(),
        places: labels.iter().map(|label| places.get((*label)?).copied()).collect(),
        notes: history.notes.iter().map(|note| text(note)).collect(),
    })
}
