//! Cuts coverage down to the lines that a patch adds.

use profdata_core::{
    Coverage, CoverageBuilder, FileCoverage, FilterEffect, Mode, ProfileData, Span,
};

use super::Patch;
use crate::Error;
use crate::coverage::among;
use crate::coverage::files::FileIndex;
use crate::coverage::lines::{Lines, size, touches, within};
use crate::filters::remark;
use crate::quantity::counted;

/// The coverage of the lines that a [`Patch`] adds.
#[derive(Clone, Debug)]
pub struct PatchCoverage {
    profile: ProfileData,
    unmeasured: Vec<String>,
    filters: Vec<FilterEffect>,
}

impl PatchCoverage {
    /// A coverage profile that any report takes. It is empty if the added lines hold no code.
    pub fn profile(&self) -> &ProfileData {
        &self.profile
    }

    /// The changed files that have no coverage, though their extension is that of a covered file.
    pub fn files_without_coverage(&self) -> &[String] {
        &self.unmeasured
    }

    /// What was left out, for a report's `filters`.
    pub fn filters(&self) -> &[FilterEffect] {
        &self.filters
    }
}

impl Patch {
    /// Keeps, of the coverage among `profiles`, the added lines, their branches, the functions and
    /// statements that begin on them, and the blocks that hold them.
    ///
    /// It is an error if no file of the patch has coverage, or if a path matches several.
    pub fn limit<'a>(
        &self,
        profiles: impl IntoIterator<Item = &'a ProfileData>,
    ) -> Result<PatchCoverage, Error> {
        let found = profiles.into_iter().find(|profile| profile.mode() == Mode::Coverage);
        let mut limited = self.limit_coverage(among(found)?)?;
        if let Some(whole) = found {
            *limited.profile.metadata_mut() = whole.metadata().clone();
        }
        Ok(limited)
    }

    fn limit_coverage(&self, coverage: &Coverage) -> Result<PatchCoverage, Error> {
        let index = FileIndex::new(coverage);
        let matched = self.match_some(&index)?;
        let (mut builder, mut files, mut lines) = (CoverageBuilder::new(), 0, 0);
        for (file, change) in index.files.iter().zip(&matched.changes) {
            let Some(change) = change else { continue };
            add(&mut builder, file, &change.added);
            (files, lines) = (files + 1, lines + size(&change.added));
        }
        let (files, lines) = (counted(files, "covered file"), counted(lines, "line"));
        let scope = format!("limited to the {lines} that the patch adds to {files}");
        let notes = [scope].into_iter().chain(matched.notes());
        let filters = notes.map(|note| remark(Mode::Coverage, note)).collect();
        Ok(PatchCoverage { profile: builder.build(), unmeasured: matched.unmeasured, filters })
    }
}

fn add(builder: &mut CoverageBuilder, file: &FileCoverage, added: &Lines) {
    let (path, is_added) = (file.path(), |line: u32| touches(added, line..=line));
    for (lines, count) in file.line_runs() {
        within(added, lines).flatten().for_each(|line| builder.add_line(path, line, count));
    }
    for function in file.functions() {
        if let Some(line) = function.line().filter(|&line| is_added(line)) {
            let lines = (line, function.end_line().unwrap_or(0));
            builder.add_function(path, function.name(), lines, function.count());
        }
    }
    for branch in file.branches().into_iter().filter(|branch| is_added(branch.line())) {
        builder.add_branch(path, branch.line(), (branch.block(), branch.branch()), branch.count());
    }
    for (span, count) in file.spans() {
        let first = span.start().0;
        let last = if span.covers_lines() { span.end().0.max(first) } else { first };
        if touches(added, first..=last) {
            // A block must not bring back its other lines.
            let bare = Span::new(span.start(), span.end()).with_statements(span.statements());
            builder.add_span(path, bare, count);
        }
    }
}
