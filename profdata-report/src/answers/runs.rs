use std::collections::BTreeMap;

use profdata_core::{FilterEffect, Metadata, Pack};
use serde::{Serialize, Serializer};

use super::Summary;
use crate::quantity::Amount;
use crate::rows::{Groups, Level, run_total};

/// The labels of a run. In JSON they are a map.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "BTreeMap<String, String>"))]
pub struct Labels<'a>(pub &'a Metadata);

impl Serialize for Labels<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.labels())
    }
}

impl Labels<'_> {
    /// Each as `key=value`.
    pub(crate) fn texts(&self) -> impl Iterator<Item = String> {
        self.0.labels().map(|(key, value)| format!("{key}={value}"))
    }

    /// A run's name with its labels.
    pub(crate) fn after(&self, name: &str) -> String {
        self.texts().fold(name.to_owned(), |text, label| text + " " + &label)
    }
}

/// The runs of packs, each with its source, labels and totals: `profdata show --runs`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RunList<'a> {
    /// As in `show.json`, with no rows.
    pub profiles: Vec<Summary<'a>>,
    pub runs: Vec<ListedRun<'a>>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListedRun<'a> {
    pub mode: &'a str,
    pub source: &'a str,
    pub labels: Labels<'a>,
    /// How many runs this source is the merge of.
    pub runs: u64,
    /// By metric.
    pub totals: BTreeMap<&'a str, Amount<'a>>,
}

impl<'a> RunList<'a> {
    /// Lists every run. `filters` are what was done to the packs.
    pub fn new(packs: &'a [Pack], filters: &[FilterEffect]) -> RunList<'a> {
        let runs = packs.iter().flat_map(|pack| pack.runs().iter().map(|run| (pack.merged(), run)));
        let runs = runs.map(|(merged, run)| {
            // A run may lack some of the pack's counters.
            let has =
                |at: usize| !merged.mode().metrics_are_rows() || run.cells(at).next().is_some();
            let metrics = merged.metrics().iter().enumerate().filter(|each| has(each.0));
            let totals = metrics.map(|(at, metric)| {
                let total = run_total(merged, run, at, |row| merged.raw().counts_in_total(row));
                (metric.name(), Amount::new(metric, total))
            });
            ListedRun {
                mode: merged.mode().name(),
                source: run.source(),
                labels: Labels(run.metadata()),
                runs: run.metadata().runs(),
                totals: totals.collect(),
            }
        });
        RunList { profiles: summaries(packs, filters), runs: runs.collect() }
    }
}

pub(super) fn summaries<'a>(packs: &'a [Pack], filters: &[FilterEffect]) -> Vec<Summary<'a>> {
    let groups = packs.iter().map(|pack| Groups::new([pack.merged()], Level::Name));
    groups.map(|groups| Summary::without_rows(&groups, filters)).collect()
}
