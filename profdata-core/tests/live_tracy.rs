//! Zones as Tracy's own tools get them. `.ci/live` installs those and puts them on `PATH`.
#![cfg(feature = "tracy")]
#![cfg(target_os = "linux")]

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use profdata_core::record::{self, Gauge, Subsystem, Task, Zone, note};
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

/// Does `work` while a viewer is connected, and returns the exported zones and plots.
fn capture(port: &str, work: impl FnOnce()) -> String {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("run.tracy");
    let mut viewer = Command::new("timeout");
    viewer.args(["30", "tracy-capture", "-a", "127.0.0.1", "-p", port, "-s", "2", "-o"]).arg(&file);
    let output = std::thread::scope(|scope| {
        let viewer = scope.spawn(|| viewer.output().unwrap());
        wait_until("tracy-capture, which must be on PATH", tracy_client::Client::is_connected);
        work();
        viewer.join().unwrap()
    });
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !said.contains("failure"), "{said}");
    wait_until("the viewer to leave", || !tracy_client::Client::is_connected());
    export(&file)
}

fn export(file: &Path) -> String {
    let output = Command::new("tracy-csvexport").args(["-u", "-p"]).arg(file).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn rows<'a>(csv: &'a str, name: &str) -> Vec<Vec<&'a str>> {
    csv.lines().map(|row| Vec::from_iter(row.split(','))).filter(|row| row[0] == name).collect()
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

    MASKED.set_enabled(false);
    let early = zone!("early");
    let mut straddling = None;
    let csv = capture(&port, || {
        drop(early);
        let outer = zone!(GC, "mark");
        note("minor");
        drop(zone!(MASKED, "hidden"));
        let (mut first, mut second) = (Task::new(), Task::new());
        let held = (first.run(|| zone!("first")), second.run(|| zone!("second")));
        drop(outer);
        std::thread::spawn(move || first.run(|| drop(held.0))).join().unwrap();
        second.run(|| drop(held.1));
        (0..50).for_each(|_| Task::new().run(|| drop(zone!("short"))));
        OBJECTS.set(42);
        drop(Zone::named(&GC, &format!("a\0{}", "é".repeat(70_000)), "\0", 1).enter());
        straddling = Some(zone!("straddling"));
    });
    // The columns are name, file, line, start, duration, thread and value.
    let only = |name: &str| match &rows(&csv, name)[..] {
        [row] => row.clone(),
        _ => panic!("not one row for {name}:\n{csv}"),
    };
    let [mark, first, second] = ["mark", "first", "second"].map(only);
    assert_eq!((mark[1], mark[6]), (file!(), "minor"));
    assert!(mark[5] != first[5] && first[5] != second[5], "each task is a fiber:\n{csv}");
    assert!([&mark, &first, &second].iter().all(|row| row[4].parse::<u64>().is_ok()), "{csv}");
    let short = rows(&csv, "short");
    assert!(short.len() == 50 && short.iter().all(|row| row[5] == second[5]), "{csv}");
    assert_eq!(only("objects")[6].parse(), Ok(42.0));
    only(&format!("a\u{fffd}{}", "é".repeat(1022)));
    assert!(!csv.contains("hidden") && !csv.contains("early"), "{csv}");

    drop(zone!("unseen"));
    let csv = capture(&port, || {
        drop(straddling);
        drop(zone!("later"));
    });
    assert!(rows(&csv, "later").len() == 1 && !csv.contains("unseen"), "{csv}");
}
