//! Source files, with their coverage or their cost by line. `page/files.d.ts` has the same shapes.

mod costs;
mod coverage;
mod syntax;

use profdata_core::printable;
use serde::Serialize;

use super::data::{Budget, Names};
use crate::answers::{ModeDiff, Overview};
use crate::coverage::among;
use crate::coverage::patch::Survey;
use crate::rows::Groups;
use crate::sources::Sources;
use crate::{Checkout, Error};

const MOST_FILE_BYTES: u64 = 4 << 20;
const MOST_BYTES: u64 = 64 << 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Files {
    Coverage(coverage::Covered),
    Costs(Box<costs::Costs>),
}

#[derive(Default, Serialize)]
struct SourceFile {
    path: String,
    /// Stretches of lines, each with the number of its first.
    text: Vec<(u32, String)>,
    /// The kinds of the tokens of the first stretch, as `syntax.rs` spells them.
    syntax: String,
    /// Why the file was not read.
    missing: Option<String>,
    /// The commit that the text is from, unless it is the work tree's.
    commit: Option<String>,
    /// The lines that differ from those of the commit that it is compared with.
    edited: Vec<u32>,
}

impl SourceFile {
    fn new(path: &str, text: Result<Text, String>) -> SourceFile {
        let path = printable(path).into_owned();
        match text {
            Ok(Text { lines, commit, edited }) => {
                let text = Vec::from_iter((!lines.is_empty()).then(|| (1, stretch(&lines))));
                SourceFile { path, text, commit, edited, ..SourceFile::default() }
            }
            Err(reason) => SourceFile { path, missing: Some(reason), ..SourceFile::default() },
        }
    }
}

struct Text {
    lines: Vec<String>,
    commit: Option<String>,
    edited: Vec<u32>,
}

/// Joins lines, escaping control characters. Tabs are kept, since statement columns count each as
/// one.
fn stretch<'a>(lines: impl IntoIterator<Item = &'a String>) -> String {
    let line = |line: &String| Vec::from_iter(line.split('\t').map(printable)).join("\t");
    Vec::from_iter(lines.into_iter().map(line)).join("\n")
}

/// Source files, up to what a page can hold.
pub(super) struct Texts<'a> {
    sources: Sources<'a>,
    change: Option<(Survey<'a>, Vec<String>)>,
    /// The commits that are being compared. Text is then that of the second, if git has it.
    pub commits: Option<[String; 2]>,
    bytes: u64,
}

impl<'a> Texts<'a> {
    pub(super) fn new(overview: &'a Overview<'a>) -> Result<Texts<'a>, Error> {
        let change = overview
            .patch
            .as_ref()
            .map(|it| it.survey_or_refuse(among(overview.profiles.clone())?));
        let sources = Sources::new(&overview.sources, &overview.profiles)?;
        Ok(Texts { sources, change: change.transpose()?, commits: None, bytes: 0 })
    }

    pub(super) fn sources(&self) -> &Sources<'a> {
        &self.sources
    }

    /// Reads a file, unless the page would then hold more than `most` bytes of text.
    fn read(&mut self, path: &str, most: u64) -> Result<Text, String> {
        let budget = most.min(MOST_BYTES).saturating_sub(self.bytes);
        let text = self.sources.read(path, budget.min(MOST_FILE_BYTES))?;
        self.bytes += text.bytes;
        let in_git = self.commits.as_ref().and_then(|commits| {
            let checkout = Checkout::around(text.file.parent()?)?;
            let [base, head] = commits.each_ref().map(|it| checkout.text_in(it, &text.file));
            let head = head.filter(|it| it.len() as u64 <= MOST_FILE_BYTES)?;
            let edited = base.map(|base| edited_lines(&base, &head)).unwrap_or_default();
            let commit = Some(printable(&commits[1]).into_owned());
            Some(Text { lines: head.lines().map(str::to_owned).collect(), commit, edited })
        });
        Ok(in_git.unwrap_or(Text { lines: text.lines, commit: None, edited: Vec::new() }))
    }
}

/// The lines of `head` that `base` lacks.
fn edited_lines(base: &str, head: &str) -> Vec<u32> {
    let patch = diffy::DiffOptions::new().set_context_len(0).create_patch(base, head);
    patch.hunks().iter().flat_map(|hunk| hunk.new_range().range()).map(|it| it as u32).collect()
}

pub(super) fn of(groups: &Groups, texts: &mut Texts, names: &mut Names) -> Option<Files> {
    match groups.profile(0).as_coverage() {
        Some(all) => Some(Files::Coverage(coverage::of(all, texts))),
        None => costs::of(groups, texts, names).map(Box::new).map(Files::Costs),
    }
}

/// What changed line by line, or the head's coverage.
pub(super) fn of_diff(
    diff: &ModeDiff,
    budget: Budget,
    texts: &mut Texts,
    names: &mut Names,
) -> Option<Files> {
    match diff.sides.profiles[1].as_coverage() {
        // A history would hold all the files again for each of its changes.
        Some(all) => (budget == Budget::WHOLE).then(|| Files::Coverage(coverage::of(all, texts))),
        None => costs::of_diff(diff, budget, texts, names).map(Box::new).map(Files::Costs),
    }
}

pub(super) fn add_syntax<'a>(all: impl Iterator<Item = &'a mut Files>) {
    syntax::add(all.flat_map(|files| match files {
        Files::Coverage(covered) => {
            Vec::from_iter(covered.files.iter_mut().map(|it| &mut it.source))
        }
        Files::Costs(costs) => costs.sources.iter_mut().collect(),
    }));
}
