//! A diff as text, CSV and JSON.

use std::io::{self, Write};

use profdata_core::Mode;
use profdata_core::raw::printable;
use serde::Serialize;

use super::coverage::spell;
use super::{Basis, Diff, DiffRow, ModeDiff, Pair};
use crate::csv::{Sheet, place_cells, place_headings};
use crate::json::{Exact, write_document};
use crate::quantity::{self, counted, grouped, relative_change};
use crate::text::{Grid, Style, key_text};
use crate::{Error, Place};

impl Basis {
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Basis::Sums => "",
            Basis::PerRun => ", per run",
            Basis::Shares => ", as shares",
        }
    }
}

impl Pair {
    fn unit_name(&self) -> &str {
        self.unit.as_ref().map_or("share", |unit| unit.name())
    }

    /// Base, head and change for programs.
    fn exact_texts(&self) -> [String; 3] {
        match (self.exact, &self.unit) {
            (Some([base, head]), Some(unit)) => {
                [base, head, head.saturating_sub(base)].map(|each| unit.exact(each))
            }
            _ => self.numbers().map(|number| number.to_string()),
        }
    }

    /// Base, head, change and relative change for people.
    pub(crate) fn readable(&self) -> [String; 4] {
        let spell = |value: f64| match &self.unit {
            Some(unit) => quantity::average(unit, value),
            None => format!("{:.2}%", 100.0 * value),
        };
        let ([base, head], sign) = (self.values, if self.delta() > 0.0 { "+" } else { "" });
        [
            spell(base),
            spell(head),
            format!("{sign}{}", spell(self.delta())),
            relative_change(base, head),
        ]
    }
}

impl DiffRow<'_> {
    fn has_changed(&self) -> bool {
        let pairs = || [&self.own].into_iter().chain(&self.inclusive);
        pairs().any(|pair| pair.delta() != 0.0)
            || self.lines.as_ref().is_some_and(|lines| lines.count() > 0)
    }
}

impl ModeDiff<'_> {
    pub(crate) fn key_columns(&self) -> &'static [&'static str] {
        match self.sides.mode() {
            Mode::Counters => &["counter"],
            _ => self.groups.key_columns(),
        }
    }

    pub(crate) fn heading(&self) -> String {
        let [base, head] = self.sides.runs().map(|runs| counted(runs, "run"));
        format!(
            "{}{}; base has {base}, head {head}",
            printable(self.metric.unwrap_or("each counter")),
            self.basis.suffix()
        )
    }

    fn write_text(&self, limit: usize, out: &mut dyn Write) -> io::Result<()> {
        let mode = self.sides.mode();
        writeln!(out, "{mode}: {}", self.heading())?;
        if let Some([base, head, delta, relative]) =
            self.total.as_ref().filter(|_| self.basis != Basis::Shares).map(Pair::readable)
        {
            writeln!(out, "total: {base} → {head} ({delta}, {relative})")?;
        }
        let changed = Vec::from_iter(self.rows.iter().filter(|row| row.has_changed()));
        let Some(first) = changed.first() else { return writeln!(out, "nothing changed") };
        let mut headings = vec!["base", "head", "change", ""];
        headings
            .extend(first.inclusive.iter().flat_map(|_| ["inclusive base", "head", "change", ""]));
        let name = key_text(mode, self.key_columns());
        let mut grid = Grid::new(headings.into_iter().map(str::to_owned).collect(), &name);
        let shown = &changed[..changed.len().min(limit)];
        for row in shown {
            let pairs = [&row.own].into_iter().chain(&row.inclusive);
            let name = row.label.clone().unwrap_or_else(|| key_text(mode, &row.key));
            grid.push(pairs.flat_map(Pair::readable).collect(), &name);
        }
        writeln!(out)?;
        grid.write(Style::default(), out)?;
        if shown.len() < changed.len() {
            writeln!(
                out,
                "showing {} of {}",
                grouped(shown.len()),
                counted(changed.len(), "change")
            )?;
        }
        for (row, lines) in shown.iter().filter_map(|row| Some((row, row.lines.as_ref()?))) {
            writeln!(out, "\n{}", printable(row.key[0]))?;
            for (what, lines) in
                [("newly", &lines.newly_covered), ("no longer", &lines.no_longer_covered)]
            {
                if !lines.is_empty() {
                    writeln!(out, "  {what} covered: {}", spell(lines))?;
                }
            }
        }
        Ok(())
    }
}

impl Diff<'_> {
    /// Writes the rows that changed as tables for a terminal.
    pub fn write_text(&self, out: impl Write) -> Result<(), Error> {
        let out = &mut io::BufWriter::new(out);
        for (at, diff) in self.modes.iter().enumerate() {
            write!(out, "{}", if at > 0 { "\n" } else { "" })?;
            diff.write_text(self.options.top.unwrap_or(usize::MAX), out)?;
            for sentence in self.filters(diff.sides.mode()) {
                writeln!(out, "{}", printable(&sentence))?;
            }
        }
        Ok(out.flush()?)
    }

    /// Writes every row of one mode as CSV.
    pub fn write_csv(&self, mode: Mode, out: impl Write) -> Result<(), Error> {
        let diff = self.of(mode)?;
        let more: &[&str] = match mode {
            Mode::Coverage => &["newly covered", "no longer covered"],
            _ if diff.sides.profiles[0].as_tree().is_some() => {
                &["inclusive base", "inclusive head", "inclusive delta"]
            }
            _ => &[],
        };
        let mut sheet = Sheet::new(out);
        let (keys, places) = (diff.key_columns(), place_headings(&diff.groups));
        sheet.row([keys, places, &["unit", "base", "head", "delta"], more].concat(), [])?;
        for row in &diff.rows {
            let key = (0..keys.len()).map(|part| row.key.get(part).unwrap_or(&"").to_string());
            let key = key.chain(place_cells(&diff.groups, row.place));
            let numbers = [&row.own].into_iter().chain(&row.inclusive).flat_map(Pair::exact_texts);
            let lines =
                row.lines.iter().flat_map(|each| [&each.newly_covered, &each.no_longer_covered]);
            sheet.row(
                key.chain([row.own.unit_name().to_owned()]),
                numbers.chain(lines.map(spell)),
            )?;
        }
        Ok(sheet.finish()?)
    }

    /// Writes JSON in the shape of `schemas/diff.json`.
    pub fn write_json(&self, out: impl Write) -> Result<(), Error> {
        let profiles = self.modes.iter().map(|diff| Profile {
            mode: diff.sides.mode().name(),
            metric: diff.metric,
            basis: match diff.basis {
                Basis::Sums => "sums",
                Basis::PerRun => "per run",
                Basis::Shares => "shares",
            },
            runs: diff.sides.runs(),
            filters: self.filters(diff.sides.mode()),
            total: diff.total.as_ref().map(Values::of),
            key_columns: diff.key_columns(),
            rows: diff
                .rows
                .iter()
                .take(self.options.top.unwrap_or(usize::MAX))
                .map(Row::of)
                .collect(),
        });
        Ok(write_document(&DiffDocument { profiles: profiles.collect() }, out)?)
    }
}

/// What `profdata diff --json` prints. Later releases may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct DiffDocument<'a> {
    profiles: Vec<Profile<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Profile<'a> {
    mode: &'a str,
    /// Null for counters, each of which is a row.
    metric: Option<&'a str>,
    /// What the values are: sums, per run, or shares from 0 to 1.
    basis: &'a str,
    /// Of the base and of the head.
    runs: [u64; 2],
    filters: Vec<String>,
    total: Option<Values>,
    key_columns: &'a [&'a str],
    /// Largest change first.
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Values {
    base: Exact,
    head: Exact,
    delta: Exact,
}

impl Values {
    fn of(pair: &Pair) -> Values {
        let [base, head, delta] = pair.exact_texts().map(Exact::from_text);
        Values { base, head, delta }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Row<'a> {
    key: &'a [&'a str],
    #[serde(flatten)]
    place: Place<'a>,
    unit: &'a str,
    base: Exact,
    head: Exact,
    delta: Exact,
    #[serde(skip_serializing_if = "Option::is_none")]
    inclusive: Option<Values>,
    /// For a source file: runs of lines, each as its first and last.
    #[serde(skip_serializing_if = "Option::is_none")]
    newly_covered: Option<Vec<(u32, u32)>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    no_longer_covered: Option<Vec<(u32, u32)>>,
}

impl<'a> Row<'a> {
    fn of(row: &'a DiffRow) -> Row<'a> {
        let Values { base, head, delta } = Values::of(&row.own);
        let runs = |lines: &[std::ops::RangeInclusive<u32>]| {
            lines.iter().map(|run| run.clone().into_inner()).collect()
        };
        Row {
            key: &row.key,
            place: row.place,
            unit: row.own.unit_name(),
            base,
            head,
            delta,
            inclusive: row.inclusive.as_ref().map(Values::of),
            newly_covered: row.lines.as_ref().map(|lines| runs(&lines.newly_covered)),
            no_longer_covered: row.lines.as_ref().map(|lines| runs(&lines.no_longer_covered)),
        }
    }
}

#[test]
fn the_published_schema_matches_the_output() {
    crate::json::assert_published::<DiffDocument>("diff.json");
}
