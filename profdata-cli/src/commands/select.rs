use std::path::PathBuf;

use anyhow::Result;
use profdata_convert::KeepOfRuns;
use profdata_report::{SelectOptions, Selection, describe_filter};

use crate::inputs::{INPUT_HELP, Reading, read_patch};
use crate::loading::load_packs;
use crate::output::Replacing;
use crate::reporting::{Printing, answer};

/// Choose few runs that cover what all do, or the runs that reach a change
#[derive(clap::Args)]
#[command(after_help = "\
With one run for each test, the runs are the tests to keep. --metric lines, branches, functions or
statements asks for that kind alone.

Examples:
  profdata select tests/
  profdata select tests/ --patch change.diff --json")]
pub struct Select {
    #[arg(value_name = "INPUT", required = true, help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    /// List every run that reaches a line that this unified diff adds; - is standard input
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,

    #[command(flatten)]
    printing: Printing,

    #[command(flatten)]
    replacing: Replacing,

    #[command(flatten)]
    reading: Reading,
}

impl Select {
    pub fn run(mut self) -> Result<()> {
        let mut sources = self.reading.sources(&self.inputs)?;
        self.replacing.protect(
            [&self.printing.markdown],
            std::slice::from_mut(&mut sources),
            &self.inputs,
            &self.patch,
        )?;
        let kind = self.reading.take_kind()?;
        let patch = read_patch(self.patch.as_deref(), &sources)?;
        let options = kind.into_iter().fold(SelectOptions::new(), SelectOptions::kind);
        let options = patch.into_iter().fold(options, SelectOptions::patch);

        let loaded =
            load_packs(self.reading.loader()?.keep_of_runs(KeepOfRuns::Reached), &sources)?;
        let mut selection = Selection::new(loaded.packs(), &options)?;
        loaded.notes().filters().iter().for_each(|it| selection.add_note(describe_filter(it)));
        answer!(self.printing, selection)
    }
}
