//! The records that most of a tracefile is, when nothing about them is unusual. Whatever is left
//! here goes to the general reader.

use profdata_core::raw::{Item, StrId};

use super::functions::Functions;
use crate::formats::coverage::Sites;
use crate::text::Lines;

/// Some fields, and the text after them.
type Parsed<'t, T> = Option<(T, &'t [u8])>;

/// Takes the plain records that come next, in the order in which producers write their kinds.
pub fn add_records(lines: &mut Lines, sites: &mut Sites, functions: &mut Functions, file: StrId) {
    lines.take_plain(
        |text| number_and_name(text.strip_prefix(b"FN:")?),
        |(line, name)| functions.declare(sites, file, name, (line, 0), 0),
    );
    lines.take_plain(
        |text| number_and_name(text.strip_prefix(b"FNDA:")?),
        |(count, name)| functions.count(sites, name, count.into()),
    );
    lines.take_plain(plain_branch, |(line, [block, branch], count)| {
        let (block, branch) = (sites.digit(block), sites.digit(branch));
        let item = Item::Branch { line, block, branch, evaluated: count.is_some() };
        sites.add(file, item, count.unwrap_or(0));
    });
    lines.take_plain(plain_line, |(line, count)| _ = sites.add(file, Item::Line { line }, count));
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

/// Up to nine digits, which fit any type, and the text after them.
#[inline(always)]
fn short_number(text: &[u8]) -> Parsed<'_, u32> {
    let (mut number, mut length) = (0, 0);
    while let Some(digit @ b'0'..=b'9') = text.get(length).filter(|_| length < 9) {
        (number, length) = (number * 10 + u32::from(digit - b'0'), length + 1);
    }
    (length > 0).then(|| (number, &text[length..]))
}

/// `DA:12,3`.
#[inline(always)]
fn plain_line(text: &[u8]) -> Parsed<'_, (u32, u64)> {
    let (line, rest) = short_number(text.strip_prefix(b"DA:")?)?;
    let (count, rest) = short_number(rest.strip_prefix(b",")?)?;
    Some(((line, count.into()), rest))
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
    let (count, rest) = match rest {
        [b'-', rest @ ..] => (None, rest),
        _ => short_number(rest).map(|(count, rest)| (Some(count.into()), rest))?,
    };
    Some(((line, [block, branch], count), rest))
}
