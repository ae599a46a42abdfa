use profdata_convert::{Loader, Place};
use profdata_core::Mode;

use crate::support::*;

const PROFILE: &str = r#"{"head":{"callFrame":{"functionName":"(root)"},"selfSize":0,"children":[
{"children":[{"callFrame":{"functionName":"fill"},"selfSize":64,"children":[]}],
"selfSize":8,"callFrame":{"functionName":"main"}},
{"callFrame":{"functionName":"load"},"selfSize":16}]},
"samples":[{"size":99,"nodeId":2}]}
"#;

#[test]
fn sizes_come_from_the_tree_in_any_key_order() {
    assert_eq!(read(PROFILE).mode(), Mode::HeapFlameRetained);
    assert_eq!(rows(&read(PROFILE)), ["load 16", "main 8", "main|fill 64"]);
    assert_robust(Loader::new(), PROFILE);
}

#[test]
fn depth_has_no_limit() {
    let node = r#"{"callFrame":{"functionName":"f"},"selfSize":1,"children":["#;
    let text = format!("{{\"head\":{}{}}}", node.repeat(50_000), "]}".repeat(50_000));
    assert_eq!(read(text).total("space"), Some(50_000));
}

#[test]
fn faults_have_their_place() {
    assert_eq!(fault(Loader::new(), PROFILE.replace("16", "true")).0, Place::Line(4));
    let missing = fault(Loader::new(), PROFILE.replace("\"selfSize\":8,", ""));
    assert_eq!(missing, (Place::Line(3), "missing field `selfSize`".to_owned()));
    for length in 30..PROFILE.trim_end().len() {
        fault(Loader::new(), &PROFILE[..length]);
    }
}

#[test]
fn a_real_profile_is_read() {
    assert_eq!(read(testdata("real/node.heapprofile")).total("space"), Some(1_302_856));
}
