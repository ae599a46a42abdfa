//! Coverage by file.

use std::cmp::Reverse;
use std::io::{self, Write};

use profdata_core::ProfileData;

use super::{Grid, TextReport};
use crate::coverage::share::Shares;
use crate::quantity::{counted, grouped};

pub fn write(report: &TextReport, profile: &ProfileData, out: &mut dyn Write) -> io::Result<()> {
    let Some(coverage) = profile.as_coverage() else { return Ok(()) };
    let mut files = Vec::from_iter(coverage.files().map(|it| (it.path(), Shares::of_file(&it))));
    let total: Shares = files.iter().map(|file| file.1).sum();
    writeln!(out, "{}", total.sentence())?;
    let kinds = total.kinds();
    let Some(&first) = kinds.first() else { return Ok(()) };

    files.sort_by_key(|(_, shares)| Reverse(shares.get(first).found - shares.get(first).hit));
    let headings = kinds.iter().flat_map(|kind| [kind.to_string(), "hit".to_owned()]);
    let mut grid = Grid::new(headings.collect(), "file");
    for (path, shares) in files.iter().take(report.limit()) {
        let shares = kinds.iter().map(|&kind| shares.get(kind));
        grid.push(shares.flat_map(|share| [share.fraction(), share.percent()]).collect(), path);
    }
    writeln!(out)?;
    grid.write(report.style, out)?;
    if report.limit() < files.len() {
        let (part, whole) = (grouped(report.limit()), counted(files.len(), "file"));
        writeln!(out, "showing the {part} of {whole} with the most missed {first}")?;
    }
    Ok(())
}
