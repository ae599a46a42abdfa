//! Cobertura's XML: packages of classes, each with a file name, methods and lines.

mod read;
mod write;
mod xml;

use profdata_core::Mode;
use quick_xml::events::Event;

use crate::format::{Codec, Reader, Writer};

pub const CODEC: Codec = Codec {
    recognises,
    reader: Reader::Text(read::read),
    writer: Some(Writer { holds: |mode| mode == Mode::Coverage, write: write::write }),
};

/// Clover's root is `coverage` too, so a rate or the first child must bear it out.
fn recognises(head: &[u8]) -> bool {
    if !head.trim_ascii_start().starts_with(b"<") {
        return false;
    }
    let mut reader = quick_xml::Reader::from_reader(head);
    let mut in_root = false;
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag) | Event::Empty(tag)) => match tag.name().as_ref() {
                name if in_root => return matches!(name, b"sources" | b"packages"),
                b"coverage" if matches!(xml::attribute(&tag, "line-rate"), Ok(Some(_))) => {
                    return true;
                }
                b"coverage" => in_root = true,
                _ => return false,
            },
            Ok(Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
}
