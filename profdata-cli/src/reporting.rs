//! The options that reports share.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use profdata_report::{Error, GroupBy};

use crate::output::{Outputs, is_stdout, print};

/// The flags that choose JSON or Markdown in place of text.
#[derive(clap::Args)]
pub struct Printing {
    /// Print JSON
    #[arg(long)]
    pub json: bool,

    /// Write a summary for a pull request, to standard output unless a file is named
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    pub markdown: Option<PathBuf>,
}

type Form<'a> = &'a dyn Fn(&mut dyn Write) -> Result<(), Error>;

impl Printing {
    /// Writes the summary if one was asked for, and then JSON, or text if standard output is free.
    pub fn write(&self, text: Form, json: Form, markdown: Form) -> Result<()> {
        if let Some(path) = &self.markdown {
            let mut outputs = Outputs::default();
            outputs.write(path, markdown)?;
            outputs.commit()?;
        }
        match self.markdown.as_deref().is_some_and(is_stdout) {
            _ if self.json => print(json),
            true => Ok(()),
            false => print(text),
        }
    }
}

/// Writes a report in the forms that a [`Printing`] asks for.
macro_rules! answer {
    ($printing:expr, $report:ident) => {
        $printing.write(&|out| $report.write_text(out), &|out| $report.write_json(out), &|out| {
            $report.write_markdown(out)
        })
    };
}
pub(crate) use answer;

#[derive(clap::Args)]
pub struct Grouping {
    /// What one row is: name, function, line, file, module, or a table's key columns
    /// [default: function]
    #[arg(long, value_name = "WHAT")]
    group_by: Option<GroupBy>,
}

impl Grouping {
    pub fn is_default(&self) -> bool {
        self.group_by.is_none()
    }

    pub fn by(&self) -> GroupBy {
        self.group_by.clone().unwrap_or_default()
    }
}

pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').trim().parse::<f64>().ok();
    match number.filter(|number| number.is_finite() && *number >= 0.0) {
        Some(number) if number > 0.0 && number < 1.0 && !text.ends_with('%') => {
            Err("this could be a fraction or a percentage; write it with %, as in 5% or 0.5%")
        }
        Some(number) => Ok(number / 100.0),
        None => Err("expected a percentage, as in 5%"),
    }
}
