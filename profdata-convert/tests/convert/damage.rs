//! Seeded damage to each reader's sample.

use std::hash::{DefaultHasher, Hash, Hasher};

use profdata_convert::{Format, Loader, export};
use profdata_core::ProfileData;

use crate::support::{load, testdata};

const COPIES: u64 = 500;
const TOKENS: [&str; 12] =
    ["-", "0", "\n", "\"", ",", ";", "é", " ", "[", "4294967295", "99999999999999999999", "1e400"];

fn random(seed: impl Hash, below: usize) -> usize {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    (hasher.finish() % below.max(1) as u64) as usize
}

fn damaged(sample: &[u8], copy: u64) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for edit in 0..=copy % 3 {
        let [at, other] = [0, 1].map(|which| random((copy, edit, which), bytes.len()));
        let near = at..bytes.len().min(at + 1 + other % 8);
        match random((copy, edit), 8) {
            0 => bytes.truncate(at),
            1 => bytes[near].iter_mut().take(1).for_each(|byte| *byte ^= 1 << (other % 8)),
            2 => drop(bytes.drain(near)),
            3 => drop(bytes.splice(at..at, bytes[at.min(other)..at.max(other)].to_vec())),
            4 => drop(bytes.splice(near, TOKENS[other % TOKENS.len()].bytes())),
            _ => drop(bytes.splice(at..at, TOKENS[other % TOKENS.len()].bytes())),
        }
    }
    bytes
}

/// Each damaged copy must be refused by name, or give profiles that can be stored.
pub fn assert_survives_damage(loader: &Loader, sample: &[u8]) {
    if let Some(folder) = std::env::var_os("FUZZ_SEEDS") {
        std::fs::write(
            std::path::Path::new(&folder).join(random(sample, usize::MAX).to_string()),
            sample,
        )
        .unwrap();
    }
    let loader = loader.clone().threads(1.try_into().unwrap());
    for copy in 0..COPIES {
        match load(loader.clone(), damaged(sample, copy)) {
            Err(error) => assert!(error.to_string().contains("input"), "{error}"),
            Ok(loaded) => {
                let mut stored = Vec::new();
                export(loaded.profiles(), Format::Native, &mut stored).unwrap();
                assert_eq!(ProfileData::from_bytes(&stored).unwrap(), loaded.profiles());
            }
        }
    }
}

#[test]
fn salvage_survives_damage() {
    assert_survives_damage(
        &Loader::new().keep_going(true),
        &testdata("golden/v1/pack.bin").repeat(2),
    );
}
