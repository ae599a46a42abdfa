use std::io::{self, Write};

use profdata_core::raw::guard_cell;
use profdata_core::{Metric, Mode, ProfileData};

use crate::group::{Groups, Level};
use crate::rows::{Row, by_name, groups_of, sorted, without_stack};
use crate::{CoverageKind, Error, GroupBy, Place, SortBy};

/// A profile as CSV: one header, exact numbers, and no total among the rows.
///
/// A name that a spreadsheet would take for a formula gets an apostrophe before it.
#[derive(Clone, Debug, Default)]
pub struct CsvReport {
    group_by: GroupBy,
}

impl CsvReport {
    /// A report of every row.
    pub fn new() -> CsvReport {
        CsvReport::default()
    }

    /// Sets what is added up into one row. The default is [`GroupBy::Auto`].
    #[must_use]
    pub fn group_by(mut self, by: GroupBy) -> CsvReport {
        self.group_by = by;
        self
    }

    /// Writes a header, and a line for each row, function, counter or source file.
    ///
    /// # Errors
    ///
    /// [`Error::CannotGroup`] if no profile has the data for the grouping, and [`Error::Write`] if
    /// `out` fails.
    pub fn write(&self, profile: &ProfileData, out: impl Write) -> Result<(), Error> {
        let (groups, mut sheet) = (groups_of(profile, &self.group_by)?, Sheet::new(out));
        match profile.mode() {
            mode if mode.metrics_are_rows() || mode == Mode::None => counters(profile, &mut sheet)?,
            Mode::Coverage => coverage(profile, &mut sheet)?,
            _ => keyed(&groups, &mut sheet)?,
        }
        Ok(sheet.finish()?)
    }
}

/// A CSV writer that escapes text which a spreadsheet would run as a formula.
pub(crate) struct Sheet<W: Write>(csv::Writer<W>);

impl<W: Write> Sheet<W> {
    pub fn new(out: W) -> Sheet<W> {
        Sheet(csv::Writer::from_writer(out))
    }

    pub fn row(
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

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// The metric's name, with its unit unless that is a count.
pub(crate) fn heading(prefix: &str, metric: &Metric) -> String {
    match metric.unit().name() {
        "count" => format!("{prefix}{}", metric.name()),
        unit => format!("{prefix}{} ({unit})", metric.name()),
    }
}

/// The columns that follow a key, where it does not tell rows apart.
pub(crate) fn place_headings(groups: &Groups) -> &'static [&'static str] {
    match groups.level() {
        Level::Function if groups.is_tree() => &["file", "start line", "module"],
        Level::Line if groups.is_tree() => &["file", "line", "module"],
        _ => &[],
    }
}

/// The cells under [`place_headings`].
pub(crate) fn place_cells(groups: &Groups, place: Place) -> impl Iterator<Item = String> {
    let line = if groups.level() == Level::Line { place.line } else { place.start_line };
    let [file, module] = [place.file, place.module].map(|path| path.map(str::to_owned));
    let cells = [file, line.map(|line| line.to_string()), module].map(Option::unwrap_or_default);
    cells.into_iter().take(place_headings(groups).len())
}

fn keyed(groups: &Groups, sheet: &mut Sheet<impl Write>) -> io::Result<()> {
    let (profile, is_tree, keys) = (groups.profile(0), groups.is_tree(), groups.key_columns());
    let prefixes: &[&str] = if is_tree { &["", "inclusive "] } else { &[""] };
    let metrics = profile.metrics();
    let headings =
        prefixes.iter().flat_map(|prefix| metrics.iter().map(|each| heading(prefix, each)));
    sheet.row(
        keys.iter().chain(place_headings(groups)).map(ToString::to_string).chain(headings),
        [],
    )?;

    let nameless = without_stack(profile).map(|values| Row {
        inclusive: Some(values.clone()),
        values,
        ..Row::default()
    });
    for row in sorted(groups, SortBy::Own).into_iter().chain(nameless) {
        let key = (0..keys.len()).map(|part| row.key.get(part).unwrap_or(&"").to_string());
        let key = key.chain(place_cells(groups, row.place));
        let values = row.values.iter().chain(row.inclusive.iter().flatten());
        let numbers =
            values.zip(metrics.iter().cycle()).map(|(&value, each)| each.unit().exact(value));
        sheet.row(key, numbers)?;
    }
    Ok(())
}

fn counters(profile: &ProfileData, sheet: &mut Sheet<impl Write>) -> io::Result<()> {
    sheet.row(["counter", "group", "unit", "value"], [])?;
    for (at, metric) in profile.metrics().iter().enumerate() {
        let value = metric.unit().exact(profile.raw().total(at));
        sheet.row([metric.name(), metric.group(), metric.unit().name()], [value])?;
    }
    for ratio in profile.ratios() {
        let value = profile.ratio_value(ratio).map_or(String::new(), |value| value.to_string());
        sheet.row([ratio.name(), "", "ratio"], [value])?;
    }
    Ok(())
}

fn coverage(profile: &ProfileData, sheet: &mut Sheet<impl Write>) -> io::Result<()> {
    let headings =
        CoverageKind::ALL.iter().flat_map(|it| [format!("{it} found"), format!("{it} hit")]);
    sheet.row(["file".to_owned()].into_iter().chain(headings), [])?;
    for row in by_name(profile) {
        let shares = CoverageKind::ALL.map(|kind| row.coverage.unwrap_or_default().get(kind));
        let numbers = shares.iter().flat_map(|share| [share.whole(), Some(share.hit)]);
        sheet.row(
            row.key,
            numbers.map(|number| number.map_or(String::new(), |it| it.to_string())),
        )?;
    }
    Ok(())
}
