//! Front-codes the strings. They are sorted, so each begins much like the one before.

use super::list::PiecesBuilder;
use super::wire;
use crate::keys::Strings;

/// A prefix is at most this many times as long as its suffix and one byte more, so that a small
/// section cannot cost much memory.
const PREFIX_RATIO: usize = 16;

/// A string up to this long is put together with no call and no branch. The next overwrites the excess.
const SHORT: usize = 64;
const MASKS: [[u8; SHORT]; 2] = [[u8::MAX; SHORT], [0; SHORT]];

fn longest_prefix(suffix: usize) -> usize {
    PREFIX_RATIO.saturating_mul(suffix + 1).min(u8::MAX.into())
}

pub fn encode<'a>(strings: impl Iterator<Item = &'a str>) -> wire::Strings<'static> {
    let (mut prefixes, mut suffixes, mut before) = (Vec::new(), PiecesBuilder::default(), &[][..]);
    for text in strings.map(str::as_bytes) {
        let common = text.iter().zip(before).take(u8::MAX.into());
        let mut prefix = common.take_while(|(a, b)| a == b).count();
        while prefix > longest_prefix(text.len() - prefix) {
            prefix -= 1;
        }
        prefixes.push(prefix as u8);
        suffixes.push(|out| out.extend(&text[prefix..]));
        before = text;
    }
    wire::Strings { prefixes: prefixes.into(), suffixes: suffixes.build() }
}

pub fn decode(section: &wire::Strings) -> Option<Strings> {
    let (suffixes, all) = (section.suffixes.split()?, &section.suffixes.bytes[..]);
    let prefixes = section.prefixes.iter().map(|&prefix| usize::from(prefix));
    let length = prefixes.clone().sum::<usize>() + all.len();
    if prefixes.len() != suffixes.len()
        || length > (PREFIX_RATIO + 1) * (all.len() + prefixes.len())
    {
        return None;
    }
    let (mut text, mut bounds) = (vec![0; length + SHORT], Vec::with_capacity(prefixes.len() + 2));
    bounds.extend([0, 0]);
    let (mut before, mut start, mut read) = (0, 0, 0);
    // The first bytes of the string before. They stay in vector registers.
    let mut last = [0; SHORT];
    for (prefix, suffix) in prefixes.zip(suffixes) {
        let length = prefix + suffix.len();
        if prefix > start - before || prefix > longest_prefix(suffix.len()) {
            return None;
        }
        let aligned =
            all.get(usize::wrapping_sub(read, prefix)..).and_then(<[u8]>::first_chunk::<SHORT>);
        match aligned.filter(|_| length <= SHORT) {
            Some(new) => {
                let kept = &MASKS.as_flattened()[SHORT - prefix..][..SHORT];
                last = std::array::from_fn(|at| last[at] & kept[at] | new[at] & !kept[at]);
                text[start..][..SHORT].copy_from_slice(&last);
            }
            None => {
                text.copy_within(before..before + prefix, start);
                text[start + prefix..][..suffix.len()].copy_from_slice(suffix);
                last = *text[start..].first_chunk()?;
            }
        }
        (before, start, read) = (start, start + length, read + suffix.len());
        bounds.push(start);
    }
    text.truncate(length);
    Strings::from_bounds(String::from_utf8(text).ok()?, bounds)
}
