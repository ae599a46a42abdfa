//! Exact merging. One engine serves every mode, reader and command.

mod changes;
#[allow(clippy::missing_errors_doc, reason = "only `raw` exports it")]
mod collector;
mod column;
#[allow(clippy::missing_errors_doc, reason = "only `raw` exports it")]
mod input;
mod kept;
mod labels;
mod narrow;
mod part;
mod selection;
mod tally;
mod values;

use std::borrow::Borrow;
use std::path::Path;

pub use collector::Collector;
pub use input::{Digest, Input};
pub use labels::Condition;
use labels::{KnownLabels, Unselected};
pub use selection::{KeepOfRuns, Selection};
pub use tally::Tally;

use crate::{Error, MergeError, Pack, ProfileData, file};

impl ProfileData {
    /// The exact merge of profiles of one mode. Their order and grouping do not matter.
    ///
    /// # Errors
    ///
    /// [`MergeError::Empty`], [`MergeError::DifferentModes`], [`MergeError::DifferentMetrics`] or
    /// [`MergeError::Overflow`].
    pub fn merge(
        profiles: impl IntoIterator<Item: Borrow<ProfileData>>,
    ) -> Result<ProfileData, MergeError> {
        let mut merger = Merger::new();
        for profile in profiles {
            merger.add(profile.borrow())?;
        }
        merger.finish()
    }
}

/// Merges profiles one at a time, holding only the result.
///
/// An input that is refused contributes nothing, and the merger can go on.
#[derive(Debug, Default)]
pub struct Merger {
    collector: Collector,
    inputs: usize,
}

impl Merger {
    /// A merger for the mode of the first input.
    pub fn new() -> Merger {
        Merger::default()
    }

    /// Adds a profile. Errors call it `profile 1`, `profile 2` and so on.
    ///
    /// # Errors
    ///
    /// [`MergeError::DifferentModes`] or [`MergeError::DifferentMetrics`] if it does not match the
    /// earlier inputs.
    pub fn add(&mut self, profile: &ProfileData) -> Result<(), MergeError> {
        self.inputs += 1;
        let mut input = self.collector.input(self.inputs, &format!("profile {}", self.inputs));
        input.add_profile(profile)?;
        input.commit()
    }

    /// Adds a profdata file.
    ///
    /// # Errors
    ///
    /// As for [`ProfileData::read`] and [`Merger::add`].
    pub fn add_file(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.inputs += 1;
        file::add_file(&mut self.collector, self.inputs, path.as_ref(), true)
    }

    /// The merged profile.
    ///
    /// # Errors
    ///
    /// [`MergeError::Empty`] if nothing was added, or [`MergeError::Overflow`].
    pub fn finish(self) -> Result<ProfileData, MergeError> {
        self.collector.finish()?.pop().ok_or(MergeError::Empty)
    }
}

/// Gathers runs into one [`Pack`] for each mode.
#[derive(Debug)]
pub struct PackBuilder {
    collector: Collector,
    inputs: usize,
}

impl Default for PackBuilder {
    fn default() -> PackBuilder {
        PackBuilder { collector: Collector::keeping_runs(Selection::default()), inputs: 0 }
    }
}

impl PackBuilder {
    /// A builder with no runs.
    pub fn new() -> PackBuilder {
        PackBuilder::default()
    }

    /// Adds one run, given as a profile for each of its modes, under the name `source`.
    ///
    /// # Errors
    ///
    /// [`MergeError::DifferentModes`] or [`MergeError::DifferentMetrics`] if it does not match the
    /// earlier runs, and [`MergeError::Empty`] if there are no profiles.
    pub fn add(&mut self, source: &str, profiles: &[ProfileData]) -> Result<(), MergeError> {
        self.inputs += 1;
        let mut input = self.collector.input(self.inputs, source);
        profiles.iter().try_for_each(|profile| input.add_profile(profile))?;
        input.commit()
    }

    /// Adds a profdata file: each run of a pack, or else the whole file as one run.
    ///
    /// # Errors
    ///
    /// As for [`ProfileData::read_all`] and [`PackBuilder::add`].
    pub fn add_file(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.inputs += 1;
        file::add_file(&mut self.collector, self.inputs, path.as_ref(), false)
    }

    /// One pack for each mode.
    ///
    /// # Errors
    ///
    /// [`MergeError::Empty`] if nothing was added, or [`MergeError::Overflow`].
    pub fn build(self) -> Result<Vec<Pack>, MergeError> {
        self.collector.finish_packs()
    }
}
