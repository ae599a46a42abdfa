//! Numbers all that coverage counts, so that the runs of a pack can be compared.
#![allow(missing_docs)]

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use hashbrown::{HashMap, HashSet};

use super::resolve::is_numbered;
use super::{Coverage, FileCoverage};
use crate::Run;
use crate::keys::{Fact, Item, Kind, StrId};

const NO_POINT: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointKind {
    Line,
    Function,
    Branch,
    Statement,
}

/// Something that a run may reach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Point {
    /// The position in [`Coverage::files`].
    pub file: usize,
    pub kind: PointKind,
    /// All the lines of a block that covers them, and else the first; 0 if it is unknown.
    pub lines: RangeInclusive<u32>,
}

/// The points of a merge, and which of them each of its runs reached.
#[derive(Debug, Default)]
pub struct Points {
    all: Vec<Point>,
    by_row: Vec<u32>,
    /// A run with such a row took these named branches, except those that it missed.
    takes: HashMap<usize, Range<usize>>,
    misses: HashMap<usize, usize>,
}

impl Points {
    pub fn new(coverage: &Coverage) -> Points {
        let by_row = vec![NO_POINT; coverage.0.keys.rows.len()];
        let mut points = Points { by_row, ..Points::default() };
        for (position, file) in coverage.files().enumerate() {
            points.add_items(position, &file);
            points.add_named_branches(position, &file);
        }
        points
    }

    pub fn all(&self) -> &[Point] {
        &self.all
    }

    /// The points that a run of the pack reached, in order, each with its count.
    pub fn hit_by(&self, run: &Run) -> Vec<(usize, u64)> {
        let (mut hits, mut taken, mut missed) = (Vec::new(), Vec::new(), HashSet::new());
        for (row, count) in run.cells(0).filter(|cell| cell.1 != 0) {
            if self.by_row[row] != NO_POINT {
                hits.push((self.by_row[row] as usize, count.cast_unsigned()));
            }
            if !self.takes.is_empty() {
                taken.extend(self.takes.get(&row).cloned());
                missed.extend(self.misses.get(&row).copied());
            }
        }
        hits.extend(
            taken.into_iter().flatten().filter(|it| !missed.contains(it)).map(|it| (it, 1)),
        );
        hits.sort_by_key(|hit| hit.0);
        hits.dedup_by(|next, hit| {
            hit.1 = hit.1.saturating_add(if next.0 == hit.0 { next.1 } else { 0 });
            next.0 == hit.0
        });
        hits
    }

    fn add_items(&mut self, position: usize, file: &FileCoverage) {
        let reachable = HashSet::<Item>::from_iter(file.items(Kind::Branch).map(|row| row.0));
        let mut known = HashMap::new();
        for (row, mut item) in file.stored_with_facts() {
            let (kind, lines) = match item {
                Item::Line { line } | Item::Fact { line: line @ 1.., fact: Fact::Region, .. } => {
                    (PointKind::Line, line..=line)
                }
                Item::Function { .. } => (PointKind::Function, 0..=0),
                Item::FunctionLines { name, line, .. } => {
                    item = Item::FunctionLines { name, line, end_line: 0 };
                    (PointKind::Function, line..=line)
                }
                Item::Branch { line, evaluated: true, .. } if reachable.contains(&item) => {
                    (PointKind::Branch, line..=line)
                }
                Item::Span(span) if span.statements > 0 => {
                    let last = if span.covers_lines { span.end_line } else { 0 };
                    (PointKind::Statement, span.line..=last.max(span.line))
                }
                _ => continue,
            };
            self.by_row[row] = *known.entry(item).or_insert_with(|| {
                self.all.push(Point { file: position, kind, lines });
                self.all.len() as u32 - 1
            });
        }
    }

    /// A run names only the branches that it missed, and none if it took the last-numbered one.
    fn add_named_branches(&mut self, position: usize, file: &FileCoverage) {
        let mut lines: HashMap<u32, (Range<usize>, u32)> = HashMap::new();
        let mut targets = BTreeMap::new();
        for (item, _) in file.items(Kind::Fact) {
            if let Item::Fact { line, fact: Fact::MissedBranch, text: text @ StrId(1..) } = item {
                let new = self.all.len();
                self.all.push(Point {
                    file: position,
                    kind: PointKind::Branch,
                    lines: line..=line,
                });
                lines.entry(line).or_insert((new..new, 0)).0.end = new + 1;
                targets.insert((line, text), new);
            }
        }
        if targets.is_empty() {
            return;
        }
        let number = |item| match item {
            Item::Branch { line, branch, .. } if is_numbered(item, file.strings) => {
                Some((line, file.strings[branch].parse::<u32>().ok()?))
            }
            _ => None,
        };
        for (line, number) in file.items(Kind::Branch).filter_map(|row| number(row.0)) {
            lines.entry(line).and_modify(|(_, last)| *last = number.max(*last));
        }
        for (row, item) in file.stored_with_facts() {
            let taken = match item {
                Item::Fact { line, fact: Fact::MissedBranch, text: StrId(0) } => lines.get(&line),
                Item::Fact { line, fact: Fact::MissedBranch, text } => {
                    self.misses.extend(targets.get(&(line, text)).map(|&point| (row, point)));
                    None
                }
                _ => number(item).and_then(|(line, it)| lines.get(&line).filter(|all| all.1 == it)),
            };
            self.takes.extend(taken.map(|(points, _)| (row, points.clone())));
        }
    }
}
