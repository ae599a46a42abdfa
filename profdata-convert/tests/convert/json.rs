//! The syntax that all JSON formats share.

use profdata_convert::{Format, Loader, Place};
use serde::de::IgnoredAny;

use crate::support::*;

/// The size of the reader's buffer.
const CHUNK: usize = 64 << 10;

fn trace() -> Loader {
    Loader::new().format(Format::ChromeTrace)
}

fn event(name: &str, args: &str) -> String {
    format!("{{\"ph\":\"X\",\"name\":\"{name}\",\"ts\":0,\"dur\":12.5e1,\n\"args\":{args}}}")
}

#[test]
fn a_skipped_value_is_checked_as_serde_json_checks_it() {
    let value = br#"{"a":[0,12,345,-0.5e+3,12345678901,true,null,[],{}],"b\n":"\u00e9\"x"}"#;
    for at in 0..value.len() {
        for byte in *b"\"\\,:[]{}0-.e x\t" {
            let mut changed = value.to_vec();
            changed[at] = byte;
            let text = format!("[{}]", event("a", str::from_utf8(&changed).unwrap()));
            match serde_json::from_str::<IgnoredAny>(&text) {
                Ok(_) => assert_eq!(rows(&read_with(trace(), text)), ["a 125000"]),
                Err(_) => assert_eq!(fault(trace(), &text).0, Place::Line(2), "{text}"),
            }
        }
    }
}

#[test]
fn a_skipped_value_may_be_of_any_depth() {
    let deep = format!("{}1{}", "[{\"a\":".repeat(50_000), "}]".repeat(50_000));
    assert_eq!(rows(&read_with(trace(), format!("[{}]", event("a", &deep)))), ["a 125000"]);
    let crossed = format!("[{}]", event("a", &deep.replace("1}]}]", "1}]]}")));
    assert_eq!(fault(trace(), crossed).0, Place::Line(2));
}

#[test]
fn a_record_may_cross_the_end_of_the_buffer_anywhere() {
    let event = event("\t\\ud83d\\ude00\\/ and a long tail", "[-Infinity,false,1234567,8]");
    for inside in 0..event.len() + 2 {
        let text = format!("[\n{}{event}]", " ".repeat(CHUNK - 2 - inside));
        assert_eq!(rows(&read_with(trace(), &text)), ["\t😀/ and a long tail 125000"]);
        assert_eq!(fault(trace(), text.replace(",8]", ",08]")).0, Place::Line(3));
    }
}

#[test]
fn a_member_may_not_come_twice() {
    let text = format!("[{}]", event("a", "{},\"ts\":1"));
    assert_eq!(fault(trace(), text), (Place::Line(2), "duplicate field `ts`".to_owned()));
}

#[test]
fn long_lists_keep_numbers_of_every_width() {
    let weights = Vec::from_iter((0..8192).map(|at: i64| (at % 2) << (at / 128).min(62)));
    let weights = Vec::from_iter(weights.iter().flat_map(|&weight| [weight + 1, -weight]));
    let text = format!(
        r#"{{"shared":{{"frames":[{{"name":"a"}}]}},"profiles":[{{"type":"sampled","unit":"none",
"samples":{:?},"weights":{weights:?}}}]}}"#,
        vec![[0]; weights.len()]
    );
    assert_eq!(rows(&read(&text)), ["a 8192"]);
    assert_eq!(rows(&read(text.replace(' ', ""))), ["a 8192"]);
}

/// Lists are scanned a block at a time, so each odd item is tried at every offset of a block.
#[test]
fn an_odd_item_may_stand_anywhere_in_a_long_list() {
    let profile = |deltas: &str| {
        let samples = vec!["1"; deltas.split(',').count()].join(",");
        format!(
            r#"{{"nodes":[{{"id":1,"callFrame":{{"functionName":"f"}}}}],"startTime":0,
"endTime":999999999,"samples":[{samples}],"timeDeltas":[{deltas}]}}"#
        )
    };
    for offset in 0..140 {
        let (first, ones) = (["1,", "10,"][offset % 2], "1,".repeat(offset / 2));
        let list = |item: &str| format!("{first}{ones}{item},{}1", "1234567,0,".repeat(9));
        for item in ["0", "9999999", "10000000", "-1", "2.5", "1e2", " 7", "7 "] {
            let (compact, spaced) = (list(item), list(item).replace(',', " , "));
            assert_eq!(read(profile(&compact)), read(profile(&spaced)), "{compact}");
            let skipped = format!("[{}]", event("a", &format!("[{compact}]")));
            assert_eq!(rows(&read_with(trace(), skipped)), ["a 125000"]);
        }
        for item in ["", "00", "012", "1 2", "1:", "/"] {
            assert_eq!(fault(Loader::new(), profile(&list(item))).0, Place::Line(2), "{item}");
            let skipped = format!("[{}]", event("a", &format!("[{}]", list(item))));
            assert_eq!(fault(trace(), skipped).0, Place::Line(2), "{item}");
        }
    }
}

#[test]
fn every_item_of_a_long_list_keeps_its_value() {
    let deltas =
        Vec::from_iter((0..3000u64).map(|at| at * 2_654_435_761 % 10u64.pow(1 + at as u32 % 7)));
    let node = |id| format!(r#"{{"id":{id},"callFrame":{{"functionName":"{id:04}"}}}}"#);
    let (ids, end) = (Vec::from_iter(1..=deltas.len()), deltas.iter().sum::<u64>());
    let nodes = Vec::from_iter(ids.iter().map(node)).join(",");
    let text = format!(
        r#"{{"nodes":[{nodes}],"startTime":0,"endTime":{end},"samples":{ids:?},"timeDeltas":{deltas:?}}}"#
    );
    let lengths = deltas[1..].iter().chain(&[0]);
    let expected =
        ids.iter().zip(lengths).map(|(id, micros)| format!("{id:04} {} 1", micros * 1000));
    assert_eq!(rows(&read(text.replace(' ', ""))), Vec::from_iter(expected));
}
