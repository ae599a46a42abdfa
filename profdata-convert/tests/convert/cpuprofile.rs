use profdata_convert::{Loader, Place};

use crate::support::*;

const PROFILE: &str = r#"{"nodes":[
{"id":7,"callFrame":{"functionName":"","url":"a.js","lineNumber":0},"parent":2,"hitCount":2},
{"id":1,"callFrame":{"functionName":"(root)","lineNumber":-1},"children":[2]},
{"id":2,"callFrame":{"functionName":"main"},"hitCount":1}],
"startTime":100,"endTime":130,
"samples":[2,7,7],"timeDeltas":[5,10,-4]}
"#;

#[test]
fn a_sample_lasts_until_the_next_in_time() {
    assert_eq!(rows(&read(PROFILE)), ["main 6000 1", "main|(anonymous) 19000 2"]);
    assert_eq!(read(PROFILE.replace("7", "7.0")), read(PROFILE));
    assert_robust(Loader::new(), PROFILE);
}

#[test]
fn hit_counts_stand_in_for_missing_samples() {
    let text = PROFILE.replace("2,7,7", "").replace("5,10,-4", "");
    assert_eq!(rows(&read(text)), ["main 10000 1", "main|(anonymous) 20000 2"]);
}

#[test]
fn half_a_surrogate_pair_is_no_error() {
    assert!(rows(&read(PROFILE.replace("main", r"m\ud83d")))[0].starts_with("m\u{fffd}"));
}

#[test]
fn faults_have_their_place() {
    for (from, to, line, expected) in [
        ("2,7,7", "2,7,8", 6, "no node has"),
        ("2,7,7", "2,7", 6, "2 samples and 3 timeDeltas"),
        ("\"parent\":2", "\"parent\":7", 2, "its own ancestor"),
        ("[2]", "[2,7]", 3, "two parents"),
        ("\"id\":2", "\"id\":1", 4, "two nodes"),
        ("2,7,7", "2,7,7.5", 6, "not a whole number"),
        ("130", "1e30", 5, "too large"),
    ] {
        let (place, reason) = fault(Loader::new(), PROFILE.replace(from, to));
        assert!(place == Place::Line(line) && reason.contains(expected), "{place}: {reason}");
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for length in 40..PROFILE.trim_end().len() {
        fault(Loader::new(), &PROFILE[..length]);
    }
}

/// A profile of the functions `a` (1) and `b` (2), without its lists of samples.
const TWO_NODES: &str = r#"{"nodes":[{"id":1,"callFrame":{"functionName":"a"}},
{"id":2,"callFrame":{"functionName":"b"}}],"startTime":0,"endTime":0,"#;

#[test]
fn samples_far_out_of_order_are_sorted() {
    let delta = |at: i64| if at % 9001 == 9000 { -700_000 } else { at * at % 257 - 20 };
    let samples = Vec::from_iter((0..30_000).map(|at| (delta(at), 1 + at * at % 7 % 2)));
    let (deltas, ids): (Vec<i64>, Vec<i64>) = samples.iter().copied().unzip();
    let mut timeline = samples;
    for at in 1..timeline.len() {
        timeline[at].0 += timeline[at - 1].0;
    }
    timeline.sort_by_key(|&(time, _)| time);
    let expected = [("a", 1), ("b", 2)].map(|(name, id)| {
        let own = timeline.windows(2).filter(|pair| pair[0].1 == id);
        let micros: i64 = own.map(|pair| pair[1].0 - pair[0].0).sum();
        format!("{name} {} {}", micros * 1000, ids.iter().filter(|&&each| each == id).count())
    });
    let text = format!(r#"{TWO_NODES}"samples":{ids:?},"timeDeltas":{deltas:?}}}"#);
    assert_eq!(rows(&read(text)), expected);
}

#[test]
fn a_long_idle_profile_is_read_from_gzip() {
    let many = |item: &str| gzip(item.repeat(1 << 18).as_bytes()).repeat(16);
    let file = [
        gzip(format!(r#"{TWO_NODES}"samples":["#).as_bytes()),
        many("1,"),
        gzip(br#"2],"timeDeltas":["#),
        many("100000,"),
        gzip(b"100000]}"),
    ];
    assert_eq!(rows(&read(file.concat())), ["a 419430400000000 4194304", "b 0 1"]);
}

const NESTED: &str = r#"{"head":{"functionName":"(root)","id":1,"children":[
{"children":[{"functionName":"hash","url":"s.js","lineNumber":3,"id":3,"hitCount":3}],
"callFrame":{"functionName":"serve"},"id":2,"hitCount":1}]},"startTime":40,"endTime":41,
"samples":[2,3],"timestamps":[40200000,40300000]}
"#;

#[test]
fn the_nested_layout_is_read_with_or_without_samples() {
    assert_eq!(rows(&read(NESTED)), ["serve 100000000 1", "serve|hash 700000000 1"]);
    let untimed = NESTED.replace("timestamps", "other");
    assert_eq!(rows(&read(&untimed)), ["serve 500000000 1", "serve|hash 500000000 1"]);
    let unsampled = untimed.replace("samples", "more");
    assert_eq!(rows(&read(unsampled)), ["serve 250000000 1", "serve|hash 750000000 3"]);
    assert!(fault(Loader::new(), NESTED.replace("[2,3]", "[2]")).1.contains("2 timestamps"));
    assert!(fault(Loader::new(), NESTED.replace("\"id\":3", "\"id\":2")).1.contains("two nodes"));
    assert_robust(Loader::new(), NESTED);
}

#[test]
fn real_profiles_of_both_layouts_agree_on_lines() {
    for (name, samples) in [("real/node.cpuprofile", 32), ("real/nested.cpuprofile", 46)] {
        let profile = read(testdata(name));
        assert_eq!(profile.total("samples"), Some(samples));
        let mut frames = profile.as_tree().unwrap().stacks().flat_map(|stack| stack.frames());
        let main = frames.find(|frame| frame.name() == "main").unwrap();
        assert_eq!((main.file(), main.start_line()), (Some("app.js"), Some(4)));
    }
}

#[test]
fn the_ticks_of_its_lines_share_out_a_function() {
    let profile = read(
        r#"{"nodes":[{"id":1,"callFrame":{"functionName":"f","url":"a.js","lineNumber":0},
        "positionTicks":[{"line":2,"ticks":1},{"line":5,"ticks":3}]}],
        "startTime":0,"endTime":8,"samples":[1,1,1,1],"timeDeltas":[0,2,2,2]}"#,
    );
    assert_eq!(rows(&profile), ["f 2000 1", "f 6000 3"]);
    let lines = profile.as_tree().unwrap().stacks().map(|stack| stack.frames()[0].line());
    assert_eq!(Vec::from_iter(lines), [Some(2), Some(5)]);
}
