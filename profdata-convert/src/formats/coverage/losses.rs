//! What writers of coverage refuse, and what they lose.

use std::io;

use profdata_core::limits::{ALWAYS_EXPORTED_LINES, MAX_EXPORTED_LINES_PER_SPAN};
use profdata_core::{FileCoverage, ProfileData};

use crate::export::Losses;
use crate::reader::Fact;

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

/// Notes the facts about a file for which a format has no place.
pub fn add_fact_losses(file: &FileCoverage, keeps_roots: bool, losses: &mut Losses) {
    let has_roots = file.roots().any(|root| root != ".");
    losses.add_if(has_roots && !keeps_roots, "the folders to which the paths are relative");
    let has_version = file.facts(Fact::Version).any(|(_, text)| !text.starts_with(Fact::LISTED));
    losses.add_if(has_version, "what tells the versions of a source file apart");
    losses.add_if(file.has(Fact::Unreachable), "the branches that are unreachable");
    losses.add_if(file.lists_only_hits(), "that what never ran is not listed");
}
