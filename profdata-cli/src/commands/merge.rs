//! `merge` and `convert`, which differ only in their defaults.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::TypedValueParser;
use profdata_convert::{Format, Source, export};
use profdata_core::Mode;

use crate::inputs::{DEFAULT_FILE, INPUT_HELP, Reading, format_parser};
use crate::loading::{tell_filters, tell_losses, update};
use crate::messages::{note, refuse, say};
use crate::output::{Outputs, is_among, is_stdout};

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

    /// The format to write [default: native]
    #[arg(long, value_name = "FORMAT", value_parser = writable_format(), ignore_case = true)]
    to: Option<Format>,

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
    reading: Reading,
}

fn writable_format() -> impl TypedValueParser<Value = Format> {
    format_parser(|format| Mode::ALL.iter().any(|&mode| format.can_write(mode)))
}

impl Merge {
    pub fn run(self) -> Result<()> {
        let sources = self.reading.sources(&self.inputs)?;
        let output = self.output.as_deref().unwrap_or(Path::new(DEFAULT_FILE));
        let named_inputs = if self.output.is_some() { &self.inputs[..] } else { &[] };
        let is_update = is_update(output, &sources, named_inputs)?;
        write(&self.reading, &sources, self.to, output, is_update)?;
        if self.output.is_none() {
            say("", format_args!("wrote {DEFAULT_FILE}"));
        }
        Ok(())
    }
}

impl Convert {
    pub fn run(self) -> Result<()> {
        let sources = self.reading.sources(&self.inputs)?;
        let is_update = is_update(&self.output, &sources, &self.inputs)?;
        write(&self.reading, &sources, Some(self.to), &self.output, is_update)
    }
}

/// Whether `output` is a running total to add to. That needs it named as both input and output;
/// finding it in an input folder is an error, since its runs would count twice.
pub fn is_update(output: &Path, sources: &[Source], named_inputs: &[PathBuf]) -> Result<bool> {
    let absolute = |path| std::path::absolute(path).ok();
    if !is_stdout(output) && !output.exists() {
        // Another process may create it before this one takes the lock.
        return Ok(named_inputs.iter().any(|input| absolute(input.as_path()) == absolute(output)));
    }
    if !is_among(output, sources) {
        return Ok(false);
    }
    let name = output.display();
    if is_among(output, &Vec::from_iter(named_inputs.iter().map(Source::file))) {
        note(format_args!("{name} is an input too, so what it already holds is counted in"));
        return Ok(true);
    }
    refuse(
        format!("{name} is among the inputs, so an earlier result would be counted again"),
        format!(
            "delete it or write elsewhere; to add to it, name it as an input and with -o {name}"
        ),
    )
}

pub fn check_binary_output(output: &Path, format: Format) -> Result<()> {
    let is_binary = matches!(format, Format::Native | Format::Pprof);
    if is_binary && is_stdout(output) && io::stdout().is_terminal() {
        return refuse(format!("{format} output is binary"), "name a file with -o, or redirect it");
    }
    Ok(())
}

/// With `--to`, this also says what the format loses.
fn write(
    reading: &Reading,
    sources: &[Source],
    to: Option<Format>,
    output: &Path,
    is_update: bool,
) -> Result<()> {
    let format = to.unwrap_or(Format::Native);
    check_binary_output(output, format)?;
    if is_update {
        return update(reading.loader()?, sources, output, format, |loader| {
            loader.update(output, sources, format)
        });
    }
    let loaded = reading.load(sources)?;
    let mut outputs = Outputs::default();
    let lost = outputs.write(output, |out| export(loaded.profiles(), format, out))?;
    outputs.commit()?;
    tell_filters(loaded.notes().filters());

    if to.is_some() {
        tell_losses(format, &[loaded.notes().losses(), &lost].concat());
    }
    Ok(())
}
