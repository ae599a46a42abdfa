//! The one path from a command's flags, through its request, to its outputs and exit status.

use std::path::{Path, PathBuf};

use anyhow::Result;
use profdata_convert::{Content, Output, Source};
use profdata_report::{Form, Outcome, Patch, Report, Style};

use crate::inputs::{Reading, lists_among};
use crate::jobs::{Inputs, Request};
use crate::loading::load_side;
use crate::messages::{note, refuse};
use crate::output::{Outputs, Replacing, is_closed_pipe, is_stdout, print, wants_color};

/// The flags that choose JSON or Markdown in place of text.
#[derive(clap::Args, Default)]
pub struct Printing {
    /// Print exact values as JSON
    #[arg(long)]
    json: bool,

    /// Write a summary for a pull request, to standard output unless a file is named
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    markdown: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    replacing: Replacing,

    #[command(flatten)]
    pub reading: Reading,
}

/// What a command reads and writes.
#[derive(Default)]
pub struct Plan {
    pub base: Option<Vec<PathBuf>>,
    pub head: Vec<PathBuf>,
    pub patch: Option<PathBuf>,
    /// CSV, flame graphs and pages, where they are asked for.
    pub files: Vec<(Form, Option<PathBuf>)>,
    /// Whether annotations follow what is printed.
    pub annotate: bool,
    /// `None` for a command that prints nothing.
    pub printing: Option<Printing>,
    pub top: Option<usize>,
    /// The rows of text and Markdown without `top`.
    pub default_top: Option<usize>,
}

impl Plan {
    /// Returns the exit status.
    pub fn ask(mut self, mut request: Request, common: &Common) -> Result<u8> {
        let [mut base, mut head] = match &self.base {
            Some(base) => common.reading.sides(base, &self.head)?,
            None => [Vec::new(), common.reading.sources(&self.head)?],
        };
        self.prepare([&mut base, &mut head], common.replacing.force)?;
        let reads_stdin = base.iter().chain(&head).any(|source| source.path().is_none());
        if reads_stdin && self.patch.as_deref() == Some(Path::new("-")) {
            return refuse("standard input is named twice", "it can be read only once");
        }
        let patch = self.patch.as_ref().map(Patch::read).transpose()?;

        let (base, options) = (self.base.as_ref().map(|_| &base[..]), &common.reading.options);
        let inputs = Inputs { base, head: &head, options, patch: patch.as_ref() };
        let (base, head) = request.load(inputs, &mut load_side)?;
        self.answer(&mut *request.answer(base.as_ref(), &head, patch.as_ref())?)
    }

    /// Writes the outputs of a plan that is prepared, and returns the exit status.
    pub fn answer(&self, answer: &mut dyn Report) -> Result<u8> {
        match self.write(answer) {
            // A closed pipe must not turn a failure into a pass.
            Err(error) if !is_closed_pipe(&error) => Err(error),
            _ => Ok(match answer.outcome() {
                Outcome::Passed => 0,
                Outcome::Failed => 1,
                Outcome::Inconclusive => 3,
            }),
        }
    }

    fn outputs(&self) -> impl Iterator<Item = (Form, &Path)> {
        self.files.iter().filter_map(|(form, path)| Some((*form, path.as_deref()?)))
    }

    /// Refuses reports that would replace a profile or anything else that the command reads, and
    /// takes their earlier versions out of each side's inputs.
    pub fn prepare(&mut self, mut sides: [&mut Vec<Source>; 2], is_forced: bool) -> Result<()> {
        let markdown = self.printing.as_mut().and_then(|printing| printing.markdown.take());
        self.files.push((Form::Markdown, markdown));
        let mut others =
            lists_among(&[self.base.as_deref().unwrap_or_default(), &self.head].concat());
        others.extend(self.patch.iter().map(Source::file));
        for (_, path) in self.outputs().filter(|output| !is_stdout(output.1)) {
            let output = Output::new(path).force(is_forced);
            output.check_unread(&others)?;
            for sources in &mut sides {
                output.remove_earlier_report(sources);
                output.check_unread(sources)?;
            }
            output.check(Content::Report, &[])?;
        }
        Ok(())
    }

    /// Writes the files, and then JSON, or text if standard output is free.
    fn write(&self, answer: &mut dyn Report) -> Result<()> {
        let style = Style { top: self.top.or(self.default_top), color: wants_color() };
        let mut outputs = Outputs::default();
        for (form, path) in self.outputs() {
            outputs.write(path, |out| answer.write(form, style, out))?.into_iter().for_each(note);
        }
        outputs.commit()?;
        let form = match &self.printing {
            Some(Printing { json: true, .. }) => Form::Json,
            Some(_) if !self.outputs().any(|output| is_stdout(output.1)) => Form::Text,
            _ => return self.annotate(answer),
        };
        if let (Form::Json, Some(rows)) = (form, self.top) {
            answer.truncate(rows);
        }
        print(|out| answer.write(form, style, out))?;
        self.annotate(answer)
    }

    fn annotate(&self, answer: &dyn Report) -> Result<()> {
        if self.annotate {
            print(|out| answer.write(Form::Annotations, Style::default(), out))?;
        }
        Ok(())
    }
}
