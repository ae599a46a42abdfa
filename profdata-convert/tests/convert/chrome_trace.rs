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

fn warnings(text: &str) -> String {
    load(Loader::new(), text).unwrap().notes().warnings().join("\n")
}

const CHUNKS: &str = r#"[
{"ph":"P","name":"ProfileChunk","pid":1,"tid":9,"id":"0x1","ts":300,"args":{"data":{"endTime":200,
"cpuProfile":{"nodes":[{"id":3,"parent":2,"callFrame":{"functionName":"b"}}],"samples":[3]},
"timeDeltas":[30]}}},
{"ph":"X","name":"RunTask","pid":1,"tid":1,"ts":100,"dur":90},
{"ph":"P","name":"ProfileChunk","pid":2,"tid":9,"id":"0x1","ts":5,"args":{"data":{"timeDeltas":[1,7],
"cpuProfile":{"nodes":[{"id":2,"callFrame":{"functionName":"c"}}],"samples":[2,2]}}}},
{"ph":"P","name":"ProfileChunk","pid":1,"tid":9,"id":"0x1","ts":200,"args":{"data":{"cpuProfile":{
"nodes":[{"id":1,"callFrame":{"functionName":"(root)"}},
{"id":2,"parent":1,"callFrame":{"functionName":"a"}}],"samples":[2]},"timeDeltas":[10]}}},
{"ph":"P","name":"Profile","pid":1,"tid":1,"id":"0x1","ts":100,"args":{"data":{"startTime":100}}}]
"#;

#[test]
fn chunks_are_put_in_order_for_each_profile() {
    assert_eq!(rows(&read(CHUNKS)), ["a 30000 1", "a|b 60000 1", "c 7000 2"]);
    assert_eq!(thread_total(CHUNKS, "1", "samples"), Some(2));
    assert!(warnings(CHUNKS).contains("events with a duration are skipped: 1"));
    assert_eq!(fault(Loader::new(), CHUNKS.replace("[1,7]", "[1]")).0, Place::Line(6));
    assert_robust(Loader::new(), CHUNKS);
}

#[test]
fn nodes_that_a_trace_lost_are_reported() {
    let text = CHUNKS.replace(r#""parent":2"#, r#""parent":8"#);
    assert_eq!(rows(&read(&text))[0], "(unknown)|b 60000 1");
    assert!(warnings(&text).contains("(unknown): 1"));
}

#[test]
fn one_event_may_hold_a_whole_profile() {
    let text = r#"[{"ph":"I","name":"CpuProfile","ts":9,"args":{"data":{"cpuProfile":{"startTime":1,
"endTime":9,"nodes":[{"id":1,"callFrame":{"functionName":"a"}}],"samples":[1],"timeDeltas":[2]}}}}]"#;
    assert_eq!(rows(&read(text)), ["a 6000 1"]);
}

#[test]
fn samples_refer_to_stack_frames() {
    let text = r#"{"stackFrames":{"x":{"name":"draw(a.js:4:2)","parent":1},"1":{"name":"[root]"},
"2":{"name":"idle","parent":"1"}},"samples":[{"ts":"30","tid":1,"sf":2.0},{"ts":20,"tid":2,"sf":"2"},
{"ts":"10","tid":1,"sf":"x","weight":"3"}]}"#;
    assert_eq!(rows(&read(text))[0], "draw 20000 3");
    assert_eq!(warnings(text), "");
    assert_eq!(thread_total(text, "1", "samples"), Some(4));
    assert_robust(Loader::new(), text);
}

#[test]
fn only_clangs_asynchronous_pairs_count() {
    let text = r#"[{"ph":"b","name":"Source","cat":"Source","id":0,"ts":2},
{"ph":"e","name":"Source","cat":"Source","id":0,"ts":5},{"ph":"X","name":"a","ts":0,"dur":9}]"#;
    assert_eq!(rows(&read(text)), ["a 6000", "a|Source 3000"]);
    assert_robust(Loader::new(), text);
    let other = text.replace(r#""cat":"Source""#, r#""cat":"net""#);
    assert_eq!(rows(&read(&other)), ["a 9000"]);
    assert!(warnings(&other.replace(r#""e""#, r#""b""#)).contains("asynchronous"));
}

#[test]
fn an_end_before_its_begin_closes_no_other_span() {
    let text = r#"[{"ph":"B","name":"a","ts":0},{"ph":"E","name":"b","ts":1},
{"ph":"B","name":"b","ts":1},{"ph":"E","name":"a","ts":4},{"ph":"B","name":"a","ts":4},
{"ph":"E","name":"renamed","ts":9}]"#;
    assert_eq!(rows(&read(text)), ["a 9000"]);
    assert_eq!(warnings(text), "");
    assert_robust(Loader::new(), text);
}

#[test]
fn a_bare_nan_matters_only_where_a_number_is_needed() {
    let text = r#"[{"ph":"X","name":"\"NaN\\","ts":0,"dur":2,"args":{"v":[NaN,-Infinity]}}]"#;
    assert_eq!(rows(&read(text)), [r#""NaN\ 2000"#]);
    assert!(fault(Loader::new(), text.replace(":2", ":NaN")).1.contains("NaN"));
    assert_robust(Loader::new(), text);
}

#[test]
fn real_traces_are_read() {
    assert_eq!(thread_total(testdata("real/chromium.json"), "CrRendererMain", "samples"), Some(17));
    let hermes = rows(&read(testdata("real/hermes.json")));
    assert_eq!(hermes, ["global|main|fill 47999000 1", "global|main|hash 92059000 5"]);
    let clang = rows(&read(testdata("real/clang-19.json")));
    assert!(clang.iter().any(|row| row.ends_with("|Source|Source 3000")), "{clang:?}");
}

#[test]
fn an_id_is_the_same_however_json_spells_it() {
    let trace = |zero: &str, ten: &str| {
        format!(
            r#"[{{"ph":"b","name":"Source","cat":"Source","id":{zero},"pid":{ten},"tid":10,"ts":2}},
{{"ph":"e","name":"Source","cat":"Source","id":0,"pid":10,"tid":{ten},"ts":5}},
{{"ph":"X","name":"a","pid":{ten},"tid":{ten},"ts":0,"dur":9}}]"#
        )
    };
    let plain = read(trace("0", "10"));
    assert_eq!(rows(&plain), ["a 6000", "a|Source 3000"]);
    for (zero, ten) in [("0.0", "10.0"), ("0.00", "1e1"), (r#""0""#, r#""10""#)] {
        assert_eq!(read(trace(zero, ten)), plain, "{ten}");
    }
    assert_ne!(read(trace("0", "10.5")), plain);
    let chunks = CHUNKS.replace(r#""pid":1,"tid":1,"#, r#""pid":1.0,"tid":1.0,"#);
    assert_eq!(read(chunks), read(CHUNKS));
}

#[test]
fn a_thread_is_not_counted_twice_where_its_profiles_overlap() {
    let profile = |id: u32, start: u32, source: &str| {
        let nodes = format!(r#"[{{"id":1,"callFrame":{{"functionName":"f{id}"}}}}]"#);
        format!(
            r#"{{"ph":"P","name":"Profile","id":{id},"pid":1,"tid":1,"ts":0,"args":{{"data":{{"startTime":{start},
            "source":"{source}","cpuProfile":{{"nodes":{nodes},"samples":[1,1]}},"timeDeltas":[0,10]}}}}}}"#
        )
    };
    let events =
        [profile(1, 5, "Inspector"), profile(2, 8, "Internal"), profile(3, 20, "Inspector")];
    assert_eq!(rows(&read(format!("[{}]", events.join(",")))), ["f2 10000 2", "f3 10000 2"]);
}
