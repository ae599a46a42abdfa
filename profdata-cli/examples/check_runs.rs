//! Fails if the runs with one value of a label are worse than those with another, as
//! `profdata check --base-where --head-where` does.
//!
//! `cargo run --example check_runs -- nightly.bin commit 4f2a 9c1e`

use std::process::ExitCode;
use std::{env, io};

use anyhow::{Result, bail};
use profdata_convert::{Loader, Source};
use profdata_report::{Check, GroupBy};

fn main() -> Result<ExitCode> {
    let [_, input, key, base, head] = &Vec::from_iter(env::args())[..] else {
        bail!("usage: check_runs INPUT LABEL BASE HEAD");
    };
    let sources = Source::expand(input)?;
    let base = Loader::new().where_label(key, base).load_packs(&sources)?;
    let head = Loader::new().where_label(key, head).load_packs(&sources)?;

    let verdict = Check::new().group_by(GroupBy::Auto).run(base.packs(), head.packs())?;
    verdict.write_text(io::stdout())?;
    Ok(if verdict.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
