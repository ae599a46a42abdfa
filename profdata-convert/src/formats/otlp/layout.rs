//! Tells the protocol's layouts apart. Its fields were renumbered from release to release, and a
//! message has no version, so an older one could decode to wrong numbers.

use super::proto::ProfilesData;
use crate::formats::protobuf::{self, Broken, Value};
use crate::reader::Fault;

/// About the memory that a byte of numbers and a message take once they are decoded.
const COST_OF_A_BYTE: usize = 12;
const COST_OF_A_MESSAGE: usize = 256;

fn older(release: &str) -> String {
    format!("it has the layout of OTLP {release}, and profdata reads that of 1.10 and later")
}

const NO_DICTIONARY: &str = "1.6 or earlier, or holds no profiles";

/// A message begins with its resources or its dictionary, which unlike pprof's first fields begin
/// with a message in turn.
pub fn recognises(head: &[u8]) -> bool {
    let message = if is_framed(head) { &head[4..] } else { head };
    let length = message.iter().skip(1).take(5).position(|&byte| byte < 0x80);
    let inner = length.and_then(|last| message.get(last + 2..)).unwrap_or_default();
    let fits = matches!(
        (message.first(), inner),
        (Some(0x0a), [0x0a | 0x12 | 0x1a, ..])
            | (Some(0x12), [0x0a, 0, ..] | [0x2a | 0x32 | 0x3a, ..])
    );
    fits && head.iter().any(|&byte| byte < b'\t')
}

/// The collector's file exporter puts each message after its length, in four bytes.
fn is_framed(bytes: &[u8]) -> bool {
    matches!(bytes, [..0x0a, _, _, _, 0x0a | 0x12, ..])
}

pub fn next_message<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = match is_framed(rest) {
        true => u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?) as usize,
        false => rest.len(),
    };
    rest.split_off(..length)
}

/// Calls `visit` with each message that has this number in another.
fn each<'a>(
    message: &'a [u8],
    wanted: u64,
    mut visit: impl FnMut(&'a [u8]) -> Result<(), Broken<'a>>,
) -> Result<(), Broken<'a>> {
    protobuf::fields(message, |number, value| match value {
        Value::Bytes(inner) if number == wanted => visit(inner),
        _ => Ok(()),
    })
}

/// Refuses an older layout, and otherwise gives the memory that decoding will take.
pub fn check(message: &[u8], file: &[u8]) -> Result<usize, Fault> {
    let (mut messages, mut has_dictionary) = (0usize, false);
    let mut check_all = || {
        each(message, 2, |dictionary| {
            has_dictionary = true;
            protobuf::fields(dictionary, |_, _| {
                messages += 1;
                Ok(())
            })
        })?;
        if !has_dictionary {
            return Err(Broken::at(message, older(NO_DICTIONARY)));
        }
        each(message, 1, |resource| {
            messages += 1;
            each(resource, 2, |scope| {
                messages += 1;
                each(scope, 2, |profile| check_profile(profile, &mut messages))
            })
        })
    };
    check_all()
        .map_err(|Broken(at, why)| Fault::at_byte(protobuf::offset_in(file, at) as u64, why))?;
    Ok(COST_OF_A_BYTE * message.len() + COST_OF_A_MESSAGE * messages)
}

fn check_profile<'a>(profile: &'a [u8], messages: &mut usize) -> Result<(), Broken<'a>> {
    *messages += 1;
    protobuf::fields(profile, |number, value| match (number, value) {
        (3 | 6, Value::Bytes(_)) | (5, Value::Number(_)) => Err(Broken::at(profile, older("1.7"))),
        _ => Ok(()),
    })?;
    each(profile, 2, |sample| {
        // A sample's values were field 2, and its attributes field 3.
        let (mut has_values, mut has_second, mut is_older) = (false, false, false);
        protobuf::fields(sample, |number, value| {
            has_values |= matches!(number, 4 | 5);
            has_second |= number == 2;
            is_older |= matches!((number, value), (3, Value::Bytes(_)));
            Ok(())
        })?;
        *messages += 1;
        if is_older || has_second && !has_values {
            Err(Broken::at(sample, older("1.8 or 1.9")))
        } else {
            Ok(())
        }
    })
}

/// JSON names its fields, which are the same since 1.9.
pub fn check_json(message: &ProfilesData) -> Result<(), String> {
    let scopes = message.resource_profiles.iter().flat_map(|it| &it.scope_profiles);
    match scopes.flat_map(|it| &it.profiles).any(|it| it.has_older_samples) {
        _ if message.dictionary.is_none() => Err(older(NO_DICTIONARY)),
        true => Err(older("1.7 or 1.8")),
        false => Ok(()),
    }
}
