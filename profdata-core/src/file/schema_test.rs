//! The wire types are private, so the test of their published schema lives beside them.

use std::path::Path;

use serde_reflection::{Tracer, TracerConfig};

use super::wire::*;

#[test]
fn the_published_schema_matches_the_wire_types() {
    let mut tracer = Tracer::new(TracerConfig::default());
    macro_rules! trace {
        ($($name:ty),*) => {$(tracer.trace_simple_type::<$name>().unwrap();)*};
    }
    trace!(Rule, Section, Strings, Metrics, Labels, Estimates, Listings, Directory, Blocks, Items);
    trace!(Table<Packed>, Frames<Packed>, Tree<Packed>, Edges<Packed>, Run<Packed>);
    let traced = serde_json::to_string_pretty(&tracer.registry().unwrap()).unwrap() + "\n";

    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../schemas/sections.json");
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        std::fs::write(&path, &traced).unwrap();
    }
    let published = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert_eq!(traced, published, "a released section must not change: add a new one");
}
