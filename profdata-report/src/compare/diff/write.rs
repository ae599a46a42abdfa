//! A diff as text, Markdown, CSV and JSON.

use std::borrow::Cow;
use std::io::{self, Write};

use profdata_core::{Mode, printable};
use serde::{Serialize, Serializer};

use super::coverage::spell_shares;
use super::row::with_delta;
use super::{Basis, Diff, DiffRow, LineChanges, ModeDiff, Pair};
use crate::coverage::lines::{pairs, spell};
use crate::coverage::share::{Shares, SharesJson};
use crate::csv::{Sheet, place_cells, place_headings};
use crate::json::{Exact, write_document};
use crate::quantity::{self, counted, grouped, relative_change};
use crate::text::{Grid, Prose, key_text};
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
    /// Base, head and change for programs.
    fn exact_texts(&self) -> [String; 3] {
        match (self.exact, &self.unit) {
            (Some(both), Some(unit)) => with_delta(both).map(|each| unit.exact(each)),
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
        self.pairs().any(|pair| pair.delta() != 0.0)
            || self.lines.as_deref().is_some_and(LineChanges::is_change)
    }
}

impl ModeDiff<'_> {
    pub(crate) fn key_columns(&self) -> &'static [&'static str] {
        if self.sides.mode().metrics_are_rows() { &["counter"] } else { self.groups.key_columns() }
    }

    pub(crate) fn heading(&self) -> String {
        let [base, head] = self.sides.runs().map(|runs| counted(runs, "run"));
        format!(
            "{}{}; base has {base}, head {head}",
            printable(self.metric.unwrap_or("each counter")),
            self.basis.suffix()
        )
    }

    fn write(&self, limit: usize, out: &mut Prose) -> io::Result<()> {
        let mode = self.sides.mode();
        out.line(&format!("{mode}: {}", self.heading()))?;
        let totals = self.coverage_totals();
        for (kind, change) in self.coverage_changes() {
            out.line(&format!("{kind}: {change}"))?;
        }
        let total = self.total.as_ref().filter(|_| totals.is_none());
        let total = total.map(|total| match self.share_totals() {
            Some(wholes) => self.measured(total, wholes).readable(),
            None => total.readable(),
        });
        if let Some([base, head, delta, relative]) = total {
            out.line(&format!("total: {base} → {head} ({delta}, {relative})"))?;
        }
        let changed = Vec::from_iter(self.rows.iter().filter(|row| row.has_changed()));
        if changed.is_empty() {
            return out.line("nothing changed");
        }
        let shown = &changed[..changed.len().min(limit)];
        out.grid(&match totals {
            Some(totals) => files_grid(shown, totals),
            None => self.grid(shown, self.groups.is_tree()),
        })?;
        if shown.len() < changed.len() {
            let (part, whole) = (grouped(shown.len()), counted(changed.len(), "change"));
            out.line(&format!("showing {part} of {whole}"))?;
        }
        for (row, lines) in shown.iter().filter_map(|row| Some((row, row.lines.as_deref()?))) {
            if lines.count() == 0 || lines.shares[1].is_none() {
                continue;
            }
            out.gap()?;
            out.line(row.key()[0])?;
            for (what, lines) in [
                ("newly covered", &lines.newly_covered),
                ("no longer covered", &lines.no_longer_covered),
                ("new and missed", &lines.newly_missed),
            ] {
                if !lines.is_empty() {
                    out.line(&format!("  {what}: {}", spell(lines)))?;
                }
            }
        }
        Ok(())
    }

    fn grid(&self, rows: &[&DiffRow], has_inclusive: bool) -> Grid {
        let (mode, mut headings) = (self.sides.mode(), vec!["base", "head", "change", ""]);
        if has_inclusive {
            headings.extend(["inclusive base", "head", "change", ""]);
        }
        let name = key_text(mode, self.key_columns());
        let mut grid = Grid::new(headings.into_iter().map(str::to_owned).collect(), &name);
        let totals = self.share_totals();
        for row in rows {
            let mut cells = Vec::from_iter(row.pairs().flat_map(|pair| pair.readable()));
            if let Some(totals) = totals {
                let measured = self.measured(&row.own(), totals).readable();
                for (share, value) in cells[..3].iter_mut().zip(measured) {
                    *share = format!("{share} ({value})");
                }
            }
            let name = row.label.clone().unwrap_or_else(|| key_text(mode, row.key()));
            grid.push(cells, &name);
        }
        grid
    }
}

/// Each file's shares of the main kind, and of any other that changed where no line did.
fn files_grid(rows: &[&DiffRow], totals: [Shares; 2]) -> Grid {
    let files =
        Vec::from_iter(rows.iter().filter_map(|row| Some((row.key()[0], row.lines.as_deref()?))));
    let both: Shares = totals.into_iter().sum();
    let mut kinds = both.kinds();
    kinds.retain(|&kind| {
        let is_the_change = |file: &LineChanges| match file.shares {
            [Some(base), Some(head)] => file.count() == 0 && base.get(kind) != head.get(kind),
            _ => false,
        };
        kind == both.main_kind() || files.iter().any(|file| is_the_change(file.1))
    });
    let headings = kinds.iter().flat_map(|kind| [format!("base {kind}"), "head".to_owned()]);
    let mut grid = Grid::new(headings.collect(), "file");
    for (path, file) in files {
        let figures = kinds.iter().flat_map(|&kind| {
            let shares = file.shares.map(|side| side.unwrap_or_default().get(kind));
            let texts = spell_shares(shares).into_iter().zip(shares);
            texts.map(|(text, share)| match share.whole() {
                Some(0) => "-".to_owned(),
                Some(_) => text,
                None => share.fraction(),
            })
        });
        let name = match (&file.renamed_from, file.status()) {
            (Some(old), _) => format!("{path} (was {old})"),
            (_, Some(status)) => format!("{path} ({status})"),
            _ => path.to_owned(),
        };
        grid.push(figures.collect(), &name);
    }
    grid
}

impl Diff<'_> {
    fn write(&self, mut out: Prose) -> Result<(), Error> {
        if out.is_markdown {
            out.headline("What changed")?;
        }
        for (at, diff) in self.modes.iter().enumerate() {
            if at > 0 {
                out.gap()?;
            }
            diff.write(self.options.top.unwrap_or(usize::MAX), &mut out)?;
            self.filters(diff.sides.mode()).iter().try_for_each(|sentence| out.line(sentence))?;
        }
        Ok(out.finish()?)
    }

    /// Writes the rows that changed as tables for a terminal.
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

    /// Writes every row of one mode as CSV.
    ///
    /// # Errors
    ///
    /// [`Error::MissingMode`] if the mode is not compared, and [`Error::Write`] if `out` fails.
    pub fn write_csv(&self, mode: Mode, out: impl Write) -> Result<(), Error> {
        let diff = self.of(mode)?;
        let more: &[&str] = match mode {
            Mode::Coverage => &["newly covered", "no longer covered"],
            _ if mode.is_call_tree() => &["inclusive base", "inclusive head", "inclusive delta"],
            _ => &[],
        };
        let mut sheet = Sheet::new(out);
        let (keys, places) = (diff.key_columns(), place_headings(&diff.groups));
        sheet.row([keys, places, &["unit", "base", "head", "delta"], more].concat(), [])?;
        for row in &diff.rows {
            let key = (0..keys.len()).map(|part| Cow::from(*row.key().get(part).unwrap_or(&"")));
            let key = key.chain(place_cells(&diff.groups, row.place()).map(Cow::from));
            let numbers = row.pairs().flat_map(|pair| pair.exact_texts());
            let lines =
                row.lines.iter().flat_map(|each| [&each.newly_covered, &each.no_longer_covered]);
            sheet.row(key.chain([row.unit_name().into()]), numbers.chain(lines.map(spell)))?;
        }
        Ok(sheet.finish()?)
    }

    /// Writes JSON in the shape of `schemas/diff.json`.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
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
            coverage: diff.coverage_totals().map(|totals| BothShares::of(totals.map(Some))),
            key_columns: diff.key_columns(),
            rows: &diff.rows[..diff.rows.len().min(self.options.top.unwrap_or(usize::MAX))],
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
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<BothShares>,
    key_columns: &'a [&'a str],
    /// Largest change first.
    #[serde(serialize_with = "one_by_one")]
    #[cfg_attr(test, schemars(with = "Vec<Row<'a>>"))]
    rows: &'a [DiffRow<'a>],
}

/// Streams the rows, so that only one is formatted at a time.
fn one_by_one<S: Serializer>(rows: &[DiffRow], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rows.iter().map(Row::of))
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Values {
    base: Exact,
    head: Exact,
    delta: Exact,
}

/// By kind: lines, functions, branches and statements. Null on a side that lacks the file.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct BothShares {
    base: Option<SharesJson>,
    head: Option<SharesJson>,
}

impl BothShares {
    fn of(sides: [Option<Shares>; 2]) -> BothShares {
        let [base, head] = sides.map(|side| side.as_ref().map(Shares::json));
        BothShares { base, head }
    }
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
    /// Code that only the head has, and that did not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    newly_missed: Option<Vec<(u32, u32)>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<BothShares>,
    /// For a source file that is new, removed or renamed: that word.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    renamed_from: Option<&'a str>,
}

impl<'a> Row<'a> {
    fn of(row: &'a DiffRow) -> Row<'a> {
        let Values { base, head, delta } = Values::of(&row.own());
        let file = row.lines.as_deref();
        Row {
            key: row.key(),
            place: row.place(),
            unit: row.unit_name(),
            base,
            head,
            delta,
            inclusive: row.with_callees().as_ref().map(Values::of),
            newly_covered: file.map(|file| pairs(&file.newly_covered)),
            no_longer_covered: file.map(|file| pairs(&file.no_longer_covered)),
            newly_missed: file.map(|file| pairs(&file.newly_missed)),
            coverage: file.map(|file| BothShares::of(file.shares)),
            status: file.and_then(LineChanges::status),
            renamed_from: file.and_then(|file| file.renamed_from.as_deref()),
        }
    }
}

#[test]
fn the_published_schema_matches_the_output() {
    crate::json::assert_published::<DiffDocument>("diff.json");
}
