use std::fmt;
use std::str::FromStr;

use crate::{Metric, Unit};

/// What a profile measures. Only profiles of one mode merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// Nothing was profiled.
    None = 0,
    /// Executions of each opcode, optionally by procedure.
    Bytecode = 1,
    /// Executions of each pair of adjacent opcodes.
    BytecodePairs = 2,
    /// Time and executions of each statement.
    Statement = 3,
    /// Time spent on checking the types of each function.
    Typecheck = 4,
    /// Self time, inclusive time and calls of each zone or function.
    TimeSummary = 5,
    /// Everything allocated, by function and value type.
    HeapSummaryAllocated = 6,
    /// What is still alive, by function and value type.
    HeapSummaryRetained = 7,
    /// A runtime's own counters and gauges.
    Counters = 8,
    /// Time by call stack.
    TimeFlame = 9,
    /// Everything allocated, by call stack.
    HeapFlameAllocated = 10,
    /// What is still alive, by call stack.
    HeapFlameRetained = 11,
    /// Any other measure by call stack.
    Stacks = 12,
    /// Executions of lines, functions, branches and statements, zeros included.
    Coverage = 13,
}

/// How a mode's rows are keyed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// By up to two texts.
    Table,
    /// By call stack and labels.
    Tree,
    /// By a place in a source file.
    Coverage,
}

/// What sets a mode apart. Merging, storing and reporting ask this, and name no mode.
struct Description {
    name: &'static str,
    shape: Shape,
    key_columns: &'static [&'static str],
    metrics_are_rows: bool,
}

impl Mode {
    /// Every mode, in the order in which files and reports list them.
    pub const ALL: &[Mode] = &[
        Mode::None,
        Mode::Bytecode,
        Mode::BytecodePairs,
        Mode::Statement,
        Mode::Typecheck,
        Mode::TimeSummary,
        Mode::HeapSummaryAllocated,
        Mode::HeapSummaryRetained,
        Mode::Counters,
        Mode::TimeFlame,
        Mode::HeapFlameAllocated,
        Mode::HeapFlameRetained,
        Mode::Stacks,
        Mode::Coverage,
    ];

    const fn description(self) -> Description {
        const fn table(name: &'static str, key_columns: &'static [&'static str]) -> Description {
            Description { name, shape: Shape::Table, key_columns, metrics_are_rows: false }
        }
        const fn tree(name: &'static str) -> Description {
            Description { shape: Shape::Tree, ..table(name, &[]) }
        }
        match self {
            Mode::None => table("none", &[]),
            Mode::Bytecode => table("bytecode", &["opcode", "procedure"]),
            Mode::BytecodePairs => table("bytecode-pairs", &["opcode", "next"]),
            Mode::Statement => table("statement", &["file", "span"]),
            Mode::Typecheck => table("typecheck", &["function"]),
            Mode::TimeSummary => table("time-summary", &["zone"]),
            Mode::HeapSummaryAllocated => table("heap-summary-allocated", &["function", "type"]),
            Mode::HeapSummaryRetained => table("heap-summary-retained", &["function", "type"]),
            Mode::Counters => Description { metrics_are_rows: true, ..table("counters", &[]) },
            Mode::TimeFlame => tree("time-flame"),
            Mode::HeapFlameAllocated => tree("heap-flame-allocated"),
            Mode::HeapFlameRetained => tree("heap-flame-retained"),
            Mode::Stacks => tree("stacks"),
            Mode::Coverage => Description { shape: Shape::Coverage, ..table("coverage", &[]) },
        }
    }

    /// The name used on the command line and in reports, such as `time-flame`.
    pub fn name(self) -> &'static str {
        self.description().name
    }

    /// The names of a table mode's key columns. Other modes have none.
    pub fn key_columns(self) -> &'static [&'static str] {
        self.description().key_columns
    }

    /// Whether the mode's rows are call stacks.
    pub fn is_call_tree(self) -> bool {
        self.shape() == Shape::Tree
    }

    /// Whether each metric is a thing of its own with one value, as a counter is. Runs may then
    /// differ in their metrics, a merge has all of them, and a report has a row for each.
    pub fn metrics_are_rows(self) -> bool {
        self.description().metrics_are_rows
    }

    #[doc(hidden)]
    pub fn shape(self) -> Shape {
        self.description().shape
    }

    #[doc(hidden)]
    pub fn is_heap_summary(self) -> bool {
        matches!(self, Mode::HeapSummaryAllocated | Mode::HeapSummaryRetained)
    }

    /// The metrics that a builder starts with, the default first.
    pub fn standard_metrics(self) -> Vec<Metric> {
        let count = |name| Metric::new(name, Unit::COUNT);
        let time = |name| Metric::new(name, Unit::NANOSECONDS);
        match self {
            Mode::None | Mode::Counters => vec![],
            Mode::Bytecode | Mode::BytecodePairs | Mode::Coverage => vec![count("count")],
            Mode::Statement => vec![time("time"), count("count")],
            Mode::Typecheck | Mode::TimeFlame => vec![time("time")],
            Mode::TimeSummary => vec![time("time"), time("inclusive_time"), count("count")],
            Mode::HeapSummaryAllocated
            | Mode::HeapSummaryRetained
            | Mode::HeapFlameAllocated
            | Mode::HeapFlameRetained => vec![Metric::new("space", Unit::BYTES), count("objects")],
            Mode::Stacks => vec![count("samples")],
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is not a [`Mode`]'s.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown mode {name:?}; the modes are {}", crate::text::list(Mode::ALL))]
pub struct UnknownMode {
    name: String,
}

impl FromStr for Mode {
    type Err = UnknownMode;

    fn from_str(name: &str) -> Result<Self, UnknownMode> {
        let found = Mode::ALL.iter().find(|mode| mode.name().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| UnknownMode { name: name.to_owned() })
    }
}
