//! The file format's limits, each from both sides.

use std::io::{ErrorKind, sink};

use profdata_core::raw::{Collector, RecordReader};
use profdata_core::*;

use crate::damage::{body_of, damage, forged};
use crate::{bytes_of, opcodes};

fn counter(metric: Metric) -> [ProfileData; 1] {
    let mut counters = CountersBuilder::new();
    counters.add(&metric, 1).unwrap();
    [counters.build().unwrap()]
}

#[test]
fn a_metric_is_written_with_texts_of_up_to_1024_bytes() {
    let metrics = |length: usize| {
        let (text, plain) = ("x".repeat(length), Metric::new("n", Unit::COUNT));
        [
            Metric::new(&text, Unit::COUNT),
            Metric::new("n", Unit::new(&text)),
            plain.with_group(text),
        ]
    };
    for profile in metrics(1024).map(counter) {
        assert_eq!(ProfileData::from_bytes(&bytes_of(&profile)).unwrap(), profile);
    }
    for profile in metrics(1025).map(counter) {
        let mut pack = PackBuilder::new();
        pack.add("run", &profile).unwrap();
        let packs = pack.build().unwrap();
        for refused in [ProfileData::write_to(&profile, sink()), Pack::write_to(&packs, sink())] {
            assert!(refused.unwrap_err().to_string().ends_with("the limit of 1024 bytes"));
        }
    }
}

#[test]
fn a_longer_metric_name_is_not_read() {
    let file = bytes_of(&counter(Metric::new("x".repeat(1024), Unit::COUNT)));
    let mut body = body_of(&file);
    // The section's length and the name's are each a varint: 251 and two bytes.
    let name = body.iter().position(|&byte| byte == b'x').unwrap();
    assert_eq!([body[name - 7], body[name - 3]], [251, 251]);
    body[name - 6] += 1;
    body[name - 2] += 1;
    body.insert(name, b'x');
    let (_, refusal) = damage(&forged(&file, &body, |_| {}));
    assert!(matches!(refusal, Damage::TooLarge { limit: 1024, .. }), "{refusal}");
}

#[test]
fn up_to_65535_profiles_are_written_together() {
    let profiles = vec![ProfileData::none(); 65_537];
    assert_eq!(bytes_of(&profiles[..65_535])[14..16], [0xff, 0xff]);
    assert_eq!(
        ProfileData::write_to(&profiles, sink()).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
}

#[test]
fn a_record_is_read_up_to_its_limits_of_size_and_expansion() {
    let file = bytes_of(&[opcodes(&[("Add", 1)])]);
    let body = body_of(&file);
    let claiming = |at: usize, length: u64| {
        let edit = |header: &mut [u8]| header[at..at + 8].copy_from_slice(&length.to_le_bytes());
        damage(&forged(&file, &body, edit)).1
    };
    let (stored, plain, largest) = (16, 24, 1 << 30);
    assert_eq!(claiming(stored, largest), Damage::Truncated);
    for field in [stored, plain] {
        assert!(matches!(claiming(field, largest + 1), Damage::TooLarge { what: "bytes", .. }));
    }
    let most = 32 * (40 + body.len() as u64);
    assert!(matches!(claiming(plain, most), Damage::Malformed { .. }));
    assert!(matches!(claiming(plain, most + 1), Damage::TooLarge { limit: 32, .. }));
}

#[test]
fn a_gzipped_file_has_room_for_each_body_and_for_32_in_all() {
    let record = bytes_of(&[opcodes(&[("Add", 1)])]);
    let length = body_of(&record).len() as u64;
    let exceeded_limit = |records: usize, room: u64| {
        let reader = RecordReader { room: &|| room, ..RecordReader::default() };
        match reader.add(&record.repeat(records)[..], &mut Collector::default().input(0, "file")) {
            Err(Error::Damaged { damage: Damage::TooLarge { limit, .. }, .. }) => Some(limit),
            other => other.map(|_| None).unwrap(),
        }
    };
    assert_eq!(exceeded_limit(32, length), None);
    assert_eq!(exceeded_limit(1, length - 1), Some(length - 1));
    assert_eq!(exceeded_limit(33, length), Some(32 * length));
}
