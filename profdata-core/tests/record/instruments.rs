use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use profdata_core::record::{self, Instrument, Opcodes, RecordError};
use profdata_core::{CountersBuilder, Metric, Mode, ProfileData, Unit, zone};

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
    record::profiles().unwrap().iter().map(ProfileData::mode).collect()
}

#[test]
fn a_list_switches_on_exactly_what_it_names() {
    isolated(&[], || {
        let message = record::enable("time-flame,opcodes").unwrap_err().to_string();
        assert!(
            message.starts_with("unknown instrument \"opcodes\"; the instruments are bytecode, ")
        );
        assert!(!record::is_enabled());

        record::enable("Bytecode, typecheck").unwrap();
        let _zone = zone!("unseen");
        Opcodes::declare(["op"]).recorder().record(0);
        assert_eq!(modes(), [Mode::Bytecode, Mode::Typecheck]);
        assert_eq!(recorded(Mode::Bytecode).total("count"), Some(1));
    });
}

#[test]
fn an_instrument_of_the_runtime_joins_the_others() {
    isolated(&[("PROFDATA", "shapes,process,typo")], || {
        let (shapes, problems) = (Arc::new(Shapes::default()), problems());
        record::add_instrument(shapes.clone()).unwrap();
        assert!(shapes.0.load(Relaxed));
        let again = record::add_instrument(shapes);
        assert!(matches!(again, Err(RecordError::DuplicateInstrument { .. })));

        let counters = recorded(Mode::Counters);
        assert_eq!((counters.total("shapes"), counters.metadata().runs()), (Some(4), 1));
        assert!(counters.total("real time").is_some());
        assert!(problems()[0].starts_with("unknown instrument \"typo\""));
    });
}
