//! Cuts coverage down to the lines that a patch adds.

use profdata_core::build::{CoverageRun, Draft, Fact, Item};
use profdata_core::{FileCoverage, FilterEffect, Mode, ProfileData, Span};

use super::{FileChange, Patch};
use crate::Error;
use crate::coverage::Shares;
use crate::coverage::among;
use crate::coverage::files::FileIndex;
use crate::coverage::lines::{Lines, size, touches, within};
use crate::quantity::counted;

/// The coverage of the lines that a [`Patch`] adds.
#[derive(Clone, Debug)]
pub struct PatchCoverage {
    /// A coverage profile that any report takes. It is empty if the added lines hold no code.
    pub profile: ProfileData,
    /// The changed files that have no coverage, though their extension is that of a covered file.
    pub files_without_coverage: Vec<String>,
    /// What was left out.
    pub filters: Vec<FilterEffect>,
}

/// The covered files to which a patch adds lines.
pub(crate) struct ChangedFiles<'a> {
    /// Each whole, with the shares of its added lines.
    pub files: Vec<(FileCoverage<'a>, Shares, &'a FileChange)>,
    pub notes: Vec<String>,
}

impl Patch {
    /// Like [`Patch::limit`], for a report that shows the lines around the added ones too.
    pub(crate) fn changed_files<'a>(
        &'a self,
        profiles: &[&'a ProfileData],
    ) -> Result<ChangedFiles<'a>, Error> {
        let index = FileIndex::new(among(profiles.iter().copied())?);
        let matched = self.match_some(&index)?;
        let files = index.files.iter().zip(&matched.changes).filter_map(|(file, change)| {
            let change = change.filter(|change| !change.added.is_empty())?;
            let shares = build(&[(file, &change.added)]).as_coverage().map(Shares::total);
            Some((*file, shares.unwrap_or_default(), change))
        });
        Ok(ChangedFiles { files: files.collect(), notes: matched.notes().collect() })
    }

    /// Keeps, of the coverage among `profiles`, the added lines, their branches, the functions and
    /// statements that begin on them, and the blocks that hold them.
    ///
    /// # Errors
    ///
    /// [`Error::MissingMode`] if no profile is coverage, [`Error::PatchUnmatched`] if no file of
    /// the patch has coverage, and [`Error::AmbiguousPath`] if one of its paths matches several.
    pub fn limit<'a>(
        &self,
        profiles: impl IntoIterator<Item = &'a ProfileData>,
    ) -> Result<PatchCoverage, Error> {
        let found = profiles.into_iter().find_map(|it| Some((it.metadata(), it.as_coverage()?)));
        let (metadata, coverage) = found.ok_or(Error::MissingMode { mode: Mode::Coverage })?;
        let index = FileIndex::new(coverage);
        let matched = self.match_some(&index)?;
        let changed = index.files.iter().zip(&matched.changes);
        let changed = Vec::from_iter(changed.filter_map(|(file, it)| Some((file, &(*it)?.added))));
        let mut profile = build(&changed);
        *profile.metadata_mut() = metadata.clone();

        let lines = counted(changed.iter().map(|each| size(each.1)).sum::<u64>(), "line");
        let files = counted(changed.len(), "covered file");
        let scope = format!("limited to the {lines} that the patch adds to {files}");
        let notes = [scope].into_iter().chain(matched.notes());
        let filters = notes.map(|note| FilterEffect::new(Mode::Coverage, note, (0, ""))).collect();
        Ok(PatchCoverage { profile, files_without_coverage: matched.unmeasured, filters })
    }
}

fn build(changed: &[(&FileCoverage, &Lines)]) -> ProfileData {
    let mut draft = Draft::new(Mode::Coverage);
    let mut run = draft.run().into_coverage();
    changed.iter().zip(0..).for_each(|((file, added), number)| add(file, number, added, &mut run));
    drop(run);
    draft.build().expect("coverage counts saturate")
}

fn add(file: &FileCoverage, number: u64, added: &Lines, run: &mut CoverageRun) {
    let (mut items, is_added) = (Vec::new(), |line: u32| touches(added, line..=line));
    for (lines, count) in file.line_runs() {
        items.extend(within(added, lines).flatten().map(|line| (Item::Line { line }, count)));
    }
    for function in file.functions() {
        if let Some(line) = function.line().filter(|&line| is_added(line)) {
            let (name, end_line) =
                (run.string(function.name().as_bytes()), function.end_line().unwrap_or(0));
            items.push((Item::FunctionLines { name, line, end_line }, function.count()));
        }
    }
    for each in file.branches().into_iter().filter(|branch| is_added(branch.line())) {
        let [block, branch] = [each.block(), each.branch()].map(|id| run.string(id.as_bytes()));
        let (line, evaluated) = (each.line(), each.count().is_some());
        items.push((Item::Branch { line, block, branch, evaluated }, each.count().unwrap_or(0)));
    }
    for (span, count) in file.spans() {
        let first = span.start().0;
        let last = if span.covers_lines() { span.end().0.max(first) } else { first };
        if touches(added, first..=last) {
            // Rebuilt without `covers_lines`, which would bring back the block's other lines.
            let bare = Span::new(span.start(), span.end()).with_statements(span.statements());
            items.push((Item::Span(bare), count));
        }
    }
    if items.is_empty() {
        return;
    }

    let roots = Vec::from_iter(file.roots()).join("\n");
    let [roots, name] = [&roots, file.path()].map(|text| run.string(text.as_bytes()));
    let id = run.file_under(roots, name, number);
    run.add_fact(id, Fact::Namesakes, 0, b"");
    if file.lists_only_hits() {
        run.add_fact(id, Fact::OnlyHits, 0, b"");
    }
    items.into_iter().for_each(|(item, count)| _ = run.add(id, item, count));
}
