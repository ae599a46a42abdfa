//! A verdict as text, Markdown and JSON.

use std::io::{self, Write};

use serde::Serialize;

use super::minimum::{Minimum, MinimumJson};
use super::{LARGE_SHARE, Sensitivity, Verdict};
use crate::Error;
use crate::compare::change::{Change, ChangeJson, HEADINGS};
use crate::json::write_document;
use crate::quantity::{counted, grouped, three_digits};
use crate::text::{Grid, Prose, Style, code};

/// A comment on a pull request has a limit on its length.
const MOST_MARKDOWN_ROWS: usize = 25;

impl Sensitivity {
    fn sentence(&self) -> Option<String> {
        let percent = |fraction: f64| format!("{}%", grouped((100.0 * fraction - 1e-9).ceil()));
        let rows = match self.mode {
            mode if mode.metrics_are_rows() => "most counters".to_owned(),
            _ => format!("most rows over {}", percent(LARGE_SHARE)),
        };
        let parts = [self.rows.zip(Some(&rows[..])), self.total.zip(Some("the total"))];
        let parts = parts.into_iter().flatten();
        let parts =
            Vec::from_iter(parts.map(|(it, what)| format!("{} or more in {what}", percent(it))));
        let better = self.better.map_or(String::new(), |(change, runs)| {
            format!("; about {} a side would see {}", counted(runs, "run"), percent(change))
        });
        let (mode, seen) = (self.mode, parts.join(", and of "));
        (!parts.is_empty())
            .then(|| format!("{mode}: this could have seen a change of {seen}{better}"))
    }
}

impl Verdict {
    /// The regressions, without the entry for an unmet minimum.
    fn against_base(&self) -> &[Change] {
        let shortfalls = self.minimum.iter().filter(|minimum| !minimum.is_met()).count();
        &self.regressions[..self.regressions.len() - shortfalls]
    }

    fn headline(&self) -> String {
        let threshold = three_digits(100.0 * self.check.threshold);
        let compared = self.has_base.then(|| match self.against_base().len() {
            0 => format!("no regression above {threshold}%"),
            count => format!("{} above {threshold}%", counted(count, "regression")),
        });
        let parts = compared.into_iter().chain(self.minimum.as_ref().map(Minimum::sentence));
        let outcome = if self.passed() { "passed" } else { "failed" };
        format!("{outcome}: {}", Vec::from_iter(parts).join("; "))
    }

    /// What was missed, and all that is said after the tables.
    fn write_end(&self, mut out: Prose) -> io::Result<()> {
        if let Some(missed) = self.minimum.as_ref().and_then(|minimum| minimum.missed.as_ref()) {
            missed.clone().top(MOST_MARKDOWN_ROWS).write_files(&mut out)?;
        }
        let sensitivities =
            self.sensitivities.iter().filter(|_| self.passed()).filter_map(Sensitivity::sentence);
        let remarks =
            self.speeds.iter().cloned().chain(sensitivities).chain(self.notes.iter().cloned());
        let lines = Vec::from_iter(self.has_base.then(|| self.method()).into_iter().chain(remarks));
        if !lines.is_empty() {
            out.gap()?;
        }
        lines.iter().try_for_each(|line| out.line(line))?;
        out.finish()
    }

    fn method(&self) -> String {
        let ([base, head], floor) =
            (self.runs.map(|runs| counted(runs, "run")), three_digits(100.0 * self.check.floor));
        let (tested, left_out) = (counted(self.tested, "row"), grouped(self.left_out));
        format!(
            "base has {base}, head {head}; tested {tested}, and left out {left_out} under {floor}% of the total"
        )
    }

    fn sections(&self) -> impl Iterator<Item = (&str, &[Change])> {
        let all = [
            ("regressions", self.against_base()),
            ("improvements", &self.improvements),
            ("moved", &self.moved),
            ("totals", &self.totals),
        ];
        all.into_iter().filter(|(_, changes)| !changes.is_empty())
    }

    /// Writes the verdict for a terminal.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_text(&self, out: impl Write) -> Result<(), Error> {
        let out = &mut io::BufWriter::new(out);
        writeln!(out, "{}", self.headline())?;
        for (section, changes) in self.sections() {
            let mut grid = Grid::new(HEADINGS.map(str::to_owned).into(), section);
            changes.iter().for_each(|change| change.add_to(&mut grid));
            writeln!(out)?;
            grid.write(Style::default(), out)?;
        }
        Ok(self.write_end(Prose::text(out))?)
    }

    /// Writes a summary for a pull request.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_markdown(&self, out: impl Write) -> Result<(), Error> {
        let out = &mut io::BufWriter::new(out);
        let subject = if self.has_base { "Profile" } else { "Coverage" };
        writeln!(out, "### {subject} check {}", self.headline())?;
        for (section, changes) in self.sections() {
            writeln!(out, "\n| {section} | measure | {} | most of it in |", HEADINGS.join(" | "))?;
            writeln!(out, "|---|---|--:|--:|--:|--:|---|")?;
            for change in changes.iter().take(MOST_MARKDOWN_ROWS) {
                let path = change
                    .path_text()
                    .map_or(String::new(), |(part, path)| format!("{} ({part})", code(&path)));
                let (name, measure) = (code(&change.name()), code(&change.measure()));
                writeln!(
                    out,
                    "| {name} | {measure} | {} | {path} |",
                    change.figures().join(" | ")
                )?;
                for follower in change.followers() {
                    let (name, figures) = (code(&follower.name()), follower.figures().join(" | "));
                    writeln!(out, "| ↳ {name} | | {figures} | |")?;
                }
            }
            if changes.len() > MOST_MARKDOWN_ROWS {
                writeln!(out, "\nand {} more", grouped(changes.len() - MOST_MARKDOWN_ROWS))?;
            }
        }
        Ok(self.write_end(Prose::markdown(out))?)
    }

    /// Writes JSON in the shape of `schemas/check.json`.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_json(&self, out: impl Write) -> Result<(), Error> {
        let document = CheckDocument {
            passed: self.passed(),
            regressions: self.regressions.iter().map(Change::json).collect(),
            improvements: self.improvements.iter().map(Change::json).collect(),
            totals: self.totals.iter().map(Change::json).collect(),
            moved: self.moved.iter().map(Change::json).collect(),
            could_have_seen: Vec::from_iter(self.sensitivities.iter().map(|sensitivity| {
                ReachJson {
                    mode: sensitivity.mode.name(),
                    in_rows: sensitivity.rows,
                    in_total: sensitivity.total,
                    with_more_runs: sensitivity
                        .better
                        .map(|(in_rows, runs)| MoreRuns { runs, in_rows }),
                }
            })),
            minimum: self.minimum.as_ref().map(Minimum::json),
            threshold: self.check.threshold,
            floor: self.check.floor,
            runs: self.runs,
            tested: self.tested,
            left_out: self.left_out,
            notes: &self.notes,
        };
        Ok(write_document(&document, out)?)
    }
}

/// What `profdata check --json` prints. Later releases may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct CheckDocument<'a> {
    passed: bool,
    /// Largest first within each mode; totals are last. A minimum that is not met is a total whose
    /// base is the minimum.
    regressions: Vec<ChangeJson<'a>>,
    improvements: Vec<ChangeJson<'a>>,
    /// Each mode's total, whether or not it changed.
    totals: Vec<ChangeJson<'a>>,
    /// The rows that only took over others' cost. They do not fail.
    moved: Vec<ChangeJson<'a>>,
    /// For each mode whose noise is known.
    could_have_seen: Vec<ReachJson>,
    /// With --min.
    #[serde(skip_serializing_if = "Option::is_none")]
    minimum: Option<MinimumJson<'a>>,
    threshold: f64,
    floor: f64,
    /// The observations of the base and of the head.
    runs: [usize; 2],
    tested: usize,
    left_out: usize,
    notes: &'a [String],
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ReachJson {
    mode: &'static str,
    /// The smallest rise, as a fraction, that is found four times in five in most rows over 2%.
    in_rows: Option<f64>,
    in_total: Option<f64>,
    with_more_runs: Option<MoreRuns>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct MoreRuns {
    /// On each side.
    runs: usize,
    in_rows: f64,
}

#[test]
fn the_published_schema_matches_the_output() {
    crate::json::assert_published::<CheckDocument>("check.json");
}
