use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use profdata_report::{self as report, describe_filter};

use crate::inputs::{Reading, SidePicking};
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
  profdata check --head nightly.bin --base-where commit=1 --head-where commit=2

Exit status: 0 if it passes, 1 on a regression, 2 on an error.")]
pub struct Check {
    /// The runs to compare against [default with --base-where: those of --head]
    #[arg(long, value_name = "INPUT", required_unless_present = "base_where", num_args = 1..)]
    base: Vec<PathBuf>,

    /// The runs to judge
    #[arg(long, value_name = "INPUT", required = true, num_args = 1..)]
    head: Vec<PathBuf>,

    #[command(flatten)]
    picking: SidePicking,

    #[command(flatten)]
    judging: Judging,

    #[command(flatten)]
    reading: Reading,
}

/// The options of both `check` and `history`.
#[derive(clap::Args)]
pub struct Judging {
    /// The largest change that passes [default: 5%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    threshold: Option<f64>,

    /// Leave out rows under this share of the total [default: 0.5%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    floor: Option<f64>,

    /// Compare shares of each run's total, for runs that did different amounts of work
    #[arg(long)]
    normalize: bool,

    /// A counter or metric for which more is better; may be repeated
    #[arg(long, value_name = "METRIC")]
    better: Vec<String>,

    /// Print JSON
    #[arg(long)]
    pub json: bool,

    /// Write a summary for a pull request, to standard output unless a file is named
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    pub markdown: Option<PathBuf>,

    #[command(flatten)]
    grouping: Grouping,
}

impl Judging {
    pub fn check(&self) -> report::Check {
        let check = report::Check::new().normalize(self.normalize);
        let check = self.threshold.into_iter().fold(check, report::Check::threshold);
        let check = self.floor.into_iter().fold(check, report::Check::floor);
        let check = self.better.iter().fold(check, report::Check::better);
        check.group_by(self.grouping.for_output(self.json))
    }

    /// Writes the summary if one was asked for, and says whether standard output is still free.
    pub fn write_markdown(
        &self,
        write: impl FnOnce(&mut dyn Write) -> Result<(), report::Error>,
    ) -> Result<bool> {
        let Some(path) = &self.markdown else { return Ok(true) };
        let mut outputs = Outputs::default();
        outputs.write(path, write)?;
        outputs.commit()?;
        Ok(!is_stdout(path))
    }
}

impl Check {
    pub fn run(self) -> Result<u8> {
        let base = if self.base.is_empty() { &self.head } else { &self.base };
        let sides = self.reading.sides(base, &self.head)?;
        self.judging.markdown.iter().try_for_each(|file| protect_inputs(file, &sides.concat()))?;
        let [base, head] = self.picking.loaders(&self.reading)?;
        let (base, head) = (load_packs(base, &sides[0])?, load_packs(head, &sides[1])?);

        let mut verdict = self.judging.check().run(base.packs(), head.packs())?;
        for (side, notes) in [("base", base.notes()), ("head", head.notes())] {
            for effect in notes.filters() {
                verdict.add_note(format!("{side}: {}", describe_filter(effect)));
            }
        }

        let prints_text = self.judging.write_markdown(|out| verdict.write_markdown(out))?;
        let printed = match prints_text {
            _ if self.judging.json => print(|out| verdict.write_json(out)),
            true => print(|out| verdict.write_text(out)),
            false => Ok(()),
        };
        // A closed pipe must not turn a failure into a pass.
        match printed {
            Err(error) if !is_closed_pipe(&error) => Err(error),
            _ => Ok(u8::from(!verdict.passed())),
        }
    }
}
