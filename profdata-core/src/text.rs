//! Keeps names from meaning anything to whatever displays or parses our output.

use std::borrow::Cow;
use std::io::{self, Write};

/// Controls, line breaks, the marks that reorder text, and what XML forbids.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// The text on one line, with each unsafe character spelled out, as in `\n` or `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut spelled = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_unsafe(c) { spelled.extend(c.escape_default()) } else { spelled.push(c) }
    }
    Cow::Owned(spelled)
}

/// Passes UTF-8 on with each unsafe character spelled as JSON does, apart from line feeds and tabs.
/// That keeps it from acting on a terminal, and leaves JSON's meaning as it is.
#[derive(Debug)]
pub struct Escaping<W> {
    out: W,
    /// The start of a character that the last write cut.
    partial: Vec<u8>,
}

impl<W: Write> Escaping<W> {
    /// Writes to `out`.
    pub fn new(out: W) -> Escaping<W> {
        Escaping { out, partial: Vec::new() }
    }
}

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let all = [&std::mem::take(&mut self.partial), bytes].concat();
        let mut chunks = all.utf8_chunks().peekable();
        while let Some(chunk) = chunks.next() {
            let mut text = chunk.valid();
            let must_escape = |&(_, c): &(usize, char)| is_unsafe(c) && !matches!(c, '\n' | '\t');
            while let Some((at, c)) = text.char_indices().find(must_escape) {
                write!(self.out, "{}\\u{:04x}", &text[..at], u32::from(c))?;
                text = &text[at + c.len_utf8()..];
            }
            self.out.write_all(text.as_bytes())?;
            match chunks.peek() {
                Some(_) => self.out.write_all("\u{fffd}".as_bytes())?,
                None => self.partial = chunk.invalid().to_vec(),
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

fn could_be_formula(text: &str) -> bool {
    text.trim_start_matches(['\'', ' ']).starts_with(['=', '+', '-', '@', '\t', '\r'])
}

/// A CSV cell that a spreadsheet shows as text: an apostrophe goes before a would-be formula.
pub fn guard_cell(text: &str) -> Cow<'_, str> {
    if could_be_formula(text) { Cow::Owned(format!("'{text}")) } else { Cow::Borrowed(text) }
}

/// The inverse of [`guard_cell`].
pub fn unguard_cell(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| could_be_formula(text)).unwrap_or(cell)
}

/// Items with commas between them, for a message. Past 32, the rest are counted.
pub fn list(items: &[impl std::fmt::Display]) -> String {
    const SHOWN: usize = 32;
    let shown: Vec<String> = items.iter().take(SHOWN).map(ToString::to_string).collect();
    match items.len() {
        0 => "nothing".to_owned(),
        1..=SHOWN => shown.join(", "),
        all => format!("{} and {} more", shown.join(", "), all - SHOWN),
    }
}
