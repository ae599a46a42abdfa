//! Writes lcov 1's records, which lcov 2 reads too.

use std::borrow::Cow;
use std::io::{self, Write};

use profdata_core::{FileCoverage, FunctionCount, ProfileData, printable};

use super::functions::written_name;
use super::read::last_line;
use crate::export::Losses;
use crate::formats::coverage::{add_fact_losses, add_span_losses, check_span_lines, stable_hash};

const RESPELLED: &str = "the spelling of names with control characters or stray spaces";
const INCONSISTENT: &str =
    "where nested functions end, so lcov 2.2 and later need --ignore-errors inconsistent";

pub fn write(profile: &ProfileData, out: &mut dyn Write, losses: &mut Losses) -> io::Result<()> {
    check_span_lines(profile)?;
    losses.add_runs(profile);
    writeln!(out, "TN:")?;
    for file in profile.as_coverage().into_iter().flat_map(|coverage| coverage.files()) {
        add_span_losses(&file, losses);
        add_fact_losses(&file, false, losses);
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

fn write_functions(
    file: &FileCoverage,
    out: &mut dyn Write,
    losses: &mut Losses,
) -> io::Result<()> {
    let functions = file.functions();
    if functions.is_empty() {
        return Ok(());
    }
    let stand_in =
        functions.iter().any(|it| it.line().is_none()).then(|| stand_in_line(file, &functions));
    let mut written = Vec::from_iter(functions.iter().enumerate().map(|(at, function)| {
        let name = written_name(function, at > 0 && functions[at - 1].name() == function.name());
        let line = function.line().or(stand_in.flatten()).unwrap_or(1);
        (line, field(&name, losses).into_owned(), function)
    }));
    written.sort_by_key(|each| each.0);
    // lcov 2.2 takes a function to reach the next one, and checks that it ran if its lines did.
    let (ran, ends) = (file.line_runs(), written.iter().skip(1).map(|it| it.0).chain([u32::MAX]));
    let ran = Vec::from_iter(ran.iter().filter(|run| run.1 > 0).map(|run| *run.0.start()));
    let has_run = |from: u32, to: u32| {
        ran.get(ran.partition_point(|&it| it < from)).is_some_and(|&it| it < to)
    };
    let mut uncalled = written.iter().zip(ends).filter(|(each, _)| each.2.count() == 0);
    losses.add_if(uncalled.any(|(each, end)| has_run(each.0, end)), INCONSISTENT);
    for (line, name, function) in &written {
        // lcov 1 would take a last line for the name.
        losses.add_if(function.end_line().is_some(), "the last lines of functions");
        match last_line(name.as_bytes()) {
            // Without a last line, the start of this name would be read as one.
            Some(_) => writeln!(out, "FN:{line},{},{name}", function.end_line().unwrap_or(*line))?,
            None => writeln!(out, "FN:{line},{name}")?,
        }
    }
    for (_, name, function) in &written {
        writeln!(out, "FNDA:{},{name}", function.count())?;
    }
    let hit = functions.iter().filter(|function| function.count() > 0).count();
    writeln!(out, "FNF:{}\nFNH:{hit}", functions.len())
}

/// The line to write for functions that have none. lcov 2 refuses line 0, and checks that a
/// function ran if and only if its lines did. It takes functions on one line for aliases.
fn stand_in_line(file: &FileCoverage, functions: &[FunctionCount]) -> Option<u32> {
    let (ran, runs) = (|| functions.iter().filter(|it| it.count() > 0), file.line_runs());
    let (function, line) = match ran().next() {
        Some(_) => (ran().find_map(FunctionCount::line), runs.iter().find(|run| run.1 > 0)),
        None => (functions.iter().find_map(FunctionCount::line), runs.last()),
    };
    function.or(line.map(|(lines, _)| *lines.start())).filter(|&line| line > 0)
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
        // lcov takes only a number for a block. A hash is the same in every export.
        let block = each.block().parse::<u64>().unwrap_or_else(|_| {
            losses.add_if(true, "the names of conditions, which are written as numbers");
            stable_hash(each.block().bytes().map(u32::from)) % 1_000_000_007
        });
        // Text ids stay, though only lcov 2 reads them: numbered, they would no longer merge
        // with the producer's next run.
        let has_text = each.branch().parse::<u64>().is_err();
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
