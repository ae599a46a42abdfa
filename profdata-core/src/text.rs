//! Keeps names from meaning anything to whatever displays or parses our output.

use std::borrow::Cow;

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
