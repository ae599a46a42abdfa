//! Coverage by file.

use std::cmp::Reverse;
use std::io::{self, Write};

use profdata_core::{FoundAndHit, ProfileData};

use super::{Grid, TextReport};
use crate::quantity::{counted, grouped};
use crate::rows::coverage_kinds;

/// Rounded down, so that only complete coverage shows as 100%.
pub fn covered(kind: FoundAndHit) -> String {
    match (u128::from(kind.hit()) * 1000).checked_div(kind.found().into()) {
        Some(tenths) => format!("{}.{}%", tenths / 10, tenths % 10),
        None => "-".to_owned(),
    }
}

pub fn fraction(kind: FoundAndHit) -> String {
    format!("{}/{}", grouped(kind.hit()), grouped(kind.found()))
}

pub fn write(report: &TextReport, profile: &ProfileData, out: &mut dyn Write) -> io::Result<()> {
    let Some(coverage) = profile.as_coverage() else { return Ok(()) };
    let all = coverage_kinds(&coverage.summary());
    let present: Vec<usize> = (0..all.len()).filter(|&kind| all[kind].1.found() > 0).collect();
    if present.is_empty() {
        return writeln!(out, "total: nothing was found");
    }
    let totals = present.iter().map(|&kind| all[kind]);
    let totals =
        totals.map(|(name, kind)| format!("{name} {} ({})", covered(kind), fraction(kind)));
    writeln!(out, "total: {}\n", Vec::from_iter(totals).join(", "))?;

    let files = coverage.files().map(|file| (file.path(), coverage_kinds(&file.summary())));
    let mut files = Vec::from_iter(files);
    files
        .sort_by_key(|(_, kinds)| Reverse(kinds[present[0]].1.found() - kinds[present[0]].1.hit()));
    let headings = present.iter().flat_map(|&kind| [all[kind].0.to_owned(), "hit".to_owned()]);
    let mut grid = Grid::new(headings.collect(), "file");
    for (path, kinds) in files.iter().take(report.limit()) {
        let figures =
            present.iter().flat_map(|&kind| [fraction(kinds[kind].1), covered(kinds[kind].1)]);
        grid.push(figures.collect(), path);
    }
    grid.write(report.style, out)?;
    if report.limit() < files.len() {
        let (part, whole) = (grouped(report.limit()), counted(files.len(), "file"));
        writeln!(out, "showing the {part} of {whole} with the most missed {}", all[present[0]].0)?;
    }
    Ok(())
}
