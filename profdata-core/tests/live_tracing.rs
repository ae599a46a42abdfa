//! Spans of `tracing` as zones.
#![cfg(feature = "tracing")]

use std::sync::Mutex;

use profdata_core::record::{self, Backend, Profiler, Subsystem, Zone, ZoneLayer};
use profdata_core::{Frame, Mode};
use tracing::info_span;
use tracing_subscriber::prelude::*;

static EVENTS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Log;

impl Backend for Log {
    fn zone_opened(&self, zone: &'static Zone) -> u64 {
        assert_eq!((zone.subsystem().name(), zone.file()), ("live_tracing", file!()));
        EVENTS.lock().unwrap().push(format!("+{}", zone.name()));
        0
    }

    fn zone_closed(&self, zone: &'static Zone, _token: u64) {
        EVENTS.lock().unwrap().push(format!("-{}", zone.name()));
    }
}

#[test]
fn spans_become_zones() {
    tracing_subscriber::registry().with(ZoneLayer::new()).init();
    let early = info_span!("early").entered();
    Profiler::global().set_enabled(true);
    record::add_backend(Log);
    record::on_problem(|problem| EVENTS.lock().unwrap().push(problem.to_string()));
    Subsystem::declare("masked").set_enabled(false);
    drop(early);

    let again = info_span!("again");
    again.in_scope(|| again.in_scope(|| info_span!(target: "masked::x", "hidden").in_scope(|| ())));
    let (outer, inner) = (info_span!("outer").entered(), info_span!("inner").entered());
    drop(outer);
    drop(inner);
    info_span!("after").in_scope(|| ());

    let events = EVENTS.lock().unwrap().join(" ");
    if cfg!(feature = "no-recording") {
        return assert_eq!(events, "");
    }
    assert_eq!(events, "+again +again -again -again +outer +inner -inner -outer +after -after");
    let profiles = Profiler::global().profiles().unwrap();
    let flame = profiles.iter().find(|profile| profile.mode() == Mode::TimeFlame).unwrap();
    let stacks = Vec::from_iter(
        flame
            .as_tree()
            .unwrap()
            .stacks()
            .map(|stack| Vec::from_iter(stack.frames().iter().map(Frame::name)).join("|")),
    );
    assert!(stacks.iter().any(|stack| stack == "outer|inner"), "{stacks:?}");
}
