//! Fails if under 80% of the lines that a patch adds ran, as `profdata check --min --patch` does.
//!
//! `cargo run --example coverage_gate -- coverage.xml change.diff`

use std::process::ExitCode;
use std::{env, io};

use anyhow::{Result, bail};
use profdata_convert::{Loader, Source};
use profdata_report::{Check, Patch};

fn main() -> Result<ExitCode> {
    let [_, input, patch] = &Vec::from_iter(env::args())[..] else {
        bail!("usage: coverage_gate INPUT PATCH");
    };
    let coverage = Loader::new().load(&Source::expand(input)?)?;

    let verdict = Check::new().min(0.8).patch(Patch::read(patch)?).gate(coverage.profiles())?;
    verdict.write_text(io::stdout())?;
    Ok(if verdict.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
