//! Packs that are long, or appended to.

use std::fs;

use profdata_core::{
    CountersBuilder, Error, MergeError, Metric, Mode, Pack, PackBuilder, TableBuilder, Unit,
};

fn counter(name: &str, unit: Unit) -> Vec<Pack> {
    let (mut counters, mut pack) = (CountersBuilder::new(), PackBuilder::new());
    counters.add(&Metric::new(name, unit), 1).unwrap();
    pack.add(name, &[counters.build().unwrap()]).unwrap();
    pack.build().unwrap()
}

#[test]
fn a_counter_keeps_its_unit_however_long_ago_it_was_appended() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pack");
    for name in ["first", "rare"].into_iter().chain(["usual"; 70]) {
        assert_eq!(Pack::append_all(&counter(name, Unit::COUNT), &path).unwrap(), 0);
    }
    let refused = Pack::append_all(&counter("rare", Unit::BYTES), &path);
    assert!(matches!(refused, Err(Error::Merge(MergeError::DifferentMetrics { .. }))));

    let file = fs::read(&path).unwrap();
    fs::write(&path, &file[..file.len() - 1]).unwrap();
    assert!(Pack::append_all(&counter("rare", Unit::COUNT), &path).unwrap() > 0);
    let pack = &Pack::read_all(&path).unwrap()[0];
    let totals = ["first", "rare", "usual"].map(|name| pack.merged().total(name).unwrap());
    assert_eq!(totals, [1, 2, 69]);
    let rare = pack.merged().metric_index("rare").unwrap();
    assert_eq!(pack.runs().iter().filter(|run| run.cells(rare).count() == 1).count(), 2);
}

#[test]
fn values_of_every_width_come_back_from_a_pack_of_several_records() {
    let edges = (0..8).flat_map(|bytes| {
        let top = i64::MAX >> (8 * bytes);
        [top, -top - 1, top.saturating_add(1), (-top).saturating_sub(2)]
    });
    let (values, mut builder) = (Vec::from_iter(edges), PackBuilder::new());
    for &value in &values {
        let mut table = TableBuilder::new(Mode::Bytecode).unwrap();
        table.add(["Add"], [value]).unwrap();
        builder.add(&"x".repeat(300_000), &[table.build().unwrap()]).unwrap();
    }
    let (packs, folder) = (builder.build().unwrap(), tempfile::tempdir().unwrap());
    let path = folder.path().join("pack");
    Pack::write_all(&packs, &path).unwrap();
    assert_eq!(fs::read(&path).unwrap()[14], 2, "the records in the group");
    assert!(Pack::read_all(&path).unwrap() == packs);

    Pack::append_all(&packs, &path).unwrap();
    let read = Pack::read_all(&path).unwrap();
    let cells = read[0].runs().iter().flat_map(|run| run.cells(0));
    assert_eq!(Vec::from_iter(cells.map(|cell| cell.1)), values.repeat(2));
}
