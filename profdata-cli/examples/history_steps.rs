//! Lists the values of a label at which a cost changed level, as `profdata history` finds them.
//!
//! `cargo run --example history_steps -- nightly.bin commit`

use std::env;

use anyhow::{Result, bail};
use profdata_convert::{Loader, Source};
use profdata_core::printable;
use profdata_report::Check;

fn main() -> Result<()> {
    let [_, input, key] = &Vec::from_iter(env::args())[..] else {
        bail!("usage: history_steps INPUT LABEL");
    };
    let runs = Loader::new().load_packs(&Source::expand(input)?)?;

    for step in Check::new().history(runs.packs(), key)?.steps() {
        let name = step.change().key().first().map_or("total", String::as_str);
        let percent = 100.0 * step.change().relative();
        println!("{}: {} {percent:+.0}%", printable(step.at()), printable(name));
    }
    Ok(())
}
