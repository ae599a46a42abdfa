//! Skips the start of unsorted stacks. Most lines begin with one of a few hot prefixes, which are
//! cached as a trie whose edges are blocks of text.

use crate::reader::{PathCache, StackId};

const BLOCK: usize = 128;
/// A larger cache does not help: a hit saves time only while the entry is in the CPU cache.
const CACHE_BYTES: usize = 2 << 20;

/// The whole blocks at the start of a stack's text that are in the cache.
#[derive(Clone, Copy, Default)]
pub struct Prefix {
    pub length: usize,
    /// The stack of the frames whose `;` is in the prefix.
    pub node: StackId,
    entry: u32,
}

impl Prefix {
    fn next_block(self, text: &[u8]) -> Option<&[u8]> {
        text.get(self.length..self.length + BLOCK)
    }

    /// Caches the blocks that follow, for as long as `node_at` gives a stack for their end.
    pub fn extend(
        mut self,
        cache: &mut PathCache<u8>,
        text: &[u8],
        mut node_at: impl FnMut(usize) -> Option<StackId>,
    ) {
        while let Some(block) = self.next_block(text)
            && let Some(node) = node_at(self.length + BLOCK)
        {
            let entry = cache.insert(self.entry, block, node).id();
            self = Prefix { length: self.length + BLOCK, node, entry };
        }
    }
}

/// The longest cached prefix of each text, valid until the next call. The texts go down the trie in
/// lockstep, so that their cache misses overlap.
pub fn longest(cache: &mut PathCache<u8>, texts: &[&[u8]]) -> Vec<Prefix> {
    cache.clear_past(CACHE_BYTES);
    let mut prefixes = vec![Prefix::default(); texts.len()];
    let (mut going, mut keys) = (Vec::from_iter(0..texts.len()), Vec::with_capacity(texts.len()));
    while !going.is_empty() {
        going.retain(|&at| {
            let block = prefixes[at].next_block(texts[at]);
            block.map(|block| keys.push((prefixes[at].entry, block))).is_some()
        });
        let mut found = cache.find_all(&keys).into_iter();
        going.retain(|&at| {
            let Some(hit) = found.next().flatten() else { return false };
            let length = prefixes[at].length + BLOCK;
            prefixes[at] = Prefix { length, node: hit.node(), entry: hit.id() };
            true
        });
        keys.clear();
    }
    prefixes
}
