//! What rows are about, as flat tables that refer to each other by index.
//!
//! Entry 0 of each table but the rows means "none": the empty string, no module, the root's
//! frame, the root, and no labels.
#![allow(missing_docs)]

mod canonical;
mod dictionary;
mod import;
mod index;
mod strings;

pub use dictionary::Dictionary;
pub use strings::Strings;

use std::hash::{Hash, Hasher};

use crate::mode::Shape;

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}
ids!(StrId, ModuleId, FrameId, NodeId, LabelsId, RowId);

impl NodeId {
    pub const ROOT: NodeId = NodeId(0);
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrameKey {
    pub name: StrId,
    /// The linker's name, if it differs from `name`.
    pub system_name: StrId,
    pub file: StrId,
    pub start_line: u32,
    pub line: u32,
    pub column: u32,
    pub module: ModuleId,
    pub address: u64,
    /// Inlined into its parent.
    pub inlined: bool,
    /// The type of the allocated values, as the leaf of a heap stack.
    pub value_type: bool,
}

/// Every location of every pprof file is hashed, so this takes the fields in wide words.
impl Hash for FrameKey {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        hasher.write_u64(pair(self.name.0, self.line));
        hasher.write_u64(pair(self.file.0, self.module.0));
        hasher.write_u64(pair(self.system_name.0, self.column));
        hasher.write_u64(self.address ^ pair(self.start_line, 0));
    }
}

/// A call stack: a frame on top of a shorter stack, which has a lower id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Node {
    pub parent: NodeId,
    pub frame: FrameId,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelKey {
    pub key: StrId,
    /// The value, or the unit of `number`.
    pub text: StrId,
    pub number: Option<i64>,
}

/// Something in a source file that coverage counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub file: StrId,
    pub item: Item,
}

/// What only some inputs know (where a function is, that a branch was never evaluated) is a row
/// of its own with a count of 0, so that merging stays a union of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Item {
    Line { line: u32 },
    Function { name: StrId },
    FunctionLines { name: StrId, line: u32, end_line: u32 },
    Branch { line: u32, block: StrId, branch: StrId, evaluated: bool },
    Span(crate::Span),
}

/// The rows of a profile, of which one list is in use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rows {
    pub table: Vec<[StrId; 2]>,
    pub tree: Vec<(NodeId, LabelsId)>,
    pub coverage: Vec<Site>,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.table.len() + self.tree.len() + self.coverage.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// In a finished profile every table is sorted, the nodes in depth-first preorder, and holds
/// only what the rows refer to. Equal profiles therefore have equal keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keys {
    pub strings: Strings,
    pub modules: Vec<Module>,
    pub frames: Vec<FrameKey>,
    pub nodes: Vec<Node>,
    pub label_sets: Vec<Box<[LabelKey]>>,
    pub rows: Rows,
}

impl Default for Keys {
    fn default() -> Keys {
        Keys {
            strings: Strings::default(),
            modules: vec![Module::default()],
            frames: vec![FrameKey::default()],
            nodes: vec![Node::default()],
            label_sets: vec![Box::default()],
            rows: Rows::default(),
        }
    }
}

impl Keys {
    /// The frames of a stack, leaf first.
    pub fn frames_of(&self, mut node: NodeId) -> impl Iterator<Item = FrameId> {
        std::iter::from_fn(move || {
            let Node { parent, frame } = self.nodes[node.index()];
            (std::mem::replace(&mut node, parent) != NodeId::ROOT).then_some(frame)
        })
    }

    /// The name of a stack's top frame.
    #[inline]
    pub fn name_of(&self, node: NodeId) -> StrId {
        self.frames[self.nodes[node.index()].frame.index()].name
    }

    /// A row in a few words, for messages.
    pub(crate) fn describe(&self, shape: Shape, row: RowId) -> String {
        let parts = match shape {
            Shape::Table => self.rows.table[row.index()],
            Shape::Tree => [self.name_of(self.rows.tree[row.index()].0), StrId(0)],
            Shape::Coverage => [self.rows.coverage[row.index()].file, StrId(0)],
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

impl FrameKey {
    fn renumber(self, mut text: impl FnMut(StrId) -> StrId, module: ModuleId) -> FrameKey {
        let (name, system_name, file) = (text(self.name), text(self.system_name), text(self.file));
        FrameKey { name, system_name, file, module, ..self }
    }
}

impl LabelKey {
    fn renumber(self, mut text: impl FnMut(StrId) -> StrId) -> LabelKey {
        LabelKey { key: text(self.key), text: text(self.text), ..self }
    }
}

impl Site {
    fn renumber(mut self, mut text: impl FnMut(StrId) -> StrId) -> Site {
        self.file = text(self.file);
        match &mut self.item {
            Item::Line { .. } | Item::Span(_) => {}
            Item::Function { name } | Item::FunctionLines { name, .. } => *name = text(*name),
            Item::Branch { block, branch, .. } => (*block, *branch) = (text(*block), text(*branch)),
        }
        self
    }
}
