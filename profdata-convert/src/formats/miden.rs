//! The Miden debugger's histogram: `operation share count` below a line with the total, once for
//! the whole program or once after each `procedure: NAME`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read, Write};

use profdata_core::{Mode, ProfileData, printable};

use crate::export::Losses;
use crate::format::{Codec, Writer};
use crate::reader::{Counted, Fault, Reader, Reading, StrId};
use crate::text::capture::{cut_short, lines_with, no_report, not_like};
use crate::text::{Lines, whole_number};

pub const CODEC: Codec = Codec {
    reader: Reader::text("miden", recognises, read),
    writer: Some(Writer { holds: |mode| mode == Mode::Bytecode, write }),
};

const TOTAL: &str = "total_cycles";
const TOTAL_EXAMPLE: &str = "total_cycles 100% 40";
const PROCEDURE: &str = "procedure: ";
const UNKNOWN_PROCEDURE: &str = "<unknown>";

fn recognises(head: &[u8]) -> bool {
    lines_with(head, TOTAL).any(|line| split_row(line).is_some_and(|row| row.0 == TOTAL.as_bytes()))
}

fn split_last_word(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = text.iter().rposition(u8::is_ascii_whitespace)?;
    Some((text[..at].trim_ascii(), &text[at + 1..]))
}

/// The name and the count. The share is derived, so only its shape matters.
fn split_row(line: &[u8]) -> Option<(&[u8], u64)> {
    let (rest, count) = split_last_word(line)?;
    let (name, share) = split_last_word(rest)?;
    let is_share = share.strip_suffix(b"%")?.iter().all(|byte| b"0123456789.,".contains(byte));
    is_share.then_some((name, whole_number(count)?))
}

struct Histogram {
    line: u64,
    /// Empty for the whole program.
    procedure: Counted<Vec<u8>>,
    total: u128,
    sum: u128,
    rows: Counted<Vec<(Counted<Vec<u8>>, u64)>>,
}

fn parse(text: &mut dyn Read) -> Result<Counted<Vec<Histogram>>, Fault> {
    let mut lines = Lines::new(text);
    let mut histograms = Counted::<Vec<Histogram>>::default();
    let (mut heading, mut is_open) = (None, false);
    while let Some((number, line)) = lines.next_filled()? {
        let line = line.trim_ascii_start();
        let open = histograms.last_mut().filter(|_| is_open);
        match (split_row(line), open) {
            (Some((name, total)), _) if name == TOTAL.as_bytes() => {
                let (line, procedure) = heading.take().unwrap_or((number, Counted::default()));
                let total = total.into();
                histograms.push(Histogram {
                    line,
                    procedure,
                    total,
                    sum: 0,
                    rows: Counted::default(),
                });
                is_open = true;
            }
            _ if heading.is_some() => return Err(not_like(number, line, TOTAL_EXAMPLE)),
            _ if line.starts_with(PROCEDURE.as_bytes()) => {
                heading = Some((number, line[PROCEDURE.len()..].to_vec().into()));
            }
            (Some((name, count)), Some(open)) => {
                open.sum += u128::from(count);
                open.rows.push((name.to_vec().into(), count));
            }
            (None, Some(open)) if open.sum < open.total => {
                return Err(not_like(number, line, "add 25.00% 10"));
            }
            _ if line.starts_with(b"total_cycles ") => {
                return Err(not_like(number, line, TOTAL_EXAMPLE));
            }
            _ => is_open = false,
        }
    }
    if let Some((line, _)) = heading {
        return Err(cut_short(line, TOTAL));
    }
    match histograms.iter().find(|each| each.sum != each.total) {
        Some(Histogram { line, sum, total, .. }) => {
            Err(Fault::at_line(*line, format!("the rows add up to {sum}, but {TOTAL} is {total}")))
        }
        None if histograms.is_empty() => Err(no_report(TOTAL_EXAMPLE)),
        None => Ok(histograms),
    }
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let (mut programs, procedures): (Vec<_>, Vec<_>) =
        parse(text)?.into_iter().partition(|each| each.procedure.is_empty());
    let cycles = |list: &[Histogram]| list.iter().map(|each| each.total).sum::<u128>();
    // With both instruments on, each cycle is in both reports.
    if cycles(&programs) == cycles(&procedures) {
        programs.clear();
    }
    let mut seen = HashSet::new();
    let all = || programs.iter().chain(&procedures);
    let is_mixed = !programs.is_empty() && !procedures.is_empty();
    let has_repeats = all().any(|each| !seen.insert(&each.procedure));
    if is_mixed || has_repeats {
        reading.warn("it holds the histograms of several executions, which are added");
    }

    let mut run = reading.run(Mode::Bytecode);
    let column = run.metric(&Mode::Bytecode.standard_metrics()[0]);
    for histogram in all() {
        for (name, count) in &*histogram.rows {
            let row = run.table_row(&**name, &*histogram.procedure);
            run.add(row, column, *count);
        }
    }
    Ok(())
}

/// An operation's name that cannot be taken for a total or a heading.
fn spell(name: &str) -> String {
    let name = printable(name.trim());
    let is_reserved = name.is_empty() || name == TOTAL || name.starts_with(PROCEDURE.trim_end());
    if is_reserved { format!("_{name}") } else { name.into_owned() }
}

/// The operations that ran, with their counts, under each procedure's heading.
fn gather(
    profile: &ProfileData,
    column: usize,
    losses: &mut Losses,
) -> BTreeMap<String, Vec<(String, i64)>> {
    const RESPELLED: &str = "the exact spelling of some names";
    let keys = &profile.raw().keys;
    let rows = profile.as_table().into_iter().flat_map(|table| table.rows());
    // Grouped by id first, so that a long procedure name is not compared for each of its rows.
    let mut by_id: BTreeMap<StrId, Vec<_>> = BTreeMap::new();
    for (row, &[operation, procedure]) in rows.zip(&keys.rows.table) {
        let count = row.values().nth(column).unwrap_or(0);
        losses.add_if(count == 0, "the opcodes that never ran");
        losses.add_if(count < 0, "the negative counts");
        if count > 0 {
            let name = spell(&keys.strings[operation]);
            losses.add_if(name != keys.strings[operation], RESPELLED);
            by_id.entry(procedure).or_default().push((name, count));
        }
    }
    let mut tables: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for (procedure, rows) in by_id {
        let name = &keys.strings[procedure];
        let spelled = printable(name.trim_end());
        losses.add_if(spelled != name, RESPELLED);
        let heading = if spelled.is_empty() { UNKNOWN_PROCEDURE } else { &spelled };
        tables.entry(heading.to_owned()).or_default().extend(rows);
    }
    tables
}

fn write(profile: &ProfileData, out: &mut dyn Write, losses: &mut Losses) -> io::Result<()> {
    let column = profile.metric_index("count").or(profile.default_metric_index()).unwrap_or(0);
    let metric = profile.metrics().get(column);
    losses.add_metrics(profile, |each| Some(each) == metric);
    losses.add_runs(profile);
    let is_count = metric.is_none_or(|each| *each == Mode::Bytecode.standard_metrics()[0]);
    losses.add_if(!is_count, "the name and unit of the metric");

    let by_procedure = profile.raw().keys.rows.table.iter().any(|key| key[1] != StrId::EMPTY);
    let mut tables = Vec::from_iter(gather(profile, column, losses));
    if tables.is_empty() {
        tables.push((UNKNOWN_PROCEDURE.to_owned(), vec![]));
    }
    let total = |rows: &[(String, i64)]| rows.iter().map(|row| i128::from(row.1)).sum::<i128>();
    tables.sort_by_cached_key(|(_, rows)| Reverse(total(rows)));
    for (procedure, mut rows) in tables {
        if by_procedure {
            writeln!(out, "{PROCEDURE}{procedure}")?;
        }
        let total = total(&rows);
        writeln!(out, "{TOTAL:<16} {:>7} {total}", "100%")?;
        rows.sort_by_key(|(_, count)| Reverse(*count));
        for (name, count) in rows {
            writeln!(out, "{name:<16} {:>6.2}% {count}", 100.0 * count as f64 / total as f64)?;
        }
    }
    Ok(())
}
