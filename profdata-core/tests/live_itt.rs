//! ITT events, as a collector library gets them.
#![cfg(feature = "itt")]
#![cfg(target_os = "linux")]

use std::process::Command;

use profdata_core::record::{self, Gauge, Lock, Profiler, Subsystem, Zone};
use profdata_core::{Unit, zone};

static GC: Subsystem = Subsystem::new("GC");
static MASKED: Subsystem = Subsystem::new("masked");
static UNWANTED: Subsystem = Subsystem::new("unwanted");
static OBJECTS: Gauge = Gauge::new("objects", Unit::COUNT);

fn workload() {
    record::start_itt();
    record::start_itt();
    MASKED.set_enabled(false);
    let outer = zone!("outer");
    drop(zone!(MASKED, "hidden"));
    drop(zone!(UNWANTED, "hidden"));
    let mut task = Profiler::global().task();
    let held = task.run(|| (zone!("request"), zone!(GC, "mark")));
    drop(outer);
    std::thread::spawn(move || task.run(|| drop((held.1, held.0)))).join().unwrap();
    OBJECTS.set(-3);
    let lock = Lock::declare("symbols");
    drop(lock.waiting());
    drop(lock.waiting().acquired());
    drop(Zone::declare(&GC, &format!("a\0{}", "é".repeat(70_000)), "\0", 1).enter());
}

#[test]
fn events_arrive_in_order() {
    if std::env::var_os("ITT_LOG").is_some() {
        return workload();
    }
    let directory = tempfile::tempdir().unwrap();
    let [library, log] = ["collector.so", "log"].map(|name| directory.path().join(name));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/live/collector.c");
    let built = Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&library).status();
    assert!(built.unwrap().success());
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.env("ITT_LOG", &log).env_remove("INTEL_LIBITTNOTIFY64");
    assert!(child.status().unwrap().success(), "without a collector");
    child.env("INTEL_ITTNOTIFY_GROUPS", "all");
    assert!(child.env("INTEL_LIBITTNOTIFY64", &library).status().unwrap().success());
    if cfg!(feature = "no-recording") {
        return assert!(!log.exists());
    }

    let long = format!("begin GC a\u{fffd}{}", "é".repeat(1022));
    let task = ["begin main request", "begin GC mark", "end GC", "end main"];
    let outer = ["begin main outer", "end main"];
    let expected: [&[&str]; 7] = [
        &outer,
        &task,
        &outer,
        &task,
        &["counter objects -3", "create symbols", "prepare symbols", "cancel symbols"],
        &["prepare symbols", "acquired symbols", "releasing symbols"],
        &[&long, "end GC"],
    ];
    assert_eq!(Vec::from_iter(std::fs::read_to_string(log).unwrap().lines()), expected.concat());
}
