use std::path::PathBuf;

use anyhow::Result;
use profdata_convert::Source;
use profdata_core::raw::{list, printable};
use profdata_core::{Mode, ProfileData};

use crate::inputs::{INPUT_HELP, Selecting};
use crate::loading::tell;
use crate::messages::failure;
use crate::output::print;

/// Read each file whole and say whether it is sound
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  profdata verify runs/      name every bad file; the exit status is 2 if there is one")]
pub struct Verify {
    #[arg(value_name = "FILE", required = true, help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    selecting: Selecting,
}

impl Verify {
    pub fn run(self) -> Result<u8> {
        let loader = self.selecting.loader().keep_going(false);
        let mut status = 0;
        let sources: Vec<Vec<Source>> =
            self.inputs.iter().map(Source::expand).collect::<Result<_, _>>()?;
        for source in sources.into_iter().flatten() {
            match loader.load(std::slice::from_ref(&source)) {
                Ok(loaded) => {
                    tell(loaded.notes());
                    let modes: Vec<Mode> =
                        loaded.profiles().iter().map(ProfileData::mode).collect();
                    let name = printable(source.name());
                    // The verdict is in the exit status, so a closed pipe must not end the work.
                    _ = print(|out| writeln!(out, "{name}: ok ({})", list(&modes)));
                }
                Err(error) => {
                    failure(&error.into());
                    status = 2;
                }
            }
        }
        Ok(status)
    }
}
