//! Intervals and saves, which read only what changed.

use profdata_core::record::{
    self, Interval, Opcodes, Procedure, Statement, Subsystem, ValueType, Zone, note, typecheck,
};
use profdata_core::{Merger, Mode, ProfileData, Span};

use crate::{isolated, pass, recorded, rows, start};

fn zones(count: u32) -> Vec<&'static Zone> {
    Vec::from_iter(
        (0..count).map(|at| Zone::declare(Subsystem::main(), &format!("z{at}"), "f", at)),
    )
}

#[test]
fn saves_and_intervals_each_add_up_to_the_whole_run() {
    isolated(&[], || {
        start();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.bin");
        record::set_output(&path).unwrap();
        let (zones, list) = (zones(700), ValueType::declare("list"));
        let (mut interval, mut parts, mut live) = (Interval::new(), Vec::new(), Vec::new());
        for round in 1..12 {
            let work = || {
                let mut opcodes = Opcodes::declare(["a", "b", "c"]).recorder();
                for at in (0..700).step_by(round * round) {
                    let _outer = zones[at].enter();
                    pass(1);
                    let _inner = zones[at / 2].enter();
                    note(round % 3);
                    Statement::declare("f", Span::new((at as u32 + 1, 1), (999, 1))).hit();
                    opcodes.set_procedure(Procedure::declare(zones[at % 5].name()));
                    opcodes.record(at % 3);
                    let _check = typecheck(zones[at].name());
                    live.push(list.allocate(at));
                    pass(3);
                }
                Statement::leave();
            };
            std::thread::scope(|scope| scope.spawn(work).join().unwrap());
            live.drain(..live.len() / 3).for_each(record::Allocation::free);
            if round % 2 == 1 {
                record::save().unwrap();
            }
            if round % 3 == 2 {
                parts.extend(interval.profiles().unwrap());
            }
        }
        let saved = ProfileData::read_all(&path).unwrap();
        let not_zero = |profile: &ProfileData| {
            Vec::from_iter(rows(profile).into_iter().filter(|row| !row.ends_with("[0, 0]")))
        };
        let whole = record::profiles().unwrap();
        assert_eq!(whole.len(), 12);
        for (whole, source) in whole.iter().flat_map(|whole| [(whole, &saved), (whole, &parts)]) {
            let mut merger = Merger::new();
            for part in source.iter().filter(|part| part.mode() == whole.mode()) {
                merger.add(part).unwrap();
            }
            let sum = merger.finish().unwrap();
            assert_eq!(not_zero(&sum), not_zero(whole), "{}", whole.mode());
            assert_eq!(sum.total("count"), whole.total("count"), "{}", whole.mode());
        }
    });
}

#[test]
fn a_save_after_one_event_allocates_little() {
    isolated(&[], || {
        start();
        let folder = tempfile::tempdir().unwrap();
        record::set_output(folder.path().join("run.bin")).unwrap();
        let zones = zones(5000);
        zones.iter().for_each(|zone| drop(zone.enter()));
        let [first, second] = ["first", "second"].map(|name| {
            drop(zones[7].enter());
            let saving = Zone::declare(Subsystem::main(), name, "f", 0).enter();
            record::save().unwrap();
            drop(saving);
            let heap = recorded(Mode::HeapSummaryAllocated);
            heap.as_table().unwrap().row(&[name, "(Rust)"]).unwrap().values().next().unwrap()
        });
        assert!(second * 4 < first, "{second} bytes, after {first}");
    });
}
