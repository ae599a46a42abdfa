//! The fast path for the common records in their usual spelling. Any other line falls back to the
//! general reader.
//!
//! Runs of one program list the same lines and branches. Where an earlier run says what comes
//! next, a record is compared with that, and only its count is parsed.

use super::functions::Functions;
use super::read::Tallies;
use crate::formats::coverage::Sites;
use crate::reader::{Item, StrId};
use crate::text::Lines;
use crate::text::digits::short_whole;

/// Some fields, and the text after them.
type Parsed<'t, T> = Option<(T, &'t [u8])>;

/// Takes the plain records that come next, in the order in which producers write their kinds.
pub fn add_records(
    lines: &mut Lines,
    sites: &mut Sites,
    functions: &mut Functions,
    tallies: &mut Tallies,
    file: StrId,
) {
    lines.take_plain(|plain| {
        while let Some((line, name)) = plain.take(|it| number_and_name(it.strip_prefix(b"FN:")?)) {
            functions.declare(sites, file, name, (line, 0), 0);
        }
        while let Some((count, name)) = plain.take(|it| number_and_name(it.strip_prefix(b"FNDA:")?))
        {
            functions.count(sites, name, count.into());
        }
        if let Some(stated) = plain.take(|it| short_number(it.strip_prefix(b"FNF:")?)) {
            tallies.functions = Some(stated.into());
        }
        while plain.take(total).is_some() {}
    });
    add_branches(lines, sites, file);
    tallies.lines += add_lines(lines, sites, file);
}

#[inline(never)]
fn add_branches(lines: &mut Lines, sites: &mut Sites, file: StrId) {
    lines.take_plain(|plain| {
        loop {
            sites
                .add_known_branches(file, |line, ids| plain.take(|it| known_branch(it, line, ids)));
            let Some((line, [block, branch], count)) = plain.take(plain_branch) else { break };
            let (block, branch) = (sites.digit(block), sites.digit(branch));
            let item = Item::Branch { line, block, branch, evaluated: count.is_some() };
            sites.add(file, item, count.unwrap_or(0));
        }
        while plain.take(total).is_some() {}
    });
}

/// Returns how many there were.
#[inline(never)]
fn add_lines(lines: &mut Lines, sites: &mut Sites, file: StrId) -> usize {
    let mut added = 0;
    lines.take_plain(|plain| {
        loop {
            added += sites.add_known_lines(file, |line| plain.take(|text| known_line(text, line)));
            let Some((line, count)) = plain.take(plain_line) else { break };
            sites.add(file, Item::Line { line }, count);
            added += 1;
        }
        while plain.take(total).is_some() {}
    });
    added
}

/// `LF:12` and its like, which are counted from the details instead.
#[inline(always)]
fn total(text: &[u8]) -> Parsed<'_, u32> {
    match text {
        [b'L', b'F' | b'H', b':', rest @ ..]
        | [b'F', b'N', b'H', b':', rest @ ..]
        | [b'B', b'R', b'F' | b'H', b':', rest @ ..] => short_number(rest),
        _ => None,
    }
}

/// A lookup table for line numbers below 10,000: the digits and a comma as a little-endian word,
/// with their length in the last byte.
static LINE_FIELDS: [u64; 10_000] = {
    let (mut fields, mut line) = ([0; 10_000], 0);
    while line < fields.len() {
        let (mut field, mut length, mut rest) = (b',' as u64, 1, line as u64);
        while rest > 0 || length == 1 {
            (field, length, rest) = (field << 8 | (b'0' as u64 + rest % 10), length + 1, rest / 10);
        }
        fields[line] = length << 56 | field;
        line += 1;
    }
    fields
};

/// The text after `12,`, if 12 is `line`.
#[inline(always)]
fn after_line(text: &[u8], line: u32) -> Option<&[u8]> {
    let (field, word) =
        (*LINE_FIELDS.get(line as usize)?, u64::from_le_bytes(*text.first_chunk()?));
    let length = (field >> 56) as usize % 8;
    ((word ^ field).trailing_zeros() as usize >= 8 * length).then(|| &text[length..])
}

/// `DA:12,3`, if 12 is `line`.
#[inline(always)]
fn known_line(text: &[u8], line: u32) -> Parsed<'_, u64> {
    count(after_line(text.strip_prefix(b"DA:")?, line)?)
}

/// `BRDA:12,0,1,3`, if it has this line and these ids.
#[inline(always)]
fn known_branch(text: &[u8], line: u32, [block, branch]: [u8; 2]) -> Parsed<'_, Option<u64>> {
    let (ids, rest) = after_line(text.strip_prefix(b"BRDA:")?, line)?.split_first_chunk()?;
    if *ids == [block, b',', branch, b','] { times_taken(rest) } else { None }
}

#[inline(always)]
fn count(text: &[u8]) -> Parsed<'_, u64> {
    match text {
        // In one shard, most lines never ran.
        [b'0', b'\n', ..] => Some((0, &text[1..])),
        _ => short_number(text).map(|(count, rest)| (count.into(), rest)),
    }
}

/// `None` for a branch that was never evaluated.
#[inline(always)]
fn times_taken(text: &[u8]) -> Parsed<'_, Option<u64>> {
    match text {
        [b'-', rest @ ..] => Some((None, rest)),
        _ => count(text).map(|(count, rest)| (Some(count), rest)),
    }
}

/// `12,name`, where the name cannot be taken for a second number and has no space at its end.
#[inline(always)]
fn number_and_name(text: &[u8]) -> Parsed<'_, (u32, &[u8])> {
    let (number, rest) = short_number(text)?;
    let rest = rest.strip_prefix(b",")?;
    let (name, rest) = rest.split_at(memchr::memchr2(b'\n', b'\r', rest)?);
    let is_plain =
        !matches!(name.first()?, b'0'..=b'9' | b'-' | b',') && !name.last()?.is_ascii_whitespace();
    is_plain.then_some(((number, name), rest))
}

/// Up to seven digits, and the text after them.
#[inline(always)]
fn short_number(text: &[u8]) -> Parsed<'_, u32> {
    short_whole(text).map(|(number, length, _)| (number as u32, &text[length..]))
}

/// `DA:12,3`.
#[inline(always)]
fn plain_line(text: &[u8]) -> Parsed<'_, (u32, u64)> {
    let (line, rest) = short_number(text.strip_prefix(b"DA:")?)?;
    let (count, rest) = count(rest.strip_prefix(b",")?)?;
    Some(((line, count), rest))
}

/// The line, the digits of the block and the branch, and the count.
type PlainBranch = (u32, [u8; 2], Option<u64>);

/// `BRDA:12,0,1,3` with ids of one digit.
#[inline(always)]
fn plain_branch(text: &[u8]) -> Parsed<'_, PlainBranch> {
    let (line, rest) = short_number(text.strip_prefix(b"BRDA:")?)?;
    let &[b',', block @ b'0'..=b'9', b',', branch @ b'0'..=b'9', b',', ref rest @ ..] = rest else {
        return None;
    };
    let (count, rest) = times_taken(rest)?;
    Some(((line, [block, branch], count), rest))
}
