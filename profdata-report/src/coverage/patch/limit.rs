//! Cuts coverage down to the lines that a patch adds.

use profdata_core::build::{CoverageRun, Draft, Fact, Item};
use profdata_core::{Coverage, FileCoverage, FilterEffect, Mode, ProfileData, Span};

use super::{Added, Patch, Survey};
use crate::Error;
use crate::coverage::Shares;
use crate::coverage::lines::{Lines, size, touches, within};
use crate::quantity::counted;

/// The coverage of the lines that a [`Patch`] adds.
#[derive(Clone, Debug)]
pub struct PatchCoverage {
    /// A coverage profile that any report takes. It is empty if the added lines hold no code.
    pub profile: ProfileData,
    /// The source files that gain code and that no report lists. That code counts as missed.
    pub files_without_coverage: Vec<String>,
    /// What was left out.
    pub filters: Vec<FilterEffect>,
}

impl Patch {
    /// What counts of the added lines, for a report that has no way to be inconclusive. The notes
    /// say what does not.
    pub(crate) fn survey_or_refuse<'a>(
        &'a self,
        coverage: &'a Coverage,
    ) -> Result<(Survey<'a>, Vec<String>), Error> {
        let survey = self.survey(coverage);
        survey.refuse_ambiguity()?;
        if survey.is_empty() {
            return Err(self.unmatched(&Vec::from_iter(coverage.files()), Vec::new()));
        }
        let notes = survey.notes().chain(survey.unknown.iter().map(ToString::to_string)).collect();
        Ok((survey, notes))
    }

    /// Keeps, of the coverage among `profiles`, the added lines, their branches, the functions and
    /// statements that begin on them, and the blocks that hold them. `docs/coverage.md` says which
    /// lines count.
    ///
    /// # Errors
    ///
    /// [`Error::MissingMode`] if no profile is coverage, [`Error::PatchUnmatched`] if the patch
    /// changes no source, and [`Error::AmbiguousPath`] if one of its paths matches several files.
    pub fn limit<'a>(
        &self,
        profiles: impl IntoIterator<Item = &'a ProfileData>,
    ) -> Result<PatchCoverage, Error> {
        let found = profiles.into_iter().find_map(|it| Some((it.metadata(), it.as_coverage()?)));
        let (metadata, coverage) = found.ok_or(Error::MissingMode { mode: Mode::Coverage })?;
        let (survey, notes) = self.survey_or_refuse(coverage)?;
        let mut profile = survey.profile();
        *profile.metadata_mut() = metadata.clone();

        let lines =
            counted(survey.added.iter().map(|it| size(&it.change.added)).sum::<u64>(), "line");
        let files = counted(survey.added.len(), "source file");
        let notes = [format!("limited to the {lines} that the patch adds to {files}")]
            .into_iter()
            .chain(notes);
        let filters = notes.map(|note| FilterEffect::new(Mode::Coverage, note, (0, ""))).collect();
        Ok(PatchCoverage { profile, files_without_coverage: survey.unlisted(), filters })
    }
}

impl Survey<'_> {
    /// The coverage of what counts, with the patch's paths.
    pub(crate) fn profile(&self) -> ProfileData {
        build(&self.added)
    }
}

impl Added<'_> {
    pub(crate) fn profile(&self) -> ProfileData {
        build(std::slice::from_ref(self))
    }

    pub(crate) fn shares(&self) -> Shares {
        self.profile().as_coverage().map(Shares::total).unwrap_or_default()
    }
}

fn build(files: &[Added]) -> ProfileData {
    let mut draft = Draft::new(Mode::Coverage);
    let mut run = draft.run().into_coverage();
    for added in files {
        let mut items =
            added.file.map(|file| items(&file, &added.lines, &mut run)).unwrap_or_default();
        items.extend(added.inferred.iter().map(|&(line, count)| (Item::Line { line }, count)));
        if items.is_empty() {
            continue;
        }
        let id = run.file(added.path.as_bytes());
        run.add_fact(id, Fact::Namesakes, 0, b"");
        if added.file.is_some_and(|file| file.lists_only_hits()) {
            run.add_fact(id, Fact::OnlyHits, 0, b"");
        }
        items.into_iter().for_each(|(item, count)| _ = run.add(id, item, count));
    }
    drop(run);
    draft.build().expect("coverage counts saturate")
}

fn items(file: &FileCoverage, added: &Lines, run: &mut CoverageRun) -> Vec<(Item, u64)> {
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
    items
}
