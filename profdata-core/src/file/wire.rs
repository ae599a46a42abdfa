//! The sections of a record's body, field for field as `schemas/format.md` specifies them.
//!
//! bincode cannot add a field or skip one, so these types never change: growth is a new section.
//! A `u32` named after a table is an index into it.

use serde::{Deserialize, Serialize};

pub const STRINGS: u32 = 1;
pub const METRICS: u32 = 2;
pub const TABLE: u32 = 3;
pub const FRAMES: u32 = 4;
pub const LABELS: u32 = 5;
pub const TREE: u32 = 6;
pub const COVERAGE: u32 = 7;
pub const RUN: u32 = 8;
pub const SOURCES: u32 = 9;
pub const ESTIMATES: u32 = 10;
pub const EDGES: u32 = 11;
pub const LISTINGS: u32 = 12;

pub const INLINED: u8 = 1;
pub const VALUE_TYPE: u8 = 2;

#[derive(Serialize, Deserialize)]
pub struct Section<'a> {
    pub tag: u32,
    /// Whether a reader that does not know the tag must refuse the record.
    pub required: bool,
    pub payload: &'a [u8],
}

/// Strings 1 and up; string 0 is empty.
#[derive(Serialize, Deserialize)]
pub struct Strings<'a> {
    pub lengths: Vec<u32>,
    pub text: &'a str,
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
pub struct Table {
    pub first_steps: Vec<u32>,
    pub second: Vec<u32>,
}

/// Modules 1 and up, and frames 1 and up as columns.
#[derive(Serialize, Deserialize)]
pub struct Frames {
    pub modules: Vec<Module>,
    pub name_steps: Vec<u32>,
    pub system_name: Vec<u32>,
    pub file: Vec<u32>,
    pub start_line: Vec<u32>,
    /// The line minus the start line.
    pub line_offset: Vec<i64>,
    pub column: Vec<u32>,
    pub module: Vec<u32>,
    pub address: Vec<u64>,
    pub flags: Vec<u8>,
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
pub struct Tree {
    /// For each frame.
    pub callee_counts: Vec<u32>,
    /// The callees of each frame in turn, ascending, as gaps.
    pub callee_gaps: Vec<u32>,
    /// For each node in preorder.
    pub child_counts: Vec<u32>,
    /// For each node but the root: its position among the callees, as a gap from its sibling's.
    pub position_gaps: Vec<u32>,
    /// For each node: its rows, less the one that a leaf must have.
    pub extra_rows: Vec<u32>,
    /// For each row.
    pub label_set: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Coverage {
    pub files: Vec<File>,
}

#[derive(Serialize, Deserialize)]
pub struct File {
    pub path: u32,
    pub items: Vec<Item>,
}

/// A line step is the change from the last line that an item of the same file gave.
#[derive(Serialize, Deserialize)]
pub enum Item {
    Line {
        line_step: i64,
    },
    Function {
        name: u32,
    },
    FunctionLines {
        name: u32,
        line: u32,
        end_line: u32,
    },
    Branch {
        line_step: i64,
        block: u32,
        branch: u32,
        evaluated: bool,
    },
    Span {
        line_step: i64,
        column: u32,
        end_line_offset: i64,
        end_column: u32,
        statements: u32,
        covers_lines: bool,
    },
}

/// Takes the place of [`Coverage`] for what that cannot hold.
#[derive(Serialize, Deserialize)]
pub struct Sources {
    pub files: Vec<Source>,
}

#[derive(Serialize, Deserialize)]
pub struct Source {
    pub file: File,
    pub facts: Vec<Fact>,
}

#[derive(Serialize, Deserialize)]
pub struct Fact {
    pub kind: u32,
    pub line: u32,
    pub text: u32,
}

/// The record's runs whose stacks are estimated.
#[derive(Serialize, Deserialize)]
pub struct Estimates {
    pub run_gaps: Vec<u32>,
}

/// The rows after those of [`Tree`], as columns.
#[derive(Serialize, Deserialize)]
pub struct Edges {
    /// The steps of the caller's frame plus 1, or of 0 for a function as a whole.
    pub caller_steps: Vec<u32>,
    pub callee: Vec<u32>,
    pub label_set: Vec<u32>,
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
pub struct Run<'a> {
    /// Present for a run of a pack.
    pub source: Option<&'a str>,
    #[serde(borrow)]
    pub metadata: Metadata<'a>,
    pub row_gaps: Vec<u32>,
    pub columns: Vec<Column>,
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
pub struct Column {
    pub metric: u32,
    pub factor: i64,
    pub values: Vec<i64>,
}
