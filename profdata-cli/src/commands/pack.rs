use std::path::PathBuf;

use anyhow::Result;
use profdata_convert::Format;

use super::merge::{check_binary_output, is_update};
use crate::inputs::{INPUT_HELP, Reading, key_and_value};
use crate::loading::{load_packs, tell_filters, update};
use crate::messages::refuse;
use crate::output::{Outputs, is_stdout};

/// Store many runs in one small file, keeping each apart
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  profdata pack runs/ -o all.bin --label commit=4f2a
  profdata pack new/ --append all.bin --label commit=9c1e       add to it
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

    /// Label the runs that are not yet in a pack; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    label: Vec<(String, String)>,

    #[command(flatten)]
    reading: Reading,
}

impl Pack {
    pub fn run(self) -> Result<()> {
        let sources = self.reading.sources(&self.inputs)?;
        let loader = self
            .label
            .iter()
            .fold(self.reading.loader()?, |loader, (key, value)| loader.label(key, value));
        let Some(output) = self.append.as_ref().or(self.output.as_ref()) else {
            unreachable!("clap requires one of them")
        };
        if self.append.is_some() {
            if is_stdout(output) {
                return refuse("--append needs a file", "use -o - for standard output");
            }
            return update(loader, &sources, output, Format::Native, |loader| {
                loader.append_pack(output, &sources)
            });
        }
        check_binary_output(output, Format::Native)?;
        if is_update(output, &sources, &self.inputs)? {
            return update(loader, &sources, output, Format::Native, |loader| {
                loader.update_pack(output, &sources)
            });
        }
        let loaded = load_packs(loader, &sources)?;
        let mut outputs = Outputs::default();
        outputs.write(output, |out| profdata_core::Pack::write_to(loaded.packs(), out))?;
        outputs.commit()?;
        tell_filters(loaded.notes().filters());
        Ok(())
    }
}
