use std::collections::BTreeSet;
use std::fmt::Display;

use profdata_core::limits::{MAX_METRICS_OF_ANY_SIZE, MAX_STACK_DEPTH, MAX_WIDE_VALUES};
use profdata_core::raw::{Input, Leftovers, Purpose, Selection};
use profdata_core::{Mode, ProfileData};

use super::{Fault, RunBuilder};
use crate::load::Allowance;

/// The most warnings that are kept for one input.
const MOST_WARNINGS: usize = 100;

/// One input while it is read: where its values go, and what the user asked for.
#[derive(Debug)]
pub struct Reading<'a> {
    pub(crate) input: Input<'a>,
    pub(crate) selection: &'a Selection,
    pub(crate) allowance: &'a Allowance,
    pub(crate) keep_going: bool,
    /// How many threads this input may use, since no other input needs them.
    pub(crate) threads: usize,
    pub(crate) purpose: Purpose,
    /// The modes whose runs have begun and not ended.
    pub(crate) open: Vec<Mode>,
    pub(crate) remarks: Remarks,
}

/// What the loader learns of an input, beside its values.
#[derive(Debug, Default)]
pub(crate) struct Remarks {
    pub has_rows: bool,
    pub warnings: Vec<String>,
    pub losses: BTreeSet<&'static str>,
    pub leftovers: Leftovers,
}

impl Reading<'_> {
    /// The input's run of this mode, which the first call begins. Several modes may be filled by
    /// turns, and their runs end when the reader returns.
    pub fn run(&mut self, mode: Mode) -> RunBuilder<'_> {
        if !self.open.contains(&mode) {
            self.open.push(mode);
            self.input.begin_run(mode);
        }
        let (dictionary, tally, _) = self.input.open_run(mode);
        RunBuilder { dictionary, tally, allowance: self.allowance, shape: mode.shape() }
    }

    /// Ends the run of a mode, so that an input can hold another.
    ///
    /// # Errors
    /// If its metrics are not those of the input's earlier runs.
    pub fn end_run(&mut self, mode: Mode) -> Result<(), Fault> {
        if self.open.extract_if(.., |open| *open == mode).count() > 0 {
            self.remarks.has_rows |= !self.input.open_run(mode).1.rows().is_empty();
            self.input.end_run(mode)?;
        }
        Ok(())
    }

    pub(crate) fn end_runs(&mut self) -> Result<(), Fault> {
        self.open.clone().into_iter().try_for_each(|mode| self.end_run(mode))
    }

    /// Adds a whole profile, such as a [`CoverageBuilder`](profdata_core::CoverageBuilder)'s,
    /// as one run. An open run of its mode ends first.
    ///
    /// # Errors
    /// As for [`Reading::end_run`].
    pub fn add_profile(&mut self, profile: &ProfileData) -> Result<(), Fault> {
        self.end_run(profile.mode())?;
        self.remarks.has_rows |= !profile.raw().keys.rows.is_empty();
        Ok(self.input.add_profile(profile)?)
    }

    /// Notes that the input holds a mode, and says whether the user wants it. A reader may then
    /// spare itself the work; what is added and not wanted is dropped anyway.
    pub fn wants(&mut self, mode: Mode) -> bool {
        self.input.offer(mode)
    }

    /// The mode that the user named, for an input that does not say its own.
    pub fn named_mode(&self) -> Option<Mode> {
        self.selection.mode
    }

    pub(crate) fn named_tree_mode(&self) -> Option<Mode> {
        self.named_mode().filter(|mode| mode.is_call_tree())
    }

    /// Tells the user something doubtful about this input. The input's name is put before it.
    pub fn warn(&mut self, message: impl Display) {
        let (message, warnings) = (message.to_string(), &mut self.remarks.warnings);
        match warnings.len() {
            _ if warnings.contains(&message) => {}
            ..MOST_WARNINGS => warnings.push(message),
            MOST_WARNINGS => warnings.push("more warnings are left out".to_owned()),
            _ => {}
        }
    }

    /// Says that the input lacks its end. What was read would pass for a faster run, so it is used
    /// only if the user asked to keep going.
    ///
    /// # Errors
    /// Otherwise.
    pub fn cut_short(&mut self, reason: impl Display) -> Result<(), Fault> {
        if !self.keep_going {
            return Err(Fault::CutShort(reason.to_string()));
        }
        self.warn(format_args!("it is cut short, and is read as far as it goes: {reason}"));
        Ok(())
    }

    /// Notes what the input has and a profile does not, as the end of "the output lacks …".
    pub fn lose_if(&mut self, lost: bool, what: &'static str) {
        self.remarks.losses.extend(lost.then_some(what));
    }
}

/// Limits rows times metrics. Values are stored densely, so a small file with many of both could
/// fill the memory.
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
