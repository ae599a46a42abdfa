use std::collections::BTreeSet;

use profdata_core::Mode;
use profdata_core::limits::{MAX_METRICS_OF_ANY_SIZE, MAX_STACK_DEPTH, MAX_WIDE_VALUES};
use profdata_core::raw::{Input, Leftovers, Purpose, Selection, Shape};

use super::Expansion;

/// For each input.
const MOST_WARNINGS: usize = 100;

/// What a format's reader works with: where the values go, and what the user asked for.
pub(crate) struct Reading<'a> {
    pub input: Input<'a>,
    pub selection: &'a Selection,
    pub expansion: &'a Expansion,
    pub keep_going: bool,
    /// How many threads this input may use, since no other input needs them.
    pub threads: usize,
    pub purpose: Purpose,
    pub leftovers: Leftovers,
    pub(super) warnings: Vec<String>,
    pub(super) losses: BTreeSet<&'static str>,
}

impl Reading<'_> {
    /// The call tree mode that the user named, for an input that does not say its own.
    pub fn named_tree_mode(&self) -> Option<Mode> {
        self.selection.mode.filter(|mode| mode.shape() == Shape::Tree)
    }

    /// Tells the user something doubtful about this input.
    pub fn warn(&mut self, message: impl std::fmt::Display) {
        let name = self.input.name();
        match self.warnings.len() {
            ..MOST_WARNINGS => self.warnings.push(format!("{name}: {message}")),
            MOST_WARNINGS => self.warnings.push(format!("{name}: more warnings are left out")),
            _ => {}
        }
    }

    /// Notes what the input has and a profile does not, as the end of "the output lacks …".
    pub fn lose_if(&mut self, lost: bool, what: &'static str) {
        self.losses.extend(lost.then_some(what));
    }
}

/// Every row has a cell for every event, so a small file with many of both could fill the memory.
#[inline]
pub fn check_size(rows: usize, events: usize) -> Result<(), String> {
    // An event's name and column cost as much as about this many cells.
    const FEWEST_ROWS: usize = 128;
    if events > MAX_METRICS_OF_ANY_SIZE
        && rows.max(FEWEST_ROWS).saturating_mul(events) > MAX_WIDE_VALUES
    {
        return Err(format!(
            "{events} events in {rows} rows are past the limit of {MAX_WIDE_VALUES} values"
        ));
    }
    Ok(())
}

#[cold]
pub fn too_deep() -> String {
    format!("a stack is past the limit of {MAX_STACK_DEPTH} frames")
}
