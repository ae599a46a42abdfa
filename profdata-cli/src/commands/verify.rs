use std::path::PathBuf;

use anyhow::Result;
use profdata_convert::{Loader, Options, Source};
use profdata_core::{Mode, ProfileData, list, printable};

use crate::inputs::{INPUT_HELP, SHAPING};
use crate::messages::{failure, say, warning};
use crate::output::print;

/// Read each file whole and say whether it is sound
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  profdata verify runs/      name every bad file; the exit status is 2 if there is one")]
// Shaping says nothing about whether a file is sound.
#[command(mut_args(|flag| if flag.get_help_heading() == Some(SHAPING) { flag.hide(true) } else { flag }))]
pub struct Verify {
    #[arg(value_name = "FILE", required = true, help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    options: Options,
}

impl Verify {
    pub fn run(self) -> Result<u8> {
        let (loader, mut all_sound) = (self.options.loader()?, true);
        for argument in &self.inputs {
            match Source::expand(argument) {
                Ok(sources) => {
                    sources.into_iter().for_each(|each| all_sound &= verify(&loader, each))
                }
                Err(error) => {
                    failure(&error.into());
                    all_sound = false;
                }
            }
        }
        Ok(if all_sound { 0 } else { 2 })
    }
}

/// Says whether one input is sound. With `--keep-going`, it names each damaged part.
fn verify(loader: &Loader, source: Source) -> bool {
    let sources = [source];
    let loaded = match loader.load(&sources) {
        Ok(loaded) => loaded,
        Err(error) => {
            failure(&error.into());
            return false;
        }
    };
    let damaged = loaded.notes().skipped();
    damaged.iter().for_each(|part| say("error: ", part));
    loaded.notes().warnings().iter().for_each(warning);
    if damaged.is_empty() {
        let modes: Vec<Mode> = loaded.profiles().iter().map(ProfileData::mode).collect();
        // The verdict is in the exit status, so a closed pipe must not end the work.
        _ = print(|out| writeln!(out, "{}: ok ({})", printable(sources[0].name()), list(&modes)));
    }
    damaged.is_empty()
}
