//! Tests of `profdata-core` through its public API.

mod bounds;
mod building;
mod damage;
mod golden;
mod laws;
mod merging;
mod packs;
mod repeats;
mod sections;
mod writing;

use std::path::{Path, PathBuf};

use profdata_core::{Mode, ProfileData, TableBuilder};

fn golden_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../testdata/golden/v1/{name}.bin"))
}

fn bytes_of(profiles: &[ProfileData]) -> Vec<u8> {
    let mut bytes = Vec::new();
    ProfileData::write_to(profiles, &mut bytes).unwrap();
    bytes
}

fn opcodes(counts: &[(&str, i64)]) -> ProfileData {
    let mut builder = TableBuilder::new(Mode::Bytecode).unwrap();
    for (opcode, count) in counts {
        builder.add([opcode], [*count]).unwrap();
    }
    builder.build().unwrap()
}
