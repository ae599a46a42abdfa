use std::collections::BTreeMap;

use profdata_core::{Metric, Mode, Pack, Run};
use serde::Serialize;

use super::Labels;
use crate::Error;
use crate::coverage::reached;
use crate::notes::doubts;
use crate::quantity::{Amount, counted, in_unit};
use crate::rows::{GroupBy, divisor, levels, named, run_total};
use crate::stats::outlier_bounds;

/// The runs of a pack, ranked by what they put into one function or row: `profdata blame`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Blame<'a> {
    pub name: String,
    pub mode: &'a str,
    pub metric: &'a str,
    pub unit: &'a str,
    /// The number of runs in the pack.
    pub candidates: usize,
    /// Null for a line of covered source.
    pub median: Option<f64>,
    /// Largest first. For a line of covered source, only those that reached it.
    pub runs: Vec<BlamedRun<'a>>,
    /// The label that the runs are grouped by.
    pub by: Option<String>,
    /// The mean for each value of that label, largest first.
    pub groups: Vec<BlamedGroup<'a>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(crate) definition: &'a Metric,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BlamedRun<'a> {
    pub source: &'a str,
    pub labels: Labels<'a>,
    /// Inclusive, and divided by the source's run count.
    pub value: Amount<'a>,
    pub outlier: bool,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BlamedGroup<'a> {
    /// Null for the runs without the label.
    pub label: Option<&'a str>,
    pub runs: usize,
    pub value: f64,
}

impl<'a> Blame<'a> {
    /// Ranks by a function's inclusive value, a counter, a source file's executions, or the rows
    /// with `name` in their key. If several modes know the name, `time-flame` or else the first
    /// is used.
    ///
    /// The name may be a function as reports label it, such as `new (list.rs)`, a line as
    /// `FILE:LINE`, or the end of a file's or module's path. A bare name stands for all the
    /// functions that have it.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownName`], with near names, if no mode has the name, and [`Error::CannotGroup`]
    /// if no pack has the data for the grouping. For a covered line, [`Error::NoCode`] if it holds
    /// no code and [`Error::AmbiguousPath`] if several files match.
    pub fn of(packs: &'a [Pack], name: &str, by: &GroupBy) -> Result<Blame<'a>, Error> {
        let levels = levels(by, packs.iter().map(|pack| [pack.merged()]))?;
        let mut preferred = Vec::from_iter(packs.iter().zip(levels));
        preferred.sort_by_key(|(pack, _)| pack.merged().mode() != Mode::TimeFlame);
        for (pack, level) in preferred {
            let Some(target) = named::find(pack, level, name) else { continue };
            let sum = |run| run_total(pack.merged(), run, target.metric, |row| target.rows[row]);
            let sums = pack.runs().iter().map(|run| (run, sum(run)));
            let mut blame = Blame::ranked(name.to_owned(), pack, target.metric, sums);
            blame.mark_outliers();
            if let parts @ [_, _, ..] = &target.parts[..] {
                let (rows, first) = (counted(parts.len(), "row"), &parts[..parts.len().min(5)]);
                let more = if parts.len() > first.len() { ", …" } else { "" };
                blame.notes.push(format!("this is {rows} together: {}{more}", first.join(", ")));
            }
            return Ok(blame);
        }
        for pack in packs {
            if let Some(reached) = reached::find(pack, name)? {
                let counts = reached.runs.into_iter().map(|(run, count)| (run, count.into()));
                return Ok(Blame::ranked(reached.place, pack, 0, counts));
            }
        }
        let near = crate::names::near(packs.iter().map(Pack::merged), name);
        Err(Error::UnknownName { name: name.to_owned(), near })
    }

    fn ranked(
        name: String,
        pack: &'a Pack,
        metric: usize,
        sums: impl Iterator<Item = (&'a Run, i128)>,
    ) -> Blame<'a> {
        let definition = &pack.merged().metrics()[metric];
        let mut runs = Vec::from_iter(sums.map(|(run, sum)| BlamedRun {
            source: run.source(),
            labels: Labels(run.metadata()),
            value: Amount { unit: definition.unit(), sum, runs: divisor(run, definition.rule()) },
            outlier: false,
        }));
        runs.sort_by(|a, b| b.value.steps().total_cmp(&a.value.steps()));
        Blame {
            name,
            mode: pack.merged().mode().name(),
            metric: definition.name(),
            unit: definition.unit().name(),
            candidates: pack.runs().len(),
            median: None,
            runs,
            by: None,
            groups: Vec::new(),
            notes: doubts([pack.merged()]),
            definition,
        }
    }

    fn mark_outliers(&mut self) {
        let values = Vec::from_iter(self.runs.iter().map(|run| run.value.steps()));
        let (median, usual) = outlier_bounds(&values);
        self.runs.iter_mut().for_each(|run| run.outlier = !usual.contains(&run.value.steps()));
        self.median = Some(in_unit(self.definition.unit(), median));
    }

    /// Also groups the runs by a label, which some of them must have.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownLabel`] if no run has the label.
    pub fn by(mut self, key: &str) -> Result<Blame<'a>, Error> {
        let mut sums: BTreeMap<Option<&str>, (usize, f64)> = BTreeMap::new();
        for run in &self.runs {
            let (runs, sum) = sums.entry(run.labels.0.label(key)).or_default();
            (*runs, *sum) = (*runs + 1, *sum + run.value.steps());
        }
        if !sums.is_empty() && sums.keys().all(Option::is_none) {
            return Err(Error::UnknownLabel { key: key.to_owned() });
        }
        self.groups.extend(sums.into_iter().map(|(label, (runs, sum))| BlamedGroup {
            label,
            runs,
            value: in_unit(self.definition.unit(), sum / runs as f64),
        }));
        self.groups.sort_by(|a, b| b.value.total_cmp(&a.value));
        Ok(Blame { by: Some(key.to_owned()), ..self })
    }
}
