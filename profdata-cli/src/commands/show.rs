use std::path::PathBuf;

use anyhow::Result;
use profdata_report::{JsonReport, RunList, TextReport};

use crate::inputs::{INPUT_HELP, Reading};
use crate::loading::{load_packs, tell_filters};
use crate::output::{print, wants_color};

pub const DEFAULT_ROWS: usize = 20;

/// Print totals and the largest rows
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  profdata show                                    merged.bin
  profdata show runs/ --where host=a --top 5
  profdata show cpu.pb.gz --json")]
pub struct Show {
    #[arg(value_name = "INPUT", help = format!("{INPUT_HELP} [default: merged.bin]"))]
    inputs: Vec<PathBuf>,

    /// Show this many rows [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Print exact values as JSON
    #[arg(long)]
    json: bool,

    /// List the runs, with their sources, labels and totals
    #[arg(long)]
    runs: bool,

    #[command(flatten)]
    reading: Reading,
}

impl Show {
    pub fn run(self) -> Result<()> {
        let sources = self.reading.sources(&self.inputs)?;
        if self.runs {
            let loaded = load_packs(self.reading.loader()?, &sources)?;
            tell_filters(loaded.notes());
            let list = self.top.into_iter().fold(RunList::new(loaded.packs()), RunList::top);
            return print(
                |out| if self.json { list.write_json(out) } else { list.write_text(out) },
            );
        }
        let loaded = self.reading.load(&sources)?;
        if self.json {
            let report = self.top.into_iter().fold(JsonReport::new(), JsonReport::top);
            print(|out| report.filters(loaded.notes().filters()).write(loaded.profiles(), out))
        } else {
            let report =
                TextReport::new().top(self.top.unwrap_or(DEFAULT_ROWS)).color(wants_color());
            print(|out| report.filters(loaded.notes().filters()).write(loaded.profiles(), out))
        }
    }
}
