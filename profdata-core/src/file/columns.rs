//! Cuts a body at its long columns. Each has its own distribution of bytes, so apart they compress
//! better and decompress sooner.

use std::ops::Range;

use super::codec;
use super::wire::{self, Packed};
use crate::Damage;

/// A shorter column does not repay a frame and a Huffman table of its own.
const FEWEST_BYTES: usize = 2 << 10;
/// A column takes in what comes before it, if that is at most one part in this many.
const SHORT_GAP: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Text,
    /// One byte of each of some numbers.
    Plane,
    Mixed,
}

/// Parts that make up the body, of which none is empty.
pub fn split(body: &[u8]) -> Vec<(&[u8], Content)> {
    let (mut parts, mut end) = (Vec::new(), 0);
    let columns = columns(body).expect("we encoded the body");
    for (column, content) in columns.into_iter().filter(|it| it.0.len() >= FEWEST_BYTES) {
        if column.start - end > column.len() / SHORT_GAP {
            parts.push((&body[end..column.start], Content::Mixed));
            end = column.start;
        }
        parts.push((&body[end..column.end], content));
        end = column.end;
    }
    parts.extend((end < body.len()).then_some((&body[end..], Content::Mixed)));
    parts
}

/// Those of the keys. The columns of runs repeat each other, so they stay together.
fn columns(body: &[u8]) -> Result<Vec<(Range<usize>, Content)>, Damage> {
    let place = |column: &[u8], content| {
        let start = column.as_ptr().addr() - body.as_ptr().addr();
        (start..start + column.len(), content)
    };
    let planes = |list: Packed| {
        let each = list.planes.chunks((list.planes.len() / usize::from(list.width)).max(1));
        Vec::from_iter(each.map(|plane| place(plane, Content::Plane)))
    };
    let (mut columns, mut rest) = (Vec::new(), body);
    while !rest.is_empty() {
        let wire::Section { tag, mut payload, .. } = codec::take(&mut rest)?;
        match tag {
            wire::STRINGS => {
                let wire::Strings { prefixes, suffixes } = codec::take(&mut payload)?;
                columns.push(place(&prefixes, Content::Plane));
                columns.extend(planes(suffixes.lengths));
                columns.push(place(&suffixes.bytes, Content::Text));
            }
            wire::FRAMES => _ = codec::take::<Vec<wire::Module>>(&mut payload)?,
            wire::TABLE | wire::TREE | wire::EDGES => {}
            _ => continue,
        }
        while !payload.is_empty() {
            columns.extend(planes(codec::take(&mut payload)?));
        }
    }
    Ok(columns)
}
