use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use profdata_core::limits::{MAX_METRICS_OF_ANY_SIZE, MAX_STACK_DEPTH, MAX_WIDE_VALUES};
use profdata_core::raw::{Input, Locator, Purpose, RecordReader, Selection, Unmerged};
use profdata_core::{Mode, ProfileData};

use super::{Fault, MemoryBudget, RunBuilder};
use crate::binaries::Binaries;
use crate::load::open_beside;

/// The most warnings that are kept for one input.
const MOST_WARNINGS: usize = 100;

/// One input while it is read: where it is, where its values go, and what the user asked for.
#[derive(Debug)]
pub struct Reading<'a> {
    pub(crate) input: Input<'a>,
    pub(crate) selection: &'a Selection,
    pub(crate) path: Option<&'a Path>,
    /// When it was last written, if it is a regular file.
    pub(crate) modified: Option<SystemTime>,
    #[cfg_attr(not(any(feature = "llvm", feature = "perf-data")), allow(dead_code))]
    pub(crate) binaries: &'a Binaries,
    #[cfg_attr(not(feature = "llvm"), allow(dead_code))]
    pub(crate) kept: &'a mut Kept,
    pub(crate) locator: Option<&'a dyn Locator>,
    pub(crate) budget: &'a MemoryBudget,
    pub(crate) keep_going: bool,
    pub(crate) threads: usize,
    pub(crate) purpose: Purpose,
    /// The modes whose runs have begun and not ended.
    pub(crate) open: Vec<Mode>,
    pub(crate) remarks: Remarks,
}

/// What readers keep from one input of a worker thread to its next.
#[derive(Debug, Default)]
pub(crate) struct Kept {
    #[cfg(feature = "llvm")]
    pub llvm: crate::formats::llvm::Interned,
}

/// What the loader learns of an input, beside its values.
#[derive(Debug, Default)]
pub(crate) struct Remarks {
    pub has_rows: bool,
    pub warnings: Vec<String>,
    pub losses: BTreeSet<&'static str>,
    pub unmerged: Unmerged,
}

impl<'a> Reading<'a> {
    /// The input's run of this mode, which the first call begins. Several modes may be filled by
    /// turns, and their runs end when the reader returns.
    pub fn run(&mut self, mode: Mode) -> RunBuilder<'_> {
        if !self.open.contains(&mode) {
            self.open.push(mode);
            self.input.begin_run(mode);
        }
        self.input.run(mode, Some(self.budget))
    }

    /// Ends the run of a mode, so that an input can hold another.
    ///
    /// # Errors
    /// If its metrics are not those of the input's earlier runs.
    pub fn end_run(&mut self, mode: Mode) -> Result<(), Fault> {
        if self.close(mode) {
            self.input.end_run(mode)?;
        }
        Ok(())
    }

    /// Like [`Reading::end_run`], for a run that a pack keeps apart from the input's others.
    pub(crate) fn end_separate_run(&mut self, mode: Mode) -> Result<(), Fault> {
        if self.close(mode) {
            let is_kept = self.input.end_separate_run(mode)?;
            self.lose_if(!is_kept, "which test ran what");
        }
        Ok(())
    }

    /// Whether a run of the mode was open.
    fn close(&mut self, mode: Mode) -> bool {
        let was_open = self.open.extract_if(.., |open| *open == mode).count() > 0;
        self.remarks.has_rows |= was_open && !self.input.run(mode, None).is_empty();
        was_open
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

    /// Adds the runs in a stream of profdata's own records.
    ///
    /// # Errors
    /// If it cannot be read, is damaged, or does not merge with the input's other runs.
    pub fn add_records(&mut self, records: &mut dyn Read) -> Result<(), Fault> {
        self.end_runs()?;
        let room = &|| self.budget.most_inflated_bytes();
        let reader = RecordReader { salvage: self.keep_going, purpose: self.purpose, room };
        let unmerged = reader.add(records, &mut self.input).map_err(|error| match error {
            profdata_core::Error::Read { cause, .. } => Fault::Io(cause),
            other => Fault::Other(Box::new(other.into())),
        })?;
        self.remarks.has_rows = true;
        self.remarks.unmerged.append(unmerged);
        self.lose_if(self.input.loses_runs(), "the separate runs of the pack");
        Ok(())
    }

    /// The input's path, if it is a file.
    pub fn path(&self) -> Option<&'a Path> {
        self.path
    }

    /// Opens a file in the input's folder or below it, such as the symbols that a profile names.
    /// It is decompressed as an input is, and shares this input's memory budget.
    ///
    /// # Errors
    /// `NotFound` if the input is no file, `PermissionDenied` if `name` or a link leads out of the
    /// folder, `InvalidInput` if it is not a regular file, or the system's error.
    pub fn open_beside(&self, name: impl AsRef<Path>) -> io::Result<Box<dyn Read + 'a>> {
        open_beside(self.path, name.as_ref(), self.budget)
    }

    /// The memory that the input may take, for a helper thread or a parser that has no run at hand.
    pub fn budget(&self) -> &'a MemoryBudget {
        self.budget
    }

    /// How many threads this input may use, since no other input needs them.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Whether the user asked for what is sound of a damaged input.
    pub fn keeps_going(&self) -> bool {
        self.keep_going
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

    /// The names that the user gave for the one metric to keep. With none, all are kept.
    pub fn named_metric(&self) -> &[String] {
        &self.selection.metric
    }

    /// [`Reading::named_mode`], if that is a call tree.
    pub fn named_tree_mode(&self) -> Option<Mode> {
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
