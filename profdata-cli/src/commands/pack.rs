use std::path::PathBuf;

use anyhow::Result;
use profdata_convert::{Output, Target};

use crate::inputs::{INPUT_HELP, Reading, key_and_value};
use crate::jobs::SourceFolder;
use crate::loading::store;
use crate::output::Replacing;

/// Store many runs in one small file, keeping each apart
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  profdata pack runs/ -o all.bin --label commit=4f2a
  profdata pack new/ --append all.bin --label commit=9c1e       add to it
  profdata pack runs/ -o by-folder.bin --label commit={dir}    label each run by its folder
  profdata pack all.bin -o all.bin                              compact it
  profdata show all.bin --runs                                  list its runs")]
pub struct Pack {
    #[arg(value_name = "INPUT", required_unless_present = "weights", help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", required_unless_present = "append")]
    output: Option<PathBuf>,

    /// Add the runs to the end of this pack, which is created if it is missing
    #[arg(long, value_name = "FILE", conflicts_with = "output")]
    append: Option<PathBuf>,

    /// Label the runs that are added; may be repeated
    ///
    /// The value {dir} is the name of each input's folder, {stem} its name without extensions, and
    /// {/REGEX/} what the first group of REGEX matches in its path.
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    label: Vec<(String, String)>,

    #[command(flatten)]
    source: SourceFolder,

    #[command(flatten)]
    replacing: Replacing,

    #[command(flatten)]
    reading: Reading,
}

impl Pack {
    pub fn run(self) -> Result<()> {
        let mut loader = self.reading.loader(&self.source)?;
        for (key, value) in &self.label {
            loader = match path_pattern(value) {
                Some(pattern) => loader.label_from_path(key, pattern)?,
                None => loader.label(key, value),
            };
        }
        let target = if self.append.is_some() { Target::Append } else { Target::Pack };
        let output = Output::new(self.append.or(self.output).unwrap_or_default());
        store(loader, &self.reading, &self.inputs, &output.force(self.replacing.force), target)
    }
}

/// The regular expression that a label's value stands for.
fn path_pattern(value: &str) -> Option<&str> {
    match value {
        "{dir}" => Some(r"([^/\\]*[^/\\.][^/\\]*)[/\\][^/\\]*$"),
        "{stem}" => Some(r"([^/\\]+?)(\.[A-Za-z][A-Za-z0-9]*)*$"),
        _ => value.strip_prefix("{/")?.strip_suffix("/}"),
    }
}
