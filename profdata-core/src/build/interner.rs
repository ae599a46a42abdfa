use std::ops::Index;

use crate::keys::{Dictionary, FrameId, Node, StackId, StrId};

/// Strings and stacks that a reader must keep before it knows which belong in a run, or in which.
/// Its ids are its own, and its memory counts against the input's budget.
#[derive(Debug, Default)]
pub struct Interner(Dictionary);

impl Interner {
    /// Interns a string. Indexing with the id gives it back.
    #[inline]
    pub fn string(&mut self, text: impl AsRef<[u8]>) -> StrId {
        self.0.string(text)
    }

    /// The stack that `caller` makes by calling `frame`, which may be any number.
    #[inline]
    pub fn call(&mut self, caller: StackId, frame: FrameId) -> StackId {
        self.0.child(caller, frame)
    }

    /// Every stack, by the index of its id. The first is the root.
    #[inline]
    pub fn stacks(&self) -> &[Node] {
        &self.0.keys().nodes
    }
}

impl Index<StrId> for Interner {
    type Output = str;

    #[inline]
    fn index(&self, id: StrId) -> &str {
        &self.0.keys().strings[id]
    }
}
