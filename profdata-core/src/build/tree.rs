use std::sync::atomic::{AtomicU32, Ordering};

use super::Draft;
use crate::keys::{FrameId, NodeId};
use crate::{BuildError, Frame, Label, Metric, Mode, ProfileData};

/// Builds a profile of a call tree mode.
///
/// ```
/// # use profdata_core::{CallTreeBuilder, Frame, Label, Mode};
/// let mut tree = CallTreeBuilder::new(Mode::TimeFlame)?;
/// tree.add(["main", "eval"], [1_200])?;
///
/// let main = tree.frame(Frame::new("main"));
/// let sort = tree.frame(Frame::new("sort").at("lib/list.star", 41));
/// tree.add_sample(&[main, sort], &[Label::new("thread", "worker")], [300])?;
///
/// // The quickest way: keep a stack's handle, and add to it at any depth in constant time.
/// let in_main = tree.stack(None, main)?;
/// let in_sort = tree.stack(Some(in_main), sort)?;
/// tree.add_to(in_sort, &[], [500])?;
/// assert_eq!(tree.build()?.total("time"), Some(2_000));
/// # Ok::<(), profdata_core::Error>(())
/// ```
#[derive(Debug)]
pub struct CallTreeBuilder {
    draft: Draft,
    id: u32,
}

/// A frame that one [`CallTreeBuilder`] knows, so that adding a stack hashes no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameHandle {
    builder: u32,
    frame: FrameId,
}

/// A call stack that one [`CallTreeBuilder`] knows, so that adding to it visits none of its frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StackHandle {
    builder: u32,
    node: NodeId,
}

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
        static BUILDERS: AtomicU32 = AtomicU32::new(0);
        if !mode.is_call_tree() {
            return Err(BuildError::WrongShape { mode, builder: "CallTreeBuilder" });
        }
        let draft = Draft::with_metrics(mode, metrics)?;
        Ok(CallTreeBuilder { draft, id: BUILDERS.fetch_add(1, Ordering::Relaxed) })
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
        let dictionary = &mut self.draft.dictionary;
        let leaf = stack.into_iter().fold(NodeId::ROOT, |node, name| {
            let frame = dictionary.bare_frame(name.as_ref());
            dictionary.child(node, frame)
        });
        self.add_at(leaf, &[], values.as_ref())
    }

    /// The handle of a frame. Equal frames get equal handles.
    pub fn frame(&mut self, frame: Frame<'_>) -> FrameHandle {
        FrameHandle { builder: self.id, frame: frame.intern(&mut self.draft.dictionary) }
    }

    /// Like [`CallTreeBuilder::add`], for frames with details and samples with labels.
    ///
    /// # Errors
    ///
    /// [`BuildError::ForeignFrame`] or [`BuildError::ValueCount`].
    pub fn add_sample(
        &mut self,
        stack: &[FrameHandle],
        labels: &[Label<'_>],
        values: impl AsRef<[i64]>,
    ) -> Result<(), BuildError> {
        if stack.iter().any(|handle| handle.builder != self.id) {
            return Err(BuildError::ForeignFrame);
        }
        let dictionary = &mut self.draft.dictionary;
        let leaf = stack.iter().fold(NodeId::ROOT, |node, each| dictionary.child(node, each.frame));
        self.add_at(leaf, labels, values.as_ref())
    }

    /// The handle of the stack in which `caller` calls `frame`. With `None`, `frame` is outermost.
    /// Equal stacks get equal handles, and one that is never added to is not in the profile.
    ///
    /// # Errors
    ///
    /// [`BuildError::ForeignFrame`] if a handle is another builder's.
    pub fn stack(
        &mut self,
        caller: Option<StackHandle>,
        frame: FrameHandle,
    ) -> Result<StackHandle, BuildError> {
        if frame.builder != self.id {
            return Err(BuildError::ForeignFrame);
        }
        let parent = caller.map_or(Ok(NodeId::ROOT), |caller| self.node_of(caller))?;
        Ok(StackHandle { builder: self.id, node: self.draft.dictionary.child(parent, frame.frame) })
    }

    /// Like [`CallTreeBuilder::add_sample`], in a time that does not depend on the stack's depth.
    ///
    /// # Errors
    ///
    /// [`BuildError::ForeignFrame`] or [`BuildError::ValueCount`].
    pub fn add_to(
        &mut self,
        stack: StackHandle,
        labels: &[Label<'_>],
        values: impl AsRef<[i64]>,
    ) -> Result<(), BuildError> {
        self.add_at(self.node_of(stack)?, labels, values.as_ref())
    }

    fn node_of(&self, stack: StackHandle) -> Result<NodeId, BuildError> {
        if stack.builder == self.id { Ok(stack.node) } else { Err(BuildError::ForeignFrame) }
    }

    fn add_at(&mut self, leaf: NodeId, labels: &[Label], values: &[i64]) -> Result<(), BuildError> {
        self.draft.check_values(values)?;
        let Draft { dictionary, tally, .. } = &mut self.draft;
        let mut labels: Vec<_> = labels.iter().map(|label| label.intern(dictionary)).collect();
        let labels = dictionary.label_set(&mut labels);
        tally.add_row(dictionary.tree_row(leaf, labels), values.iter().copied());
        Ok(())
    }

    /// The profile of what was added so far.
    ///
    /// # Errors
    ///
    /// [`BuildError::Overflow`] if a sum does not fit in an `i64`.
    pub fn build(&self) -> Result<ProfileData, BuildError> {
        self.draft.build()
    }
}
