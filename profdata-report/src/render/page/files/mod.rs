//! Source files, with their coverage or their cost by line. `page/files.d.ts` has the same shapes.

mod costs;
mod coverage;

use profdata_core::printable;
use serde::Serialize;

use super::data::Names;
use crate::Error;
use crate::answers::Overview;
use crate::coverage::among;
use crate::coverage::patch::Survey;
use crate::rows::Groups;
use crate::sources::Sources;

const MOST_FILE_BYTES: u64 = 4 << 20;
const MOST_BYTES: u64 = 64 << 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Files {
    Coverage(coverage::Covered),
    Costs(Box<costs::Costs>),
}

#[derive(Serialize)]
struct SourceFile {
    path: String,
    /// Stretches of lines, each with the number of its first.
    text: Vec<(u32, String)>,
    /// Why the file was not read.
    missing: Option<String>,
}

impl SourceFile {
    fn new(path: &str, lines: Result<Vec<String>, String>) -> SourceFile {
        let path = printable(path).into_owned();
        match lines {
            Ok(lines) if lines.is_empty() => SourceFile { path, text: vec![], missing: None },
            Ok(lines) => SourceFile { path, text: vec![(1, stretch(&lines))], missing: None },
            Err(reason) => SourceFile { path, text: vec![], missing: Some(reason) },
        }
    }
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
    bytes: u64,
}

impl<'a> Texts<'a> {
    pub(super) fn new(overview: &'a Overview<'a>) -> Result<Texts<'a>, Error> {
        let change = overview
            .patch
            .as_ref()
            .map(|it| it.survey_or_refuse(among(overview.profiles.clone())?));
        let sources = Sources::new(&overview.sources, &overview.profiles)?;
        Ok(Texts { sources, change: change.transpose()?, bytes: 0 })
    }

    /// Reads a file, unless the page would then hold more than `most` bytes of text.
    fn read(&mut self, path: &str, most: u64) -> Result<Vec<String>, String> {
        let budget = most.min(MOST_BYTES).saturating_sub(self.bytes);
        let text = self.sources.read(path, budget.min(MOST_FILE_BYTES))?;
        self.bytes += text.bytes;
        Ok(text.lines)
    }
}

pub(super) fn of(groups: &Groups, texts: &mut Texts, names: &mut Names) -> Option<Files> {
    match groups.profile(0).as_coverage() {
        Some(all) => Some(Files::Coverage(coverage::of(all, texts))),
        None => costs::of(groups, texts, names).map(Box::new).map(Files::Costs),
    }
}
