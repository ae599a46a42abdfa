use profdata_core::{Damage, Error, Mode, ProfileData};

use crate::{bytes_of, golden, golden_path, opcodes};

pub fn damage(bytes: &[u8]) -> (u64, Damage) {
    match ProfileData::from_bytes(bytes) {
        Err(Error::Damaged { offset, damage, .. }) => (offset, damage),
        other => panic!("expected damage, got {other:?}"),
    }
}

fn golden_files() -> impl Iterator<Item = Vec<u8>> {
    let names = Mode::ALL.iter().map(|mode| mode.name()).chain(["all-modes", "pack"]);
    names.map(|name| std::fs::read(golden_path(name)).unwrap())
}

/// The plain body of a file's only record.
pub fn body_of(file: &[u8]) -> Vec<u8> {
    if file[11] == 0 { file[40..].to_vec() } else { zstd::decode_all(&file[40..]).unwrap() }
}

/// A record with valid checksums around any body, and its header edited by `edit`.
pub fn forged(like: &[u8], body: &[u8], edit: impl FnOnce(&mut [u8])) -> Vec<u8> {
    let mut file = like[..16].to_vec();
    file[11] = 0;
    file.extend([(body.len() as u64).to_le_bytes(); 2].concat());
    file.extend(crc32fast::hash(body).to_le_bytes());
    edit(&mut file);
    file.extend(crc32fast::hash(&file).to_le_bytes());
    [&file, body].concat()
}

/// Where the record begins that holds the byte `at` of a whole file.
fn record_start(file: &[u8], at: usize) -> usize {
    let stored = |start: usize| u64::from_le_bytes(*file[start + 16..].first_chunk().unwrap());
    let mut start = 0;
    while start + 40 + stored(start) as usize <= at {
        start += 40 + stored(start) as usize;
    }
    start
}

#[test]
fn every_cut_of_a_golden_file_is_an_error() {
    for file in golden_files() {
        for length in 0..file.len() {
            let ((offset, damage), start) = (damage(&file[..length]), record_start(&file, length));
            assert_eq!(offset, start as u64);
            match length {
                0 => assert_eq!(damage, Damage::Empty),
                _ if length == start => assert!(matches!(damage, Damage::MissingRecords { .. })),
                _ => assert_eq!(damage, Damage::Truncated),
            }
        }
    }
}

#[test]
fn every_flipped_byte_of_a_golden_file_is_an_error() {
    for mut file in golden_files() {
        for (at, mask) in (0..file.len()).flat_map(|at| [(at, 0x01), (at, 0x80), (at, 0xff)]) {
            let start = record_start(&file, at);
            let expected = match at - start {
                0..8 => Damage::NotProfdata,
                8..40 => Damage::HeaderChecksum,
                _ => Damage::BodyChecksum,
            };
            file[at] ^= mask;
            assert_eq!(damage(&file), (start as u64, expected));
            file[at] ^= mask;
        }
    }
}

#[test]
fn a_body_that_lies_behind_valid_checksums_never_panics() {
    let (mut refused, mut read) = (0, 0);
    let modes = [Mode::Bytecode, Mode::Counters, Mode::TimeFlame, Mode::Coverage];
    let old = modes.map(|mode| std::fs::read(golden_path(mode.name())).unwrap());
    for file in old.into_iter().chain(modes.map(|mode| bytes_of(&[golden::of_mode(mode)]))) {
        let body = body_of(&file);
        for (at, byte) in
            (0..body.len()).flat_map(|at| [0, 1, 2, 9, 250, 252, 253].map(|byte| (at, byte)))
        {
            let mut edited = body.clone();
            edited[at] = byte;
            match ProfileData::from_bytes(&forged(&file, &edited, |_| {})) {
                Ok(profiles) => {
                    assert_eq!(ProfileData::from_bytes(&bytes_of(&profiles)).unwrap(), profiles);
                    read += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 1000 && read > 100, "{refused} refused, {read} read");
}

#[test]
fn each_kind_of_damage_has_its_own_error() {
    let file = bytes_of(&[opcodes(&[("Add", 1)])]);
    let flipped = |at: usize| {
        let mut copy = file.clone();
        copy[at] ^= 1;
        damage(&copy).1
    };
    assert_eq!(damage(b""), (0, Damage::Empty));
    assert_eq!(damage(b"main;eval 3\n"), (0, Damage::NotProfdata));
    assert_eq!(damage(b"\xfflprofi\x81\x0c\0\0\0"), (0, Damage::LlvmProfile));
    assert_eq!(flipped(17), Damage::HeaderChecksum);
    assert_eq!(flipped(41), Damage::BodyChecksum);
    assert_eq!(damage(&[&file, &file[..50]].concat()), (file.len() as u64, Damage::Truncated));

    let huge = forged(&file, &body_of(&file), |header| header[29] = 1);
    assert!(matches!(damage(&huge).1, Damage::TooLarge { what: "bytes", .. }));
    let largest = |header: &mut [u8]| header[16..24].copy_from_slice(&(1u64 << 30).to_le_bytes());
    assert_eq!(damage(&forged(&file, &body_of(&file), largest)).1, Damage::Truncated);
    let bomb = forged(&file, &body_of(&file), |header| header[26] = 1);
    assert!(damage(&bomb).1.to_string().ends_with("the limit of 32 times its stored size"));
    assert!(matches!(damage(&forged(&file, &[], |_| {})).1, Damage::Malformed { .. }));
}

#[test]
fn a_file_cut_between_two_modes_is_seen_to_be_cut() {
    let both = bytes_of(&[opcodes(&[("Add", 1)]), ProfileData::none()]);
    let first = bytes_of(&[opcodes(&[("Add", 1)])]);
    for cut in [
        both[..first.len()].to_vec(),
        [&both[..first.len()], &first].concat(),
        both[first.len()..].to_vec(),
    ] {
        assert!(matches!(damage(&cut).1, Damage::MissingRecords { written: 2, found: 1, .. }));
    }
}

#[test]
fn what_a_later_release_adds_is_skipped_or_named() {
    let profile = opcodes(&[("Add", 1)]);
    let file = bytes_of(std::slice::from_ref(&profile));
    let body = body_of(&file);
    let with_section =
        |required| forged(&file, &[&[99, required, 2, 7, 7], &body[..]].concat(), |_| {});
    assert_eq!(ProfileData::from_bytes(&with_section(0)).unwrap(), [profile]);

    let newer = |file: Vec<u8>| damage(&file).1.to_string();
    assert!(newer(with_section(1)).ends_with("newer profdata: it uses section 99"));
    assert!(newer(forged(&file, &body, |header| header[8] = 3)).ends_with("format version 3"));
    assert!(newer(forged(&file, &body, |header| header[10] = 77)).ends_with("mode 77"));
    assert!(newer(forged(&file, &body, |header| header[11] = 5)).ends_with("codec 5"));
}

#[test]
fn a_file_of_valid_records_is_read_at_any_length() {
    use std::io::{Seek, SeekFrom, Write};

    // Bodies of zeros, in a mode that is skipped, make a sparse file of over 1 GiB.
    let (file, zeros) = (bytes_of(&[opcodes(&[("Add", 1)])]), vec![0; 64 << 20]);
    let skipped = forged(&file, &zeros, |header| header[10] = 77);
    let mut long = tempfile::NamedTempFile::new().unwrap();
    for _ in 0..17 {
        long.write_all(&skipped[..40]).unwrap();
        long.seek(SeekFrom::Current(zeros.len() as i64)).unwrap();
        long.write_all(&file).unwrap();
    }
    assert_eq!(ProfileData::read(&long).unwrap().total("count"), Some(17));
}
