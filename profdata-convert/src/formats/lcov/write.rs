//! Writes lcov 1's records, which lcov 2 reads too.

use std::borrow::Cow;
use std::io::{self, Write};

use profdata_core::limits::{ALWAYS_EXPORTED_LINES, MAX_EXPORTED_LINES_PER_SPAN};
use profdata_core::raw::printable;
use profdata_core::{FileCoverage, ProfileData};

use super::read::leading_number;
use crate::export::Losses;

const RESPELLED: &str = "the spelling of names with control characters or stray spaces or commas";

pub fn write(profile: &ProfileData, out: &mut dyn Write, losses: &mut Losses) -> io::Result<()> {
    check_span_lines(profile)?;
    losses.add_runs(profile);
    writeln!(out, "TN:")?;
    for file in profile.as_coverage().into_iter().flat_map(|coverage| coverage.files()) {
        add_span_losses(&file, losses);
        writeln!(out, "SF:{}", field(file.path(), losses))?;
        write_functions(&file, out, losses)?;
        write_branches(&file, out, losses)?;
        let (mut found, mut hit) = (0u64, 0u64);
        for (line, count) in file.lines() {
            writeln!(out, "DA:{line},{count}")?;
            (found, hit) = (found + 1, hit + u64::from(count > 0));
        }
        writeln!(out, "LF:{found}\nLH:{hit}\nend_of_record")?;
    }
    Ok(())
}

/// A format of whole lines spells out each line of a span, and one span can claim billions.
pub fn check_span_lines(profile: &ProfileData) -> io::Result<()> {
    let (mut spans, mut lines) = (0u64, 0u64);
    for file in profile.as_coverage().into_iter().flat_map(|coverage| coverage.files()) {
        // Spans come in order of their first lines, and may overlap.
        let mut next = 0;
        for (span, _) in file.spans().filter(|(span, _)| span.covers_lines()) {
            let first = u64::from(span.start().0);
            let end = (u64::from(span.end().0).max(first) + 1).max(next);
            (spans, lines, next) = (spans + 1, lines + (end - first.max(next)), end);
        }
    }
    if lines > ALWAYS_EXPORTED_LINES + MAX_EXPORTED_LINES_PER_SPAN * spans {
        let message = format!(
            "the spans cover {lines} lines, past the limit of {ALWAYS_EXPORTED_LINES} plus \
             {MAX_EXPORTED_LINES_PER_SPAN} for each span"
        );
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(())
}

/// Notes what a format of whole lines loses of a file's statements.
pub fn add_span_losses(file: &FileCoverage, losses: &mut Losses) {
    let has = |covering| file.spans().any(|(span, _)| span.covers_lines() == covering);
    losses.add_if(has(true), "the blocks of statements, which are written as their lines");
    losses.add_if(has(false), "statement coverage");
}

fn write_functions(
    file: &FileCoverage,
    out: &mut dyn Write,
    losses: &mut Losses,
) -> io::Result<()> {
    let mut functions = file.functions();
    if functions.is_empty() {
        return Ok(());
    }
    functions.sort_by_key(|function| function.line());
    let names = Vec::from_iter(functions.iter().map(|each| field(each.name(), losses)));
    for (function, name) in functions.iter().zip(&names) {
        // lcov 1 would take a last line for the name.
        losses.add_if(function.end_line().is_some(), "the last lines of functions");
        let line = function.line().unwrap_or(0);
        match leading_number(name.as_bytes()) {
            // Without a last line, the start of this name would be read as one.
            Some(_) => writeln!(out, "FN:{line},{},{name}", function.end_line().unwrap_or(line))?,
            None => writeln!(out, "FN:{line},{name}")?,
        }
    }
    for (function, name) in functions.iter().zip(&names) {
        writeln!(out, "FNDA:{},{name}", function.count())?;
    }
    let hit = functions.iter().filter(|function| function.count() > 0).count();
    writeln!(out, "FNF:{}\nFNH:{hit}", functions.len())
}

fn write_branches(file: &FileCoverage, out: &mut dyn Write, losses: &mut Losses) -> io::Result<()> {
    let mut branches = file.branches();
    if branches.is_empty() {
        return Ok(());
    }
    // Numbers by value and then text, which keeps its order because the sort is stable.
    let rank = |id: &str| id.parse::<u64>().unwrap_or(u64::MAX);
    branches
        .sort_by_key(|each| (each.line(), rank(each.block()), each.block(), rank(each.branch())));
    for each in &branches {
        losses.add_if(each.block().contains(','), RESPELLED);
        let block = field(each.block(), losses).replace(',', ";");
        // Text ids stay, though only lcov 2 reads them: numbered, they would no longer merge
        // with the producer's next run.
        let has_text = [each.block(), each.branch()].iter().any(|id| id.parse::<u64>().is_err());
        losses.add_if(has_text, "numbers for some branches, which therefore only lcov 2 shows");
        write!(out, "BRDA:{},{block},{},", each.line(), field(each.branch(), losses))?;
        match each.count() {
            Some(count) => writeln!(out, "{count}")?,
            None => writeln!(out, "-")?,
        }
    }
    let hit = branches.iter().filter(|each| each.count() > Some(0)).count();
    writeln!(out, "BRF:{}\nBRH:{hit}", branches.len())
}

/// A name that stays on its line.
fn field<'n>(name: &'n str, losses: &mut Losses) -> Cow<'n, str> {
    let text = match printable(name) {
        Cow::Borrowed(text) => Cow::Borrowed(text.trim_ascii_end()),
        Cow::Owned(text) => Cow::Owned(text.trim_ascii_end().to_owned()),
    };
    losses.add_if(text != name, RESPELLED);
    text
}
