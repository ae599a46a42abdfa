use std::ops::{Index, Range};

use super::{BATCH, StrId, next_id, prefetch};

/// Strings laid end to end. Entry 0 is the empty string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strings {
    text: String,
    /// Entry `i` lies between bounds `i` and `i + 1`.
    bounds: Vec<usize>,
}

impl Default for Strings {
    fn default() -> Strings {
        Strings { text: String::new(), bounds: vec![0, 0] }
    }
}

impl Strings {
    /// `bounds` ascend from `[0, 0]` to the end of `text`, with UTF-8 between each two.
    pub(super) fn from_checked(text: Vec<u8>, bounds: Vec<usize>) -> Strings {
        Strings { text: String::from_utf8(text).expect("each string is checked"), bounds }
    }

    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.bounds.windows(2).map(|bounds| &self.text[bounds[0]..bounds[1]])
    }

    /// A linear search, so it is for a few names only.
    pub fn find(&self, text: &str) -> Option<StrId> {
        self.iter().position(|each| each == text).map(|id| StrId(id as u32))
    }

    pub(crate) fn push(&mut self, text: &str) -> StrId {
        let id = StrId(next_id(self.count()));
        self.text.push_str(text);
        self.bounds.push(self.text.len());
        id
    }

    /// A table of the empty string and the strings with these ids.
    pub(super) fn picked(&self, ids: &[u32]) -> Strings {
        let mut picked = Strings::default();
        picked.bounds.reserve_exact(ids.len());
        let mut texts = Vec::new();
        for batch in ids.chunks(BATCH) {
            // Slicing reads the text to check for a character boundary, so this prefetches a batch.
            texts.extend(batch.iter().map(|&id| &self[StrId(id)]));
            texts.drain(..).for_each(|text| _ = picked.push(text));
        }
        picked
    }

    #[inline(always)]
    pub(super) fn prefetch_bounds(&self, id: u32) {
        prefetch(&self.bounds, id as usize);
    }

    /// Prefetches both ends of a string, which for most is all of it.
    #[inline(always)]
    pub(super) fn prefetch_text(&self, id: u32) {
        let Range { start, end } = self.range(StrId(id));
        prefetch(self.text.as_bytes(), start);
        prefetch(self.text.as_bytes(), end.wrapping_sub(1));
    }

    pub(crate) fn joined(&self) -> &str {
        &self.text
    }

    #[inline]
    pub fn bytes(&self, id: StrId) -> &[u8] {
        &self.text.as_bytes()[self.range(id)]
    }

    #[inline]
    pub(super) fn range(&self, id: StrId) -> Range<usize> {
        self.bounds[id.index()]..self.bounds[id.index() + 1]
    }
}

impl Index<StrId> for Strings {
    type Output = str;

    #[inline]
    fn index(&self, id: StrId) -> &str {
        &self.text[self.range(id)]
    }
}
