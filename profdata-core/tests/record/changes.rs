//! Takes and saves, which read only what changed.

use std::sync::{Arc, Mutex};

use profdata_core::record::{
    self, Instrument, Profiler, RecordError, Subsystem, Zone, note, typecheck,
};
use profdata_core::{CountersBuilder, MergeRule, Merger, Metric, Mode, ProfileData, Span, Unit};

use crate::{isolated, pass, problems, recorded, rows, start};

fn zones(count: u32) -> Vec<&'static Zone> {
    Vec::from_iter(
        (0..count).map(|at| Zone::declare(Subsystem::main(), &format!("z{at}"), "f", at)),
    )
}

#[test]
fn saves_and_takes_each_add_up_to_the_whole_run() {
    isolated(&[], || {
        start();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.bin");
        record::set_output(&path).unwrap();
        let (zones, list) = (zones(700), Profiler::global().heap_type("list"));
        let (mut parts, mut live) = (Vec::new(), Vec::new());
        for round in 1..12 {
            let work = || {
                let mut opcodes = Profiler::global().opcodes(["a", "b", "c"]);
                for at in (0..700).step_by(round * round) {
                    let _outer = zones[at].enter();
                    pass(1);
                    let _inner = zones[at / 2].enter();
                    note(round % 3);
                    Profiler::global()
                        .statement("f", Span::new((at as u32 + 1, 1), (999, 1)))
                        .hit();
                    opcodes.set_function(&Profiler::global().function(zones[at % 5].name(), "", 0));
                    opcodes.record(at % 3);
                    let _check = typecheck(zones[at].name());
                    live.push(list.allocate(at));
                    pass(3);
                }
                Profiler::global().leave_statement();
            };
            std::thread::scope(|scope| scope.spawn(work).join().unwrap());
            live.drain(..live.len() / 3).for_each(drop);
            if round % 2 == 1 {
                record::save().unwrap();
            }
            if round % 3 == 2 {
                parts.extend(Profiler::global().take().unwrap());
            }
        }
        let saved = ProfileData::read_all(&path).unwrap();
        let not_zero = |profile: &ProfileData| {
            Vec::from_iter(rows(profile).into_iter().filter(|row| !row.ends_with("[0, 0]")))
        };
        let whole = Profiler::global().profiles().unwrap();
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

#[test]
fn a_sum_stays_exact_when_its_unit_changes_between_saves() {
    struct Pauses(Mutex<(i64, Unit)>);
    impl Instrument for Pauses {
        fn name(&self) -> &str {
            "pauses"
        }

        fn set_enabled(&self, _: bool) {}

        fn profile(&self) -> Result<ProfileData, RecordError> {
            let (mut counters, (value, unit)) =
                (CountersBuilder::new(), self.0.lock().unwrap().clone());
            counters.add(&Metric::new("pauses", unit), value)?;
            Ok(counters.build()?)
        }
    }
    isolated(&[("PROFDATA", "pauses")], || {
        let pauses = Arc::new(Pauses(Mutex::new((0, Unit::SECONDS))));
        Profiler::global().add_instrument(pauses.clone()).unwrap();
        let (folder, problems) = (tempfile::tempdir().unwrap(), problems());
        let path = folder.path().join("run.bin");
        record::set_output(&path).unwrap();
        let seconds_after = |value, unit| {
            *pauses.0.lock().unwrap() = (value, unit);
            record::save().unwrap();
            let saved = ProfileData::read(&path).unwrap();
            let metric = &saved.metrics()[saved.metric_index("pauses").unwrap()];
            metric.unit().in_base(saved.total("pauses").unwrap())
        };
        assert_eq!(seconds_after(1, Unit::SECONDS), 1.0);
        assert_eq!(seconds_after(2_500, Unit::MILLISECONDS), 2.5);
        assert_eq!(seconds_after(4, Unit::SECONDS), 4.0);
        assert_eq!(problems(), [""; 0]);
        // Another base unit would make the file unreadable, so it is reported and left out.
        assert_eq!(seconds_after(9, Unit::BYTES), 4.0);
        assert!(problems()[0].contains("it measures pauses (bytes)"));
    });
}

#[test]
fn a_save_repeats_a_peak_only_if_it_moved() {
    profdata_core::counters! {
        enum Stat { Steps = "steps", Depth = "depth" { rule: MergeRule::Max } }
    }
    isolated(&[("PROFDATA", "counters")], || {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.bin");
        record::set_output(&path).unwrap();
        let mut length = 0;
        let saved = [5, 3, 8].map(|depth| {
            Stat::Steps.inc();
            Stat::Depth.max(depth);
            record::save().unwrap();
            let file = std::fs::read(&path).unwrap();
            let added = &file[std::mem::replace(&mut length, file.len())..];
            ProfileData::from_bytes(added).unwrap()[0].total("depth")
        });
        assert_eq!(saved, [Some(5), None, Some(8)]);
        assert_eq!(ProfileData::read(&path).unwrap().total("depth"), Some(8));
    });
}
