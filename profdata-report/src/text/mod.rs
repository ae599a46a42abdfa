//! Tables for a terminal.

mod counters;
mod coverage;
mod grid;
mod keyed;
mod pairs;
mod prose;

use std::io::{self, Write};

pub(crate) use counters::{groups as counter_groups, ratio_text, wholes};
pub(crate) use grid::{Grid, Style};
pub(crate) use keyed::key_text;
use profdata_core::{FilterEffect, Mode, ProfileData, printable};
pub(crate) use prose::{Prose, code};

use crate::filters::{doubts, sentences};
use crate::rows::groups_of_each;
use crate::{Error, GroupBy, SortBy, quantity};

/// Profiles as aligned text, with totals and shares. It says what it leaves out.
#[derive(Clone, Debug, Default)]
pub struct TextReport {
    filters: Vec<FilterEffect>,
    group_by: GroupBy,
    sort: SortBy,
    top: Option<usize>,
    style: Style,
}

impl TextReport {
    /// A report of every row, with no colour.
    pub fn new() -> TextReport {
        TextReport::default()
    }

    /// Shows this many rows of each table.
    #[must_use]
    pub fn top(mut self, rows: usize) -> TextReport {
        self.top = Some(rows);
        self
    }

    /// Marks headings with a terminal's escape sequences.
    #[must_use]
    pub fn color(mut self, color: bool) -> TextReport {
        self.style = Style { color };
        self
    }

    /// Sets what is added up into one row. The default is [`GroupBy::Auto`].
    #[must_use]
    pub fn group_by(mut self, by: GroupBy) -> TextReport {
        self.group_by = by;
        self
    }

    /// Sets the order of the rows.
    #[must_use]
    pub fn sort(mut self, by: SortBy) -> TextReport {
        self.sort = by;
        self
    }

    /// Says in the report what these filters removed.
    #[must_use]
    pub fn filters(mut self, effects: &[FilterEffect]) -> TextReport {
        self.filters = effects.to_vec();
        self
    }

    /// Writes a heading and the tables of each profile.
    ///
    /// # Errors
    ///
    /// [`Error::CannotGroup`] if no profile has the data for the grouping, and [`Error::Write`] if
    /// `out` fails.
    pub fn write<'a>(
        &self,
        profiles: impl IntoIterator<Item = &'a ProfileData>,
        out: impl Write,
    ) -> Result<(), Error> {
        let out = &mut io::BufWriter::new(out);
        for (at, groups) in groups_of_each(profiles, &self.group_by)?.iter().enumerate() {
            let profile = groups.profile(0);
            if at > 0 {
                writeln!(out)?;
            }
            self.write_heading(profile, out)?;
            match profile.mode() {
                Mode::None => {}
                mode if mode.metrics_are_rows() => counters::write(self, profile, out)?,
                Mode::Coverage => coverage::write(self, profile, out)?,
                _ => keyed::write(self, groups, out)?,
            }
            pairs::write(self, profile, out)?;
            for sentence in sentences(&self.filters, profile.mode()).chain(doubts(profile)) {
                writeln!(out, "{}", printable(&sentence))?;
            }
        }
        Ok(out.flush()?)
    }

    fn limit(&self) -> usize {
        self.top.unwrap_or(usize::MAX)
    }

    fn write_heading(&self, profile: &ProfileData, out: &mut dyn Write) -> io::Result<()> {
        let metadata = profile.metadata();
        let mut facts = vec![quantity::counted(metadata.runs(), "run")];
        facts.extend(metadata.producers().take(3).map(|producer| format!("by {producer}")));
        facts.extend(metadata.labels().map(|(key, value)| format!("{key}={value}")));
        writeln!(
            out,
            "{}: {}",
            self.style.bold(profile.mode().name()),
            printable(&facts.join(", "))
        )
    }
}
