//! The questions that the command and Python ask: a [`Request`] loads its inputs, and then gives
//! its answer. It cannot see in which form that is written.

mod compare;
mod page;
mod runs;
mod show;

use std::path::PathBuf;

use anyhow::bail;
pub use anyhow::{Error, Result};
pub use compare::{Check, Diff, History};
pub(crate) use compare::{RunChecks, SideLabels};
use profdata_convert::{KeepOfRuns, Loader, Notes, Options, Source};
use profdata_core::{FilterEffect, Pack, ProfileData};
use profdata_report::{Checkout, CoverageKind, GroupBy, Patch, Report, describe_filter};
pub use runs::{Blame, Select};
use serde::Deserialize;
pub use show::{Render, Scope, Show};

/// One question, from flags or from JSON.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "each is the command of its name")]
pub enum Request {
    Show(Show),
    Render(Render),
    Diff(Diff),
    Check(Check),
    History(History),
    Blame(Blame),
    Select(Select),
}

/// What a request is about.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// What to compare with.
    pub base: Option<&'a [Source]>,
    /// The only inputs, or the head of a comparison.
    pub head: &'a [Source],
    /// How to read them.
    pub options: &'a Options,
    /// A change to the source.
    pub patch: Option<&'a Patch>,
}

/// The inputs of one side once they are read: their merges, or their runs.
#[derive(Clone, Default)]
pub struct Side {
    /// One for each mode, unless there are packs.
    pub merged: Vec<ProfileData>,
    packs: Vec<Pack>,
    /// What the options did to them.
    pub filters: Vec<FilterEffect>,
    /// The checkout that named their files.
    checkout: Option<Checkout>,
    /// What a page calls them.
    pub(crate) subject: Option<String>,
}

/// The base, if there is one, and the head.
pub type Sides = (Option<Side>, Side);

/// Calls [`Side::load`] for a request, and tells the user of its progress and its notes.
pub type Load<'a> = &'a mut dyn FnMut(Loader, &[Source], bool) -> Result<Side>;

type Answer<'a> = Box<dyn Report + 'a>;

impl Side {
    /// Reads the sources, and tells `heed` what was skipped or doubtful.
    pub fn load(
        loader: Loader,
        sources: &[Source],
        keeps_runs: bool,
        heed: impl FnOnce(&Notes),
    ) -> Result<Side> {
        let filters = |notes: &Notes| {
            heed(notes);
            notes.filters().to_vec()
        };
        let side = if keeps_runs {
            let loaded = loader.load_packs(sources)?;
            Side { filters: filters(loaded.notes()), packs: loaded.into_packs(), ..Side::default() }
        } else {
            let loaded = loader.load(sources)?;
            Side::new(filters(loaded.notes()), loaded.into_profiles())
        };
        Ok(Side { subject: page::subject(sources), ..side })
    }

    /// A side that is in memory.
    pub fn new(filters: Vec<FilterEffect>, merged: Vec<ProfileData>) -> Side {
        Side { merged, filters, ..Side::default() }
    }

    /// The coverage of the lines that a patch adds.
    pub fn limited_to(&self, patch: &Patch) -> Result<Side> {
        let limited = self.placed(patch).limit(self.profiles())?;
        Ok(Side::new([&self.filters[..], &limited.filters].concat(), vec![limited.profile]))
    }

    fn placed(&self, patch: &Patch) -> Patch {
        self.checkout.iter().cloned().fold(patch.clone(), Patch::in_checkout)
    }

    fn profiles(&self) -> Vec<&ProfileData> {
        self.merged.iter().chain(self.packs.iter().map(Pack::merged)).collect()
    }

    fn filter_notes(&self) -> impl Iterator<Item = String> {
        self.filters.iter().map(describe_filter)
    }
}

impl Request {
    /// Reads the inputs, keeping as much of them as the answer needs.
    pub fn load(&mut self, inputs: Inputs, load: Load) -> Result<Sides> {
        let (loader, head, checkout) = (|| inputs.options.loader(), inputs.head, self.checkout()?);
        let load: Load = &mut |loader, sources, keeps_runs| {
            let loader = checkout.iter().cloned().fold(loader, Loader::checkout);
            Ok(Side { checkout: checkout.clone(), ..load(loader, sources, keeps_runs)? })
        };
        let side = match self {
            Request::Diff(diff) => return diff.load(inputs, load),
            Request::Check(check) => return check.load(inputs, load),
            Request::Show(show) => {
                let side = load(loader()?, head, show.lists_runs())?;
                inputs.patch.map(|patch| side.limited_to(patch)).transpose()?.unwrap_or(side)
            }
            Request::Render(render) => render.load(inputs, load)?,
            Request::History(_) => load(loader()?, head, true)?,
            Request::Blame(_) => load(loader()?.keep_of_runs(KeepOfRuns::Hits), head, true)?,
            Request::Select(select) => {
                let options;
                (options, select.kind) = without_kind(inputs.options)?;
                load(options.loader()?.keep_of_runs(KeepOfRuns::Reached), head, true)?
            }
        };
        Ok((None, side))
    }

    /// The checkout with its settings.
    pub(crate) fn checkout(&self) -> Result<Option<Checkout>> {
        // These name folders of source text, which may be parts of the checkout.
        let around = |folders: &[PathBuf]| match folders {
            [folder] => {
                Ok(Some(Checkout::around(folder).map_or_else(|| Checkout::new(folder), Ok)?))
            }
            _ => SourceFolder::default().checkout(),
        };
        let checkout = match self {
            Request::Show(Show { source, .. }) | Request::Render(Render { source, .. }) => {
                around(source)
            }
            Request::Diff(Diff { source, .. })
            | Request::Check(Check { source, .. })
            | Request::History(History { source, .. })
            | Request::Blame(Blame { source, .. })
            | Request::Select(Select { source, .. }) => source.checkout(),
        };
        let checkout = checkout?.map(Checkout::with_settings).transpose()?;
        Ok(match self {
            // The comments' lines are those of one version only.
            Request::History(_) => checkout,
            _ => checkout.map(Checkout::with_exclusion_comments),
        })
    }

    /// Answers the question about what [`Request::load`] read.
    pub fn answer<'a>(
        &self,
        base: Option<&'a Side>,
        head: &'a Side,
        patch: Option<&Patch>,
    ) -> Result<Answer<'a>> {
        let placed = patch.map(|patch| head.placed(patch));
        let patch = placed.as_ref();
        match (self, base) {
            (Request::Show(show), _) => show.answer(head),
            (Request::Render(render), _) => render.answer(head, patch),
            (Request::Diff(diff), Some(base)) => diff.answer(base, head, patch),
            (Request::Diff(_), None) => bail!("a diff needs a base"),
            (Request::Check(check), _) => check.answer(base, head, patch),
            (Request::History(history), _) => history.answer(head),
            (Request::Blame(blame), _) => blame.answer(head),
            (Request::Select(select), _) => select.answer(head, patch),
        }
    }
}

#[derive(clap::Args, Default, Deserialize)]
#[serde(transparent)]
struct Grouping {
    /// What one row is: name, function, line, file, folder, module, or a table's key columns
    /// [default: function]
    #[arg(long, value_name = "WHAT")]
    group_by: Option<GroupBy>,
}

impl Grouping {
    fn by(&self) -> GroupBy {
        self.group_by.clone().unwrap_or_default()
    }
}

#[derive(clap::Args, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct SourceFolder {
    /// The checkout; with --html, the page holds its profiled files [default: the git work tree
    /// around the current folder, and no source in a page]
    #[arg(long, value_name = "FOLDER")]
    source: Option<PathBuf>,
}

impl SourceFolder {
    /// Source text goes into a page only if it is asked for.
    fn for_page(&self) -> &[PathBuf] {
        self.source.as_slice()
    }

    pub(crate) fn checkout(&self) -> Result<Option<Checkout>> {
        Ok(self.source.as_ref().map(Checkout::new).transpose()?.or_else(|| Checkout::around(".")))
    }
}

/// Has a loader name the files of coverage from the root of the git work tree around the current
/// folder, as the requests do.
pub fn in_checkout(loader: Loader) -> Loader {
    Checkout::around(".").into_iter().fold(loader, Loader::checkout)
}

/// Takes `metric` out of the options, for a request in which it names a kind of coverage.
fn without_kind(options: &Options) -> Result<(Options, Option<CoverageKind>)> {
    let mut options = serde_json::to_value(options)?;
    let metric = std::mem::replace(&mut options["metric"], serde_json::json!([]));
    let names: Vec<String> = serde_json::from_value(metric)?;
    let kind = (!names.is_empty()).then(|| names.join(",").parse()).transpose()?;
    Ok((serde_json::from_value(options)?, kind))
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').trim().parse::<f64>().ok();
    match number.filter(|number| number.is_finite() && *number >= 0.0) {
        Some(number) if number > 0.0 && number < 1.0 && !text.ends_with('%') => {
            Err("this could be a fraction or a percentage; write it with %, as in 5% or 0.5%")
        }
        Some(number) => Ok(number / 100.0),
        None => Err("expected a percentage, as in 5%"),
    }
}
