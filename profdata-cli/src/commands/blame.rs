use std::path::PathBuf;

use anyhow::Result;
use profdata_convert::KeepOfRuns;

use super::show::DEFAULT_ROWS;
use crate::inputs::{INPUT_HELP, Reading};
use crate::loading::{load_packs, tell_filters};
use crate::output::Replacing;
use crate::reporting::{Grouping, Printing, answer};

/// Rank the runs by what they put into a function or row, or find those behind a line
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  profdata blame main.parse runs/
  profdata blame Add,Return pairs.bin --mode bytecode-pairs --by host
  profdata blame src/a.c:2 tests/")]
pub struct Blame {
    /// A function, counter, source file or FILE:LINE, or a table's key or a part of it
    name: String,

    #[arg(value_name = "INPUT", required = true, help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    /// Also group the runs by this label
    #[arg(long, value_name = "KEY")]
    by: Option<String>,

    /// Show this many runs [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    #[command(flatten)]
    printing: Printing,

    #[command(flatten)]
    grouping: Grouping,

    #[command(flatten)]
    replacing: Replacing,

    #[command(flatten)]
    reading: Reading,
}

impl Blame {
    pub fn run(self) -> Result<()> {
        let mut sources = self.reading.sources(&self.inputs)?;
        self.replacing.protect(
            [&self.printing.markdown],
            std::slice::from_mut(&mut sources),
            &self.inputs,
            &None,
        )?;
        let loaded = load_packs(self.reading.loader()?.keep_of_runs(KeepOfRuns::Hits), &sources)?;
        tell_filters(loaded.notes().filters());
        let blame =
            profdata_report::Blame::grouped(loaded.packs(), &self.name, &self.grouping.by())?;
        let blame = self.by.iter().try_fold(blame, |blame, key| blame.by(key))?;
        let top = self.top.or((!self.printing.json).then_some(DEFAULT_ROWS));
        let blame = top.into_iter().fold(blame, profdata_report::Blame::top);
        answer!(self.printing, blame)
    }
}
