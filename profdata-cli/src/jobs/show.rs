//! The requests about one profile.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use profdata_core::{Mode, ProfileData, list};
use profdata_report::{self as report, FLAME_RESOLUTION, Overview, Patch, ShownMetric, SortBy};
use serde::Deserialize;

use super::page::overview;
use super::{Answer, Grouping, Inputs, Load, Result, Side, percentage};

/// With more inputs than this, keeping each run for the page's chart would take too much memory.
const MOST_CHARTED_INPUTS: usize = 5_000;

/// The rows of a profile, or another view of it.
#[derive(clap::Args, Default, Deserialize)]
#[group(skip)]
#[serde(default, deny_unknown_fields)]
pub struct Show {
    /// Put the largest self values first, or the largest with all that they call
    #[arg(long, value_name = "VALUE", default_value = "self", conflicts_with = "view")]
    #[arg(value_parser = PossibleValuesParser::new(["self", "inclusive"]).map(sort_by))]
    sort: SortBy,

    /// Show the call tree from its roots down
    #[arg(long, group = "view", conflicts_with_all = ["top", "patch"])]
    tree: bool,

    /// Leave frames under this share of the total out of the tree
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value = "1%", requires = "tree")]
    floor: f64,

    /// Show the callers and callees of the functions that match
    #[arg(long, value_name = "REGEX", group = "view", conflicts_with = "patch")]
    calls: Option<String>,

    /// Show the source of the functions (for statements, the files) that match, with cost by line
    #[arg(long, value_name = "REGEX", group = "view", conflicts_with_all = ["group_by", "patch"])]
    list: Option<String>,

    /// Find source files under this folder, which also names the checkout; may be repeated
    #[arg(long, value_name = "DIR")]
    pub(super) source: Vec<PathBuf>,

    /// List the lines that coverage missed, and the branches that were partly taken
    #[arg(long, group = "view", conflicts_with = "group_by")]
    missed: bool,

    /// List the runs, with their sources, labels and totals
    #[arg(long, group = "view", conflicts_with_all = ["group_by", "patch"])]
    pub(crate) runs: bool,

    /// List the labels of runs and samples, with what each value weighs
    #[arg(long, group = "view", conflicts_with_all = ["group_by", "patch"])]
    labels: bool,

    #[command(flatten)]
    group_by: Grouping,
}

fn sort_by(name: String) -> SortBy {
    if name == "self" { SortBy::Own } else { SortBy::Inclusive }
}

impl Show {
    pub(super) fn lists_runs(&self) -> bool {
        self.runs || self.labels
    }

    pub(super) fn answer<'a>(&self, side: &'a Side) -> Result<Answer<'a>> {
        let (profiles, by) = (side.profiles(), self.group_by.by());
        let viewed = self.profile_to_view(&profiles);
        let add_notes = |shown: &mut ShownMetric| {
            shown.notes.extend(side.filter_notes());
            if let modes @ [_, _, ..] = &Vec::from_iter(profiles.iter().map(|it| it.mode()))[..] {
                shown.notes.push(format!("--mode picks among {}", list(modes)));
            }
        };
        Ok(if self.labels {
            Box::new(report::LabelList::new(&side.packs, &side.filters))
        } else if self.runs {
            Box::new(report::RunList::new(&side.packs, &side.filters))
        } else if self.missed {
            let mut missed = report::Missed::new(profiles)?;
            missed.notes.extend(side.filter_notes());
            Box::new(missed)
        } else if self.tree {
            let mut tree = report::Tree::new(viewed, &by, self.floor)?;
            add_notes(&mut tree.shown);
            Box::new(tree)
        } else if let Some(pattern) = &self.calls {
            let mut calls = report::Calls::new(viewed, pattern, &by)?;
            add_notes(&mut calls.shown);
            Box::new(calls)
        } else if let Some(pattern) = &self.list {
            let here = [PathBuf::from(".")];
            let folders = if self.source.is_empty() { &here[..] } else { &self.source };
            let mut listing = report::Listing::new(viewed, pattern, folders)?;
            add_notes(&mut listing.shown);
            if listing.functions.iter().all(|file| file.source.is_none()) {
                let hint = "no source file was found; --source names the folders to look in";
                listing.shown.notes.push(hint.to_owned());
            }
            Box::new(listing)
        } else {
            Box::new(report::Show::new(profiles, &by, self.sort, &side.filters)?)
        })
    }

    /// The profile that suits the view best: statements for a listing, then `time-flame`, then any
    /// call tree.
    fn profile_to_view<'a>(&self, profiles: &[&'a ProfileData]) -> &'a ProfileData {
        let rank = |profile: &&ProfileData| match profile.mode() {
            Mode::Statement if self.list.is_some() => 0,
            Mode::TimeFlame => 1,
            mode if mode.is_call_tree() => 2,
            _ => 3,
        };
        profiles.iter().copied().min_by_key(rank).expect("a load gives at least one profile")
    }
}

/// Profiles as a whole, to be drawn.
#[derive(clap::Args, Default, Deserialize)]
#[group(skip)]
#[serde(default, deny_unknown_fields)]
pub struct Render {
    /// Put the source files under this folder in the page, beside their counts; may be repeated
    #[arg(long, value_name = "DIR")]
    pub(super) source: Vec<PathBuf>,

    /// Show the runs as a history over the values of this label [default: commit, if it is quick]
    #[arg(long, value_name = "KEY", requires = "html", conflicts_with = "patch")]
    by: Option<String>,

    /// The title of the flame graph or the page
    #[arg(long, value_name = "TEXT")]
    pub(crate) title: Option<String>,

    #[command(flatten)]
    group_by: Grouping,

    #[arg(skip)]
    #[serde(skip)]
    pub(crate) scope: Scope,
}

/// How much of its inputs a [`Render`] keeps.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Scope {
    /// The frames that are wide enough to draw.
    WideFrames,
    /// The whole merge.
    #[default]
    Merge,
    /// Each run too.
    Runs,
    /// Each run, and profiles that do not merge, side by side.
    RunsOfAllKinds,
}

impl Render {
    pub(super) fn load(&self, inputs: Inputs, load: Load) -> Result<Side> {
        let mut loader = inputs.options.loader()?.keep_apart(self.scope == Scope::RunsOfAllKinds);
        if self.scope == Scope::WideFrames && self.group_by.group_by.is_none() {
            loader = loader.resolution(FLAME_RESOLUTION);
        }
        let keeps_runs = matches!(self.scope, Scope::Runs | Scope::RunsOfAllKinds)
            && inputs.patch.is_none()
            && (self.by.is_some() || inputs.head.len() <= MOST_CHARTED_INPUTS);
        load(loader, inputs.head, keeps_runs)
    }

    pub(super) fn answer<'a>(&self, side: &'a Side, patch: Option<&Patch>) -> Result<Answer<'a>> {
        let check = report::Check::new().group_by(self.group_by.by());
        Ok(Box::new(Overview {
            title: self.title.clone(),
            patch: patch.cloned(),
            history: self.by.as_ref().map(|key| check.history(&side.packs, key)).transpose()?,
            ..overview(None, side, self.group_by.by(), &self.source)
        }))
    }
}
