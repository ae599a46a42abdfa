//! The labels of runs and samples, with what each weighs.

use std::collections::BTreeMap;
use std::io::{self, Write};

use profdata_core::raw::LabelsId;
use profdata_core::{FilterEffect, Label, MergeRule, Metric, Pack, printable};
use serde::Serialize;

use crate::filters::sentences;
use crate::json::{self, Exact};
use crate::quantity::{self, counted, grouped, heading};
use crate::rows::groups_of_each;
use crate::text::{Grid, Style};
use crate::{Error, GroupBy, JsonReport};

/// Each key and value of the labels on runs and on samples, with its part of the default metric.
///
/// Where a run and its samples have the same key, the run's label counts. A sample with several
/// values of one key counts for each.
#[derive(Clone, Debug)]
pub struct LabelList<'a> {
    packs: &'a [Pack],
    filters: Vec<FilterEffect>,
    top: Option<usize>,
}

/// What `profdata show --labels --json` prints. Later releases may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct LabelsDocument<'a> {
    /// As in `show.json`, with no rows.
    profiles: Vec<json::Profile<'a>>,
    /// By mode and key.
    labels: Vec<ListedKey<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ListedKey<'a> {
    mode: &'a str,
    key: &'a str,
    /// What the weights measure.
    metric: Option<&'a str>,
    /// Of all that has the key.
    #[serde(flatten)]
    labelled: Listed,
    /// The heaviest first.
    values: Vec<ListedValue>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ListedValue {
    value: String,
    #[serde(flatten)]
    labelled: Listed,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Listed {
    weight: Option<Exact>,
    /// The weight as a fraction of the total, if the metric is a sum.
    share: Option<f64>,
    /// How many runs have the label, or a sample with it.
    runs: u64,
}

#[derive(Clone, Copy, Default)]
struct Weight {
    amount: Option<i128>,
    runs: u64,
    last_run: Option<usize>,
}

struct Key<'a> {
    name: &'a str,
    weight: Weight,
    /// The heaviest first.
    values: Vec<(String, Weight)>,
}

/// The labels of one pack.
struct Weighed<'a> {
    /// With its total.
    metric: Option<(&'a Metric, i128)>,
    keys: Vec<Key<'a>>,
}

impl<'a> Weighed<'a> {
    fn of(pack: &'a Pack) -> Weighed<'a> {
        let (merged, column) = (pack.merged().raw(), pack.merged().default_metric_index());
        let metric = column.map(|at| (&merged.metrics[at], merged.total(at)));
        let rule = metric.map_or(MergeRule::Sum, |(metric, _)| metric.rule());
        let join = |so_far: Option<i128>, more| rule.total(so_far.into_iter().chain([more]));

        let mut found: BTreeMap<&str, (Weight, BTreeMap<String, Weight>)> = BTreeMap::new();
        for (at, run) in pack.runs().iter().enumerate() {
            let mut sets = BTreeMap::new();
            let cells = column.into_iter().flat_map(|column| run.cells(column));
            for (row, value) in cells.filter(|cell| merged.counts_in_total(cell.0)) {
                let set = merged.keys.rows.tree.get(row).map_or(LabelsId(0), |row| row.1);
                let amount: &mut Option<i128> = sets.entry(set).or_default();
                *amount = Some(join(*amount, merged.widen(value)));
            }
            let mut count = |label: Label<'a>, amount: i128, is_first_of_key: bool| {
                let (of_key, values) = found.entry(label.key()).or_default();
                let of_value = values.entry(label.to_string()).or_default();
                for weight in is_first_of_key.then_some(of_key).into_iter().chain([of_value]) {
                    weight.amount = Some(join(weight.amount, amount));
                    if weight.last_run.replace(at) != Some(at) {
                        weight.runs = weight.runs.saturating_add(run.metadata().runs());
                    }
                }
            };
            let total = rule.total(sets.values().flatten().copied());
            for (key, value) in run.metadata().labels() {
                count(Label::new(key, value), total, true);
            }
            for (set, amount) in sets {
                // A set is sorted, so the values of one key are neighbours.
                let mut last_key = None;
                for stored in &merged.keys.label_sets[set.index()] {
                    let label = Label::stored(&merged.keys, stored);
                    let is_first = last_key.replace(stored.key) != Some(stored.key);
                    if run.metadata().label(label.key()).is_none() {
                        count(label, amount.unwrap_or(0), is_first);
                    }
                }
            }
        }
        let keys = found.into_iter().map(|(name, (weight, values))| {
            let mut values = Vec::from_iter(values);
            values.sort_by_key(|(_, weight)| std::cmp::Reverse(weight.amount.map(i128::abs)));
            Key { name, weight, values }
        });
        Weighed { metric, keys: keys.collect() }
    }

    /// The total, if weights are parts of it.
    fn whole(&self) -> Option<i128> {
        let sum = self.metric.filter(|(metric, _)| metric.rule() == MergeRule::Sum);
        sum.map(|(_, total)| total).filter(|total| *total != 0)
    }

    fn figures(&self, amount: i128, runs: String) -> Vec<String> {
        let value = self.metric.map(|(metric, _)| quantity::value(metric.unit(), amount));
        let share = self.whole().map(|whole| quantity::share(amount, whole));
        value.into_iter().chain(share).chain([runs]).collect()
    }

    fn listed(&self, weight: Weight) -> Listed {
        let amount = weight.amount.unwrap_or(0);
        Listed {
            weight: self.metric.map(|(metric, _)| Exact::new(metric.unit(), amount)),
            share: self.whole().map(|whole| amount as f64 / whole as f64),
            runs: weight.runs,
        }
    }

    fn write(&self, key: &Key, top: usize, out: &mut dyn Write) -> io::Result<()> {
        let headings = self.metric.map(|(metric, _)| heading(metric)).into_iter();
        let headings = headings.chain(self.whole().map(|_| "share".to_owned()));
        let mut grid = Grid::new(headings.chain(["runs".to_owned()]).collect(), key.name);
        for (value, weight) in key.values.iter().take(top) {
            grid.push(self.figures(weight.amount.unwrap_or(0), grouped(weight.runs)), value);
        }
        let rest = self.whole().map_or(0, |whole| whole - key.weight.amount.unwrap_or(0));
        if rest != 0 {
            grid.push(self.figures(rest, String::new()), &format!("(no {})", key.name));
        }
        writeln!(out)?;
        grid.write(Style::default(), out)?;
        if top < key.values.len() {
            writeln!(out, "showing {} of {}", grouped(top), counted(key.values.len(), "value"))?;
        }
        Ok(())
    }
}

impl<'a> LabelList<'a> {
    /// A list of every label. It takes packs, since a merge drops the labels in which runs differ.
    pub fn new(packs: &'a [Pack]) -> LabelList<'a> {
        LabelList { packs, filters: Vec::new(), top: None }
    }

    /// Lists only the heaviest values of each key.
    #[must_use]
    pub fn top(mut self, values: usize) -> LabelList<'a> {
        self.top = Some(values);
        self
    }

    /// Says in the report what these filters removed.
    #[must_use]
    pub fn filters(mut self, effects: &[FilterEffect]) -> LabelList<'a> {
        self.filters = effects.to_vec();
        self
    }

    /// Writes a table for each key, for a terminal.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_text(&self, out: impl Write) -> Result<(), Error> {
        let out = &mut io::BufWriter::new(out);
        for (at, pack) in self.packs.iter().enumerate() {
            let (merged, weighed) = (pack.merged(), Weighed::of(pack));
            let (gap, runs) = (if at > 0 { "\n" } else { "" }, merged.metadata().runs());
            let keys = counted(weighed.keys.len(), "label key");
            writeln!(out, "{gap}{}: {}, {keys}", merged.mode(), counted(runs, "run"))?;
            for sentence in sentences(&self.filters, merged.mode()) {
                writeln!(out, "{}", printable(&sentence))?;
            }
            for key in &weighed.keys {
                weighed.write(key, self.top.unwrap_or(usize::MAX), out)?;
            }
        }
        Ok(out.flush()?)
    }

    /// Writes JSON in the shape of `schemas/labels.json`.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_json(&self, out: impl Write) -> Result<(), Error> {
        let groups = groups_of_each(self.packs.iter().map(Pack::merged), &GroupBy::Name)?;
        let totals = JsonReport::new().top(0).filters(&self.filters);
        let profiles = groups.iter().map(|each| totals.profile(each)).collect();
        let mut document = LabelsDocument { profiles, labels: Vec::new() };
        for pack in self.packs {
            let mut weighed = Weighed::of(pack);
            for key in std::mem::take(&mut weighed.keys) {
                let values = key.values.into_iter().take(self.top.unwrap_or(usize::MAX));
                let values = values
                    .map(|(value, weight)| ListedValue { value, labelled: weighed.listed(weight) });
                document.labels.push(ListedKey {
                    mode: pack.merged().mode().name(),
                    key: key.name,
                    metric: weighed.metric.map(|(metric, _)| metric.name()),
                    labelled: weighed.listed(key.weight),
                    values: values.collect(),
                });
            }
        }
        Ok(json::write_document(&document, out)?)
    }
}

#[test]
fn the_published_schema_matches_the_output() {
    json::assert_published::<LabelsDocument>("labels.json");
}
