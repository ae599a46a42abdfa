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

    /// The name used on the command line and in reports, such as `time-flame`.
    pub fn name(self) -> &'static str {
        match self {
            Mode::None => "none",
            Mode::Bytecode => "bytecode",
            Mode::BytecodePairs => "bytecode-pairs",
            Mode::Statement => "statement",
            Mode::Typecheck => "typecheck",
            Mode::TimeSummary => "time-summary",
            Mode::HeapSummaryAllocated => "heap-summary-allocated",
            Mode::HeapSummaryRetained => "heap-summary-retained",
            Mode::Counters => "counters",
            Mode::TimeFlame => "time-flame",
            Mode::HeapFlameAllocated => "heap-flame-allocated",
            Mode::HeapFlameRetained => "heap-flame-retained",
            Mode::Stacks => "stacks",
            Mode::Coverage => "coverage",
        }
    }

    /// The names of a table mode's key columns. Other modes have none.
    pub fn key_columns(self) -> &'static [&'static str] {
        match self {
            Mode::Bytecode => &["opcode", "procedure"],
            Mode::BytecodePairs => &["opcode", "next"],
            Mode::Statement => &["file", "span"],
            Mode::Typecheck => &["function"],
            Mode::TimeSummary => &["zone"],
            Mode::HeapSummaryAllocated | Mode::HeapSummaryRetained => &["function", "type"],
            _ => &[],
        }
    }

    #[doc(hidden)]
    pub fn shape(self) -> Shape {
        match self {
            Mode::TimeFlame | Mode::HeapFlameAllocated | Mode::HeapFlameRetained | Mode::Stacks => {
                Shape::Tree
            }
            Mode::Coverage => Shape::Coverage,
            _ => Shape::Table,
        }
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
#[error("unknown mode {name:?}; the modes are {}", crate::error::list(Mode::ALL))]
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
