use std::path::PathBuf;

use anyhow::Result;
use profdata_report::describe_filter;

use super::check::Judging;
use crate::inputs::{INPUT_HELP, Reading};
use crate::loading::load_packs;
use crate::reporting::answer;

/// Find the commits at which the total or a function changed level
#[derive(clap::Args)]
#[command(after_help = "\
The label's values are in the order in which they were added. One or two runs for each will do.

Examples:
  profdata history nightly.bin --by commit
  profdata history nightly.bin --by commit --threshold 10% --markdown changes.md")]
pub struct History {
    #[arg(value_name = "INPUT", required = true, help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    /// The run label that orders the history, such as commit
    #[arg(long, value_name = "KEY")]
    by: String,

    #[command(flatten)]
    judging: Judging,

    #[command(flatten)]
    reading: Reading,
}

impl History {
    pub fn run(self) -> Result<()> {
        let sources = self.reading.sources(&self.inputs)?;
        self.judging.printing.protect(&sources)?;
        let loaded = load_packs(self.reading.loader()?, &sources)?;
        let mut history = self.judging.check().history(loaded.packs(), &self.by)?;
        loaded.notes().filters().iter().for_each(|it| history.add_note(describe_filter(it)));
        answer!(self.judging.printing, history)
    }
}
