//! Tests of `profdata-report` through its public API.

mod causes;
mod comparing;
mod flame;
mod grouping;
mod intervals;
mod judging;
mod measures;
mod tables;

use std::path::Path;

use profdata_core::{CallTreeBuilder, Mode, ProfileData};

fn golden(mode: Mode) -> ProfileData {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/golden/v1");
    ProfileData::read(folder.join(format!("{mode}.bin"))).unwrap()
}

/// A call tree of stacks with `|` between their frames.
fn stacks(stacks: &[(&str, i64)]) -> ProfileData {
    let mut builder = CallTreeBuilder::new(Mode::Stacks).unwrap();
    for (stack, samples) in stacks {
        builder.add(stack.split('|').filter(|name| !name.is_empty()), [*samples]).unwrap();
    }
    builder.build().unwrap()
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> Result<(), profdata_report::Error>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}
