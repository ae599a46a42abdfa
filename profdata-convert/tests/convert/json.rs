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
