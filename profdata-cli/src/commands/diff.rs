use std::path::PathBuf;
use std::slice;

use anyhow::Result;
use profdata_report::{DiffOptions, HtmlReport, describe_estimate};

use super::render::{mode_to_draw, only_mode};
use super::show::DEFAULT_ROWS;
use crate::inputs::{Reading, SidePicking, read_patch};
use crate::loading::load;
use crate::messages::note;
use crate::output::Replacing;
use crate::output::{Outputs, is_stdout, print};
use crate::reporting::{Grouping, Printing};

/// Show what changed between two profiles
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  profdata diff before.bin after.bin
  profdata diff main/ branch/ --normalize --flame change.svg
  profdata diff nightly.bin --base-where commit=1 --head-where commit=2
  profdata diff main.info tests/ --patch change.diff")]
pub struct Diff {
    /// What it was: a file, folder or @LIST
    base: PathBuf,

    /// What it is now [default with --head-where: BASE]
    #[arg(required_unless_present = "head_where")]
    head: Option<PathBuf>,

    #[command(flatten)]
    picking: SidePicking,

    /// Write a flame graph of what grew, shrank and vanished
    #[arg(long, value_name = "FILE")]
    flame: Option<PathBuf>,

    /// Write every row as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// Write every mode as one page that needs no server
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// The unified diff from BASE to HEAD, so that coverage follows renames and shifted lines
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,

    #[command(flatten)]
    printing: Printing,

    /// Show this many rows [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Compare shares of each side's total
    #[arg(long)]
    normalize: bool,

    #[command(flatten)]
    grouping: Grouping,

    #[command(flatten)]
    replacing: Replacing,

    #[command(flatten)]
    reading: Reading,
}

impl Diff {
    pub fn run(self) -> Result<()> {
        let mut sides = self.reading.sides(
            slice::from_ref(&self.base),
            slice::from_ref(self.head.as_ref().unwrap_or(&self.base)),
        )?;
        let Printing { json, ref markdown } = self.printing;
        let patch = read_patch(self.patch.as_deref(), &sides.concat())?;
        let files = [&self.flame, &self.csv, &self.html, markdown];
        let arguments = Vec::from_iter(self.head.iter().chain([&self.base]).cloned());
        self.replacing.protect(files, &mut sides, &arguments, &self.patch)?;
        let [base, head] = self.picking.loaders(&self.reading)?;
        let (base, head) = (load(base, &sides[0])?, load(head, &sides[1])?);

        let options = DiffOptions::new()
            .normalize(self.normalize)
            .filters(base.notes().filters(), head.notes().filters());
        let options = patch.into_iter().fold(options, DiffOptions::patch);
        let options = self
            .top
            .or((!json).then_some(DEFAULT_ROWS))
            .into_iter()
            .fold(options, DiffOptions::top);
        let options = options.group_by(self.grouping.by());
        let diff = profdata_report::Diff::new(base.profiles(), head.profiles(), options)?;

        let mut outputs = Outputs::default();
        if let Some(path) = &self.flame {
            let mode = diff.modes()[mode_to_draw(&diff.modes())?];
            outputs.write(path, |out| diff.write_flame(mode, out))?;
        }
        if let Some(path) = &self.csv {
            let mode = diff.modes()[only_mode(&diff.modes(), "a CSV file")?];
            outputs.write(path, |out| diff.write_csv(mode, out))?;
            let profiles = base.profiles().iter().chain(head.profiles());
            describe_estimate(profiles.filter(|it| it.mode() == mode)).into_iter().for_each(note);
        }
        if let Some(path) = &self.html {
            outputs.write(path, |out| HtmlReport::new().write_diff(&diff, out))?;
        }
        if let Some(path) = &markdown {
            outputs.write(path, |out| diff.write_markdown(out))?;
        }
        outputs.commit()?;
        if json {
            print(|out| diff.write_json(out))?;
        } else if !files.into_iter().flatten().any(|file| is_stdout(file)) {
            print(|out| diff.write_text(out))?;
        }
        Ok(())
    }
}
