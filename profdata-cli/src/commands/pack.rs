use std::path::PathBuf;

use anyhow::Result;
use profdata_convert::Format;

use super::merge::{check_binary_output, is_update};
use crate::inputs::{INPUT_HELP, Reading, key_and_value};
use crate::loading::{load_packs, tell_filters, update};
use crate::output::Outputs;

/// Store many runs in one small file, keeping each apart
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  profdata pack runs/ -o all.bin --label commit=4f2a
  profdata pack all.bin new/ -o all.bin --label commit=9c1e     add to it
  profdata show all.bin --runs                                  list its runs")]
pub struct Pack {
    #[arg(value_name = "INPUT", required_unless_present = "weights", help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Label the runs that are not yet in a pack; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    label: Vec<(String, String)>,

    #[command(flatten)]
    reading: Reading,
}

impl Pack {
    pub fn run(self) -> Result<()> {
        let sources = self.reading.sources(&self.inputs)?;
        check_binary_output(&self.output, Format::Native)?;
        let loader = self
            .label
            .iter()
            .fold(self.reading.loader()?, |loader, (key, value)| loader.label(key, value));
        if is_update(&self.output, &sources, &self.inputs)? {
            return update(loader, &sources, &self.output, Format::Native, |loader| {
                loader.update_pack(&self.output, &sources)
            });
        }
        let loaded = load_packs(loader, &sources)?;
        let mut outputs = Outputs::default();
        outputs.write(&self.output, |out| profdata_core::Pack::write_to(loaded.packs(), out))?;
        outputs.commit()?;
        tell_filters(loaded.notes());
        Ok(())
    }
}
