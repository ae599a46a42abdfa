//! Names keys by a 128-bit hash of their content, so that those seen before need no interning.
//!
//! A hit is not compared with its key. Among a billion keys, the chance that any two share a
//! fingerprint is below 10^-20.

use std::hash::{Hash, Hasher};

use twox_hash::XxHash3_128;

use super::{FrameId, FrameKey, Keys, Module, StrId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fingerprint(pub [u8; 16]);

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Fingerprint {
        Fingerprint(XxHash3_128::oneshot(bytes).to_le_bytes())
    }
}

impl Hash for Fingerprint {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u128(u128::from_le_bytes(self.0));
    }
}

#[inline(always)]
fn hash_words<const N: usize>(words: [u128; N]) -> u128 {
    XxHash3_128::oneshot(words.map(u128::to_le_bytes).as_flattened())
}

/// For each frame this is a permutation, so stacks that differ stay different as they grow.
#[inline(always)]
fn chained(stack: u128, frame: u128) -> u128 {
    const ODD: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
    (stack.rotate_left(64) ^ frame).wrapping_mul(ODD)
}

impl Keys {
    /// For each node, the fingerprint of its whole stack, which does not depend on any id.
    pub(super) fn stack_fingerprints(&self) -> Vec<Fingerprint> {
        let frames = self.frame_hashes();
        let mut stacks = vec![Fingerprint::default(); self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate().skip(1) {
            let parent = u128::from_le_bytes(stacks[node.parent.index()].0);
            stacks[id] = Fingerprint(chained(parent, frames[node.frame.index()]).to_le_bytes());
        }
        stacks
    }

    fn frame_hashes(&self) -> Vec<u128> {
        let strings = Vec::from_iter(self.strings.all_bytes().map(XxHash3_128::oneshot));
        let text = |id: StrId| strings[id.index()];
        let modules =
            self.modules.iter().map(|&Module { path, build_id, start, limit, file_offset }| {
                hash_words([
                    text(path),
                    text(build_id),
                    start.into(),
                    limit.into(),
                    file_offset.into(),
                ])
            });
        let modules = Vec::from_iter(modules);
        Vec::from_iter((0..self.frames.count() as u32).map(|id| {
            let frame = self.frames.get(FrameId(id));
            let FrameKey { name, system_name, file, module, address, .. } = frame;
            // Tabulation hashing: the parts are hashes already, and rotating tells their roles apart.
            let texts = text(name) ^ text(system_name).rotate_left(1) ^ text(file).rotate_left(3);
            let flags = u32::from(frame.inlined) | u32::from(frame.value_type) << 1;
            let numbers = [frame.start_line, frame.line, frame.column, flags];
            let numbers = numbers.into_iter().fold(0, |all, it| all << 32 | u128::from(it));
            hash_words([texts ^ modules[module.index()] ^ u128::from(address), numbers])
        }))
    }
}
