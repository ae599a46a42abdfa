use std::path::PathBuf;

use anyhow::Result;
use profdata_report::describe_filter;

use crate::inputs::Reading;
use crate::loading::load_packs;
use crate::output::{Outputs, is_closed_pipe, is_stdout, print, protect_inputs};
use crate::reporting::{Grouping, percentage};

/// Fail if something got worse by more than noise and a threshold
#[derive(clap::Args)]
#[command(after_help = "\
Each file, or each run of a pack, is one observation. Give at least 3 a side; 10 is better.

Examples:
  profdata check --base main/ --head branch/
  profdata check --base main.bin --head runs/ --threshold 2% --markdown summary.md

Exit status: 0 if it passes, 1 on a regression, 2 on an error.")]
pub struct Check {
    /// The runs to compare against
    #[arg(long, value_name = "INPUT", required = true, num_args = 1..)]
    base: Vec<PathBuf>,

    /// The runs to judge
    #[arg(long, value_name = "INPUT", required = true, num_args = 1..)]
    head: Vec<PathBuf>,

    /// The largest change that passes [default: 5%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    threshold: Option<f64>,

    /// Leave out rows under this share of the total [default: 0.5%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    floor: Option<f64>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Write a summary for a pull request, to standard output unless a file is named
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    markdown: Option<PathBuf>,

    #[command(flatten)]
    grouping: Grouping,

    #[command(flatten)]
    reading: Reading,
}

impl Check {
    pub fn run(self) -> Result<u8> {
        let sides = self.reading.sides(&self.base, &self.head)?;
        self.markdown.iter().try_for_each(|file| protect_inputs(file, &sides.concat()))?;
        let base = load_packs(self.reading.loader()?, &sides[0])?;
        let head = load_packs(self.reading.loader()?, &sides[1])?;

        let check = self
            .threshold
            .into_iter()
            .fold(profdata_report::Check::new(), profdata_report::Check::threshold);
        let check = self.floor.into_iter().fold(check, profdata_report::Check::floor);
        let mut verdict =
            check.group_by(self.grouping.for_output(self.json)).run(base.packs(), head.packs())?;
        for (side, notes) in [("base", base.notes()), ("head", head.notes())] {
            for effect in notes.filters() {
                verdict.add_note(format!("{side}: {}", describe_filter(effect)));
            }
        }

        let mut outputs = Outputs::default();
        if let Some(path) = &self.markdown {
            outputs.write(path, |out| verdict.write_markdown(out))?;
        }
        outputs.commit()?;
        let printed = match &self.markdown {
            _ if self.json => print(|out| verdict.write_json(out)),
            Some(path) if is_stdout(path) => Ok(()),
            _ => print(|out| verdict.write_text(out)),
        };
        // A closed pipe must not turn a failure into a pass.
        match printed {
            Err(error) if !is_closed_pipe(&error) => Err(error),
            _ => Ok(u8::from(!verdict.passed())),
        }
    }
}
