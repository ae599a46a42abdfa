use std::collections::{BTreeMap, BinaryHeap};
use std::fmt;
use std::ops::{AddAssign, RangeInclusive};

use super::Profile;
use crate::keys::{Item, Kind, Sites, Strings};

/// How often each line, function, branch and statement ran. Counts saturate at `u64::MAX`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage(pub(super) Profile);

impl Coverage {
    /// The source files, sorted by path.
    pub fn files(&self) -> impl Iterator<Item = FileCoverage<'_>> {
        let keys = &*self.0.keys;
        let counts = self.0.columns.first().map_or(&[][..], Vec::as_slice);
        keys.rows.coverage.by_file().map(move |rows| FileCoverage {
            strings: &keys.strings,
            sites: &keys.rows.coverage,
            first_row: rows.start,
            counts: &counts[rows],
        })
    }

    /// The figures of all files together.
    pub fn summary(&self) -> CoverageSummary {
        let mut all = CoverageSummary::default();
        for file in self.files().map(|file| file.summary()) {
            all.lines += file.lines;
            all.functions += file.functions;
            all.branches += file.branches;
            all.statements += file.statements;
        }
        all
    }
}

/// The coverage of one source file.
#[derive(Clone, Copy)]
pub struct FileCoverage<'a> {
    strings: &'a Strings,
    sites: &'a Sites,
    first_row: usize,
    counts: &'a [i64],
}

impl<'a> FileCoverage<'a> {
    /// The path, as the producer wrote it.
    pub fn path(&self) -> &'a str {
        &self.strings[self.sites.get(self.first_row).file]
    }

    fn items(&self, kind: Kind) -> impl Iterator<Item = (Item, u64)> + use<'a> {
        let FileCoverage { sites, first_row, counts, .. } = *self;
        let rows = sites.of_kind(first_row..first_row + counts.len(), kind);
        rows.map(move |row| (sites.get(row).item, counts[row - first_row].cast_unsigned()))
    }

    /// Each line with its count, in order. A line under spans that cover their lines takes the
    /// highest count among them, added to any count of its own.
    pub fn lines(&self) -> impl Iterator<Item = (u32, u64)> + use<> {
        let runs = self.line_runs().into_iter();
        runs.flat_map(|(lines, count)| lines.map(move |line| (line, count)))
    }

    /// Runs of lines with one count, so that a summary's cost does not depend on spans' lengths.
    #[doc(hidden)]
    pub fn line_runs(&self) -> Vec<(RangeInclusive<u32>, u64)> {
        let own = self.items(Kind::Line).filter_map(|(item, count)| match item {
            Item::Line { line } => Some((u64::from(line), count)),
            _ => None,
        });
        let mut own = own.peekable();
        let mut spans = self.spans().filter(|(span, _)| span.covers_lines).peekable();
        let mut open: BinaryHeap<(u64, u64)> = BinaryHeap::new();
        let mut runs = Vec::new();
        let mut line = 0u64;
        loop {
            while let Some((span, count)) = spans.next_if(|(span, _)| u64::from(span.line) <= line)
            {
                open.push((count, span.end_line.max(span.line).into()));
            }
            while open.peek().is_some_and(|&(_, last)| last < line) {
                open.pop();
            }
            let highest = open.peek().copied();
            let here = own.next_if(|&(at, _)| at == line).map(|(_, count)| count);
            let changes = [
                here.map(|_| line + 1),
                own.peek().map(|&(at, _)| at),
                spans.peek().map(|(span, _)| span.line.into()),
                highest.map(|(_, last)| last + 1),
            ];
            let Some(next) = changes.into_iter().flatten().min() else { return runs };
            let counts = here.into_iter().chain(highest.map(|(count, _)| count));
            if let Some(count) = counts.reduce(u64::saturating_add) {
                runs.push((line as u32..=(next - 1) as u32, count));
            }
            line = next;
        }
    }

    /// The functions, sorted by name. Where inputs disagree on a function's lines, the earliest
    /// are given.
    pub fn functions(&self) -> Vec<FunctionCount<'a>> {
        let mut functions = BTreeMap::new();
        for (item, count) in self.items(Kind::Function).chain(self.items(Kind::FunctionLines)) {
            let (name, line, end_line) = match item {
                Item::Function { name } => (name, 0, 0),
                Item::FunctionLines { name, line, end_line } => (name, line, end_line),
                _ => continue,
            };
            let new = FunctionCount { name: &self.strings[name], line, end_line, count: 0 };
            let function = functions.entry(name).or_insert(new);
            function.count = function.count.saturating_add(count);
            if function.line == 0 || (function.line == line && function.end_line == 0) {
                (function.line, function.end_line) = (line, end_line);
            }
        }
        functions.into_values().collect()
    }

    /// The branches, sorted by line and then by the text of their ids.
    pub fn branches(&self) -> Vec<BranchCount<'a>> {
        let mut branches: Vec<BranchCount> = Vec::new();
        for (item, count) in self.items(Kind::Branch) {
            let Item::Branch { line, block, branch, evaluated } = item else { continue };
            let (block, branch) = (&self.strings[block], &self.strings[branch]);
            // The row that says "never evaluated" sorts just before the one that overrules it.
            branches.pop_if(|last| (last.line, last.block, last.branch) == (line, block, branch));
            branches.push(BranchCount { line, block, branch, count: evaluated.then_some(count) });
        }
        branches
    }

    /// The statement spans with their counts, in order.
    pub fn spans(&self) -> impl Iterator<Item = (Span, u64)> + use<'a> {
        self.items(Kind::Span).filter_map(|(item, count)| match item {
            Item::Span(span) => Some((span, count)),
            _ => None,
        })
    }

    /// How much was found, and how much of it ran.
    pub fn summary(&self) -> CoverageSummary {
        let size = |lines: &RangeInclusive<u32>| u64::from(lines.end() - lines.start()) + 1;
        CoverageSummary {
            lines: FoundAndHit::of(self.line_runs().iter().map(|(lines, n)| (size(lines), *n))),
            functions: FoundAndHit::of(self.functions().iter().map(|each| (1, each.count))),
            branches: FoundAndHit::of(self.branches().iter().map(|b| (1, b.count.unwrap_or(0)))),
            statements: FoundAndHit::of(self.spans().map(|(span, n)| (span.statements.into(), n))),
        }
    }
}

impl fmt::Debug for FileCoverage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {:?}", self.path(), self.summary())
    }
}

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
    name: &'a str,
    line: u32,
    end_line: u32,
    count: u64,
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
    line: u32,
    block: &'a str,
    branch: &'a str,
    count: Option<u64>,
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
    fn of(sizes_and_counts: impl Iterator<Item = (u64, u64)>) -> FoundAndHit {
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
    lines: FoundAndHit,
    functions: FoundAndHit,
    branches: FoundAndHit,
    statements: FoundAndHit,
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
