//! A pack's runs in order of a label, with the changes that a [`History`] found.

use hashbrown::{HashMap, HashSet};
use profdata_core::{Pack, Run, printable};
use serde::Serialize;

use super::ChartOptions;
use crate::html::HtmlReport;
use crate::html::data::Names;
use crate::{Check, History, Step};

const COMMIT: &str = "commit";
/// Past these limits, a history is computed only if the user asks for one.
const MOST_RUNS_UNASKED: usize = 5_000;
const MOST_VALUES_UNASKED: usize = 5_000_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryChart {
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

impl HtmlReport {
    /// Makes [`HtmlReport::write_packs`] chart the runs in the order of a history, and open on
    /// the changes that it found. It must be of the same packs, grouped as this report is.
    #[must_use]
    pub fn history(mut self, history: History) -> HtmlReport {
        self.runs = ChartOptions { history: Some(history), opens_on_history: true };
        self
    }

    /// Adds a view of the history over the label `commit`, if the packs have one and are small
    /// enough to search in a moment. Call it after [`HtmlReport::group_by`].
    #[must_use]
    pub fn history_of_commits(mut self, packs: &[Pack]) -> HtmlReport {
        let runs = || packs.iter().flat_map(Pack::runs);
        let is_quick = runs().any(|run| run.metadata().label(COMMIT).is_some())
            && packs.iter().all(|pack| pack.runs().len() <= MOST_RUNS_UNASKED)
            && runs().flat_map(|run| run.cells(0)).nth(MOST_VALUES_UNASKED).is_none();
        let check = Check::new().group_by(self.group_by.clone());
        let history = is_quick.then(|| check.history(packs, COMMIT).ok()).flatten();
        self.runs = ChartOptions { history, opens_on_history: false };
        self
    }
}

pub fn of(
    options: &ChartOptions,
    steps: &[&Step],
    runs: &[Run],
    names: &mut Names,
) -> Option<HistoryChart> {
    let history = options.history.as_ref()?;
    let labels = Vec::from_iter(runs.iter().map(|run| run.metadata().label(&history.key)));
    let present: HashSet<&str> = labels.iter().flatten().copied().collect();
    let values = history.values.iter().map(String::as_str).filter(|it| present.contains(it));
    let values = Vec::from_iter(values);
    let places: HashMap<&str, usize> = values.iter().copied().zip(0..).collect();
    let text = |text: &str| printable(text).into_owned();
    let found = steps.iter().filter_map(|step| {
        let change = step.change();
        Some(Found {
            place: *places.get(step.at())?,
            name: change.label().map(|label| names.id(label)),
            text: text(&change.name()),
            is_inclusive: change.is_inclusive(),
            is_worse: step.is_worse(),
            figures: change.figures(),
            path: change.path_text().map(|(part, path)| text(&format!("{part} of it in {path}"))),
        })
    });
    (values.len() > 1).then(|| HistoryChart {
        key: text(&history.key),
        headline: text(&history.headline(steps.len())),
        values: values.iter().map(|value| text(value)).collect(),
        places: labels.iter().map(|label| places.get((*label)?).copied()).collect(),
        changes: found.collect(),
        notes: history.notes().iter().map(|note| text(note)).collect(),
        is_first: options.opens_on_history,
    })
}
