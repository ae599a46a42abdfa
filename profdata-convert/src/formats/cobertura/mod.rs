//! Cobertura's XML: packages of classes, each with a file name, methods and lines.

mod lines;
mod read;
mod write;

use profdata_core::Mode;

use crate::format::{Codec, Writer};
use crate::reader::Reader;
use crate::text::xml::{attribute, first_tags};

pub const CODEC: Codec = Codec {
    reader: Reader::text("cobertura", recognises, read::read),
    writer: Some(Writer { holds: |mode| mode == Mode::Coverage, write: write::write }),
};

/// Clover's root element is `coverage` too, so a rate or the first child must confirm the format.
fn recognises(head: &[u8]) -> bool {
    let mut tags = first_tags(head);
    tags.next().filter(|root| root.name().as_ref() == b"coverage").is_some_and(|root| {
        matches!(attribute(&root, "line-rate"), Ok(Some(_)))
            || tags
                .next()
                .is_some_and(|tag| matches!(tag.name().as_ref(), b"sources" | b"packages"))
    })
}

/// Marks a `<source>` that no input gave, so that reading an export does not take it for a fact.
const ASSUMED_ROOT: &str = "profdata assumed";
