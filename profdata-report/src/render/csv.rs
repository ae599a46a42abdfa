//! One header, exact numbers, and no total among the rows.

use std::io::{self, Write};

use profdata_core::Mode;
use profdata_core::raw::guard_cell;

use crate::answers::{Delta, ModeDiff, Summary};
use crate::coverage::CoverageKind;
use crate::coverage::lines::spell;
use crate::rows::{Level, Place, Row};

/// A CSV writer that escapes text which a spreadsheet would run as a formula.
struct Sheet<'a>(csv::Writer<&'a mut dyn Write>);

impl Sheet<'_> {
    fn row(
        &mut self,
        texts: impl IntoIterator<Item: AsRef<str>>,
        numbers: impl IntoIterator<Item = String>,
    ) -> io::Result<()> {
        let texts = texts.into_iter().map(|text| guard_cell(text.as_ref()).into_owned());
        // csv's own conversion would hide the kind of the error, such as a closed pipe.
        self.0.write_record(texts.chain(numbers)).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }
}

/// The columns that tell rows apart: those of the key, and then those of a call tree's place.
struct Names<'a> {
    keys: &'a [&'a str],
    places: &'static [&'static str],
}

impl<'a> Names<'a> {
    fn new(keys: &'a [&'a str], mode: Mode, level: Level) -> Names<'a> {
        let places: &[&str] = match level {
            Level::Function if mode.is_call_tree() => &["file", "start line", "module"],
            Level::Line if mode.is_call_tree() => &["file", "line", "module"],
            _ => &[],
        };
        Names { keys, places }
    }

    fn headings(&self) -> impl Iterator<Item = String> {
        self.keys.iter().chain(self.places).map(ToString::to_string)
    }

    fn cells(&self, key: &[&str], place: Place<&str>) -> impl Iterator<Item = String> {
        let line = if self.places.contains(&"line") { place.line } else { place.start_line };
        let [file, module] = [place.file, place.module].map(|path| path.map(str::to_owned));
        let place =
            [file, line.map(|line| line.to_string()), module].map(Option::unwrap_or_default);
        let key = (0..self.keys.len()).map(|part| key.get(part).unwrap_or(&"").to_string());
        key.chain(place.into_iter().take(self.places.len()))
    }
}

pub(super) fn profile(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let mut sheet = Sheet(csv::Writer::from_writer(out));
    match summary.profile.mode() {
        mode if mode.metrics_are_rows() || mode == Mode::None => counters(summary, &mut sheet)?,
        Mode::Coverage => coverage(&summary.rows, &mut sheet)?,
        _ => keyed(summary, &mut sheet)?,
    }
    sheet.0.flush()
}

fn keyed(summary: &Summary, sheet: &mut Sheet) -> io::Result<()> {
    let (metrics, mode) = (summary.profile.metrics(), summary.profile.mode());
    let names = Names::new(summary.key_columns, mode, summary.level);
    let prefixes: &[&str] = if mode.is_call_tree() { &["", "inclusive "] } else { &[""] };
    let headings = prefixes.iter().flat_map(|prefix| {
        metrics.iter().map(move |metric| match metric.unit().name() {
            "count" => format!("{prefix}{}", metric.name()),
            unit => format!("{prefix}{} ({unit})", metric.name()),
        })
    });
    sheet.row(names.headings().chain(headings), [])?;

    let rows = summary.rows.iter().map(|row| (&row.key[..], row.place, row.self_and_inclusive()));
    let rest = summary.without_function.iter().map(|it| (&[][..], Place::default(), [&it[..]; 2]));
    for (key, place, values) in rows.chain(rest) {
        let values = values.into_iter().take(prefixes.len()).flat_map(|it| it.iter().zip(metrics));
        sheet.row(names.cells(key, place), values.map(|(&value, it)| it.unit().exact(value)))?;
    }
    Ok(())
}

fn counters(summary: &Summary, sheet: &mut Sheet) -> io::Result<()> {
    sheet.row(["counter", "group", "unit", "value"], [])?;
    for each in &summary.metrics {
        let value = each.total.unit.exact(each.total.sum);
        sheet.row([each.name, each.group.unwrap_or_default(), each.unit], [value])?;
    }
    for (name, value) in &summary.ratios {
        sheet.row([name, "", "ratio"], [value.map_or(String::new(), |it| it.to_string())])?;
    }
    Ok(())
}

fn coverage(rows: &[Row], sheet: &mut Sheet) -> io::Result<()> {
    let headings =
        CoverageKind::ALL.iter().flat_map(|it| [format!("{it} found"), format!("{it} hit")]);
    sheet.row(["file".to_owned()].into_iter().chain(headings), [])?;
    for row in rows {
        let shares =
            row.coverage.iter().flat_map(|all| CoverageKind::ALL.map(|kind| all.get(kind)));
        let numbers = shares.flat_map(|share| [share.whole(), Some(share.hit)]);
        sheet.row(
            &row.key,
            numbers.map(|number| number.map_or(String::new(), |it| it.to_string())),
        )?;
    }
    Ok(())
}

pub(super) fn diff(diff: &ModeDiff, out: &mut dyn Write) -> io::Result<()> {
    let (mut sheet, mode) = (Sheet(csv::Writer::from_writer(out)), diff.sides.mode());
    let more: &[&str] = match mode {
        Mode::Coverage => &["newly covered", "no longer covered"],
        _ if mode.is_call_tree() => &["inclusive base", "inclusive head", "inclusive delta"],
        _ => &[],
    };
    let names = Names::new(diff.key_columns, mode, diff.groups.level());
    let headings = ["unit", "base", "head", "delta"].iter().chain(more).map(ToString::to_string);
    sheet.row(names.headings().chain(headings), [])?;
    for row in &diff.rows {
        let key = names.cells(&row.key, row.place.as_deref().copied().unwrap_or_default());
        let lines = row.file.iter().flat_map(|file| [&file.newly_covered, &file.no_longer_covered]);
        let numbers = row.deltas().flat_map(Delta::texts).chain(lines.map(spell));
        sheet.row(key.chain([row.unit.to_owned()]), numbers)?;
    }
    sheet.0.flush()
}
