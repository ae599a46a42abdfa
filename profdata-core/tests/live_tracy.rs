//! Zones as a viewer gets them over Tracy's protocol. The viewer is `live/viewer.cpp`.
#![cfg(feature = "tracy")]
#![cfg(target_os = "linux")]

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use profdata_core::record::{self, Gauge, Profiler, Subsystem, Zone, ZoneGuard, note};
use profdata_core::{Unit, zone};

static GC: Subsystem = Subsystem::new("GC");
static MASKED: Subsystem = Subsystem::new("masked");
static OBJECTS: Gauge = Gauge::new("objects", Unit::COUNT);

/// The table and the local address of each of this process's sockets.
fn sockets() -> Vec<String> {
    let descriptors = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
    let own = Vec::from_iter(descriptors.flat_map(|entry| std::fs::read_link(entry.path())));
    let mut found = Vec::new();
    for table in ["tcp", "tcp6", "udp", "udp6"] {
        let text = std::fs::read_to_string(format!("/proc/self/net/{table}")).unwrap_or_default();
        for row in text.lines().skip(1).map(|row| Vec::from_iter(row.split_whitespace())) {
            if own.contains(&format!("socket:[{}]", row[9]).into()) {
                found.push(format!("{table} {}", row[1]));
            }
        }
    }
    found
}

fn wait_until(what: &str, is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(20), "waited too long for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn build_viewer(program: &Path) {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--format-version=1", "--locked", "--features=tracy"]);
    let output = cargo.arg("--filter-platform=host-tuple").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let sys = packages.find(|package| package["name"] == "tracy-client-sys").unwrap();
    let headers = Path::new(sys["manifest_path"].as_str().unwrap()).with_file_name("tracy");
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++17", "tests/live/viewer.cpp", "-I"]).arg(headers);
    assert!(compiler.arg("-o").arg(program).status().unwrap().success());
}

/// Does `work` while a viewer is connected, and returns what that printed.
fn capture(viewer: &Path, port: &str, work: impl FnOnce()) -> String {
    let output = std::thread::scope(|scope| {
        let viewer = scope.spawn(|| Command::new(viewer).arg(port).output().unwrap());
        wait_until("the viewer", tracy_client::Client::is_connected);
        work();
        viewer.join().unwrap()
    });
    assert!(output.status.success(), "{output:?}");
    wait_until("the viewer to leave", || !tracy_client::Client::is_connected());
    String::from_utf8(output.stdout).unwrap()
}

/// Tells the viewer to stop. The zone is left open.
fn finish() -> ZoneGuard {
    let last = zone!("last");
    note("done");
    last
}

/// The events in one line, without their locations.
fn events(printed: &str) -> String {
    Vec::from_iter(printed.lines().flat_map(|line| line.split('\t').next())).join(", ")
}

#[test]
fn zones_reach_a_viewer() {
    if std::env::var_os("IS_TEST_CHILD").is_none() {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.env("IS_TEST_CHILD", "1").env("TRACY_PORT", port.to_string());
        return assert!(child.status().unwrap().success());
    }
    let port = std::env::var("TRACY_PORT").unwrap();
    std::thread::sleep(Duration::from_millis(200));
    assert_eq!(sockets(), [""; 0]);
    record::start_tracy();
    record::start_tracy();
    if cfg!(feature = "no-recording") {
        return assert!(!tracy_client::Client::is_running());
    }
    wait_until("Tracy to listen", || !sockets().is_empty());
    assert_eq!(sockets(), [format!("tcp 0100007F:{:04X}", port.parse::<u16>().unwrap())]);

    let directory = tempfile::tempdir().unwrap();
    let viewer = directory.path().join("viewer");
    build_viewer(&viewer);
    MASKED.set_enabled(false);
    let early = zone!("early");
    let (mut straddling, mut line) = (None, 0);
    let printed = capture(&viewer, &port, || {
        drop(early);
        let outer;
        (outer, line) = (zone!(GC, "mark"), line!());
        note("minor");
        drop(zone!(MASKED, "hidden"));
        let (mut first, mut second) = (Profiler::global().task(), Profiler::global().task());
        let held = (first.run(|| zone!("first")), second.run(|| zone!("second")));
        drop(outer);
        std::thread::spawn(move || first.run(|| drop(held.0))).join().unwrap();
        second.run(|| drop(held.1));
        Profiler::global().task().run(|| drop(zone!("reuses")));
        OBJECTS.set(42);
        drop(Zone::declare(&GC, &format!("a\0{}", "é".repeat(70_000)), "\0", 1).enter());
        straddling = Some(finish());
    });
    let expected = [
        "begin mark, text minor",
        "enter task 1, begin first, leave, enter task 2, begin second, leave, end",
        "enter task 1, end, leave, enter task 2, end, leave",
        "enter task 2, begin reuses, end, leave",
        &format!("begin a\u{fffd}{}, end", "é".repeat(1022)),
        "begin last, text done, plot objects 42",
    ];
    assert_eq!(events(&printed), expected.join(", "));
    assert!(printed.starts_with(&format!("begin mark\t{}\t{line}\t", file!())), "{printed}");
    let colours = Vec::from_iter(printed.lines().flat_map(|line| line.split('\t').nth(3)));
    assert!(colours[0] != colours[1] && colours[1] == colours[2], "{colours:?}");

    // A second viewer gets nothing from before its time, not even the end of a zone.
    drop(zone!("unseen"));
    let printed = capture(&viewer, &port, || {
        drop(straddling.take());
        straddling = Some(finish());
    });
    assert_eq!(events(&printed), "begin last, text done");
}
