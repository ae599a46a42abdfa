//! Fingerprints the stacks of folded text, and their prefixes. Runs of one program repeat whole
//! stacks, and most new stacks begin as an earlier one did.

use crate::reader::{SeenIds, StackId, TextFingerprint};

pub const BLOCK: usize = TextFingerprint::BLOCK;
/// Most lines leave the known prefixes within this many blocks of their end.
const PREFETCHED_BLOCKS: usize = 3;

/// The fingerprints of a batch of texts.
#[derive(Default)]
pub struct Fingerprints {
    /// For each text: those of its first 0, 1, 2 and so on whole blocks.
    prefixes: Vec<TextFingerprint>,
    /// Where each text's begin in `prefixes`.
    starts: Vec<usize>,
    pub wholes: Vec<u128>,
}

/// The whole blocks at the start of a text that are in the cache.
#[derive(Clone, Copy, Default)]
pub struct Prefix {
    pub blocks: usize,
    /// The stack of the frames whose `;` is in the prefix.
    pub node: StackId,
}

impl Fingerprints {
    /// Each text but the first has `shared` bytes in common with the one before, which are not
    /// hashed again. `prefetch` gets each text's whole fingerprint and its last prefixes as soon as
    /// they are known, so that their lookups overlap the hashing.
    pub fn replace(
        &mut self,
        seed: TextFingerprint,
        (texts, shared): (&[&[u8]], &[usize]),
        mut prefetch: impl FnMut(u128, &[TextFingerprint]),
    ) {
        let Fingerprints { prefixes, starts, wholes } = self;
        prefixes.clear();
        starts.clear();
        wholes.clear();
        for (text, shared) in texts.iter().zip(shared) {
            let (before, start) = (starts.last().copied(), prefixes.len());
            match before {
                Some(before) => prefixes.extend_from_within(before..=before + shared / BLOCK),
                None => prefixes.push(seed),
            }
            let mut last = prefixes[prefixes.len() - 1];
            let blocks = &text.as_chunks().0[prefixes.len() - 1 - start..];
            prefixes.extend(blocks.iter().map(|block| {
                last = last.then(block);
                last
            }));
            starts.push(start);
            let (whole, own) = (last.end(text).value(), &prefixes[start + 1..]);
            wholes.push(whole);
            prefetch(whole, &own[own.len().saturating_sub(PREFETCHED_BLOCKS)..]);
        }
        starts.push(prefixes.len());
    }

    /// By the number of blocks.
    pub fn prefixes(&self, text: usize) -> &[TextFingerprint] {
        &self.prefixes[self.starts[text]..self.starts[text + 1]]
    }

    /// The longest cached prefix of each of these texts.
    pub fn longest(&self, cache: &SeenIds, texts: &[usize]) -> Vec<Prefix> {
        Vec::from_iter(texts.iter().map(|&text| {
            let mut from_end = self.prefixes(text).iter().enumerate().skip(1).rev();
            let found = from_end.find_map(|(blocks, prefix)| {
                Some(Prefix { blocks, node: StackId(cache.find(prefix.value())?) })
            });
            found.unwrap_or_default()
        }))
    }
}
