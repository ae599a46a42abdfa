use std::path::PathBuf;

use profdata_core::{FilterEffect, Pack, ProfileData};

use super::{Check, History};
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
    /// The default names the modes.
    pub title: Option<String>,
    /// The folders in which the page finds source files. Nothing outside them is read.
    pub sources: Vec<PathBuf>,
    /// Limits coverage to the lines that this adds.
    pub patch: Option<Patch>,
    /// A history of the same packs and grouping, on which the page opens.
    pub history: Option<History>,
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
