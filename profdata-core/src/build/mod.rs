//! Builders: the only way to make a profile, so a mode never holds the wrong keys.

mod counters;
mod coverage;
mod table;
mod tree;

pub use counters::CountersBuilder;
pub use coverage::CoverageBuilder;
pub use table::TableBuilder;
pub use tree::{CallTreeBuilder, FrameHandle, StackHandle};

use crate::keys::Dictionary;
use crate::merge::Tally;
use crate::{BuildError, MergeError, Metric, Mode, ProfileData};

/// A profile under construction.
#[derive(Debug)]
pub(crate) struct Draft {
    pub mode: Mode,
    pub dictionary: Dictionary,
    pub tally: Tally,
}

impl Draft {
    /// A draft with the mode's standard metrics.
    pub fn new(mode: Mode) -> Draft {
        let mut tally = Tally::default();
        for metric in mode.standard_metrics() {
            tally.column(&metric);
        }
        Draft { mode, dictionary: Dictionary::default(), tally }
    }

    pub fn with_metrics(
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

    fn check_values(&self, values: &[i64]) -> Result<(), BuildError> {
        let (expected, found) = (self.tally.metrics().len(), values.len());
        if expected == found { Ok(()) } else { Err(BuildError::ValueCount { expected, found }) }
    }

    pub fn build(&self) -> Result<ProfileData, BuildError> {
        match self.tally.finish(self.mode, self.dictionary.keys().clone()) {
            Ok((profile, _)) => Ok(profile.into()),
            Err(MergeError::Overflow { metric, row, .. }) => {
                Err(BuildError::Overflow { metric, row })
            }
            Err(other) => unreachable!("finishing a tally can only overflow: {other}"),
        }
    }
}
