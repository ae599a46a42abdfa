use profdata_core::raw::{self, Dictionary, Shape, Tally};
use profdata_core::{Frame, Label, Metadata, Metric, Ratio};

use crate::load::Allowance;
use crate::text::{Decimal, DecimalColumn};

/// A metric of one [`RunBuilder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MetricId(pub(crate) usize);

/// An interned frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameId(pub(crate) raw::FrameId);

/// An interned call stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StackId(pub(crate) raw::NodeId);

impl StackId {
    /// The stack with no frames, from which the outermost functions are called.
    pub const ROOT: StackId = StackId(raw::NodeId::ROOT);
}

/// An interned set of labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LabelsId(pub(crate) raw::LabelsId);

impl LabelsId {
    /// The empty set.
    pub const NONE: LabelsId = LabelsId(raw::LabelsId(0));
}

/// What values are added to: a stack with its labels, or a table's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowId(pub(crate) raw::RowId);

/// One run of one mode, while it is read. It writes straight into the merge's tables.
///
/// Equal things get equal ids, so a reader interns each frame or stack of its input once, and then
/// adds samples with no hashing. An id is valid for this mode in this input: one from elsewhere
/// gives wrong rows or a panic. Bytes that are not UTF-8 become U+FFFD.
#[derive(Debug)]
pub struct RunBuilder<'a> {
    // Built-in readers use these directly for batched lookups, and on helper threads.
    pub(crate) dictionary: &'a mut Dictionary,
    pub(crate) tally: &'a mut Tally,
    pub(crate) allowance: &'a Allowance,
    pub(super) shape: Shape,
}

impl RunBuilder<'_> {
    /// Adds a metric, unless the run has one of its name. The first is the default.
    pub fn metric(&mut self, metric: &Metric) -> MetricId {
        MetricId(self.tally.column(metric))
    }

    /// Declares a figure that is derived from counters.
    pub fn add_ratio(&mut self, ratio: Ratio) {
        self.tally.add_ratio(ratio);
    }

    /// The facts about the run, such as its producer and its sampling period.
    pub fn metadata(&mut self) -> &mut Metadata {
        &mut self.tally.metadata
    }

    /// Interns a frame.
    #[inline]
    pub fn frame(&mut self, frame: Frame<'_>) -> FrameId {
        FrameId(frame.intern(self.dictionary))
    }

    /// Interns a frame of which only the name is known.
    #[inline]
    pub fn named_frame(&mut self, name: impl AsRef<[u8]>) -> FrameId {
        FrameId(self.dictionary.bare_frame(name))
    }

    /// The stack that `caller` makes by calling `frame`.
    #[inline]
    pub fn call(&mut self, caller: StackId, frame: FrameId) -> StackId {
        StackId(self.dictionary.child(caller.0, frame.0))
    }

    /// Interns the labels of a sample, in any order.
    pub fn labels(&mut self, labels: &[Label<'_>]) -> LabelsId {
        let mut keys = Vec::from_iter(labels.iter().map(|label| label.intern(self.dictionary)));
        LabelsId(self.dictionary.label_set(&mut keys))
    }

    /// The row of the samples that have this stack and these labels.
    ///
    /// # Panics
    /// If the mode is not a call tree.
    #[inline]
    pub fn stack_row(&mut self, stack: StackId, labels: LabelsId) -> RowId {
        assert!(self.shape == Shape::Tree, "only a call tree has stacks");
        RowId(self.dictionary.tree_row(stack.0, labels.0))
    }

    /// The row whose key has these parts, as in [`Mode::key_columns`](profdata_core::Mode).
    /// `""` is an absent part, and both are absent in the one row of counters.
    ///
    /// # Panics
    /// If the mode is not a table.
    #[inline]
    pub fn table_row(&mut self, first: impl AsRef<[u8]>, second: impl AsRef<[u8]>) -> RowId {
        assert!(self.shape == Shape::Table, "only a table has keys");
        RowId(self.dictionary.named_row(first, second))
    }

    /// Merges a value into a row, by the metric's rule. A stack's value is its self value.
    #[inline]
    pub fn add(&mut self, row: RowId, metric: MetricId, value: impl Into<i128>) {
        self.tally.add(row.0, metric.0, value);
    }

    /// Merges one value for each metric into a row, in the order in which the metrics were added.
    #[inline]
    pub fn add_all(&mut self, row: RowId, values: impl IntoIterator<Item: Into<i128>>) {
        self.tally.add_row(row.0, values);
    }

    /// Adds a metric whose values may have up to `max_decimals` decimal places.
    pub(crate) fn decimal_metric(&mut self, metric: &Metric, max_decimals: u32) -> DecimalColumn {
        DecimalColumn::new(self.tally, metric, max_decimals)
    }

    /// Like [`RunBuilder::add`], for a decimal. `None` if it is far too large.
    #[inline]
    pub(crate) fn add_decimal(
        &mut self,
        row: RowId,
        metric: &mut DecimalColumn,
        value: Decimal,
    ) -> Option<()> {
        metric.add(self.tally, row.0, value)
    }

    /// Checks the input's memory limit. Each read of the input does so too, so only a loop that
    /// adds much without reading needs to call this.
    ///
    /// # Errors
    /// With the reason, once the input has taken more memory than its size allows.
    #[inline]
    pub fn check_memory(&self) -> Result<(), String> {
        self.allowance.check()
    }
}
