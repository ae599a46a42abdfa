use std::sync::Arc;

use super::Grid;
use crate::keys::Listing;
use crate::{Metadata, ProfileData};

/// Many runs of one mode, kept apart over shared tables of strings, frames and stacks.
///
/// Whatever reads a pack's file as a profile gets the merge of its runs.
///
/// ```
/// # use profdata_core::{CallTreeBuilder, Mode, PackBuilder};
/// let mut builder = PackBuilder::new();
/// for (source, time) in [("monday", 300), ("tuesday", 450)] {
///     let mut tree = CallTreeBuilder::new(Mode::TimeFlame)?;
///     tree.add(["main"], [100])?;
///     tree.add(["main", "parse"], [time])?;
///     builder.add(source, &[tree.build()?])?;
/// }
/// let pack = builder.build()?.remove(0);
/// assert_eq!(pack.runs()[1].source(), "tuesday");
/// assert_eq!(pack.merged().total("time"), Some(950));
/// # Ok::<(), profdata_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pack {
    pub(crate) merged: ProfileData,
    pub(crate) runs: Vec<Run>,
}

impl Pack {
    /// The merge of all the runs.
    pub fn merged(&self) -> &ProfileData {
        &self.merged
    }

    /// The merge, without the runs.
    pub fn into_merged(self) -> ProfileData {
        self.merged
    }

    /// The runs, in the order in which they were added.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }
}

/// One run of a [`Pack`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub(crate) source: Box<str>,
    pub(crate) metadata: Metadata,
    /// The merged profile's metric for each column, ascending. A run of counters may lack some.
    pub(crate) metrics: Arc<[usize]>,
    /// The rows of the merged profile that this run has, ascending, with values in its units.
    pub(crate) grid: Grid,
    /// For coverage: all its rows. The grid then has only those that were reached.
    pub(crate) listed: Option<Arc<Listing>>,
}

impl Run {
    /// The name of the input from which the run came. Of an absolute path, a file keeps only what
    /// tells its runs apart.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The run's own labels and other facts.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The rows that a run of coverage lists, reached or not.
    #[doc(hidden)]
    pub fn listed(&self) -> impl Iterator<Item = usize> {
        self.listed.iter().flat_map(|listed| listed.rows()).map(|row| row.index())
    }

    /// The merged profile's rows that this run has, each with its stored value of one metric. Of
    /// coverage, those are the rows that it reached.
    #[doc(hidden)]
    pub fn cells(&self, metric: usize) -> impl Iterator<Item = (usize, i64)> {
        let column = match self.metrics.get(metric) {
            Some(&same) if same == metric => Some(metric),
            _ => self.metrics.binary_search(&metric).ok(),
        };
        let (column, rows) = column.map_or((0, 0), |column| (column, self.grid.len()));
        self.grid
            .rows()
            .zip(0..rows)
            .map(move |(row, slot)| (row as usize, self.grid.value(column, slot)))
    }
}
