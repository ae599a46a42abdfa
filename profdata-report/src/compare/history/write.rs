//! A history as text, Markdown and JSON.

use std::io::{self, Write};

use profdata_core::printable;
use serde::Serialize;

use super::{History, Step};
use crate::Error;
use crate::compare::change::{ChangeJson, HEADINGS};
use crate::json::write_document;
use crate::quantity::{counted, grouped, three_digits};
use crate::text::{Grid, Style, code};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// A comment on a pull request has a limit on its length.
const MOST_MARKDOWN_ROWS: usize = 50;

impl Step {
    /// A bar for each value, from the least to the most, with a gap at the step.
    fn sparkline(&self) -> String {
        let all = || self.chart.iter().flatten().copied();
        let (least, most) = (all().fold(f64::INFINITY, f64::min), all().fold(f64::MIN, f64::max));
        let bar = |value: &f64| BARS[(((value - least) / (most - least) * 8.0) as usize).min(7)];
        self.chart.each_ref().map(|side| String::from_iter(side.iter().map(bar))).join(" ")
    }

    fn direction(&self) -> &'static str {
        if self.is_worse { "worse" } else { "better" }
    }
}

impl History {
    pub(crate) fn headline(&self, steps: usize) -> String {
        let changes = if steps == 0 { "no change".into() } else { counted(steps, "change") };
        let (threshold, values) =
            (three_digits(100.0 * self.threshold), counted(self.values.len(), "value"));
        format!(
            "{changes} above {threshold}% over {values} of {}, in {}",
            self.key,
            counted(self.runs, "run")
        )
    }

    /// Writes each change with a small chart, for a terminal.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_text(&self, out: impl Write) -> Result<(), Error> {
        let out = &mut io::BufWriter::new(out);
        writeln!(out, "{}", printable(&self.headline(self.steps.len())))?;
        for steps in self.steps.chunk_by(|a, b| a.position == b.position) {
            let title = format!("at {}={} (after {})", self.key, steps[0].at, steps[0].after);
            let mut grid = Grid::new(HEADINGS.map(str::to_owned).into(), &title);
            for step in steps {
                step.change.add_to(&mut grid);
                let chart = format!("  {}  {}", step.sparkline(), step.direction());
                grid.push(vec![String::new(); HEADINGS.len()], &chart);
            }
            writeln!(out)?;
            grid.write(Style::default(), out)?;
        }
        write!(out, "{}", if self.notes.is_empty() { "" } else { "\n" })?;
        self.notes.iter().try_for_each(|note| writeln!(out, "{}", printable(note)))?;
        Ok(out.flush()?)
    }

    /// Writes a summary with the latest changes first.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_markdown(&self, out: impl Write) -> Result<(), Error> {
        let out = &mut io::BufWriter::new(out);
        writeln!(out, "### Profile history\n\n{}", code(&self.headline(self.steps.len())))?;
        if !self.steps.is_empty() {
            writeln!(out, "\n| at | what | measure | {} | | chart |", HEADINGS.join(" | "))?;
            writeln!(out, "|---|---|---|--:|--:|--:|--:|---|---|")?;
        }
        let latest = self.steps.chunk_by(|a, b| a.position == b.position).rev().flatten();
        for step @ Step { change, .. } in latest.take(MOST_MARKDOWN_ROWS) {
            let names = [step.at.clone(), change.name(), change.measure()].map(|text| code(&text));
            let (names, figures) = (names.join(" | "), change.figures().join(" | "));
            writeln!(
                out,
                "| {names} | {figures} | {} | {} |",
                step.direction(),
                code(&step.sparkline())
            )?;
        }
        if self.steps.len() > MOST_MARKDOWN_ROWS {
            writeln!(out, "\nand {} earlier", grouped(self.steps.len() - MOST_MARKDOWN_ROWS))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(out, "\n- {}", code(note)))?;
        Ok(out.flush()?)
    }

    /// Writes JSON in the shape of `schemas/history.json`.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_json(&self, out: impl Write) -> Result<(), Error> {
        let changes = Vec::from_iter(self.steps.iter().map(|step| StepJson {
            at: &step.at,
            after: &step.after,
            worse: step.is_worse,
            change: step.change.json(),
        }));
        let History { key, threshold, values, runs, notes, .. } = self;
        let document = HistoryDocument {
            changes,
            by: key,
            threshold: *threshold,
            values: values.len(),
            runs: *runs,
            notes,
        };
        Ok(write_document(&document, out)?)
    }
}

/// What `profdata history --json` prints. Later releases may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct HistoryDocument<'a> {
    /// In order of the label's values; at one value, the total is last.
    changes: Vec<StepJson<'a>>,
    /// The label's key.
    by: &'a str,
    threshold: f64,
    /// How many values the label has.
    values: usize,
    runs: usize,
    notes: &'a [String],
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct StepJson<'a> {
    /// The first value of the label at the new level.
    at: &'a str,
    /// The last at the old level.
    after: &'a str,
    worse: bool,
    #[serde(flatten)]
    change: ChangeJson<'a>,
}

#[test]
fn the_published_schema_matches_the_output() {
    crate::json::assert_published::<HistoryDocument>("history.json");
}
