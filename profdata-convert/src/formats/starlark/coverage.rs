//! One line for each statement that ran: `file:span`. There are no counts, so each counts as 1.

use std::io::{self, Read, Write};

use profdata_core::{Coverage, Span, printable};

use crate::export::Losses;
use crate::formats::coverage::Sites;
use crate::reader::{Fact, Fault, Item, Reading};
use crate::text::{Lines, head_lines, quote, whole_number};

pub fn recognises(head: &[u8]) -> bool {
    let lines: Vec<&[u8]> = head_lines(head).take(16).collect();
    // JSON that is cut inside a string may end in a place too.
    let is_json = matches!(head.trim_ascii_start(), [b'{' | b'[', ..]) && head.contains(&b'"');
    let spans = lines.iter().filter(|line| split(line).is_some()).count();
    !is_json && spans > 0 && spans * 2 >= lines.len()
}

/// The text before the last `separator`, and the number after it.
fn split_number(text: &[u8], separator: u8) -> Option<(&[u8], u32)> {
    let at = memchr::memrchr(separator, text)?;
    Some((&text[..at], whole_number(&text[at + 1..])?))
}

fn split_position(text: &[u8], separator: u8) -> Option<(&[u8], (u32, u32))> {
    let (rest, column) = split_number(text, b':')?;
    let (rest, line) = split_number(rest, separator)?;
    Some((rest, (line, column)))
}

/// A file's name may hold colons, so the span is read from the right.
pub fn split(line: &[u8]) -> Option<(&[u8], Span)> {
    let (rest, end_line, end_column) = match (split_position(line, b'-'), split_number(line, b'-'))
    {
        (Some((rest, (line, column))), _) => (rest, Some(line), Some(column)),
        (_, Some((rest, column))) => (rest, None, Some(column)),
        _ => (line, None, None),
    };
    let (file, start) = split_position(rest, b':')?;
    Some((file, Span::new(start, (end_line.unwrap_or(start.0), end_column.unwrap_or(start.1)))))
}

pub fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    Sites::read(reading, |sites| {
        let (mut lines, mut last_file) = (Lines::new(text), None);
        while let Some((number, line)) = lines.next_filled()? {
            let (file, span) = split(line.trim_ascii_start()).ok_or_else(|| {
                Fault::at_line(number, format!("{} is not like file.star:2:5-16", quote(line)))
            })?;
            let file = sites.string(file);
            if last_file.replace(file) != Some(file) {
                sites.add_fact(file, Fact::OnlyHits, 0, b"");
            }
            sites.add(file, Item::Span(span), 1);
        }
        Ok(())
    })
}

pub fn write(coverage: &Coverage, out: &mut dyn Write, losses: &mut Losses) -> io::Result<()> {
    let summary = coverage.summary();
    losses.add_if(summary.lines().found() > 0, "line coverage");
    losses.add_if(summary.functions().found() > 0, "function coverage");
    losses.add_if(summary.branches().found() > 0, "branch coverage");
    for file in coverage.files() {
        let path = printable(file.path());
        for (span, count) in file.spans() {
            losses.add_if(count == 0, "the statements that never ran");
            losses.add_if(count > 1, "how often each statement ran");
            losses.add_if(span.statements() != 1, "the number of statements in each span");
            if count > 0 {
                losses.add_if(path != file.path(), "the spelling of paths with control characters");
                writeln!(out, "{path}:{span}")?;
            }
        }
    }
    Ok(())
}
