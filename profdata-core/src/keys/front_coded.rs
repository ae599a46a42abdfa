//! Strings as a file holds them: each is a prefix of the one before, and a suffix of its own.

use std::borrow::Cow;

use super::{StrId, Strings};

/// A string up to this long is put together with no call and no branch.
pub(super) const SHORT: usize = 64;
const MASKS: [[u8; SHORT]; 2] = [[u8::MAX; SHORT], [0; SHORT]];

/// Strings 1 and up. They are checked, but put together only when they are needed.
#[derive(Debug)]
pub(crate) struct FrontCoded<'a> {
    prefixes: Vec<u8>,
    suffix_lengths: Vec<u32>,
    suffixes: Cow<'a, [u8]>,
    /// A bound on the length of each string.
    longest: usize,
}

impl<'a> FrontCoded<'a> {
    /// A prefix is at most 16 times as long as its suffix and one byte more, so that a small section
    /// cannot cost much memory.
    #[inline(always)]
    pub fn allows(prefix: u8, suffix: u32) -> bool {
        u32::from(prefix.saturating_sub(1)) / 16 <= suffix
    }

    /// `None` unless the parts fit together and make UTF-8.
    pub fn new(
        prefixes: Vec<u8>,
        suffix_lengths: Vec<u32>,
        suffixes: Cow<'a, [u8]>,
    ) -> Option<Self> {
        let each = prefixes.iter().zip(&suffix_lengths);
        let (total, bits) = (suffix_lengths.iter())
            .fold((0, 0), |(total, bits), &length| (total + u64::from(length), bits | length));
        let has_prefix = |((&prefix, &suffix), &next): ((&u8, &u32), &u8)| {
            u32::from(next.saturating_sub(prefix)) <= suffix
        };
        let is_valid = prefixes.len() == suffix_lengths.len()
            && total == suffixes.len() as u64
            && prefixes.first().is_none_or(|&first| first == 0)
            && each.clone().fold(true, |all, (&prefix, &it)| all & Self::allows(prefix, it))
            && each
                .zip(prefixes.get(1..).unwrap_or(&[]))
                .fold(true, |all, it| all & has_prefix(it));
        let longest = usize::from(u8::MAX) + bits as usize;
        let strings =
            is_valid.then_some(FrontCoded { prefixes, suffix_lengths, suffixes, longest })?;
        let mut is_text = true;
        if !strings.suffixes.is_ascii() {
            strings.for_each(|text, length| is_text &= str::from_utf8(&text[..length]).is_ok());
        }
        is_text.then_some(strings)
    }

    /// With the empty string.
    pub fn count(&self) -> usize {
        self.prefixes.len() + 1
    }

    /// Visits a buffer that begins with each string in turn, and the string's length. A short string
    /// is followed by zeros up to [`SHORT`] bytes.
    #[inline(always)]
    pub(super) fn for_each(&self, mut visit: impl FnMut(&[u8], usize)) {
        let (mut buffer, mut read) = (vec![0; SHORT + self.longest], 0usize);
        let (text, suffixes) = (&mut buffer[..], &self.suffixes[..]);
        let mask = |length: usize| &MASKS.as_flattened()[SHORT - length..][..SHORT];
        for (&prefix, &suffix) in self.prefixes.iter().zip(&self.suffix_lengths) {
            let (prefix, suffix) = (usize::from(prefix), suffix as usize);
            let length = prefix + suffix;
            let aligned = suffixes.get(read.wrapping_sub(prefix)..).and_then(<[u8]>::first_chunk);
            match (aligned, text.first_chunk_mut::<SHORT>()) {
                (Some::<&[u8; SHORT]>(new), Some(old)) if length <= SHORT => {
                    let (kept, filled) = (mask(prefix), mask(length));
                    *old = std::array::from_fn(|at| {
                        old[at] & kept[at] | new[at] & !kept[at] & filled[at]
                    });
                }
                _ => overwrite(text, prefix, &suffixes[read..][..suffix]),
            }
            read += suffix;
            visit(text, length);
        }
    }

    pub fn decode(&self) -> Strings {
        let length = self.prefixes.iter().map(|&it| usize::from(it)).sum::<usize>();
        let mut all = vec![0; length + self.suffixes.len() + SHORT];
        let (mut bounds, mut end) = (Vec::with_capacity(self.count() + 1), 0);
        bounds.extend([0, 0]);
        self.for_each(|text, length| {
            // The next string overwrites the excess.
            match length {
                ..=SHORT => all[end..][..SHORT].copy_from_slice(&text[..SHORT]),
                _ => all[end..][..length].copy_from_slice(&text[..length]),
            }
            end += length;
            bounds.push(end);
        });
        all.truncate(end);
        Strings::from_checked(all, bounds)
    }

    /// Decodes only the strings whose entry in `ids` is not empty, and replaces each such entry with
    /// the string's id in the result.
    pub(super) fn excerpt(&self, ids: &mut [StrId]) -> Strings {
        // From the end: the wanted strings, and those that some of their prefix comes from.
        let (mut steps, mut lacking, mut start) = (Vec::new(), 0, self.suffixes.len());
        let each = self.prefixes.iter().zip(&self.suffix_lengths).zip(&mut ids[1..]);
        for ((&prefix, &suffix), id) in each.rev() {
            start -= suffix as usize;
            if (prefix < lacking) | (*id != StrId::EMPTY) {
                steps.push((prefix, &self.suffixes[start..][..suffix as usize], id));
                lacking = prefix;
            }
        }
        let (mut all, mut bounds, mut text) = (Vec::new(), vec![0, 0], Vec::new());
        for (prefix, suffix, id) in steps.into_iter().rev() {
            text.truncate(prefix.into());
            text.extend_from_slice(suffix);
            if *id != StrId::EMPTY {
                *id = StrId(bounds.len() as u32 - 1);
                all.extend_from_slice(&text);
                bounds.push(all.len());
            }
        }
        Strings::from_checked(all, bounds)
    }
}

#[inline(never)]
fn overwrite(text: &mut [u8], prefix: usize, suffix: &[u8]) {
    let (ours, after) = text[prefix..].split_at_mut(suffix.len());
    ours.copy_from_slice(suffix);
    after[..SHORT].fill(0);
}
