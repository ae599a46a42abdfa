//! The requests that pick among runs.

use profdata_report::{self as report, CoverageKind, Patch};
use serde::Deserialize;

use super::{Answer, Grouping, Result, Side, SourceFolder};

/// The runs that account for a function, a row or a line.
#[derive(clap::Args, Default, Deserialize)]
#[group(skip)]
#[serde(default, deny_unknown_fields)]
pub struct Blame {
    /// A function, counter, source file or FILE:LINE, or a table's key or a part of it
    name: String,

    /// Also group the runs by this label
    #[arg(long, value_name = "KEY")]
    by: Option<String>,

    #[command(flatten)]
    pub(super) source: SourceFolder,

    #[command(flatten)]
    group_by: Grouping,
}

impl Blame {
    pub(super) fn answer<'a>(&self, side: &'a Side) -> Result<Answer<'a>> {
        let blame = report::Blame::of(&side.packs, &self.name, &self.group_by.by())?;
        let mut blame = self.by.iter().try_fold(blame, |blame, key| blame.by(key))?;
        blame.notes.extend(side.filter_notes());
        Ok(Box::new(blame))
    }
}

/// Few runs that cover what all do.
#[derive(clap::Args, Default, Deserialize)]
#[group(skip)]
#[serde(default, deny_unknown_fields)]
pub struct Select {
    #[command(flatten)]
    pub(super) source: SourceFolder,

    #[arg(skip)]
    #[serde(skip)]
    pub(super) kind: Option<CoverageKind>,
}

impl Select {
    pub(super) fn answer<'a>(&self, side: &'a Side, patch: Option<&Patch>) -> Result<Answer<'a>> {
        let mut selection = report::Selection::new(&side.packs, self.kind, patch)?;
        selection.notes.extend(side.filter_notes());
        Ok(Box::new(selection))
    }
}
