use std::io::Write;

use profdata_core::Metadata;
use serde::{Serialize, Serializer};

use super::{Blame, BlamedRun};
use crate::Error;
use crate::compare::runs::{divisor, title};
use crate::json::{Exact, write_document};
use crate::quantity::{average, counted, grouped, heading};
use crate::text::{Grid, Prose};

impl Blame<'_> {
    fn limit(&self) -> usize {
        self.top.unwrap_or(usize::MAX)
    }

    fn headline(&self) -> String {
        let (name, reached) = (&self.name, self.runs.len());
        match self.candidates.map(|all| counted(all, "run")) {
            Some(all) if reached == 0 => format!("none of {all} reached {name}"),
            Some(all) => format!("{} of {all} reached {name}", grouped(reached)),
            None => {
                let outliers =
                    counted(self.runs.iter().filter(|it| it.is_outlier).count(), "outlier");
                let (runs, median) =
                    (counted(reached, "run"), average(self.metric.unit(), self.median));
                format!("{name} in {}: {runs}, median {median}, {outliers}", self.mode)
            }
        }
    }

    /// Writes tables for a terminal.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_text(&self, mut out: impl Write) -> Result<(), Error> {
        self.write(Prose::text(&mut out))
    }

    /// Writes a summary for a pull request.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_markdown(&self, mut out: impl Write) -> Result<(), Error> {
        self.write(Prose::markdown(&mut out))
    }

    fn write(&self, mut out: Prose) -> Result<(), Error> {
        let (unit, metric) = (self.metric.unit(), heading(self.metric));
        out.line(&self.headline())?;
        if let parts @ [_, _, ..] = &self.parts[..] {
            let first = parts[..parts.len().min(5)].join(", ");
            let more = if parts.len() > 5 { ", …" } else { "" };
            out.line(&format!("this is {} together: {first}{more}", counted(parts.len(), "row")))?;
        }
        self.estimate.iter().try_for_each(|note| out.line(note))?;
        if self.runs.is_empty() {
            return Ok(out.finish()?);
        }

        let whole: f64 = self.runs.iter().map(|run| run.steps().abs()).sum();
        let share = |part: f64| {
            if whole > 0.0 { format!("{:.1}%", 100.0 * part / whole) } else { "-".to_owned() }
        };
        if let Some((key, groups)) = &self.groups {
            let mut grid =
                Grid::new(vec![format!("mean {metric}"), "share".into(), "runs".into()], key);
            for group in groups.iter().take(self.limit()) {
                let figures = vec![
                    average(unit, group.mean),
                    share(group.mean * group.runs as f64),
                    grouped(group.runs),
                ];
                grid.push(figures, group.label.unwrap_or("(no label)"));
            }
            out.grid(&grid)?;
        }
        let mut grid = Grid::new(vec![metric, "share".into(), String::new()], "run");
        for run in self.runs.iter().take(self.limit()) {
            let mark = if run.is_outlier { "outlier" } else { "" };
            grid.push(
                vec![average(unit, run.steps()), share(run.steps()), mark.to_owned()],
                &title(run.run),
            );
        }
        out.grid(&grid)?;
        if self.limit() < self.runs.len() {
            let (part, whole) = (grouped(self.limit()), counted(self.runs.len(), "run"));
            out.line(&format!("showing {part} of {whole}"))?;
        }
        Ok(out.finish()?)
    }

    /// Writes JSON in the shape of `schemas/blame.json`.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_json(&self, out: impl Write) -> Result<(), Error> {
        let groups = self.groups().iter().take(self.limit());
        let document = BlameDocument {
            mode: self.mode.name(),
            metric: self.metric.name(),
            unit: self.metric.unit().name(),
            runs: &self.runs[..self.limit().min(self.runs.len())],
            groups: groups
                .map(|each| Group { label: each.label, runs: each.runs, value: each.value() })
                .collect(),
            notes: Vec::from_iter(self.estimate),
        };
        Ok(write_document(&document, out)?)
    }
}

/// What `profdata blame --json` prints. Later releases may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct BlameDocument<'a> {
    mode: &'a str,
    metric: &'a str,
    unit: &'a str,
    /// Largest first. For a line of covered source, only those that reached it.
    #[serde(serialize_with = "ranked")]
    #[cfg_attr(test, schemars(with = "Vec<Ranked>"))]
    runs: &'a [BlamedRun<'a>],
    /// With --by: the mean for each value of the label, largest first.
    groups: Vec<Group<'a>>,
    /// Why a figure is an estimate, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<&'a str>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Ranked<'a> {
    source: &'a str,
    #[serde(serialize_with = "labels")]
    #[cfg_attr(test, schemars(with = "std::collections::BTreeMap<String, String>"))]
    labels: &'a Metadata,
    /// Inclusive, and divided by the source's run count.
    value: Exact,
    outlier: bool,
}

/// Streams the runs, since there may be a million.
fn ranked<S: Serializer>(runs: &[BlamedRun], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(runs.iter().map(Ranked::of))
}

fn labels<S: Serializer>(metadata: &Metadata, out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(metadata.labels())
}

impl<'a> Ranked<'a> {
    fn of(blamed: &BlamedRun<'a>) -> Ranked<'a> {
        let value = match divisor(blamed.run, blamed.metric.rule()) {
            1 => Exact::new(blamed.metric.unit(), blamed.sum),
            _ => Exact::from_text(blamed.value().to_string()),
        };
        let labels = blamed.run.metadata();
        Ranked { source: blamed.run.source(), labels, value, outlier: blamed.is_outlier }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Group<'a> {
    label: Option<&'a str>,
    runs: usize,
    value: f64,
}

#[test]
fn the_published_schema_matches_the_output() {
    crate::json::assert_published::<BlameDocument>("blame.json");
}
