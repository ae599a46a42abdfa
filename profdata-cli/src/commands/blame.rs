use std::path::PathBuf;

use anyhow::Result;

use super::show::DEFAULT_ROWS;
use crate::inputs::{INPUT_HELP, Reading};
use crate::loading::{load_packs, tell_filters};
use crate::output::print;
use crate::reporting::Grouping;

/// Rank the runs by what they put into a function or row
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  profdata blame main.parse runs/
  profdata blame Add,Return all.bin --mode bytecode-pairs --by host")]
pub struct Blame {
    /// A function, counter or source file, or a table's key or a part of it
    name: String,

    #[arg(value_name = "INPUT", required = true, help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    /// Also group the runs by this label
    #[arg(long, value_name = "KEY")]
    by: Option<String>,

    /// Show this many runs [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    grouping: Grouping,

    #[command(flatten)]
    reading: Reading,
}

impl Blame {
    pub fn run(self) -> Result<()> {
        let loaded = load_packs(self.reading.loader()?, &self.reading.sources(&self.inputs)?)?;
        tell_filters(loaded.notes());
        let blame = profdata_report::Blame::grouped(
            loaded.packs(),
            &self.name,
            &self.grouping.for_people(),
        )?;
        let blame = self.by.iter().try_fold(blame, |blame, key| blame.by(key))?;
        let top = self.top.or((!self.json).then_some(DEFAULT_ROWS));
        let blame = top.into_iter().fold(blame, profdata_report::Blame::top);
        print(|out| if self.json { blame.write_json(out) } else { blame.write_text(out) })
    }
}
