//! The keys of a profile's rows: interned strings, frames, stacks and labels, in flat tables that
//! refer to each other by index.
//!
//! Entry 0 of each table but the rows means "none": the empty string, no module, the root's
//! frame, the root, and no labels.
#![allow(missing_docs)]

mod buckets;
mod canonical;
mod dictionary;
mod edges;
mod fact;
mod fingerprint;
mod frames;
mod front_coded;
mod import;
mod index;
mod listing;
mod node_index;
mod order;
mod path_cache;
mod seen;
mod site_index;
mod sites;
mod stored_tree;
mod strings;
mod unseen;

pub use dictionary::Dictionary;
pub use edges::Edge;
pub use fact::Fact;
pub(crate) use fingerprint::Fingerprint;
pub use fingerprint::TextFingerprint;
pub use frames::{FrameKey, Frames};
pub(crate) use front_coded::FrontCoded;
pub use listing::Listing;
pub(crate) use listing::RowSet;
pub use node_index::Call;
pub(crate) use order::by_group;
pub use path_cache::{CachedPath, PathCache};
pub(crate) use seen::BlockRows;
pub use seen::SeenIds;
pub(crate) use sites::Kind;
pub use sites::{Item, Site, Sites};
pub(crate) use stored_tree::{FrameColumns, StoredTree};
pub use strings::Strings;

use crate::mode::Shape;

/// How many hash table lookups are batched. Each is mostly a cache miss, and in a batch the misses
/// overlap.
pub const BATCH: usize = 64;

/// Asks the processor to load an entry into its cache. `at` may be out of bounds.
#[inline(always)]
#[cfg_attr(not(feature = "prefetch"), expect(unused_variables))]
pub(crate) fn prefetch<T>(table: &[T], at: usize) {
    #[cfg(feature = "prefetch")]
    prefetch_index::prefetch_index(table, at);
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            /// Its position in its table.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// An interned string.
    StrId,
    /// An interned executable or library. The default is none.
    ModuleId,
    /// An interned frame.
    FrameId,
    /// An interned call stack.
    StackId,
    /// An interned set of labels.
    LabelsId,
    /// What values are added to: a stack with its labels, a table's key or a site of coverage.
    RowId,
}

impl StrId {
    /// The empty string, which also stands for what is absent or unknown.
    pub const EMPTY: StrId = StrId(0);
}

impl StackId {
    /// The stack with no frames, from which the outermost functions are called.
    pub const ROOT: StackId = StackId(0);
}

impl LabelsId {
    /// The empty set.
    pub const NONE: LabelsId = LabelsId(0);
}

/// The id for the next entry of a table. Memory runs out long before the ids do.
#[inline]
fn next_id(len: usize) -> u32 {
    u32::try_from(len).expect("a table holds fewer than 2^32 entries")
}

/// An executable or library. Its addresses are kept only for frames without a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Module {
    pub path: StrId,
    pub build_id: StrId,
    pub start: u64,
    pub limit: u64,
    pub file_offset: u64,
}

/// A call stack: a frame on top of a shorter stack, which has a lower id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Node {
    pub parent: StackId,
    pub frame: FrameId,
}

/// A [`Label`](crate::Label) whose strings are interned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelKey {
    pub key: StrId,
    /// The value, or the unit of `number`.
    pub text: StrId,
    pub number: Option<i64>,
}

/// The rows of a profile, of which those of one shape are in use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rows {
    pub table: Vec<[StrId; 2]>,
    pub tree: Vec<(StackId, LabelsId)>,
    /// They are numbered after those of `tree`.
    pub edges: Vec<Edge>,
    pub coverage: Sites,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.table.len() + self.tree.len() + self.edges.len() + self.coverage.count()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The row's key, if it is an edge.
    #[inline]
    pub fn edge(&self, row: usize) -> Option<Edge> {
        self.edges.get(row.wrapping_sub(self.tree.len())).copied()
    }

    /// The labels of a row's samples. Only a call tree has any.
    pub fn labels(&self, row: usize) -> LabelsId {
        let of_stack = self.tree.get(row).map(|row| row.1);
        of_stack.or(self.edge(row).map(|edge| edge.labels)).unwrap_or_default()
    }
}

/// In a finished profile every table is sorted, the nodes in depth-first preorder, and holds
/// only what the rows refer to. Equal profiles therefore have equal keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keys {
    pub strings: Strings,
    pub modules: Vec<Module>,
    pub frames: Frames,
    pub nodes: Vec<Node>,
    pub label_sets: Vec<Box<[LabelKey]>>,
    pub rows: Rows,
}

impl Default for Keys {
    fn default() -> Keys {
        Keys {
            strings: Strings::default(),
            modules: vec![Module::default()],
            frames: Frames::default(),
            nodes: vec![Node::default()],
            label_sets: vec![Box::default()],
            rows: Rows::default(),
        }
    }
}

impl Keys {
    /// The frames of a stack, leaf first.
    pub fn frames_of(&self, mut node: StackId) -> impl Iterator<Item = FrameId> {
        std::iter::from_fn(move || {
            let Node { parent, frame } = self.nodes[node.index()];
            (std::mem::replace(&mut node, parent) != StackId::ROOT).then_some(frame)
        })
    }

    /// The name of a stack's top frame.
    #[inline]
    pub fn name_of(&self, node: StackId) -> StrId {
        self.frames.get(self.nodes[node.index()].frame).name
    }

    /// For each row of a call tree, the union of `mark` over its stack and that stack's callers.
    pub fn marks_of_stacks<T>(&self, mark: impl Fn(StackId) -> T) -> Vec<T>
    where
        T: Copy + Default + std::ops::BitOr<Output = T>,
    {
        let mut marks = vec![T::default()];
        for (node, id) in self.nodes[1..].iter().zip(1..) {
            marks.push(marks[node.parent.index()] | mark(StackId(id)));
        }
        self.rows.tree.iter().map(|(node, _)| marks[node.index()]).collect()
    }

    /// A row in a few words, for messages.
    pub(crate) fn describe(&self, shape: Shape, row: RowId) -> String {
        let parts = match shape {
            Shape::Table => self.rows.table[row.index()],
            Shape::Tree => match self.rows.edge(row.index()) {
                Some(edge) => [self.frames.get(edge.callee).name, StrId(0)],
                None => [self.name_of(self.rows.tree[row.index()].0), StrId(0)],
            },
            Shape::Coverage => [self.rows.coverage.get(row.index()).file, StrId(0)],
        };
        let texts = parts.map(|part| &self.strings[part]);
        match texts {
            ["", ""] => "the whole run".to_owned(),
            [only, ""] | ["", only] => format!("{only:?}"),
            [first, second] => format!("{first:?}, {second:?}"),
        }
    }
}

// Each `renumber` visits every id that its value holds, so it serves to mark ids as well.

impl Module {
    fn renumber(self, mut text: impl FnMut(StrId) -> StrId) -> Module {
        Module { path: text(self.path), build_id: text(self.build_id), ..self }
    }
}

impl Edge {
    fn renumber(
        self,
        mut frame: impl FnMut(FrameId) -> FrameId,
        labels: impl FnOnce(LabelsId) -> LabelsId,
    ) -> Edge {
        let (caller, callee) = (self.caller.map(&mut frame), frame(self.callee));
        Edge { caller, callee, labels: labels(self.labels) }
    }
}

impl LabelKey {
    fn renumber(self, mut text: impl FnMut(StrId) -> StrId) -> LabelKey {
        LabelKey { key: text(self.key), text: text(self.text), ..self }
    }
}
