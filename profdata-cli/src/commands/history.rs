use std::path::PathBuf;

use anyhow::Result;
use profdata_report::{HtmlReport, describe_filter};

use super::check::Judging;
use crate::inputs::{INPUT_HELP, Reading};
use crate::loading::load_packs;
use crate::output::Replacing;
use crate::output::{Outputs, is_stdout};
use crate::reporting::answer;

/// Find the commits at which the total or a function changed level
#[derive(clap::Args)]
#[command(after_help = "\
The label's values are in the order in which they were added. One or two runs for each will do.

Examples:
  profdata history nightly.bin --by commit --html history.html
  profdata history nightly.bin --by commit --threshold 10% --markdown changes.md")]
pub struct History {
    #[arg(value_name = "INPUT", required = true, help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    /// The run label that orders the history, such as commit
    #[arg(long, value_name = "KEY")]
    by: String,

    /// Also write a page that charts the total and each function over the label's values
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    judging: Judging,

    #[command(flatten)]
    replacing: Replacing,

    #[command(flatten)]
    reading: Reading,
}

impl History {
    pub fn run(self) -> Result<()> {
        let mut sources = self.reading.sources(&self.inputs)?;
        self.replacing.protect(
            [&self.judging.printing.markdown, &self.html],
            std::slice::from_mut(&mut sources),
            &self.inputs,
            &None,
        )?;
        let loaded = load_packs(self.reading.loader()?, &sources)?;
        let mut history = self.judging.check().history(loaded.packs(), &self.by)?;
        if let Some(path) = &self.html {
            let report = HtmlReport::new().group_by(self.judging.group_by());
            let report = report.filters(loaded.notes().filters()).history(history.clone());
            let mut outputs = Outputs::default();
            outputs.write(path, |out| report.write_packs(loaded.packs(), out))?;
            outputs.commit()?;
        }
        loaded.notes().filters().iter().for_each(|it| history.add_note(describe_filter(it)));
        let printing = &self.judging.printing;
        if self.html.as_deref().is_some_and(is_stdout)
            && !printing.json
            && printing.markdown.is_none()
        {
            return Ok(());
        }
        answer!(printing, history)
    }
}
