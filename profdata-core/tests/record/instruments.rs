use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

use profdata_core::record::{self, Instrument, Profiler, RecordError};
use profdata_core::{CountersBuilder, Metric, Mode, ProfileData, TableBuilder, Unit, zone};

use crate::{isolated, problems, recorded};

#[derive(Default)]
struct Shapes(AtomicBool);

impl Instrument for Shapes {
    fn name(&self) -> &str {
        "shapes"
    }

    fn set_enabled(&self, enabled: bool) {
        self.0.store(enabled, Relaxed);
    }

    fn profile(&self) -> Result<ProfileData, RecordError> {
        let mut counters = CountersBuilder::new();
        counters.add(&Metric::new("shapes", Unit::COUNT), 4)?;
        Ok(counters.build()?)
    }
}

fn modes() -> Vec<Mode> {
    Profiler::global().profiles().unwrap().iter().map(ProfileData::mode).collect()
}

#[test]
fn a_list_switches_on_exactly_what_it_names() {
    isolated(&[], || {
        let message = Profiler::global().enable("time-flame,opcodes").unwrap_err().to_string();
        assert!(
            message.starts_with("unknown instrument \"opcodes\"; the instruments are bytecode, ")
        );
        assert!(!Profiler::global().is_recording());

        Profiler::global().enable("Bytecode, typecheck").unwrap();
        let _zone = zone!("unseen");
        Profiler::global().opcodes(["op"]).record(0);
        assert_eq!(modes(), [Mode::Bytecode, Mode::Typecheck]);
        assert_eq!(recorded(Mode::Bytecode).total("count"), Some(1));
    });
}

#[test]
fn an_instrument_of_the_runtime_joins_the_others() {
    isolated(&[("PROFDATA", "shapes,process,typo")], || {
        let (shapes, problems) = (Arc::new(Shapes::default()), problems());
        Profiler::global().add_instrument(shapes.clone()).unwrap();
        assert!(shapes.0.load(Relaxed));
        let again = Profiler::global().add_instrument(shapes);
        assert!(matches!(again, Err(RecordError::DuplicateInstrument { .. })));

        let counters = recorded(Mode::Counters);
        assert_eq!((counters.total("shapes"), counters.metadata().runs()), (Some(4), 1));
        assert!(counters.total("real time").is_some());
        assert!(problems()[0].starts_with("unknown instrument \"typo\""));
    });
}

#[test]
fn an_instrument_that_fails_costs_only_its_own_profile() {
    /// Fails, then panics, then works.
    struct Flaky(AtomicU8);
    impl Instrument for Flaky {
        fn name(&self) -> &str {
            "flaky"
        }

        fn set_enabled(&self, _: bool) {}

        fn profile(&self) -> Result<ProfileData, RecordError> {
            match self.0.fetch_add(1, Relaxed) {
                0 => Ok(TableBuilder::new(Mode::TimeFlame)?.build()?),
                1 => panic!("on purpose"),
                _ => Shapes::default().profile(),
            }
        }
    }
    isolated(&[("PROFDATA", "flaky,time-flame")], || {
        let (folder, problems) = (tempfile::tempdir().unwrap(), problems());
        let path = folder.path().join("run.bin");
        Profiler::global().add_instrument(Arc::new(Flaky(AtomicU8::new(0)))).unwrap();
        record::set_output(&path).unwrap();
        let total =
            |name| ProfileData::read_all(&path).unwrap().iter().find_map(|it| it.total(name));
        for (saves, shapes) in [(1, None), (2, None), (3, Some(4)), (4, Some(4))] {
            drop(zone!("work"));
            record::save().unwrap();
            assert_eq!((total("count"), total("shapes")), (Some(saves), shapes));
        }
        let problems = problems();
        assert_eq!(problems.len(), 2);
        assert!(problems.iter().all(|each| each.starts_with("the instrument \"flaky\" failed: ")));
    });
}
