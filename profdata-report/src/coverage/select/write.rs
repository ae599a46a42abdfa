//! A selection as text, Markdown and JSON.

use std::collections::BTreeMap;
use std::io::Write;

use serde::Serialize;

use super::Selection;
use crate::compare::runs::title;
use crate::coverage::share::Share;
use crate::json::write_document;
use crate::quantity::{counted, grouped};
use crate::text::{Grid, Prose};
use crate::{CoverageKind, Error};

impl Selection<'_> {
    fn headline(&self) -> String {
        let (chosen, all) = (grouped(self.runs.len()), counted(self.candidates, "run"));
        let verb = if self.runs.len() == 1 { "reaches" } else { "reach" };
        match (self.is_for_patch, self.runs.len()) {
            (true, _) if self.wanted == 0 => "the patch adds no code that is measured".to_owned(),
            (true, 0) => format!("none of {all} reaches the added lines"),
            (true, _) => format!("{chosen} of {all} {verb} the added lines"),
            (false, 0) => format!("none of {all} reaches anything"),
            (false, _) => {
                let what = self.kind.map_or("the code", CoverageKind::name);
                format!("{chosen} of {all} {verb} all {what} that any does")
            }
        }
    }

    fn write(&self, mut out: Prose) -> Result<(), Error> {
        out.headline(&self.headline())?;
        let mut grid = Grid::new(vec!["adds".into(), "reached".into()], "run");
        for run in &self.runs {
            let share = Share { found: run.of, hit: run.so_far, lists_only_hits: false };
            grid.push(vec![grouped(run.adds), share.percent()], &title(run.run));
        }
        if !self.runs.is_empty() {
            out.grid(&grid)?;
        }
        if self.is_for_patch && self.reached < self.wanted as u64 {
            out.line("no run reaches some of the added code; `show --missed --patch` lists it")?;
        }
        self.notes.iter().try_for_each(|note| out.line(note))?;
        Ok(out.finish()?)
    }

    /// Writes a table for a terminal.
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

    /// Writes JSON in the shape of `schemas/select.json`.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_json(&self, out: impl Write) -> Result<(), Error> {
        let runs = self.runs.iter().map(|each| Chosen {
            source: each.run.source(),
            labels: each.run.metadata().labels().collect(),
            adds: each.adds,
            share: each.share(),
        });
        let document = SelectDocument {
            runs: runs.collect(),
            candidates: self.candidates,
            summary: self.headline(),
            notes: &self.notes,
        };
        Ok(write_document(&document, out)?)
    }
}

/// What `profdata select --json` prints. Later releases may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SelectDocument<'a> {
    /// Most useful first.
    runs: Vec<Chosen<'a>>,
    /// The number of runs to choose from.
    candidates: usize,
    /// The result in words, which says why if there are no runs.
    summary: String,
    notes: &'a [String],
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Chosen<'a> {
    source: &'a str,
    labels: BTreeMap<&'a str, &'a str>,
    /// The lines, functions, branches and statements or blocks that no run before it reaches.
    adds: u64,
    /// How much of what all runs reach is reached so far, from 0 to 1.
    share: f64,
}

#[test]
fn the_published_schema_matches_the_output() {
    crate::json::assert_published::<SelectDocument>("select.json");
}
