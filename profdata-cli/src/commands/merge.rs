//! `merge` and `convert`, which differ only in their defaults.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::TypedValueParser;
use profdata_convert::{DEFAULT_MERGE_FILE, Format, Output, Target};
use profdata_core::Mode;

use crate::inputs::{INPUT_HELP, Reading, format_parser};
use crate::jobs::SourceFolder;
use crate::loading::store;
use crate::messages::say;
use crate::output::Replacing;

/// Add profiles up exactly, into one file
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  profdata merge a.bin b.bin                       write merged.bin
  profdata merge shards/ -o all.pb.gz --to pprof   a whole folder, for pprof or Go's -pgo
  profdata merge total.bin new.bin -o total.bin    keep a running total")]
pub struct Merge {
    #[arg(value_name = "INPUT", required_unless_present = "weights", help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    /// The file to write, or - for standard output [default: merged.bin]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The format to write [default: native, or that of a running total]
    #[arg(long, value_name = "FORMAT", value_parser = writable_format(), ignore_case = true)]
    to: Option<Format>,

    #[command(flatten)]
    source: SourceFolder,

    #[command(flatten)]
    replacing: Replacing,

    #[command(flatten)]
    reading: Reading,
}

/// Write profiles in another tool's format
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  profdata convert cpu.pb.gz --to folded -o -
  profdata convert run.bin --mode time-flame --to pprof -o cpu.pb.gz")]
pub struct Convert {
    #[arg(value_name = "INPUT", required_unless_present = "weights", help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// The format to write
    #[arg(long, value_name = "FORMAT", value_parser = writable_format(), ignore_case = true)]
    to: Format,

    #[command(flatten)]
    source: SourceFolder,

    #[command(flatten)]
    replacing: Replacing,

    #[command(flatten)]
    reading: Reading,
}

fn writable_format() -> impl TypedValueParser<Value = Format> {
    format_parser(|format| Mode::ALL.iter().any(|&mode| format.can_write(mode)))
}

impl Merge {
    pub fn run(self) -> Result<()> {
        let output = self.output.as_ref().map_or_else(Output::default_merge, Output::new);
        let (output, loader) =
            (output.force(self.replacing.force), self.reading.loader(&self.source)?);
        store(loader, &self.reading, &self.inputs, &output, Target::Merge(self.to))?;
        if self.output.is_none() {
            say("", format_args!("wrote {DEFAULT_MERGE_FILE}"));
        }
        Ok(())
    }
}

impl Convert {
    pub fn run(self) -> Result<()> {
        let (output, target) = (Output::new(self.output), Target::Merge(Some(self.to)));
        let output = output.force(self.replacing.force);
        store(self.reading.loader(&self.source)?, &self.reading, &self.inputs, &output, target)
    }
}
