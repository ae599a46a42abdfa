use super::{Draft, FrameId, StackId};
use crate::{BuildError, Frame, Label, Metric, Mode, ProfileData};

/// Builds a profile of a call tree mode. An id from another builder gives wrong stacks or a panic.
///
/// ```
/// # use profdata_core::{CallTreeBuilder, Frame, Label, Mode, build::StackId};
/// let mut tree = CallTreeBuilder::new(Mode::TimeFlame)?;
/// tree.add(["main", "eval"], [1_200])?;
///
/// let main = tree.frame(Frame::new("main"));
/// let sort = tree.frame(Frame::new("sort").at("lib/list.star", 41));
/// tree.add_sample(&[main, sort], &[Label::new("thread", "worker")], [300])?;
///
/// // The quickest way: keep a stack's id, and add to it at any depth in constant time.
/// let in_main = tree.call(StackId::ROOT, main);
/// let in_sort = tree.call(in_main, sort);
/// tree.add_to(in_sort, &[], [500])?;
/// assert_eq!(tree.build()?.total("time"), Some(2_000));
/// # Ok::<(), profdata_core::Error>(())
/// ```
#[derive(Debug)]
pub struct CallTreeBuilder(Draft);

impl CallTreeBuilder {
    /// A builder with the mode's [standard metrics](Mode::standard_metrics).
    ///
    /// # Errors
    ///
    /// [`BuildError::WrongShape`] if the mode is not a call tree.
    pub fn new(mode: Mode) -> Result<CallTreeBuilder, BuildError> {
        CallTreeBuilder::with_metrics(mode, mode.standard_metrics())
    }

    /// A builder with these metrics, the default first.
    ///
    /// # Errors
    ///
    /// [`BuildError::WrongShape`] if the mode is not a call tree, [`BuildError::NoMetrics`] or
    /// [`BuildError::DuplicateMetric`].
    pub fn with_metrics(
        mode: Mode,
        metrics: impl IntoIterator<Item = Metric>,
    ) -> Result<CallTreeBuilder, BuildError> {
        if !mode.is_call_tree() {
            return Err(BuildError::WrongShape { mode, builder: "CallTreeBuilder" });
        }
        Draft::with_metrics(mode, metrics).map(CallTreeBuilder)
    }

    /// Merges one self value for each metric into the stack of these names, outermost first.
    ///
    /// # Errors
    ///
    /// [`BuildError::ValueCount`] unless there is one value for each metric.
    pub fn add(
        &mut self,
        stack: impl IntoIterator<Item: AsRef<str>>,
        values: impl AsRef<[i64]>,
    ) -> Result<(), BuildError> {
        let mut run = self.0.run();
        let leaf = stack.into_iter().fold(StackId::ROOT, |caller, name| {
            let frame = run.named_frame(name.as_ref());
            run.call(caller, frame)
        });
        self.add_to(leaf, &[], values)
    }

    /// The id of a frame, with which adding a stack hashes no text. Equal frames get equal ids.
    pub fn frame(&mut self, frame: Frame<'_>) -> FrameId {
        self.0.run().frame(frame)
    }

    /// Like [`CallTreeBuilder::add`], for frames with details and samples with labels.
    ///
    /// # Errors
    ///
    /// [`BuildError::ValueCount`] unless there is one value for each metric.
    pub fn add_sample(
        &mut self,
        stack: &[FrameId],
        labels: &[Label<'_>],
        values: impl AsRef<[i64]>,
    ) -> Result<(), BuildError> {
        let leaf = stack.iter().fold(StackId::ROOT, |caller, &frame| self.call(caller, frame));
        self.add_to(leaf, labels, values)
    }

    /// The stack that `caller` makes by calling `frame`. One that is never added to is not in the
    /// profile.
    pub fn call(&mut self, caller: StackId, frame: FrameId) -> StackId {
        self.0.run().call(caller, frame)
    }

    /// Like [`CallTreeBuilder::add_sample`], in a time that does not depend on the stack's depth.
    ///
    /// # Errors
    ///
    /// [`BuildError::ValueCount`] unless there is one value for each metric.
    pub fn add_to(
        &mut self,
        stack: StackId,
        labels: &[Label<'_>],
        values: impl AsRef<[i64]>,
    ) -> Result<(), BuildError> {
        let mut run = self.0.run();
        let labels = run.labels(labels);
        let row = run.stack_row(stack, labels);
        self.0.add_values(row, values.as_ref())
    }

    /// The profile of what was added so far.
    ///
    /// # Errors
    ///
    /// [`BuildError::Overflow`] if a sum does not fit in an `i64`.
    pub fn build(&self) -> Result<ProfileData, BuildError> {
        self.0.build()
    }
}
