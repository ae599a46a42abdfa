//! The things that coverage counts, and their totals.

use std::fmt;
use std::ops::AddAssign;

/// A stretch of source that runs as a whole. It displays as `2:5-4:1`, `2:5-9` or `2:5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) end_line: u32,
    pub(crate) end_column: u32,
    pub(crate) statements: u32,
    pub(crate) covers_lines: bool,
}

impl Span {
    /// Last columns above this only tell apart statements that begin alike and have no known end.
    #[doc(hidden)]
    pub const UNKNOWN_ENDS: u32 = 1 << 30;

    /// One statement, between two places given as line and column.
    pub fn new((line, column): (u32, u32), (end_line, end_column): (u32, u32)) -> Span {
        Span { line, column, end_line, end_column, statements: 1, covers_lines: false }
    }

    /// Sets the number of statements, for a block that holds several.
    #[must_use]
    pub fn with_statements(self, statements: u32) -> Span {
        Span { statements, ..self }
    }

    /// Says that when the span runs, all its lines do. That is untrue of an `if` with its body.
    #[must_use]
    pub fn covering_lines(self) -> Span {
        Span { covers_lines: true, ..self }
    }

    /// The line and column at which the span begins.
    pub fn start(&self) -> (u32, u32) {
        (self.line, self.column)
    }

    /// The line and column at which the span ends.
    pub fn end(&self) -> (u32, u32) {
        (self.end_line, self.end_column)
    }

    /// The number of statements.
    pub fn statements(&self) -> u32 {
        self.statements
    }

    /// Whether the span's count applies to its lines.
    pub fn covers_lines(&self) -> bool {
        self.covers_lines
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)?;
        if self.end_line != self.line {
            write!(f, "-{}:{}", self.end_line, self.end_column)
        } else if self.end_column != self.column {
            write!(f, "-{}", self.end_column)
        } else {
            Ok(())
        }
    }
}

/// How often a function was entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FunctionCount<'a> {
    pub(super) name: &'a str,
    pub(super) line: u32,
    pub(super) end_line: u32,
    pub(super) count: u64,
}

impl<'a> FunctionCount<'a> {
    /// The function's name.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Its first line.
    pub fn line(&self) -> Option<u32> {
        (self.line != 0).then_some(self.line)
    }

    /// Its last line.
    pub fn end_line(&self) -> Option<u32> {
        (self.end_line != 0).then_some(self.end_line)
    }

    /// The number of calls.
    pub fn count(&self) -> u64 {
        self.count
    }
}

/// How often a branch was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BranchCount<'a> {
    pub(super) line: u32,
    pub(super) block: &'a str,
    pub(super) branch: &'a str,
    pub(super) count: Option<u64>,
}

impl<'a> BranchCount<'a> {
    /// The line of the condition.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The id of the condition within its line.
    pub fn block(&self) -> &'a str {
        self.block
    }

    /// The id of the outcome within its condition.
    pub fn branch(&self) -> &'a str {
        self.branch
    }

    /// The count, or `None` if the condition was never evaluated.
    pub fn count(&self) -> Option<u64> {
        self.count
    }
}

/// How many things of one kind there are, and how many of them ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FoundAndHit {
    found: u64,
    hit: u64,
}

impl FoundAndHit {
    pub(super) fn of(sizes_and_counts: impl Iterator<Item = (u64, u64)>) -> FoundAndHit {
        let mut sum = FoundAndHit::default();
        for (size, count) in sizes_and_counts {
            sum += FoundAndHit { found: size, hit: if count > 0 { size } else { 0 } };
        }
        sum
    }

    /// How many there are.
    pub fn found(&self) -> u64 {
        self.found
    }

    /// How many ran at least once.
    pub fn hit(&self) -> u64 {
        self.hit
    }
}

impl AddAssign for FoundAndHit {
    fn add_assign(&mut self, other: FoundAndHit) {
        self.found += other.found;
        self.hit += other.hit;
    }
}

/// Found and hit, for each kind of thing that coverage counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CoverageSummary {
    pub(super) lines: FoundAndHit,
    pub(super) functions: FoundAndHit,
    pub(super) branches: FoundAndHit,
    pub(super) statements: FoundAndHit,
}

impl CoverageSummary {
    /// Lines.
    pub fn lines(&self) -> FoundAndHit {
        self.lines
    }

    /// Functions.
    pub fn functions(&self) -> FoundAndHit {
        self.functions
    }

    /// Branches.
    pub fn branches(&self) -> FoundAndHit {
        self.branches
    }

    /// Statements.
    pub fn statements(&self) -> FoundAndHit {
        self.statements
    }
}
