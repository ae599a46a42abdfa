use super::{Draft, MemoryBudget, Stated};
use crate::keys::{
    Call, Dictionary, FrameId, FrameKey, Item, LabelKey, LabelsId, Module, ModuleId, RowId,
    SeenIds, Site, StackId, StrId,
};
use crate::merge::Tally;
use crate::mode::Shape;
use crate::{Frame, Label, Metadata, Metric, Ratio};

/// A metric of one [`RunBuilder`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MetricId(pub(super) usize);

/// Adds to one run of one mode: that of a [`Draft`], or of an input that is being merged.
///
/// Equal things get equal ids, so a reader interns each frame or stack of its input once, and then
/// adds samples with no hashing. An id is valid for this mode in this input or draft: one from
/// elsewhere gives wrong rows or a panic. Bytes that are not UTF-8 become U+FFFD.
///
/// A method with a plural name does for a batch what the singular does for one. That is quicker,
/// since the cache misses overlap.
#[derive(Debug)]
pub struct RunBuilder<'a> {
    pub(crate) dictionary: &'a mut Dictionary,
    pub(crate) tally: &'a mut Tally,
    pub(crate) budget: Option<&'a MemoryBudget>,
    pub(crate) shape: Shape,
}

/// Metrics and metadata.
impl RunBuilder<'_> {
    /// Adds a metric, unless the run has one of its name. The first is the default.
    pub fn metric(&mut self, metric: &Metric) -> MetricId {
        MetricId(self.tally.column(metric))
    }

    /// The metrics, in their order.
    #[inline]
    pub fn metrics(&self) -> impl ExactSizeIterator<Item = &Metric> {
        self.tally.metrics()
    }

    /// Drops the other metrics, and puts these in this order. Their ids are then no longer valid.
    pub fn keep_metrics(&mut self, metrics: &[MetricId]) {
        self.tally.keep_columns(metrics.iter().map(|metric| metric.0));
    }

    /// Declares a figure that is derived from counters.
    pub fn add_ratio(&mut self, ratio: Ratio) {
        self.tally.add_ratio(ratio);
    }

    /// The facts about the run, such as its producer and its sampling period.
    pub fn metadata(&mut self) -> &mut Metadata {
        &mut self.tally.metadata
    }
}

/// Strings, frames and labels.
impl RunBuilder<'_> {
    /// Interns a string.
    #[inline(always)]
    pub fn string(&mut self, text: impl AsRef<[u8]>) -> StrId {
        self.dictionary.string(text)
    }

    /// Interns each string.
    #[inline]
    pub fn strings(&mut self, texts: &[&[u8]]) -> Vec<StrId> {
        self.dictionary.strings(texts)
    }

    /// The string that has this id.
    #[inline]
    pub fn text(&self, id: StrId) -> &str {
        &self.dictionary.keys().strings[id]
    }

    /// Interns an executable or a library. Its build id may be [`StrId::EMPTY`].
    #[inline]
    pub fn module(&mut self, path: StrId, build_id: StrId) -> ModuleId {
        self.dictionary.module(Module { path, build_id, ..Module::default() })
    }

    /// Interns a frame.
    #[inline]
    pub fn frame(&mut self, frame: Frame<'_>) -> FrameId {
        frame.intern(self.dictionary)
    }

    /// Interns a frame of which only the name is known.
    #[inline(always)]
    pub fn named_frame(&mut self, name: impl AsRef<[u8]>) -> FrameId {
        self.dictionary.bare_frame(name)
    }

    /// Like [`RunBuilder::named_frame`], for a name that is interned. It needs no hashing.
    #[inline(always)]
    pub fn frame_of_name(&mut self, name: StrId) -> FrameId {
        self.dictionary.frame_named(name)
    }

    /// Interns a frame whose strings are interned.
    #[inline(always)]
    pub fn keyed_frame(&mut self, frame: FrameKey) -> FrameId {
        self.dictionary.frame(frame)
    }

    /// Appends the id of each frame to `ids`.
    #[inline]
    pub fn keyed_frames(&mut self, frames: &[FrameKey], ids: &mut Vec<FrameId>) {
        self.dictionary.frames(frames, ids);
    }

    /// The frame that has this id.
    #[inline]
    pub fn frame_key(&self, id: FrameId) -> FrameKey {
        self.dictionary.keys().frames.get(id)
    }

    /// [`Frame::at_address`] for a key, whose module must be set first.
    #[inline]
    pub fn set_address(&mut self, frame: &mut FrameKey, address: u64) {
        self.dictionary.set_address(frame, address);
    }

    /// Interns the labels of a sample, in any order.
    pub fn labels(&mut self, labels: &[Label<'_>]) -> LabelsId {
        let mut keys = Vec::from_iter(labels.iter().map(|label| label.intern(self.dictionary)));
        self.keyed_labels(&mut keys)
    }

    /// Like [`RunBuilder::labels`], for labels whose strings are interned. It sorts them.
    #[inline]
    pub fn keyed_labels(&mut self, labels: &mut [LabelKey]) -> LabelsId {
        self.dictionary.label_set(labels)
    }
}

/// Stacks.
impl RunBuilder<'_> {
    /// The stack that `caller` makes by calling `frame`.
    #[inline]
    pub fn call(&mut self, caller: StackId, frame: FrameId) -> StackId {
        self.dictionary.child(caller, frame)
    }

    /// Appends the stack that each call makes to `stacks`. A caller may be an earlier call's result.
    #[inline]
    pub fn calls(&mut self, stacks: &mut Vec<StackId>, calls: &[Call]) {
        self.dictionary.children(stacks, calls);
    }

    /// Loads what [`RunBuilder::calls`] from these stacks will read first.
    #[inline]
    pub fn prefetch_callers(&self, stacks: &[StackId]) {
        stacks.iter().for_each(|&stack| self.dictionary.prefetch_caller(stack));
    }

    /// The stack of these frames, leaf first. One that repeats costs a single lookup. The frames
    /// are the numbers in their [`FrameId`]s, so that the list is hashed as one block of bytes.
    #[inline]
    pub fn stack(&mut self, leaf_first: &[u32]) -> StackId {
        self.dictionary.stack(leaf_first)
    }

    /// The stack of each list of frames.
    #[inline]
    pub fn stacks<'s>(&mut self, stacks: impl Iterator<Item = &'s [u32]>) -> Vec<StackId> {
        self.dictionary.stacks(stacks)
    }

    /// How many stacks are interned. The next new one has this index.
    #[inline]
    pub fn stack_count(&self) -> usize {
        self.dictionary.keys().nodes.len()
    }

    /// How many rows the call tree has. The next new one has this index.
    #[inline]
    pub fn stack_row_count(&self) -> usize {
        self.dictionary.keys().rows.tree.len()
    }

    /// A cache of stacks by their fingerprints, which lasts from input to input.
    #[inline]
    pub fn seen_stacks(&mut self) -> &mut SeenIds {
        &mut self.dictionary.seen_stacks
    }

    /// Starts a lookup of [`RunBuilder::seen_rows`].
    #[inline(always)]
    pub fn prefetch_row(&self, fingerprint: u128) {
        self.dictionary.seen_rows.prefetch(fingerprint);
    }

    /// The row that was [remembered](RunBuilder::remember_row) for each fingerprint, and the positions
    /// of those that have none, whose rows mean nothing.
    #[inline]
    pub fn seen_rows(&self, fingerprints: &[u128]) -> (Vec<RowId>, Vec<usize>) {
        let found = self.dictionary.seen_rows.find_rows(fingerprints);
        self.tally.prefetch(&found.0);
        found
    }

    /// Caches a row for this input and later ones.
    #[inline]
    pub fn remember_row(&mut self, fingerprint: u128, row: RowId) {
        self.dictionary.seen_rows.insert(fingerprint, row.0);
    }
}

/// Rows and values. Asking for a row of another shape than the mode's panics.
impl RunBuilder<'_> {
    /// A call tree's row for the samples that have this stack and these labels.
    #[inline]
    pub fn stack_row(&mut self, stack: StackId, labels: LabelsId) -> RowId {
        assert!(self.shape == Shape::Tree, "only a call tree has stacks");
        self.dictionary.tree_row(stack, labels)
    }

    /// The row of each stack. `labels` gets the stack's position.
    #[inline]
    pub fn stack_rows(
        &mut self,
        stacks: &[StackId],
        labels: impl Fn(usize) -> LabelsId,
    ) -> Vec<RowId> {
        assert!(self.shape == Shape::Tree, "only a call tree has stacks");
        let rows = self.dictionary.tree_rows(stacks, labels);
        self.tally.prefetch(&rows);
        rows
    }

    /// Takes the inclusive values of a producer that records call edges and no stacks. Reports
    /// then use these, and the run's stacks are an estimate that is only drawn.
    pub fn stated(&mut self) -> Stated<'_> {
        assert!(self.shape == Shape::Tree, "only a call tree has calls");
        self.metadata().set_estimated_paths(true);
        Stated { root: self.dictionary.edges_root(), dictionary: self.dictionary }
    }

    /// A table's row whose key has these parts, as in [`Mode::key_columns`](crate::Mode).
    /// `""` is an absent part, and both are absent in the one row of counters.
    #[inline]
    pub fn table_row(&mut self, first: impl AsRef<[u8]>, second: impl AsRef<[u8]>) -> RowId {
        let key = [self.string(first), self.string(second)];
        self.keyed_table_row(key)
    }

    /// Like [`RunBuilder::table_row`], for parts that are interned.
    #[inline]
    pub fn keyed_table_row(&mut self, key: [StrId; 2]) -> RowId {
        assert!(self.shape == Shape::Table, "only a table has keys");
        self.dictionary.table_row(key)
    }

    /// Coverage's row for an item of a file. For many, [`RunBuilder::into_coverage`] is quicker.
    pub fn site_row(&mut self, file: StrId, item: Item) -> RowId {
        assert!(self.shape == Shape::Coverage, "only coverage has sites");
        self.dictionary.coverage_row_near(Site { file, item }, 0)
    }

    /// How many rows have values.
    #[inline]
    pub fn row_count(&self) -> usize {
        self.tally.rows().len()
    }

    /// Whether nothing was added. A row that coverage only lists counts as added.
    pub fn is_empty(&self) -> bool {
        self.row_count() == 0 && self.tally.listed.is_empty()
    }

    /// Merges a value into a row, by the metric's rule. A stack's value is its self value.
    #[inline(always)]
    pub fn add(&mut self, row: RowId, metric: MetricId, value: impl Into<i128>) {
        self.tally.add(row, metric.0, value);
    }

    /// Merges one value for each metric into a row, in the order of the metrics.
    #[inline]
    pub fn add_all(&mut self, row: RowId, values: impl IntoIterator<Item: Into<i128>>) {
        self.tally.add_row(row, values);
    }

    /// Merges values into many rows. `values` gets a metric's position, and gives one for each row.
    #[inline]
    pub fn add_rows<I: Iterator<Item = i128>>(
        &mut self,
        rows: &[RowId],
        values: impl Fn(usize) -> I,
    ) {
        self.tally.add_rows(rows, values);
    }

    /// Adds the values of a part of this run, such as a helper thread filled. Metrics match by name.
    /// The part must be of the run's mode.
    pub fn absorb(&mut self, part: &Draft) {
        assert!(self.shape == part.mode.shape(), "a part must have the shape of its run");
        let rows = self.dictionary.import(part.dictionary.keys());
        self.tally.add_values(&part.tally, |row| Some(rows[row.index()]));
    }

    /// [`MemoryBudget::check`] for the run's input. A draft has no budget.
    ///
    /// # Errors
    ///
    /// With the reason, once the input has taken more memory than its size allows.
    #[inline]
    pub fn check_memory(&self) -> Result<(), String> {
        self.budget.map_or(Ok(()), MemoryBudget::check)
    }
}
