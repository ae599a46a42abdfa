//! A pack's runs in order of a label, with the changes that a [`History`] found.

use hashbrown::{HashMap, HashSet};
use profdata_core::{Run, printable};
use serde::Serialize;

use crate::answers::{History, Step};
use crate::render::page::data::Names;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HistoryChart {
    key: String,
    headline: String,
    /// The label's values, in order.
    values: Vec<String>,
    /// For each run, the position of its value.
    places: Vec<Option<usize>>,
    changes: Vec<Found>,
    notes: Vec<String>,
    /// Whether the section opens on this view.
    is_first: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Found {
    /// The position of the first value at the new level.
    place: usize,
    /// The series; `None` for the total.
    name: Option<u32>,
    text: String,
    is_inclusive: bool,
    is_worse: bool,
    /// Base, head, change and interval, as the terminal shows them.
    figures: Vec<String>,
    path: Option<String>,
}

pub(super) fn of(
    (history, is_first): (&History, bool),
    steps: &[&Step],
    runs: &[Run],
    names: &mut Names,
) -> Option<HistoryChart> {
    let labels = Vec::from_iter(runs.iter().map(|run| run.metadata().label(&history.by)));
    let present: HashSet<&str> = labels.iter().flatten().copied().collect();
    let values = history.order.iter().map(String::as_str).filter(|it| present.contains(it));
    let values = Vec::from_iter(values);
    let places: HashMap<&str, usize> = values.iter().copied().zip(0..).collect();
    let text = |text: &str| printable(text).into_owned();
    let found = steps.iter().filter_map(|step| {
        let change = step.change();
        Some(Found {
            place: *places.get(step.at())?,
            name: (!change.key.is_empty()).then(|| names.id(&change.label)),
            text: text(&change.name()),
            is_inclusive: change.inclusive == Some(true),
            is_worse: step.worse,
            figures: change.figures(),
            path: change.whereabouts().map(|path| text(&path)),
        })
    });
    (values.len() > 1).then(|| HistoryChart {
        key: text(&history.by),
        headline: text(&history.headline(steps.len())),
        values: values.iter().map(|value| text(value)).collect(),
        places: labels.iter().map(|label| places.get((*label)?).copied()).collect(),
        changes: found.collect(),
        notes: history.notes.iter().map(|note| text(note)).collect(),
        is_first,
    })
}
