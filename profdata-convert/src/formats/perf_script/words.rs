//! Words with their padding, which is all that tells some of perf's fields apart.

/// perf pads an address to 16 places, after a separator.
const ADDRESS_WIDTH: usize = 17;

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a [u8],
    /// The length with the white space before it.
    pub width: usize,
    /// The rest of the line: after a first word, or before a last one.
    pub rest: &'a [u8],
}

impl Word<'_> {
    #[inline]
    pub fn is_number(&self) -> bool {
        is_digits(self.text)
    }

    #[inline]
    pub fn is_padded_address(&self) -> bool {
        self.width >= ADDRESS_WIDTH && hex(self.text).is_some()
    }
}

#[inline]
pub fn first(text: &[u8]) -> Option<Word<'_>> {
    let trimmed = text.trim_ascii_start();
    let end = trimmed.iter().position(u8::is_ascii_whitespace).unwrap_or(trimmed.len());
    let (word, rest) = trimmed.split_at(end);
    (end > 0).then_some(Word { text: word, width: text.len() - rest.len(), rest })
}

#[inline]
pub fn last(text: &[u8]) -> Option<Word<'_>> {
    let text = text.trim_ascii_end();
    let start = text.iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
    let rest = text[..start].trim_ascii_end();
    (!text.is_empty()).then_some(Word {
        text: &text[start..],
        width: text.len() - rest.len(),
        rest,
    })
}

pub fn all(text: &[u8]) -> impl Iterator<Item = Word<'_>> {
    std::iter::successors(first(text), |word| first(word.rest))
}

#[inline]
pub fn is_digits(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

#[inline]
pub fn hex(text: &[u8]) -> Option<u64> {
    if !(1..=16).contains(&text.len()) {
        return None;
    }
    let digit = |byte: u8| char::from(byte).to_digit(16).map(u64::from);
    text.iter().try_fold(0, |value, &byte| Some(value << 4 | digit(byte)?))
}
