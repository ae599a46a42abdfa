use std::cmp::Reverse;
use std::collections::BTreeMap;

use profdata_core::{FilterEffect, Label, MergeRule, Pack};
use serde::Serialize;

use super::Summary;
use crate::quantity::Amount;

/// The labels on runs and on samples, with what each weighs: `profdata show --labels`.
///
/// Where a run and its samples have the same key, the run's label counts. A sample with several
/// values of one key counts for each.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LabelList<'a> {
    /// As in `show.json`, with no rows.
    pub profiles: Vec<Summary<'a>>,
    /// By mode and key.
    pub labels: Vec<LabelKey<'a>>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LabelKey<'a> {
    pub mode: &'a str,
    pub key: &'a str,
    /// What the weights measure.
    pub metric: Option<&'a str>,
    /// Of all that has the key.
    #[serde(flatten)]
    pub weight: Weight<'a>,
    /// The heaviest first.
    pub values: Vec<LabelValue<'a>>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LabelValue<'a> {
    pub value: String,
    #[serde(flatten)]
    pub weight: Weight<'a>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Weight<'a> {
    pub weight: Option<Amount<'a>>,
    /// The weight as a fraction of the total, if the metric is a sum.
    pub share: Option<f64>,
    /// How many runs have the label, or a sample with it.
    pub runs: u64,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    amount: Option<i128>,
    runs: u64,
    last_run: Option<usize>,
}

impl<'a> LabelList<'a> {
    /// Lists every label. It takes packs, since a merge drops the labels in which runs differ.
    pub fn new(packs: &'a [Pack], filters: &[FilterEffect]) -> LabelList<'a> {
        let labels = packs.iter().flat_map(LabelList::keys).collect();
        LabelList { profiles: super::runs::summaries(packs, filters), labels }
    }

    fn keys(pack: &'a Pack) -> Vec<LabelKey<'a>> {
        let (merged, column) = (pack.merged().raw(), pack.merged().default_metric_index());
        let metric = column.map(|at| &merged.metrics[at]);
        let rule = metric.map_or(MergeRule::Sum, |metric| metric.rule());
        let join = |so_far: Option<i128>, more| rule.total(so_far.into_iter().chain([more]));

        let mut found: BTreeMap<&str, (Sum, BTreeMap<String, Sum>)> = BTreeMap::new();
        for (at, run) in pack.runs().iter().enumerate() {
            let mut sets = BTreeMap::new();
            let cells = column.into_iter().flat_map(|column| run.cells(column));
            for (row, value) in cells.filter(|cell| merged.counts_in_total(cell.0)) {
                let set = merged.keys.rows.labels(row);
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
        let whole =
            column.map(|at| merged.total(at)).filter(|&it| it != 0 && rule == MergeRule::Sum);
        let weigh = |Sum { amount, runs, .. }| Weight {
            weight: metric.map(|metric| Amount::new(metric, amount.unwrap_or(0))),
            share: whole.map(|whole| amount.unwrap_or(0) as f64 / whole as f64),
            runs,
        };
        Vec::from_iter(found.into_iter().map(|(key, (sum, values))| {
            let mut values = Vec::from_iter(values);
            values.sort_by_key(|(_, sum)| Reverse(sum.amount.map(i128::abs)));
            let values =
                values.into_iter().map(|(value, it)| LabelValue { value, weight: weigh(it) });
            let (mode, metric) = (merged.mode.name(), metric.map(|metric| metric.name()));
            LabelKey { mode, key, metric, weight: weigh(sum), values: values.collect() }
        }))
    }
}
