use std::path::PathBuf;

use profdata_core::{FilterEffect, Pack, ProfileData};

use super::{Check, Diff, History, Verdict};
use crate::coverage::patch::Patch;
use crate::rows::GroupBy;

const COMMIT: &str = "commit";
/// Past these limits, a history is computed only if the user asks for one.
const MOST_RUNS_UNASKED: usize = 5_000;
const MOST_VALUES_UNASKED: usize = 5_000_000;

/// Profiles as a whole, for a flame graph or a page: what `profdata render` draws. Its other forms
/// are those of [`Show`](super::Show).
#[derive(Clone, Debug, Default)]
pub struct Overview<'a> {
    pub profiles: Vec<&'a ProfileData>,
    /// The packs whose merges the profiles are, if their runs are known.
    pub packs: &'a [Pack],
    pub group_by: GroupBy,
    /// What was done to the profiles.
    pub filters: &'a [FilterEffect],
    /// The default for a page is made of the subject and the labels that all runs have.
    pub title: Option<String>,
    /// What was profiled, in a few words: a program, or the names of the inputs.
    pub subject: Option<String>,
    /// The folders in which the page finds source files. Nothing outside them is read.
    pub sources: Vec<PathBuf>,
    /// Limits coverage to the lines that this adds.
    pub patch: Option<Patch>,
    /// A history of the same packs and grouping, on which the page opens.
    pub history: Option<History>,
    /// How the profiles differ from a base. The page then shows that, in place of the profiles.
    pub diff: Option<&'a Diff<'a>>,
    /// The commits that the diff's sides were built from. The page then takes source text from git.
    pub commits: Option<[String; 2]>,
    /// A verdict on the profiles, on which the page opens.
    pub verdict: Option<&'a Verdict>,
}

impl<'a> Overview<'a> {
    /// An overview with one row for each function, and no source text.
    pub fn new(profiles: impl IntoIterator<Item = &'a ProfileData>) -> Overview<'a> {
        Overview { profiles: profiles.into_iter().collect(), ..Overview::default() }
    }

    /// The history over the label `commit`, if there is one and it can be searched in a moment.
    pub(crate) fn history_of_commits(&self) -> Option<History> {
        let runs = || self.packs.iter().flat_map(Pack::runs);
        let is_quick = runs().any(|run| run.metadata().label(COMMIT).is_some())
            && self.packs.iter().all(|pack| pack.runs().len() <= MOST_RUNS_UNASKED)
            && runs().flat_map(|run| run.cells(0)).nth(MOST_VALUES_UNASKED).is_none();
        let check = Check::new().group_by(self.group_by.clone());
        is_quick.then(|| check.history(self.packs, COMMIT).ok())?
    }
}
