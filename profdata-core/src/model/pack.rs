use crate::{Metadata, ProfileData};

/// Many runs of one mode, kept apart over shared tables of strings, frames and stacks.
///
/// Whatever reads a pack's file as a profile gets the merge of its runs.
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

    /// The runs, in the order in which they were added.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }
}

/// One run of a [`Pack`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub(crate) source: String,
    pub(crate) metadata: Metadata,
    /// The rows of the merged profile that this run has, ascending.
    pub(crate) rows: Vec<u32>,
    /// Sorted by metric. A run of counters may lack some.
    pub(crate) columns: Vec<PackedColumn>,
}

/// A run's values for one of the merged profile's metrics, in that metric's unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackedColumn {
    pub(crate) metric: usize,
    pub(crate) values: Vec<i64>,
}

impl Run {
    /// The name of the input from which the run came.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The run's own labels and other facts.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The merged profile's rows that this run has, each with its stored value of one metric.
    #[doc(hidden)]
    pub fn cells(&self, metric: usize) -> impl Iterator<Item = (usize, i64)> {
        let found = self.columns.binary_search_by_key(&metric, |column| column.metric);
        let values = found.map_or(&[][..], |at| &self.columns[at].values);
        self.rows.iter().zip(values).map(|(&row, &value)| (row as usize, value))
    }
}
