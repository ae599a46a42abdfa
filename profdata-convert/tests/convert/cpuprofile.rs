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
