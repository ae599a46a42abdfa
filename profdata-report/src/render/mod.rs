//! Turns answers into text, Markdown, JSON, CSV, flame graphs and pages. It adds up nothing that an
//! answer states.

mod annotations;
mod badge;
mod coverage;
mod csv;
mod diff;
mod document;
mod flame;
mod origin;
mod overview;
mod page;
mod runs;
mod show;
mod tail;
mod verdict;
mod views;

use std::io::{self, Write};

use document::Document;
pub use flame::RESOLUTION as FLAME_RESOLUTION;
use profdata_core::{Escaping, Mode, ProfileData, list};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::answers::{Outcome, Show, Verdict};
use crate::rows::{GroupBy, SortBy};

/// A comment on a pull request has a limit on its length.
const MARKDOWN_ROWS: usize = 50;

/// How an answer is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Form {
    /// Aligned text, for a terminal.
    Text,
    /// A summary for a pull request.
    Markdown,
    /// The answer itself, as its file in `schemas/` describes it.
    Json,
    /// Every row of one mode, with exact numbers.
    Csv,
    /// One mode as an interactive SVG.
    Flame,
    /// Every mode as one HTML file that needs no server and no network.
    Page,
    /// The share of the code that ran, as a small SVG.
    Badge,
    /// What a minimum missed, as annotations for GitHub Actions.
    Annotations,
}

/// How text and Markdown look.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// The most rows in a table. The default is all in text, and 50 in Markdown.
    pub top: Option<usize>,
    /// Whether text has a terminal's escape sequences.
    pub color: bool,
}

/// An answer, as something to write. Each has text, Markdown and JSON; [`Show`] has CSV too, and
/// [`Overview`](crate::Overview) and [`Diff`](crate::Diff) have every form.
pub trait Report {
    /// Writes one form, and returns the notes for which that has no place.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails, and [`Error::NoSuchForm`]. For CSV or a flame graph,
    /// [`Error::SeveralModes`], [`Error::NoFlameGraph`] or [`Error::NotAdditive`]; for a page,
    /// [`Error::SourceFolder`].
    fn write(&self, form: Form, style: Style, out: &mut dyn Write) -> Result<Vec<String>, Error>;

    /// Drops all but the first rows of each list, for a shorter JSON. Totals still cover all.
    fn truncate(&mut self, _rows: usize) {}

    /// What a gate decided. Any other answer passes.
    fn outcome(&self) -> Outcome {
        Outcome::Passed
    }
}

/// What differs between the answers' reports.
pub(crate) trait Layout: Serialize {
    fn document(&self, top: usize) -> Document;

    /// Any form but text, Markdown and JSON.
    fn draw(&self, form: Form, _out: &mut dyn Write) -> Result<Vec<String>, Error> {
        Err(form.missing())
    }

    fn keep_top(&mut self, _rows: usize) {}

    fn outcome(&self) -> Outcome {
        Outcome::Passed
    }
}

impl<T: Layout> Report for T {
    fn write(&self, form: Form, style: Style, out: &mut dyn Write) -> Result<Vec<String>, Error> {
        let (mut out, mut notes) = (io::BufWriter::new(out), Vec::new());
        match form {
            Form::Text => {
                self.document(style.top.unwrap_or(usize::MAX)).text(style.color, &mut out)?
            }
            Form::Markdown => {
                self.document(style.top.unwrap_or(MARKDOWN_ROWS)).markdown(&mut out)?
            }
            Form::Json => {
                let mut json = io::BufWriter::new(Escaping::new(&mut out));
                serde_json::to_writer(&mut json, self).map_err(io::Error::from)?;
                writeln!(json).and_then(|()| json.flush())?;
            }
            _ => notes = self.draw(form, &mut out)?,
        }
        Ok(out.flush().map(|()| notes)?)
    }

    fn truncate(&mut self, rows: usize) {
        self.keep_top(rows);
    }

    fn outcome(&self) -> Outcome {
        Layout::outcome(self)
    }
}

impl Form {
    fn name(self) -> &'static str {
        [
            "text",
            "Markdown",
            "JSON",
            "a CSV file",
            "a flame graph",
            "a page",
            "a badge",
            "annotations",
        ][self as usize]
    }

    fn missing(self) -> Error {
        Error::NoSuchForm { form: self.name() }
    }

    /// The index of the one mode that this form holds. A flame graph takes the only one that can be
    /// drawn, or else `time-flame`, and says so in `notes`.
    fn pick(self, modes: &[Mode], notes: &mut Vec<String>) -> Result<usize, Error> {
        let suits = |mode: &Mode| self != Form::Flame || flame::suits(*mode);
        let suitable = Vec::from_iter(modes.iter().copied().filter(suits));
        let chosen = match suitable[..] {
            _ if modes.is_empty() => return Err(self.missing()),
            _ if modes.len() == 1 || suitable.is_empty() => return Ok(0),
            [only] => only,
            _ if self == Form::Flame && suitable.contains(&Mode::TimeFlame) => Mode::TimeFlame,
            _ => return Err(Error::SeveralModes { form: self.name(), modes: suitable }),
        };
        notes.push(format!("drawing {chosen}; --mode picks among {}", list(modes)));
        Ok(modes.iter().take_while(|&&mode| mode != chosen).count())
    }
}

/// Profiles as aligned text, with totals and shares: the quickest way to print a [`Show`].
#[derive(Clone, Copy, Debug, Default)]
pub struct TextReport(Style);

impl TextReport {
    /// A report of every row.
    pub fn new() -> TextReport {
        TextReport::default()
    }

    /// Shows this many rows of each table.
    #[must_use]
    pub fn top(self, rows: usize) -> TextReport {
        TextReport(Style { top: Some(rows), ..self.0 })
    }

    /// Writes a heading and the tables of each profile.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write<'a>(
        &self,
        profiles: impl IntoIterator<Item = &'a ProfileData>,
        mut out: impl Write,
    ) -> Result<(), Error> {
        let show = Show::new(profiles, &GroupBy::Auto, SortBy::Own, &[])?;
        show.write(Form::Text, self.0, &mut out).map(drop)
    }
}

impl Verdict {
    /// [`Report::write`] with [`Form::Text`].
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_text(&self, mut out: impl Write) -> Result<(), Error> {
        self.write(Form::Text, Style::default(), &mut out).map(drop)
    }
}
