//! The one way to add to a profile: a [`RunBuilder`].
//!
//! The readers of all formats fill one that writes straight into a merge. A [`Draft`] lends one
//! for a profile by itself, and [`CallTreeBuilder`] and the other three are short ways to use that.
//!
//! ```
//! use profdata_core::build::{Draft, LabelsId, StackId};
//! use profdata_core::{Frame, Metric, Mode, Unit};
//!
//! let mut draft = Draft::new(Mode::Stacks);
//! let mut run = draft.run();
//! let samples = run.metric(&Metric::new("samples", Unit::COUNT));
//! let main = run.frame(Frame::new("main").at("app.js", 1).at_column(80));
//! let stack = run.call(StackId::ROOT, main);
//! let row = run.stack_row(stack, LabelsId::NONE);
//! run.add(row, samples, 3);
//! assert_eq!(draft.build()?.total("samples"), Some(3));
//! # Ok::<(), profdata_core::Error>(())
//! ```

mod counted;
mod counters;
mod coverage;
mod decimal;
mod interner;
mod memory;
mod run;
mod sites;
mod stated;
mod table;
mod tree;

pub use counted::{Counted, HeapSize};
pub use counters::CountersBuilder;
pub use coverage::CoverageBuilder;
pub use decimal::{Decimal, DecimalMetric};
pub use interner::Interner;
pub use memory::{MemoryBudget, Reservation, Watched};
pub use run::{MetricId, RunBuilder};
pub use sites::CoverageRun;
pub use stated::Stated;
pub use table::TableBuilder;
pub use tree::CallTreeBuilder;

use crate::keys::Dictionary;
pub use crate::keys::{
    BATCH, CachedPath, Call, Fact, FrameId, FrameKey, Item, LabelKey, LabelsId, Listing, ModuleId,
    Node, PathCache, RowId, SeenIds, StackId, StrId, TextFingerprint,
};
use crate::merge::Tally;
use crate::{BuildError, MergeError, Metric, Mode, ProfileData};

/// A profile under construction, or a part of a run for [`RunBuilder::absorb`].
#[derive(Debug)]
pub struct Draft {
    pub(crate) mode: Mode,
    pub(crate) dictionary: Dictionary,
    pub(crate) tally: Tally,
}

impl Draft {
    /// A draft with no metrics and no rows.
    pub fn new(mode: Mode) -> Draft {
        Draft { mode, dictionary: Dictionary::default(), tally: Tally::default() }
    }

    /// A draft with the mode's standard metrics.
    pub(crate) fn standard(mode: Mode) -> Draft {
        let mut draft = Draft::new(mode);
        for metric in mode.standard_metrics() {
            draft.run().metric(&metric);
        }
        draft
    }

    pub(crate) fn with_metrics(
        mode: Mode,
        metrics: impl IntoIterator<Item = Metric>,
    ) -> Result<Draft, BuildError> {
        let mut tally = Tally::default();
        for (position, metric) in metrics.into_iter().enumerate() {
            if tally.column(&metric) != position {
                return Err(BuildError::DuplicateMetric { name: metric.name });
            }
        }
        if tally.metrics().len() == 0 {
            return Err(BuildError::NoMetrics);
        }
        Ok(Draft { mode, dictionary: Dictionary::default(), tally })
    }

    /// The builder that adds to it.
    #[inline]
    pub fn run(&mut self) -> RunBuilder<'_> {
        let Draft { mode, dictionary, tally } = self;
        RunBuilder { dictionary, tally, budget: None, shape: mode.shape() }
    }

    fn add_values(&mut self, row: RowId, values: &[i64]) -> Result<(), BuildError> {
        let (expected, found) = (self.tally.metrics().len(), values.len());
        if expected != found {
            return Err(BuildError::ValueCount { expected, found });
        }
        self.run().add_all(row, values.iter().copied());
        Ok(())
    }

    /// The profile of what was added so far.
    ///
    /// # Errors
    ///
    /// [`BuildError::Overflow`] if a sum does not fit in an `i64`, or [`BuildError::NoMetrics`] if
    /// the mode needs one.
    pub fn build(&self) -> Result<ProfileData, BuildError> {
        if self.tally.metrics().len() == 0 && !self.mode.standard_metrics().is_empty() {
            return Err(BuildError::NoMetrics);
        }
        match self.tally.finish(self.mode, self.dictionary.keys().clone()) {
            Ok((profile, _)) => Ok(profile.into()),
            Err(MergeError::Overflow { metric, row, .. }) => {
                Err(BuildError::Overflow { metric, row })
            }
            Err(other) => unreachable!("finishing a tally can only overflow: {other}"),
        }
    }
}
