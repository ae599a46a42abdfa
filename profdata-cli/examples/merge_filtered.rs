//! Merges the stacks that pass through a function, as `profdata merge --focus --hide` does.
//!
//! `cargo run --example merge_filtered -- runs/ parse '^std::' merged.bin`

use std::env;

use anyhow::{Result, bail};
use profdata_convert::{Format, Loader, Shaping, Source, export};
use profdata_core::AtomicFile;
use profdata_report::describe_filter;

fn main() -> Result<()> {
    let [_, input, focus, hide, output] = &Vec::from_iter(env::args())[..] else {
        bail!("usage: merge_filtered INPUT FOCUS HIDE OUTPUT");
    };
    let shaping = Shaping::new().focus(focus)?.hide(hide)?;
    let merged = Loader::new().shaping(shaping).load(&Source::expand(input)?)?;

    let mut file = AtomicFile::create(output.as_ref())?;
    export(merged.profiles(), Format::Native, &mut file)?;
    file.commit()?;
    for effect in merged.notes().filters() {
        println!("{}", describe_filter(effect));
    }
    Ok(())
}
