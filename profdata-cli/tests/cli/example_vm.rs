//! Runs the example VM, and compares its profiles with figures worked out from `program.vm`.

use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Folder, example};

static VM: LazyLock<String> = LazyLock::new(|| example("vm"));

/// Runs the VM, saving to `file` in the folder.
pub fn run_vm(folder: &Folder, file: &str, arguments: &str) {
    let mut vm = Command::new(&*VM);
    let output =
        vm.args(arguments.split(' ')).env("PROFDATA_FILE", folder.path(file)).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && !said.contains("profdata: "), "{said}");
}

const TURNS: i64 = 100 + 50;
const RUNS: i64 = 2;
/// fib(15) makes 987 calls that end at once, in 6 instructions, and 986 that take 14.
const FIB_CALLS: i64 = RUNS * (987 + 986);
const FIB: i64 = RUNS * (987 * 6 + 986 * 14);
/// Both threads call `sum`.
const SUM: i64 = 2 * (12 * TURNS + 2 * RUNS);
const CHECKSUM: i64 = 14 * TURNS + 2 * RUNS;
const BUILD: i64 = 11 * TURNS + 4 * RUNS;
const PAIR: i64 = 4 * TURNS;
const INSTRUCTIONS: i64 = FIB + SUM + CHECKSUM + BUILD + PAIR + (9 + 6) * RUNS;
/// Each value but the kept one takes 1 ns to collect.
const COLLECT: i64 = 2 * TURNS;

fn two_runs() -> Folder {
    let folder = Folder::with(&[]);
    run_vm(&folder, "a.bin", "--fake-clock --size 100");
    run_vm(&folder, "b.bin", "--fake-clock --size 50");
    folder.ok("merge a.bin b.bin");
    folder
}

#[test]
fn counts_and_times_are_those_of_the_program() {
    let shown = two_runs().json("show");
    let profile = |mode: &str| {
        shown["profiles"].as_array().unwrap().iter().find(|each| each["mode"] == mode).unwrap()
    };
    let total = |mode, metric: &str| {
        let mut metrics = profile(mode)["metrics"].as_array().unwrap().iter();
        metrics.find(|each| each["name"] == metric).unwrap()["total"].as_i64().unwrap()
    };
    let value = |mode, key: &[&str], metric: &str| {
        let mut rows = profile(mode)["rows"].as_array().unwrap().iter();
        rows.find(|row| row["key"] == serde_json::json!(key)).unwrap()["values"][metric]
            .as_i64()
            .unwrap()
    };

    assert_eq!(total("bytecode", "count"), INSTRUCTIONS);
    assert_eq!(value("bytecode", &["Mul", "checksum"], "count"), TURNS);
    assert_eq!(total("bytecode-pairs", "count"), INSTRUCTIONS - 2 * RUNS);
    assert_eq!(value("bytecode-pairs", &["Less", "JumpUnless"], "count"), FIB_CALLS + 4 * TURNS);

    for (zone, time) in [("fib", FIB), ("sum", SUM), ("pair", PAIR), ("collect", COLLECT)] {
        assert_eq!(value("time-summary", &[zone], "time"), time, "{zone}");
        assert_eq!(value("time-flame", &[zone], "time"), time, "{zone}");
    }
    assert_eq!(value("time-summary", &["fib"], "inclusive_time"), FIB);
    assert_eq!(value("time-summary", &["fib"], "count"), FIB_CALLS);
    assert_eq!(value("time-summary", &["worker"], "inclusive_time"), 6 * RUNS + CHECKSUM + SUM / 2);
    assert_eq!(total("time-flame", "time"), INSTRUCTIONS + COLLECT);

    assert_eq!(value("statement", &["program.vm", "14:3-43"], "count"), FIB_CALLS);
    assert_eq!(value("statement", &["program.vm", "14:3-43"], "time"), 4 * FIB_CALLS);
    assert_eq!(
        profile("coverage")["coverage"]["statements"],
        serde_json::json!({"found": 26, "hit": 25})
    );
    assert_eq!(value("typecheck", &["fib"], "time"), 16 * RUNS);

    assert_eq!(value("heap-summary-allocated", &["pair", "list"], "space"), 64 * TURNS);
    assert_eq!(total("heap-flame-allocated", "space"), (24 + 64) * TURNS + 100 * RUNS);
    assert_eq!(value("heap-summary-retained", &["build", "string"], "objects"), RUNS);
    assert_eq!(total("heap-flame-retained", "space"), 100 * RUNS);

    assert_eq!(total("counters", "calls"), FIB_CALLS + TURNS + 6 * RUNS);
    assert_eq!(total("counters", "jumps not taken"), RUNS * (987 + 4));
    assert_eq!(total("counters", "deepest call"), 16);
    assert_eq!(
        (total("counters", "live values"), total("counters", "live values peak")),
        (RUNS, 64)
    );
    assert_eq!(total("counters", "output acquisitions"), 3 * RUNS);
    assert_eq!(total("counters", "collections"), 4 + 2);
}

#[test]
fn every_recorded_mode_renders() {
    let folder = two_runs();
    let shown = folder.json("show --top 0");
    let profiles = shown["profiles"].as_array().unwrap();
    assert_eq!(profiles.len(), 12);
    for profile in profiles {
        let mode = profile["mode"].as_str().unwrap();
        assert_eq!(profile["runs"], RUNS);
        assert!(folder.ok(&format!("render --mode {mode} --csv -")).lines().count() > 1);
        if !["counters", "coverage"].contains(&mode) {
            assert!(folder.ok(&format!("render --mode {mode} --flame -")).contains("<title>all ("));
        }
    }
}

#[cfg(unix)]
#[test]
fn a_run_that_is_added_after_a_torn_tail_is_not_lost() {
    let folder = two_runs();
    let [first, second] = ["a.bin", "b.bin"].map(|name| std::fs::read(folder.path(name)).unwrap());
    let expected = folder.total("a.bin b.bin --mode bytecode");
    // In the magic number, in the header, in a body, and just short of the end.
    for cut in [3, 20, first.len() / 2, first.len() - 1] {
        folder.write("torn", [&second, &first[..cut]].concat());
        // The VM gets the shell's process id, as it might get that of a process that was killed.
        let script = r#"ln -f torn $$.run && PROFDATA_FILE=%p.run exec "$0" --size 100"#;
        let mut shell = Command::new("sh");
        shell.args(["-c", script, &VM]).current_dir(folder.path(""));
        assert!(shell.output().unwrap().status.success());
        std::fs::rename(folder.path("torn"), folder.path("added")).unwrap();

        assert_eq!(folder.total("added --mode bytecode"), expected, "cut at {cut}");

        // Unlike a save, `cat` leaves the torn part in.
        folder.write("joined", [&second, &first[..cut], &first].concat());
        folder.error("show joined");
        assert_eq!(folder.total("joined --mode bytecode --keep-going"), expected, "cut at {cut}");
    }
}

#[cfg(unix)]
#[test]
fn a_sampled_run_is_a_time_flame_of_both_threads_and_nothing_else() {
    let folder = Folder::with(&[]);
    run_vm(&folder, "run.bin", "--sample 1000 --size 200000");
    let shown = folder.json("show run.bin");
    let [flame] = &shown["profiles"].as_array().unwrap()[..] else { panic!("{shown}") };
    assert_eq!(flame["mode"], "time-flame");
    assert_eq!(flame["metrics"][1]["name"], "samples");
    let names = flame["rows"].to_string();
    assert!(["main", "build", "worker", "checksum"].iter().all(|it| names.contains(it)), "{names}");
}
