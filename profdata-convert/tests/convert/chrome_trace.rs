use profdata_convert::{Loader, Place};

use crate::support::*;

const EVENTS: &str = r#"[
{"ph":"E","pid":1,"tid":"7","ts":1700000000000010.001},
{"ph":"X","pid":1,"tid":7,"ts":1700000000000002,"dur":0.25,"name":"parse"},
{"ph":"B","pid":1,"tid":7,"ts":1700000000000000,"name":"main"},
{"ph":"X","pid":1,"tid":"io","ts":1700000000000001,"dur":3,"name":"Total cost"},
{"ph":"X","pid":1,"tid":8,"ts":0,"dur":9,"name":"Total parse","args":{"count":1,"avg ms":0}},
{"ph":"i","pid":1,"tid":7,"ts":5,"name":"mark"}"#;

fn spans(spans: &[(&str, f64, f64)]) -> Vec<String> {
    let event =
        |(name, ts, dur): &_| format!(r#"{{"ph":"X","name":"{name}","ts":{ts},"dur":{dur}}}"#);
    rows(&read(format!("[{}]", Vec::from_iter(spans.iter().map(event)).join(","))))
}

#[test]
fn events_nest_by_time_in_each_thread_however_the_array_ends() {
    let object = format!("{{\"other\":[{{}}],\"traceEvents\":{EVENTS}]}}\n");
    let arrays = ["]", "", ",\n", ",]", ",{}]"].map(|end| format!("{EVENTS}{end}"));
    for text in arrays.iter().chain([&object]) {
        assert_eq!(rows(&read(text)), ["Total cost 3000", "main 9751", "main|parse 250"]);
        assert_robust(Loader::new(), text);
    }
}

#[test]
fn the_order_of_the_file_decides_between_equal_spans() {
    let mut events = [("a", 0.0, 9.0), ("b", 1.0, 2.0), ("c", 1.0, 2.0)];
    assert_eq!(spans(&events), ["a 7000", "a|b|c 2000"]);
    events.reverse();
    assert_eq!(spans(&events), ["a 7000", "a|b|c 2000"]);
}

#[test]
fn rounding_does_not_change_the_nesting() {
    let events = [("a", 0.0, 5.001), ("b", 5.0, 5.0), ("c", 8.0, 2.001)];
    assert_eq!(spans(&events), ["a 5000", "b 3000", "b|c 2000"]);
}

#[test]
fn unmatched_events_are_reported() {
    let text = r#"[{"ph":"E","ts":1},{"ph":"B","name":"a","ts":2},{"ph":"i","ts":6}]"#;
    let loaded = load(Loader::new(), text).unwrap();
    assert_eq!(rows(&loaded.profiles()[0]), ["a 4000"]);
    assert_eq!(loaded.notes().warnings().len(), 2);
}

#[test]
fn faults_have_their_place() {
    for bad in ["-2", "1e40", "\"soon\"", "1 2"] {
        assert_eq!(fault(Loader::new(), EVENTS.replace("0.25", bad)).0, Place::Line(3));
    }
    assert_eq!(fault(Loader::new(), &EVENTS[..EVENTS.len() - 3]).0, Place::Line(7));
    assert_eq!(fault(Loader::new(), format!("{{\"traceEvents\":{EVENTS}")).0, Place::Line(7));
}

#[test]
fn a_thread_is_known_by_its_name_or_else_its_id() {
    let text = format!(
        r#"{EVENTS},{{"ph":"M","pid":1,"tid":7,"name":"thread_name","args":{{"name":"UI"}}}}"#
    );
    assert_eq!(thread_total(&text, "UI", "time"), Some(10_001));
    assert_eq!(thread_total(&text, "io", "time"), Some(3_000));
}
