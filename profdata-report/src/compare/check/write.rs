//! A verdict as text, Markdown and JSON.

use std::io::{self, Write};

use profdata_core::raw::printable;
use serde::Serialize;

use super::{Change, Verdict};
use crate::json::{Exact, write_document};
use crate::quantity::{average, counted, grouped, heading, relative_change, three_digits};
use crate::text::{Grid, Style, key_text};
use crate::{Error, Place};

const HEADINGS: [&str; 4] = ["base", "head", "change", "95% interval"];
/// A comment on a pull request has a limit on its length.
const MOST_MARKDOWN_ROWS: usize = 25;

impl Change {
    fn name(&self) -> String {
        let key = Vec::from_iter(self.key.iter().map(String::as_str));
        let plain = || if key.is_empty() { "total".to_owned() } else { key_text(self.mode, &key) };
        self.label.clone().unwrap_or_else(plain)
    }

    fn measure(&self) -> String {
        format!("{}: {}", self.mode, heading(&self.metric))
    }

    fn figures(&self) -> Vec<String> {
        let ([base, head], unit) = (self.means, self.metric.unit());
        let end = |delta: f64| {
            if base == 0.0 {
                average(unit, delta)
            } else {
                format!("{:+.1}%", 100.0 * delta / base.abs())
            }
        };
        let interval = self.margin.map(|margin| {
            format!("{} to {}", end(self.delta() - margin), end(self.delta() + margin))
        });
        vec![
            average(unit, base),
            average(unit, head),
            relative_change(base, head),
            interval.unwrap_or("-".into()),
        ]
    }

    fn path_text(&self) -> Option<(String, String)> {
        self.path.as_ref().map(|(names, part)| (format!("{:.0}%", 100.0 * part), names.join(" → ")))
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

    fn sections(&self) -> impl Iterator<Item = (&str, &[Change])> {
        let all = [
            ("regressions", &self.regressions),
            ("improvements", &self.improvements),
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
            for change in changes {
                grid.push(change.figures(), &format!("{} ({})", change.name(), change.measure()));
                if let Some((part, path)) = change.path_text() {
                    grid.push(
                        vec![String::new(); HEADINGS.len()],
                        &format!("  {part} of it in {path}"),
                    );
                }
            }
            writeln!(out)?;
            grid.write(Style::default(), out)?;
        }
        writeln!(out, "\n{}", self.method())?;
        self.notes.iter().try_for_each(|note| writeln!(out, "{}", printable(note)))?;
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
            }
            if changes.len() > MOST_MARKDOWN_ROWS {
                writeln!(out, "\nand {} more", grouped(changes.len() - MOST_MARKDOWN_ROWS))?;
            }
        }
        writeln!(out, "\n- {}", self.method())?;
        self.notes.iter().try_for_each(|note| writeln!(out, "- {}", code(note)))?;
        Ok(out.flush()?)
    }

    /// Writes JSON in the shape of `schemas/check.json`.
    pub fn write_json(&self, out: impl Write) -> Result<(), Error> {
        let document = CheckDocument {
            passed: self.passed(),
            regressions: self.regressions.iter().map(Found::of).collect(),
            improvements: self.improvements.iter().map(Found::of).collect(),
            totals: self.totals.iter().map(Found::of).collect(),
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

/// Text as a code span, in which nothing is markup, a link or a mention. Look-alikes stand for
/// the two characters that could end the span or its table cell.
fn code(text: &str) -> String {
    format!("`{}`", printable(text).replace('`', "ˋ").replace('|', "∣"))
}

/// What `profdata check --json` prints. Later releases may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct CheckDocument<'a> {
    passed: bool,
    /// Largest first within each mode; totals are last.
    regressions: Vec<Found<'a>>,
    improvements: Vec<Found<'a>>,
    /// Each mode's total, whether or not it changed.
    totals: Vec<Found<'a>>,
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
struct Found<'a> {
    /// Empty for a total.
    key: &'a [String],
    #[serde(flatten)]
    place: Place<'a>,
    /// The mean of a run.
    base: Exact,
    head: Exact,
    mode: &'a str,
    metric: &'a str,
    unit: &'a str,
    /// Bounds on head minus base; null with too few runs.
    interval: Option<[f64; 2]>,
    /// The call path that holds most of the change.
    path: Option<&'a [String]>,
}

impl<'a> Found<'a> {
    fn of(change: &'a Change) -> Found<'a> {
        Found {
            key: change.key(),
            place: change.place(),
            base: Exact::from_text(change.base().to_string()),
            head: Exact::from_text(change.head().to_string()),
            mode: change.mode.name(),
            metric: change.metric.name(),
            unit: change.metric.unit().name(),
            interval: change.interval(),
            path: change.path(),
        }
    }
}

#[test]
fn the_published_schema_matches_the_output() {
    crate::json::assert_published::<CheckDocument>("check.json");
}
