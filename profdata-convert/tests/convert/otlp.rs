use profdata_convert::{Format, Loader};
use profdata_core::Mode;

use crate::damage::assert_survives_damage;
use crate::support::*;

/// Two hosts. One sample has only times, and 64-bit numbers come with quotes and without.
const HOSTS: &str = r#"{"resourceProfiles": [
  {"resource": {"attributes": [{"key": "host", "value": {"stringValue": "a"}},
                               {"key": "service", "value": {"stringValue": "shop"}}]},
   "scopeProfiles": [{"profiles": [{"sampleType": {"typeStrindex": 1, "unitStrindex": 2},
     "samples": [{"stackIndex": 1, "values": ["3", 4], "attributeIndices": [1]}]}]}]},
  {"resource": {"attributes": [{"key": "host", "value": {"stringValue": "b"}},
                               {"key": "service", "value": {"stringValue": "shop"}}]},
   "scopeProfiles": [{"profiles": [{"sampleType": {"typeStrindex": 1, "unitStrindex": 2},
     "samples": [{"stackIndex": 1, "timestampsUnixNano": ["1", "2"]}]}]}]}],
 "dictionary": {
  "stringTable": ["", "samples", "count", "main", "eval", "thread"],
  "functionTable": [{}, {"nameStrindex": 3}, {"nameStrindex": 4}],
  "locationTable": [{}, {"lines": [{"functionIndex": 2, "line": "7"}, {"functionIndex": 1}]}],
  "attributeTable": [{}, {"keyStrindex": 5, "value": {"intValue": "12"}}],
  "stackTable": [{}, {"locationIndices": [1]}]}}
"#;

#[test]
fn resource_and_sample_attributes_are_labels() {
    let profile = read(HOSTS);
    assert_eq!(profile.total("samples"), Some(9));
    assert!(rows(&profile).iter().all(|row| row.starts_with("main|eval ")));
    assert_eq!(Vec::from_iter(profile.metadata().labels()), [("service", "shop")]);
    for (key, value, total) in [("host", "b", 2), ("thread", "12", 7)] {
        assert_eq!(
            read_with(Loader::new().where_label(key, value), HOSTS).total("samples"),
            Some(total)
        );
    }
    assert_eq!(read_with(Loader::new().format(Format::Otlp), HOSTS), profile);
    assert_robust(Loader::new(), HOSTS);
}

#[test]
fn both_encodings_keep_a_profile() {
    for name in ["real/node.cpuprofile", "real/perf.txt", "real/spin.prof", "real/go-heap.pb.gz"] {
        let profile = read(testdata(name));
        for format in [Format::Otlp, Format::OtlpJson] {
            let back = read(exported(&profile, format).0);
            assert_eq!(back.mode(), profile.mode());
            assert_eq!(
                exported_text(&back, Format::Folded),
                exported_text(&profile, Format::Folded)
            );
            for metric in profile.metrics() {
                assert_eq!(back.total(metric.name()), profile.total(metric.name()), "{name}");
            }
        }
    }
}

#[test]
fn what_the_protocols_own_classes_write_is_read() {
    let bytes = testdata("real/otlp.pb");
    assert_eq!(read(&bytes), read(HOSTS));
    assert_eq!(read(&bytes).mode(), Mode::Stacks);
    assert_survives_damage(&Loader::new(), &bytes);
    // As the collector's file exporter writes them.
    let framed = [&(bytes.len() as u32).to_be_bytes()[..], &bytes].concat().repeat(2);
    assert_eq!(read(framed).total("samples"), Some(18));
    assert_eq!(read(HOSTS.repeat(2)).total("samples"), Some(18));
}

#[test]
fn an_older_layout_is_refused_by_name() {
    let field = |number: u8, body: &[u8]| [&[number << 3 | 2, body.len() as u8], body].concat();
    let with = |profile: &[u8]| field(1, &field(2, &field(2, profile)));
    let dictionary = field(2, &field(5, b""));
    let cases = [
        (with(&field(10, b"")), "1.6"),
        ([with(&field(3, &[0])), dictionary.clone()].concat(), "1.7"),
        ([with(&field(2, &field(2, &[1]))), dictionary].concat(), "1.8 or 1.9"),
        (HOSTS.replace("\"samples\": [", "\"sample\": [").into(), "1.7 or 1.8"),
    ];
    for (bytes, release) in cases {
        assert!(fault(Loader::new(), bytes).1.contains(&format!("OTLP {release}")), "{release}");
    }
}
