use profdata_convert::{Format, Loader, Place};
use profdata_core::{CallTreeBuilder, Frame, Mode};

use crate::support::*;

fn file(profiles: &str) -> String {
    let frames = r#"[{"name":"main","file":"a.py","line":3,"col":null},{"name":"f\"]"}]"#;
    format!("{{\"profiles\":[\n{profiles}],\n\"shared\":{{\"frames\":{frames}}}}}\n")
}

const SAMPLED: &str =
    r#"{"weights":[0.5,1e-3,2],"samples":[[0,1],[],[0,1]],"unit":"seconds","type":"sampled"}"#;
const EVENTED: &str = r#"{"type":"evented","events":[
{"type":"O","frame":0,"at":1},
{"type":"O","frame":1,"at":2.5},
{"type":"C","frame":1,"at":3},
{"type":"C","frame":0,"at":5}],"unit":"microseconds"}"#;

#[test]
fn profiles_of_any_time_unit_add_up() {
    let text = file(&format!("{SAMPLED},{EVENTED}"));
    assert_eq!(read(&text).mode(), Mode::TimeFlame);
    assert_eq!(rows(&read(&text)), [" 1000000", "main 3500", "main|f\"] 2500000500"]);
    assert_robust(Loader::new(), text);
}

#[test]
fn other_units_are_stacks() {
    let bytes = SAMPLED.replace("seconds", "bytes");
    assert_eq!(rows(&read(file(&bytes))), [" 0.001", "main|f\"] 2.5"]);
    let loaded = load(Loader::new(), file(&format!("{bytes},{EVENTED}"))).unwrap();
    let modes = Vec::from_iter(loaded.profiles().iter().map(|each| each.mode()));
    assert_eq!(modes, [Mode::TimeFlame, Mode::Stacks]);
}

#[test]
fn faults_have_their_place() {
    for (profile, line, expected) in [
        (EVENTED.replace(":3", ":2"), 5, "event 3 goes back in time: at 2, after 2.5"),
        (EVENTED.replace("0,\"at\":5", "1,\"at\":5"), 6, "event 4 closes frame 1"),
        (EVENTED.replace("\"C\"", "\"O\""), 6, "never closed"),
        (SAMPLED.replace("[]", "[2]"), 2, "frame 2 is used"),
        (SAMPLED.replace("0.5,", ""), 2, "3 samples have 2 weights"),
        (SAMPLED.replace("0.5", "1e99"), 2, "weight 1 is too large"),
        (SAMPLED.replace("seconds", "days"), 2, "days"),
    ] {
        let (place, reason) = fault(Loader::new(), file(&profile));
        assert!(place == Place::Line(line) && reason.contains(expected), "{place}: {reason}");
    }
    assert_eq!(fault(Loader::new(), file(SAMPLED).repeat(2)).0, Place::Line(4));
}

#[test]
fn what_is_written_reads_back() {
    for unit in ["seconds", "bytes", "none"] {
        let profile = read(file(&SAMPLED.replace("seconds", unit)).replace(":3", ":null"));
        let (bytes, losses) = exported(&profile, Format::Speedscope);
        assert_eq!(losses, [""; 0]);
        let again = read(bytes);
        assert_eq!((again.metrics(), &again.raw().keys), (profile.metrics(), &profile.raw().keys));
        assert_eq!(rows(&again), rows(&profile));
    }
}

#[test]
fn losses_are_named() {
    let mut builder = CallTreeBuilder::new(Mode::Stacks).unwrap();
    builder.add(["freed"], [-2]).unwrap();
    let frame = builder.frame(Frame::new("f").inlined());
    builder.add_sample(&[frame], &[], [5]).unwrap();
    let (bytes, losses) = exported(&builder.build().unwrap(), Format::Speedscope);
    assert_eq!(rows(&read(bytes)), ["f 5"]);
    assert_eq!(losses, ["which calls were inlined", "the stacks with negative values"]);
}

fn named(name: &str, unit: &str, weight: u32) -> String {
    let samples = format!(r#""samples":[[0]],"weights":[{weight}]"#);
    format!(r#"{{"type":"sampled",{samples},"unit":"{unit}","name":"{name}"}}"#)
}

#[test]
fn profiles_are_threads_and_their_clocks_stay_apart() {
    let profiles = [
        named("Wall time profile for 1:2", "nanoseconds", 10),
        named("CPU time profile for 1:2", "nanoseconds", 6),
        named("worker", "nanoseconds", 1),
    ];
    let text = file(&profiles.join(","));
    assert_eq!(
        ["cpu", "time"].map(|metric| thread_total(&text, "1:2", metric)),
        [Some(6), Some(10)]
    );
    assert_eq!(thread_total(&text, "worker", "time"), Some(1));

    let memory = [("allocation", 8), ("deallocation", 3)]
        .map(|(what, bytes)| named(&format!("Memory {what} profile for 1:2"), "bytes", bytes));
    assert_eq!(rows(&read(file(&memory.join(",")))), ["main 8 3"]);
    assert_eq!(read(file(&named("A title", "none", 1))).raw().keys.label_sets.len(), 1);
}

#[test]
fn a_function_is_written_as_one_frame() {
    let mut builder = CallTreeBuilder::new(Mode::Stacks).unwrap();
    for (start, line) in [(3, 4), (3, 5), (20, 21)] {
        let frame = builder.frame(Frame::new("f").at("a.go", line).starting_at(start));
        builder.add_sample(&[frame], &[], [line.into()]).unwrap();
    }
    let (bytes, losses) = exported(&builder.build().unwrap(), Format::Speedscope);
    assert_eq!(losses, ["the lines within functions"]);
    let again = read(bytes);
    assert_eq!(rows(&again), ["f 9", "f 21"]);
    let starts = again.as_tree().unwrap().stacks().map(|stack| stack.frames()[0].start_line());
    assert_eq!(Vec::from_iter(starts), [Some(3), Some(20)]);
}
