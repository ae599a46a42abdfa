use std::io::{self, Write};

use profdata_core::raw::{Fact, Item};
use profdata_core::{FileCoverage, ProfileData, Span, printable};

use crate::export::Losses;
use crate::formats::coverage::add_fact_losses;

/// Where a block that stands for a whole line ends.
const LAST_COLUMN: u32 = 1000;

pub fn write(profile: &ProfileData, out: &mut dyn Write, losses: &mut Losses) -> io::Result<()> {
    let files = || profile.as_coverage().into_iter().flat_map(|coverage| coverage.files());
    losses.add_runs(profile);
    let is_set = |file: FileCoverage| file.facts(Fact::CounterMode).eq([(0, Fact::SET)]);
    writeln!(out, "mode: {}", if files().all(is_set) { Fact::SET } else { "count" })?;
    for file in files() {
        add_fact_losses(&file, false, losses);
        losses.add_if(!file.functions().is_empty(), "function coverage");
        losses.add_if(!file.branches().is_empty(), "branch coverage");
        let path = printable(file.path());
        losses.add_if(path != file.path(), "the spelling of paths with control characters");
        for (span, count) in blocks(&file, losses) {
            losses.add_if(!span.covers_lines(), "that a statement may run without all its lines");
            let ((line, column), (end_line, end_column)) = (span.start(), span.end());
            // Go reads a count as a signed number.
            losses.add_if(count > i64::MAX as u64, "counts past 2^63 - 1");
            let (statements, count) = (span.statements(), count.min(i64::MAX as u64));
            writeln!(out, "{path}:{line}.{column},{end_line}.{end_column} {statements} {count}")?;
        }
    }
    Ok(())
}

/// The file's spans, or if it has none, a block of one statement for each line.
fn blocks(file: &FileCoverage, losses: &mut Losses) -> Vec<(Span, u64)> {
    if file.spans().next().is_some() {
        let has_lines = file.stored().any(|(_, item)| matches!(item, Item::Line { .. }));
        losses.add_if(has_lines, "the lines of files that also have statements");
        return file.spans().collect();
    }
    let block = |line| Span::new((line, 1), (line, LAST_COLUMN)).covering_lines();
    let blocks = Vec::from_iter(file.lines().map(|(line, count)| (block(line), count)));
    losses.add_if(!blocks.is_empty(), "real blocks, so each line counts as one statement");
    blocks
}
