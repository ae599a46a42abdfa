use std::fmt;

use super::{Frame, FunctionValues, Label, Profile, functions};

/// Values by call stack and sample labels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallTree(pub(super) Profile);

impl CallTree {
    pub(super) fn new(profile: Profile) -> CallTree {
        CallTree(profile)
    }

    /// Each distinct stack with its labels and self values, callers before callees.
    pub fn stacks(&self) -> impl ExactSizeIterator<Item = Stack<'_>> {
        (0..self.0.keys.rows.tree.len()).map(|index| Stack { profile: &self.0, index })
    }

    /// Self and inclusive values for each function name, sorted by name.
    pub fn functions(&self) -> Vec<FunctionValues<'_>> {
        functions::of(&self.0)
    }
}

/// One row of a [`CallTree`].
#[derive(Clone, Copy)]
pub struct Stack<'a> {
    profile: &'a Profile,
    index: usize,
}

impl<'a> Stack<'a> {
    /// The frames, outermost first. A sample that had no stack has none.
    pub fn frames(&self) -> Vec<Frame<'a>> {
        let keys = &*self.profile.keys;
        let leaf_first = keys.frames_of(keys.rows.tree[self.index].0);
        let mut frames = Vec::from_iter(leaf_first.map(|id| Frame::stored(keys, id)));
        frames.reverse();
        frames
    }

    /// The labels of the samples, sorted by key. A key may have several values.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = Label<'a>> + use<'a> {
        let keys = &*self.profile.keys;
        let labels = &keys.label_sets[keys.rows.tree[self.index].1.index()];
        labels.iter().map(|label| Label::stored(keys, label))
    }

    /// One self value for each of the profile's metrics.
    pub fn values(&self) -> impl ExactSizeIterator<Item = i64> + use<'a> {
        let index = self.index;
        self.profile.columns.iter().map(move |column| column[index])
    }
}

impl fmt::Debug for Stack<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.frames().iter().map(Frame::name).collect();
        write!(f, "{names:?}: {:?}", Vec::from_iter(self.values()))
    }
}
