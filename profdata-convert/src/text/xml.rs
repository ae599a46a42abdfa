//! A stream of tags with their line numbers. Entities that a document declares are never expanded.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use quick_xml::events::{BytesStart, Event};

use super::{quote, whole_number};
use crate::error::Place;
use crate::reader::{Fault, MemoryBudget, Reservation};

pub enum Tag<'a> {
    Open(BytesStart<'a>),
    /// A piece of the text between two tags.
    Text(&'a [u8]),
    Close(&'a [u8]),
    /// A processing instruction, without its `<?` and `?>`.
    Instruction(&'a [u8]),
}

/// The opening tags at the start of an input, if it begins like XML.
pub fn first_tags(head: &[u8]) -> impl Iterator<Item = BytesStart<'_>> {
    let is_xml = head.trim_ascii_start().starts_with(b"<");
    let mut reader = quick_xml::Reader::from_reader(if is_xml { head } else { &[] });
    std::iter::from_fn(move || {
        loop {
            match reader.read_event().ok()? {
                Event::Start(tag) | Event::Empty(tag) => return Some(tag),
                Event::Eof => return None,
                _ => {}
            }
        }
    })
}

/// Calls `visit` with each tag and the number of bytes read, and checks that the tags nest in
/// an element named `root`.
pub fn for_each_tag(
    text: &mut dyn Read,
    root: &str,
    budget: &MemoryBudget,
    mut visit: impl FnMut(Tag, u64) -> Result<(), String>,
) -> Result<(), Fault> {
    // The parser buffers a whole tag or text, which is then copied, and the names of open tags.
    let (text, mut open_names) = (budget.watch(text, 4), Reservation::default());
    let mut reader =
        quick_xml::Reader::from_reader(LineCounter { text: BufReader::new(text), line: 1 });
    reader.config_mut().expand_empty_elements = true;
    let mut buffer = Vec::new();
    let (mut depth, mut has_root) = (0u64, false);
    loop {
        buffer.clear();
        reader.get_mut().text.get_mut().release();
        let line = reader.get_ref().line;
        let outcome = match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(tag)) if depth == 0 && tag.name().as_ref() != root.as_bytes() => {
                Err(format!("the root element is {}, not {root:?}", quote(tag.name().as_ref())))
            }
            Ok(Event::Start(tag)) => {
                (depth, has_root) = (depth + 1, true);
                open_names.add(size_of::<usize>() + tag.name().as_ref().len());
                visit(Tag::Open(tag), reader.buffer_position())
            }
            Ok(Event::End(tag)) => {
                open_names.remove(size_of::<usize>() + tag.name().as_ref().len());
                depth = depth.saturating_sub(1);
                visit(Tag::Close(tag.name().as_ref()), reader.buffer_position())
            }
            Ok(Event::Text(text)) if depth == 0 && !text.trim_ascii().is_empty() => {
                let line = line + newlines(&text[..text.len() - text.trim_ascii_start().len()]);
                let reason = format!("{} is outside the document", quote(text.trim_ascii()));
                return Err(Fault::at_line(line, reason));
            }
            Ok(Event::Text(text)) => visit(Tag::Text(&text), reader.buffer_position()),
            Ok(Event::CData(text)) => visit(Tag::Text(&text), reader.buffer_position()),
            Ok(Event::PI(text)) => visit(Tag::Instruction(&text), reader.buffer_position()),
            Ok(Event::GeneralRef(name)) => {
                let reference = format!("&{};", String::from_utf8_lossy(&name));
                let text = quick_xml::escape::unescape(&reference).unwrap_or(Cow::from(&reference));
                visit(Tag::Text(text.as_bytes()), reader.buffer_position())
            }
            Ok(Event::Eof) if !has_root => {
                return Err(Fault::Invalid(Place::End, format!("there is no <{root}> element")));
            }
            Ok(Event::Eof) if depth == 0 => return Ok(()),
            Ok(Event::Eof) => Err(format!("it is cut short: </{root}> is missing")),
            Ok(_) => Ok(()),
            Err(quick_xml::Error::Io(error)) => {
                return Err(io::Error::new(error.kind(), error.to_string()).into());
            }
            Err(error) => Err(error.to_string()),
        };
        outcome.map_err(|reason| Fault::at_line(line, reason))?;
    }
}

/// An attribute's value, with references such as `&lt;` resolved.
pub fn attribute<'t>(tag: &'t BytesStart, name: &str) -> Result<Option<Cow<'t, [u8]>>, String> {
    // The check for repeated names takes quadratic time.
    for attribute in tag.attributes().with_checks(false) {
        let attribute = attribute.map_err(|error| error.to_string())?;
        if attribute.key.as_ref() != name.as_bytes() {
            continue;
        }
        if !attribute.value.contains(&b'&') {
            return Ok(Some(attribute.value));
        }
        let escaped = String::from_utf8_lossy(&attribute.value);
        let value = quick_xml::escape::unescape(&escaped).map_err(|e| format!("in {name}: {e}"))?;
        return Ok(Some(Cow::Owned(value.as_bytes().to_vec())));
    }
    Ok(None)
}

pub fn required<'t>(tag: &'t BytesStart, name: &str) -> Result<Cow<'t, [u8]>, String> {
    attribute(tag, name)?
        .ok_or_else(|| format!("the element {} has no {name}", quote(tag.name().as_ref())))
}

pub fn required_number(tag: &BytesStart, name: &str) -> Result<u32, String> {
    let text = required(tag, name)?;
    whole_number(text.trim_ascii())
        .ok_or_else(|| format!("the {name} {} is not a whole number in range", quote(&text)))
}

pub fn parsed<T: std::str::FromStr>(value: &[u8]) -> Option<T> {
    std::str::from_utf8(value).ok()?.trim().parse().ok()
}

fn newlines(text: &[u8]) -> u64 {
    text.iter().filter(|&&byte| byte == b'\n').count() as u64
}

/// Counts the lines that the parser has passed.
struct LineCounter<R> {
    text: BufReader<R>,
    line: u64,
}

impl<R: Read> Read for LineCounter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.text.read(buffer)?;
        self.line += newlines(&buffer[..read]);
        Ok(read)
    }
}

impl<R: Read> BufRead for LineCounter<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.text.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        let buffered = self.text.buffer();
        self.line += newlines(&buffered[..amount.min(buffered.len())]);
        self.text.consume(amount);
    }
}
