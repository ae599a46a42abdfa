//! The sections of a record's body, field for field as `schemas/format.md` specifies them.
//!
//! bincode cannot add a field or skip one, so these types never change: growth is a new section.
//! A number named after a table is an index into it. `L` is a [`List`](super::list::List).

use std::borrow::Cow;

use serde::{Deserialize, Serialize, Serializer};

pub const STRINGS: u32 = 1;
pub const METRICS: u32 = 2;
pub const TABLE: u32 = 3;
pub const FRAMES: u32 = 4;
pub const LABELS: u32 = 5;
pub const TREE: u32 = 6;
pub const RUN: u32 = 8;
pub const ESTIMATES: u32 = 10;
pub const EDGES: u32 = 11;
pub const LISTINGS: u32 = 12;
pub const DIRECTORY: u32 = 13;
pub const BLOCKS: u32 = 14;

/// serde reads borrowed bytes at once, but would write them one by one.
fn at_once<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

#[derive(Serialize, Deserialize)]
pub struct Section<'a> {
    pub tag: u32,
    /// Whether a reader that does not know the tag must refuse the record.
    pub required: bool,
    #[serde(serialize_with = "at_once")]
    pub payload: &'a [u8],
}

/// A list of numbers as byte planes, which decode with vector instructions and compress well.
#[derive(Serialize, Deserialize)]
pub struct Packed<'a> {
    pub width: u8,
    /// The lowest byte of each number, then the next byte of each, and so on up to `width`.
    #[serde(borrow, serialize_with = "at_once")]
    pub planes: Cow<'a, [u8]>,
    /// For each number that is wider: the gap to its position, and the rest of its bytes.
    pub patches: Vec<(u32, u64)>,
}

/// Byte strings, end to end.
#[derive(Serialize, Deserialize)]
pub struct Pieces<'a> {
    #[serde(borrow)]
    pub lengths: Packed<'a>,
    #[serde(borrow, serialize_with = "at_once")]
    pub bytes: Cow<'a, [u8]>,
}

/// Strings 1 and up, front-coded; string 0 is empty.
#[derive(Serialize, Deserialize)]
pub struct Strings<'a> {
    /// For each string, how many of its first bytes are those of the string before.
    #[serde(borrow, serialize_with = "at_once")]
    pub prefixes: Cow<'a, [u8]>,
    #[serde(borrow)]
    pub suffixes: Pieces<'a>,
}

#[derive(Serialize, Deserialize)]
pub struct Metrics<'a> {
    #[serde(borrow)]
    pub metrics: Vec<Metric<'a>>,
    #[serde(borrow)]
    pub ratios: Vec<Ratio<'a>>,
}

#[derive(Serialize, Deserialize)]
pub struct Metric<'a> {
    pub name: &'a str,
    pub base_unit: &'a str,
    pub scale: u8,
    pub rule: Rule,
    pub group: &'a str,
    pub rank: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Rule {
    Sum,
    Max,
    Min,
}

#[derive(Serialize, Deserialize)]
pub struct Ratio<'a> {
    pub name: &'a str,
    #[serde(borrow)]
    pub numerator: Vec<&'a str>,
    #[serde(borrow)]
    pub denominator: Vec<&'a str>,
    pub percent: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Table<L> {
    pub first_steps: L,
    pub second: L,
}

/// Modules 1 and up, and frames 1 and up as columns.
#[derive(Serialize, Deserialize)]
pub struct Frames<L> {
    pub modules: Vec<Module>,
    pub name_steps: L,
    pub system_name: L,
    pub file: L,
    pub start_line: L,
    /// The line minus the start line, in zigzag form.
    pub line_offset: L,
    pub column: L,
    pub module: L,
    pub address: L,
    pub flags: L,
}

#[derive(Serialize, Deserialize)]
pub struct Module {
    pub path: u32,
    pub build_id: u32,
    pub start: u64,
    pub limit: u64,
    pub file_offset: u64,
}

/// Label sets 1 and up.
#[derive(Serialize, Deserialize)]
pub struct Labels {
    pub sets: Vec<Vec<Label>>,
}

#[derive(Serialize, Deserialize)]
pub struct Label {
    pub key: u32,
    pub text: u32,
    pub number: Option<i64>,
}

/// A frame calls few others, however often it occurs. So the call graph is stored once, and each
/// node is only a small position among the callees of its parent's frame.
#[derive(Serialize, Deserialize)]
pub struct Tree<L> {
    /// For each frame.
    pub callee_counts: L,
    /// The callees of each frame in turn, ascending, as gaps.
    pub callee_gaps: L,
    /// For each node in preorder.
    pub child_counts: L,
    /// For each node but the root: its position among the callees, as a gap from its sibling's.
    pub position_gaps: L,
    /// For each node: its rows, less the one that a leaf must have.
    pub extra_rows: L,
    /// For each row.
    pub label_set: L,
}

/// With this, a reader that has seen a record's blocks before need not decompress them.
#[derive(Serialize, Deserialize)]
pub struct Directory<'a> {
    /// How many blocks each fingerprint stands for.
    pub blocks_each: u32,
    /// Of 16 bytes each.
    #[serde(borrow, serialize_with = "at_once")]
    pub fingerprints: Cow<'a, [u8]>,
    /// A bit for each branch of each block, lowest first.
    #[serde(borrow, serialize_with = "at_once")]
    pub evaluated: Cow<'a, [u8]>,
}

/// A block is a source file's piece of each field. It is the same in every run of a program.
#[derive(Serialize, Deserialize)]
pub struct Blocks<'a> {
    /// Each is the block's own strings, end to end.
    #[serde(borrow)]
    pub texts: Pieces<'a>,
    /// Each is the steps of the block's lines.
    #[serde(borrow)]
    pub lines: Pieces<'a>,
    /// Each is an [`Items`].
    #[serde(borrow)]
    pub items: Pieces<'a>,
}

/// The number `2n` stands for string `n` of the block, and `2n + 1` for that of the record.
#[derive(Default, Serialize, Deserialize)]
pub struct Items {
    /// Of the block's strings 1 and up.
    pub lengths: Vec<u32>,
    pub path: u32,
    pub functions: Vec<u32>,
    /// The name, the line and the last line of each.
    pub function_lines: Vec<(u32, u32, u32)>,
    pub branches: Branches,
    pub spans: Spans,
    pub facts: Facts,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Branches {
    pub line_steps: Vec<u32>,
    /// The block and the branch of each.
    pub ids: Vec<(u32, u32)>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Spans {
    pub line_steps: Vec<u32>,
    pub shapes: Vec<SpanShape>,
}

#[derive(Serialize, Deserialize)]
pub struct SpanShape {
    pub column: u32,
    pub end_line_offset: i64,
    pub end_column: u32,
    pub statements: u32,
    pub covers_lines: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Facts {
    pub line_steps: Vec<u32>,
    /// The kind and the text of each.
    pub contents: Vec<(u32, u32)>,
}

/// The record's runs whose stacks are estimated.
#[derive(Serialize, Deserialize)]
pub struct Estimates {
    pub run_gaps: Vec<u32>,
}

/// The rows after those of [`Tree`], as columns.
#[derive(Serialize, Deserialize)]
pub struct Edges<L> {
    /// The steps of the caller's frame plus 1, or of 0 for a function as a whole.
    pub caller_steps: L,
    pub callee: L,
    pub label_set: L,
}

/// The rows that runs of coverage have without a value.
#[derive(Default, Serialize, Deserialize)]
pub struct Listings {
    /// Each is, by turns, how many rows are passed over and how many are listed.
    pub listings: Vec<Vec<u32>>,
    /// For each run.
    pub listing: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Run<'a, L> {
    /// Present for a run of a pack.
    pub source: Option<&'a str>,
    #[serde(borrow)]
    pub metadata: Metadata<'a>,
    pub row_gaps: L,
    pub columns: Vec<Column<L>>,
}

#[derive(Serialize, Deserialize)]
pub struct Metadata<'a> {
    pub runs: u64,
    #[serde(borrow)]
    pub producers: Vec<&'a str>,
    #[serde(borrow)]
    pub labels: Vec<(&'a str, &'a str)>,
    pub default_metric: Option<&'a str>,
    pub start: Option<i64>,
    pub duration: Option<u64>,
    #[serde(borrow)]
    pub period: Option<Period<'a>>,
}

#[derive(Serialize, Deserialize)]
pub struct Period<'a> {
    pub value: i64,
    pub kind: &'a str,
    pub unit: &'a str,
}

/// Each value is `factor` times its entry. Sampled times are multiples of a period, so with that
/// factored out they equal the sample counts and compress very well.
#[derive(Serialize, Deserialize)]
pub struct Column<L> {
    pub metric: u32,
    pub factor: i64,
    /// In zigzag form.
    pub values: L,
}
