//! A verdict as text, Markdown and JSON.

use std::io::{self, Write};

use profdata_core::Mode;
use profdata_core::raw::printable;
use serde::Serialize;

use super::{LARGE_SHARE, Reach, Verdict};
use crate::Error;
use crate::compare::change::{Change, ChangeJson, HEADINGS, code};
use crate::json::write_document;
use crate::quantity::{counted, grouped, three_digits};
use crate::text::{Grid, Style};

/// A comment on a pull request has a limit on its length.
const MOST_MARKDOWN_ROWS: usize = 25;

impl Reach {
    fn sentence(&self) -> Option<String> {
        let percent = |fraction: f64| format!("{}%", grouped((100.0 * fraction - 1e-9).ceil()));
        let rows = match self.mode {
            Mode::Counters => "most counters".to_owned(),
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
    fn headline(&self) -> String {
        let threshold = three_digits(100.0 * self.check.threshold);
        match self.regressions.len() {
            0 => format!("passed: no regression above {threshold}%"),
            count => format!("failed: {} above {threshold}%", counted(count, "regression")),
        }
    }

    fn method(&self) -> String {
        let ([base, head], floor) =
            (self.runs.map(|runs| counted(runs, "run")), three_digits(100.0 * self.check.floor));
        let (tested, left_out) = (counted(self.tested, "row"), grouped(self.left_out));
        format!(
            "base has {base}, head {head}; tested {tested}, and left out {left_out} under {floor}% of the total"
        )
    }

    /// All that is said after the tables but the method.
    fn remarks(&self) -> impl Iterator<Item = String> {
        let reaches = self.reaches.iter().filter(|_| self.passed()).filter_map(Reach::sentence);
        self.speeds.iter().cloned().chain(reaches).chain(self.notes.iter().cloned())
    }

    fn sections(&self) -> impl Iterator<Item = (&str, &[Change])> {
        let all = [
            ("regressions", &self.regressions),
            ("improvements", &self.improvements),
            ("moved", &self.moved),
            ("totals", &self.totals),
        ];
        all.into_iter()
            .filter(|(_, changes)| !changes.is_empty())
            .map(|(name, changes)| (name, &changes[..]))
    }

    /// Writes the verdict for a terminal.
    pub fn write_text(&self, out: impl Write) -> Result<(), Error> {
        let out = &mut io::BufWriter::new(out);
        writeln!(out, "{}", self.headline())?;
        for (section, changes) in self.sections() {
            let mut grid = Grid::new(HEADINGS.map(str::to_owned).into(), section);
            changes.iter().for_each(|change| change.add_to(&mut grid));
            writeln!(out)?;
            grid.write(Style::default(), out)?;
        }
        writeln!(out, "\n{}", self.method())?;
        self.remarks().try_for_each(|note| writeln!(out, "{}", printable(&note)))?;
        Ok(out.flush()?)
    }

    /// Writes a summary for a pull request.
    pub fn write_markdown(&self, out: impl Write) -> Result<(), Error> {
        let out = &mut io::BufWriter::new(out);
        writeln!(out, "### Profile check {}", self.headline())?;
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
        writeln!(out, "\n- {}", self.method())?;
        self.remarks().try_for_each(|note| writeln!(out, "- {}", code(&note)))?;
        Ok(out.flush()?)
    }

    /// Writes JSON in the shape of `schemas/check.json`.
    pub fn write_json(&self, out: impl Write) -> Result<(), Error> {
        let document = CheckDocument {
            passed: self.passed(),
            regressions: self.regressions.iter().map(Change::json).collect(),
            improvements: self.improvements.iter().map(Change::json).collect(),
            totals: self.totals.iter().map(Change::json).collect(),
            moved: self.moved.iter().map(Change::json).collect(),
            could_have_seen: Vec::from_iter(self.reaches.iter().map(|reach| ReachJson {
                mode: reach.mode.name(),
                in_rows: reach.rows,
                in_total: reach.total,
                with_more_runs: reach.better.map(|(in_rows, runs)| MoreRuns { runs, in_rows }),
            })),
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
    /// Largest first within each mode; totals are last.
    regressions: Vec<ChangeJson<'a>>,
    improvements: Vec<ChangeJson<'a>>,
    /// Each mode's total, whether or not it changed.
    totals: Vec<ChangeJson<'a>>,
    /// The rows that only took over others' cost. They do not fail.
    moved: Vec<ChangeJson<'a>>,
    /// For each mode whose noise is known.
    could_have_seen: Vec<ReachJson>,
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
