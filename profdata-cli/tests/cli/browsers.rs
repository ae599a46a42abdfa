//! The Firefox Profiler's format as perf, samply and Python write it, and idle samples.

use serde_json::{Value, json};

use crate::support::Folder;

/// A thread whose samples all have one function, which is in library 0.
fn thread(name: &str, line: u32, samples: Value) -> Value {
    json!({
        "name": "main", "pid": "7", "stringArray": [name, "a.py"], "samples": samples,
        "stackTable": {"prefix": [null], "frame": [0]},
        "frameTable": {"func": [0]},
        "funcTable": {"name": [0], "resource": [0], "fileName": [1], "lineNumber": [line]},
        "resourceTable": {"lib": [0]},
    })
}

fn samples(count: usize, gap: f64) -> Value {
    json!({"stack": vec![0; count], "time": Vec::from_iter((0..count).map(|at| at as f64 * gap))})
}

fn profile(meta: Value, threads: &[Value]) -> String {
    let libs = json!([{"path": "/app", "breakpadId": "ABCDEF00222233334444555555555555a"}]);
    json!({"meta": meta, "libs": libs, "threads": threads}).to_string()
}

fn shown(folder: &Folder, inputs: &str) -> Value {
    folder.json(&format!("show {inputs}"))["profiles"][0].take()
}

#[test]
fn the_times_of_samples_overrule_an_interval_that_they_contradict() {
    for (gap, nanos) in [(10.0, 200_000_000), (0.25, 5_000_000), (1.01, 20_000_000)] {
        let text = profile(json!({"interval": 1}), &[thread("f", 1, samples(20, gap))]);
        assert_eq!(shown(&Folder::with(&[("run", &text)]), "run")["metrics"][0]["total"], nanos);
    }
}

#[test]
fn samply_has_its_symbols_beside_it_and_its_cpu_tracks_are_copies() {
    let own = thread("0x1010", 0, samples(3, 1.0));
    let mut track = own.clone();
    (track["pid"], track["processName"]) = (json!("0"), json!("CPU"));
    let symbols = json!({"string_table": ["parse"], "data": [{
        "debug_id": "abcdef00-2222-3333-4444-555555555555-a",
        "symbol_table": [{"rva": 4096, "symbol": 0}], "known_addresses": [[4112, 0]],
    }]});
    let folder = Folder::with(&[
        ("runs/a.json", &profile(json!({"interval": 1}), &[own, track])),
        ("runs/a.syms.json", &symbols.to_string()),
    ]);
    let row = &shown(&folder, "runs")["rows"][0];
    assert_eq!((&row["key"][0], &row["values"]["samples"]), (&json!("parse"), &json!(3)));
    folder.write("runs/a.syms.json", "{\"data\": 1}");
    assert!(folder.error("show runs").contains("a.syms.json"));
}

#[test]
fn a_function_of_pythons_sampler_is_one_wherever_it_was_first_sampled() {
    let run =
        |line| profile(json!({"importedFrom": "Tachyon"}), &[thread("f", line, samples(2, 1.0))]);
    let rows = shown(&Folder::with(&[("a", &run(4)), ("b", &run(5))]), "a b")["rows"].take();
    assert_eq!(rows.as_array().map(Vec::len), Some(1));
}

#[test]
fn idle_samples_are_stated_apart_from_work() {
    let mut waiting = thread("wait", 1, samples(5, 1.0));
    waiting["frameTable"]["category"] = json!([1]);
    let mut busy = thread("f", 1, samples(4, 1.0));
    busy["samples"]["threadCPUDelta"] = json!([0, 900, 0, 900]);
    let meta = json!({"interval": 1, "categories": [{"name": "Other"}, {"name": "Idle"}]});
    let folder = Folder::with(&[
        ("firefox", &profile(meta, &[waiting, busy])),
        ("folded", "(idle) 4\nswapper;do_idle 2\nmain;swapper 3\n"),
    ]);
    for input in ["firefox", "folded"] {
        assert_eq!(shown(&folder, input)["idle"]["samples"], 6);
    }
    assert!(folder.ok("show folded").contains("samples 9, work 3 (33.3%), idle 6 (66.7%)"));
}
