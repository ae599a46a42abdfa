//! What each run of a pack measured.

use std::collections::BTreeMap;
use std::io::{self, Write};

use profdata_core::{MergeRule, Pack, ProfileData, Run};
use serde::Serialize;

use crate::json::{self, Exact};
use crate::quantity::{self, counted, grouped, heading};
use crate::rows::groups_of_each;
use crate::text::{Grid, Style};
use crate::{Error, GroupBy, JsonReport};

/// A run's total of one metric over the rows for which `counts` is true.
pub fn total(
    merged: &ProfileData,
    run: &Run,
    metric: usize,
    counts: impl Fn(usize) -> bool,
) -> i128 {
    let raw = merged.raw();
    let cells = run.cells(metric).filter(|&(row, _)| counts(row));
    raw.metrics[metric].rule().total(cells.map(|(_, value)| raw.widen(value)))
}

/// What to divide by for a value per run: the number of runs merged into this one, or 1 for a
/// maximum or minimum.
pub fn divisor(run: &Run, rule: MergeRule) -> u64 {
    if rule == MergeRule::Sum { run.metadata().runs().max(1) } else { 1 }
}

/// A run's name with its labels.
pub fn title(run: &Run) -> String {
    titled(run.source(), run)
}

pub fn titled(name: &str, run: &Run) -> String {
    let labels = run.metadata().labels().map(|(key, value)| format!(" {key}={value}"));
    std::iter::once(name.to_owned()).chain(labels).collect()
}

/// The runs of packs, each with its source, labels and totals.
#[derive(Clone, Debug)]
pub struct RunList<'a> {
    packs: &'a [Pack],
    top: Option<usize>,
}

/// What `profdata show --runs --json` prints. Later releases may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct RunsDocument<'a> {
    /// As in `show.json`, with no rows.
    profiles: Vec<json::Profile<'a>>,
    runs: Vec<Listed<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Listed<'a> {
    mode: &'a str,
    source: &'a str,
    labels: BTreeMap<&'a str, &'a str>,
    /// How many runs this source is the merge of.
    runs: u64,
    /// By metric.
    totals: BTreeMap<&'a str, Exact>,
}

impl<'a> RunList<'a> {
    /// A list of every run.
    pub fn new(packs: &'a [Pack]) -> RunList<'a> {
        RunList { packs, top: None }
    }

    /// Lists only the first runs of each pack.
    #[must_use]
    pub fn top(mut self, runs: usize) -> RunList<'a> {
        self.top = Some(runs);
        self
    }

    fn totals(pack: &Pack, run: &Run, metric: usize) -> i128 {
        total(pack.merged(), run, metric, |row| pack.merged().raw().counts_in_total(row))
    }

    fn listed(&self, pack: &'a Pack) -> &'a [Run] {
        &pack.runs()[..pack.runs().len().min(self.top.unwrap_or(usize::MAX))]
    }

    /// Writes a table for a terminal.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_text(&self, out: impl Write) -> Result<(), Error> {
        let out = &mut io::BufWriter::new(out);
        for (at, pack) in self.packs.iter().enumerate() {
            let merged = pack.merged();
            let gap = if at > 0 { "\n" } else { "" };
            writeln!(out, "{gap}{}: {}\n", merged.mode(), counted(pack.runs().len(), "source"))?;
            let metric = merged.default_metric_index().map(|at| (at, &merged.metrics()[at]));
            let headings = metric.iter().map(|each| heading(each.1)).chain(["runs".to_owned()]);
            let mut grid = Grid::new(headings.collect(), "source and labels");
            for run in self.listed(pack) {
                let value = metric.map(|(at, metric)| {
                    quantity::value(metric.unit(), Self::totals(pack, run, at))
                });
                grid.push(
                    value.into_iter().chain([grouped(run.metadata().runs())]).collect(),
                    &title(run),
                );
            }
            grid.write(Style::default(), out)?;
            if self.listed(pack).len() < pack.runs().len() {
                writeln!(out, "showing the first {}", grouped(self.listed(pack).len()))?;
            }
        }
        Ok(out.flush()?)
    }

    /// Writes JSON in the shape of `schemas/runs.json`.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_json(&self, out: impl Write) -> Result<(), Error> {
        let listed = |pack: &'a Pack, run: &'a Run| {
            // A run may lack some of the pack's counters.
            let metrics_are_rows = pack.merged().mode().metrics_are_rows();
            let metrics = pack.merged().metrics().iter().enumerate();
            let metrics =
                metrics.filter(|(at, _)| !metrics_are_rows || run.cells(*at).next().is_some());
            let totals = metrics.map(|(at, each)| {
                (each.name(), Exact::new(each.unit(), Self::totals(pack, run, at)))
            });
            Listed {
                mode: pack.merged().mode().name(),
                source: run.source(),
                labels: run.metadata().labels().collect(),
                runs: run.metadata().runs(),
                totals: totals.collect(),
            }
        };
        let runs = self
            .packs
            .iter()
            .flat_map(|pack| self.listed(pack).iter().map(move |run| listed(pack, run)));
        let groups = groups_of_each(self.packs.iter().map(Pack::merged), &GroupBy::Name)?;
        let profiles = groups.iter().map(|each| JsonReport::new().top(0).profile(each));
        Ok(json::write_document(
            &RunsDocument { profiles: profiles.collect(), runs: runs.collect() },
            out,
        )?)
    }
}

#[test]
fn the_published_schema_matches_the_output() {
    json::assert_published::<RunsDocument>("runs.json");
}
