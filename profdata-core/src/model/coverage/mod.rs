//! Coverage as reports see it: by source file, with the facts about each applied.

mod branches;
mod checkouts;
mod doubts;
mod functions;
mod identity;
mod istanbul;
mod items;
mod locator;
mod paths;
mod points;
mod resolve;

use std::collections::{BTreeMap, BinaryHeap};
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

pub use items::{BranchCount, CoverageSummary, FoundAndHit, FunctionCount, Span};
pub use locator::{Located, Locator, Reported};
pub use paths::{SEPARATORS, is_absolute, split_tag, tagged, without_dots};
pub use points::{Point, PointKind, Points};
use resolve::{File, Resolved, missed_by_all, of_fact};

use super::Profile;
use crate::keys::{Fact, Item, Kind, Sites, Strings};

/// How often each line, function, branch and statement ran. Counts saturate at `u64::MAX`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage(pub(super) Profile, Arc<Resolved>);

impl Coverage {
    pub(super) fn new(profile: Profile) -> Coverage {
        let resolved = Resolved::new(&profile);
        Coverage(profile, resolved.into())
    }

    /// The source files, sorted by path.
    ///
    /// Paths that differ only in `.` and `..` segments are one file. So are two with
    /// [roots](FileCoverage::roots) if they have the same full path, or the same path and lines,
    /// and the files of one project that runs measured in different folders.
    pub fn files(&self) -> impl Iterator<Item = FileCoverage<'_>> {
        let Coverage(profile, resolved) = self;
        resolved.files.iter().map(move |file| {
            let (sites, counts, rows) = match &file.rows {
                Some(rows) => (&resolved.sites, &resolved.counts, rows),
                None => (&profile.keys.rows.coverage, &profile.columns[0], &file.identity.parts[0]),
            };
            let (strings, counts) = (&profile.keys.strings, &counts[rows.clone()]);
            FileCoverage { profile, file, strings, sites, first_row: rows.start, counts }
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
    profile: &'a Profile,
    file: &'a File,
    strings: &'a Strings,
    sites: &'a Sites,
    first_row: usize,
    counts: &'a [i64],
}

impl<'a> FileCoverage<'a> {
    /// The path as the producer wrote it, less any `.` and `..` segments. It begins with its root
    /// only if another file would have the same path.
    pub fn path(&self) -> &'a str {
        &self.file.path
    }

    /// The folders that the path may be relative to, as Cobertura's `<source>` gives them.
    pub fn roots(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let strings = self.strings;
        self.file.identity.roots.iter().flat_map(move |&text| strings[text].lines())
    }

    /// Whether the producer left out what never ran, so that the share that did is unknown.
    pub fn lists_only_hits(&self) -> bool {
        self.has(Fact::OnlyHits) && self.spans().all(|(_, count)| count > 0)
    }

    /// The line and the text of each fact of one kind.
    #[doc(hidden)]
    pub fn facts(&self, fact: Fact) -> impl Iterator<Item = (u32, &'a str)> + use<'a> {
        let strings = self.strings;
        of_fact(self.items(Kind::Fact), fact).map(move |(line, text, _)| (line, &strings[text]))
    }

    #[doc(hidden)]
    pub fn has(&self, fact: Fact) -> bool {
        self.facts(fact).next().is_some()
    }

    /// By line, the targets of the branches that no run took, where the runs named them.
    #[doc(hidden)]
    pub fn missed_targets(&self) -> BTreeMap<u32, Vec<&'a str>> {
        let missed = missed_by_all(of_fact(self.items(Kind::Fact), Fact::MissedBranch));
        let texts = |targets: Vec<_>| targets.into_iter().map(|it| &self.strings[it]).collect();
        missed.into_iter().map(|(line, targets)| (line, texts(targets))).collect()
    }

    /// The file's rows as the profile and its runs store them, less the facts.
    #[doc(hidden)]
    pub fn stored(&self) -> impl Iterator<Item = (usize, Item)> + use<'a> {
        self.stored_with_facts().filter(|(_, item)| item.kind() != Kind::Fact)
    }

    fn stored_with_facts(&self) -> impl Iterator<Item = (usize, Item)> + use<'a> {
        let sites = &self.profile.keys.rows.coverage;
        self.file.identity.parts.iter().cloned().flatten().map(|row| (row, sites.get(row).item))
    }

    /// The sum of the file's stored counts.
    #[doc(hidden)]
    pub fn executions(&self) -> u128 {
        self.stored().map(|(row, _)| u128::from(self.profile.columns[0][row].cast_unsigned())).sum()
    }

    fn items(&self, kind: Kind) -> impl Iterator<Item = (Item, u64)> + use<'a> {
        let FileCoverage { sites, first_row, counts, .. } = *self;
        let rows = sites.of_kind(first_row..first_row + counts.len(), kind);
        rows.map(move |row| (sites.get(row).item, counts[row - first_row].cast_unsigned()))
    }

    /// Each line with its count, in order. A line under spans that cover their lines takes the
    /// highest count among them, added to any count of its own. A span with no statements has no
    /// lines.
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
        let blocks = self.spans().filter(|(span, _)| span.covers_lines && span.statements > 0);
        let mut spans = blocks.peekable();
        if spans.peek().is_none() {
            return own.map(|(line, count)| (line as u32..=line as u32, count)).collect();
        }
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
