//! Names keys by a wide hash of their content, so that those seen before need no interning.
//!
//! A hit is not compared with its key. `docs/architecture.md` gives the chance of a false one.

use std::hash::{Hash, Hasher};

use twox_hash::XxHash3_128;

use super::front_coded::SHORT;
use super::{FrontCoded, LabelKey, Module, SeenIds, StoredTree, StrId};
use crate::simd::vectorized;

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

/// Random odd numbers.
const CHAIN: u128 = 0xfceb_34d4_7428_ed9a_7992_2187_0061_aecb;
const ROOT: u128 = 0xf7bd_098f_f793_0e83_154c_435f_1980_1013;
const SYSTEM_NAME: u128 = 0xd902_8d92_955f_d873_ec02_d792_5e0f_51e3;
const FILE: u128 = 0xfd89_d382_f65f_8a71_c967_740d_cfba_6071;
const LINES: u128 = 0xb328_080f_c705_4072_711e_a057_f0f5_e2c3;
const COLUMN: u128 = 0xfc91_3ca9_2463_0421_072f_a38d_9511_6b7f;
const FLAGS: u128 = 0x8f45_b010_3b62_7a2c_9d59_6da4_dde5_eec7;
const ADDRESS: u128 = 0xbe6c_ce77_10b5_930b_df9f_2535_e557_4b1d;
const WORDS: [u64; SHORT / 8] = [
    0xcb4a_cc37_604a_1a65,
    0xb429_8154_b2e5_8561,
    0xe6e0_fd79_3af3_8e25,
    0xd20d_7599_0def_3799,
    0x9ece_c432_7931_33cd,
    0x8a9b_bd4e_967f_90b3,
    0x96c4_28e1_4f92_9393,
    0xe982_f9c8_a99a_f265,
];

/// For each `next` this is a permutation, so stacks that differ stay different as they grow. The
/// high bits of the result are the best mixed.
#[inline(always)]
fn chained(stack: u128, next: u128) -> u128 {
    (stack.rotate_left(64) ^ next).wrapping_mul(CHAIN)
}

fn hash_words<const N: usize>(words: [u128; N]) -> u128 {
    XxHash3_128::oneshot(words.map(u128::to_le_bytes).as_flattened())
}

/// The fingerprint of a text. It is taken a block at a time, which gives those of the prefixes too.
#[derive(Clone, Copy, Debug)]
pub struct TextFingerprint(u128);

impl TextFingerprint {
    /// The bytes in a block.
    pub const BLOCK: usize = SHORT;

    /// That of no blocks. Texts that are read in different ways need different `meaning`s.
    pub fn new(meaning: &[u8]) -> TextFingerprint {
        TextFingerprint(XxHash3_128::oneshot(meaning))
    }

    /// That of one more block.
    #[inline(always)]
    #[must_use]
    pub fn then(self, block: &[u8; SHORT]) -> TextFingerprint {
        TextFingerprint(chained(self.0, hash_block(block)))
    }

    /// That of all of `text`, where this is that of its whole blocks.
    #[inline(always)]
    #[must_use]
    pub fn end(self, text: &[u8]) -> TextFingerprint {
        let rest = text.last_chunk().map_or_else(|| XxHash3_128::oneshot(text), hash_block);
        TextFingerprint(chained(self.0, rest.wrapping_add(text.len() as u128)))
    }

    /// The key for [`SeenIds`].
    #[inline(always)]
    pub fn value(self) -> u128 {
        self.0
    }
}

/// The fingerprints of a tree's stacks and rows, which do not depend on any id.
pub(super) struct TreeFingerprints {
    pub stacks: Vec<u128>,
    pub rows: Vec<u128>,
}

impl TreeFingerprints {
    /// `prefetch` gets each row's as soon as it is known, so that its lookup overlaps the hashing.
    pub fn of(tree: &StoredTree, prefetch: impl Fn(u128)) -> TreeFingerprints {
        let strings = vectorized(
            #[inline(always)]
            || string_hashes(&tree.strings),
        );
        let frames = frame_hashes(tree, &strings);
        let with = |set, &LabelKey { key, text, number }: &LabelKey| {
            let number = number.map_or(u128::MAX, |it| it.cast_unsigned().into());
            hash_words([set, strings[key.index()], strings[text.index()], number])
        };
        let label_sets = Vec::from_iter(tree.label_sets.iter().map(|it| it.iter().fold(0, with)));

        let (mut stacks, mut rows) =
            (vec![0; tree.nodes.len()], Vec::with_capacity(tree.rows.len()));
        stacks[0] = ROOT;
        let mut next = 1;
        for batch in tree.rows.chunks(SeenIds::LOOKAHEAD / 2) {
            let end = next.max(batch[batch.len() - 1].0.index() + 1);
            for (node, id) in tree.nodes[next..end].iter().zip(next..end) {
                stacks[id] = chained(stacks[node.parent.index()], frames[node.frame.index()]);
            }
            next = end;
            let own = batch.iter().map(|row| stacks[row.0.index()] ^ label_sets[row.1.index()]);
            rows.extend(own.inspect(|&row| prefetch(row)));
        }
        TreeFingerprints { stacks, rows }
    }
}

/// The NH hash of UMAC, which is quicker than XXH3 for so few bytes.
#[inline(always)]
fn hash_block(block: &[u8; SHORT]) -> u128 {
    let (words, mut sum) = (block.as_chunks().0, 0u128);
    for at in [0, 2, 4, 6] {
        let first = u64::from_le_bytes(words[at]).wrapping_add(WORDS[at]);
        let second = u64::from_le_bytes(words[at + 1]).wrapping_add(WORDS[at + 1]);
        sum = sum.wrapping_add(u128::from(first) * u128::from(second));
    }
    sum
}

#[inline(always)]
fn string_hashes(strings: &FrontCoded) -> Vec<u128> {
    let mut hashes = vec![0; strings.count()];
    let mut unset = hashes[1..].iter_mut();
    strings.for_each(
        #[inline(always)]
        |text, length| {
            let Some(hash) = unset.next() else { return };
            *hash = match text.first_chunk() {
                Some(block) if length <= SHORT => hash_block(block).wrapping_add(length as u128),
                _ => XxHash3_128::oneshot(&text[..length]),
            };
        },
    );
    hashes
}

/// Multilinear hashing: the sum of a term for each field. A field that is absent adds 0, so a
/// column that a file lacks costs nothing.
fn frame_hashes(StoredTree { modules, frames, .. }: &StoredTree, strings: &[u128]) -> Vec<u128> {
    fn add<T: Copy>(sums: &mut [u128], column: &[T], term: impl Fn(T) -> u128) {
        sums.iter_mut().zip(column).for_each(|(sum, &cell)| *sum = sum.wrapping_add(term(cell)));
    }
    let text = |id: StrId| strings[id.index()];
    let module = |&Module { path, build_id, start, limit, file_offset }: &Module| {
        hash_words([text(path), text(build_id), start.into(), limit.into(), file_offset.into()])
    };
    let modules = Vec::from_iter([0].into_iter().chain(modules[1..].iter().map(module)));
    let mut hashes = Vec::with_capacity(frames.count());
    hashes.push(0);
    if frames.are_bare() {
        hashes.extend(frames.name.iter().map(|&name| text(StrId(name))));
        return hashes;
    }
    // The fields that most frames have take one pass, and each of the others one more.
    let (names, modules) = (&frames.name[..], &modules[..]);
    let common = [&frames.file, &frames.module, &frames.start_line, &frames.line];
    let zeros = vec![0; if common.iter().any(|it| it.is_empty()) { names.len() } else { 0 }];
    let [files, in_modules, start_lines, lines] =
        common.map(|it| &(if it.is_empty() { &zeros } else { it })[..names.len()]);
    hashes.extend((0..names.len()).map(move |at| {
        let place = u64::from(start_lines[at]) << 32 | u64::from(lines[at]);
        (strings[names[at] as usize].wrapping_add(modules[in_modules[at] as usize]))
            .wrapping_add(FILE.wrapping_mul(strings[files[at] as usize]))
            .wrapping_add(LINES.wrapping_mul(place.into()))
    }));
    let sums = &mut hashes[1..];
    add(sums, &frames.system_name, |id| SYSTEM_NAME.wrapping_mul(text(StrId(id))));
    add(sums, &frames.column, |it| COLUMN.wrapping_mul(it.into()));
    add(sums, &frames.flags, |it| FLAGS.wrapping_mul(it.into()));
    add(sums, &frames.address, |it| ADDRESS.wrapping_mul(it.into()));
    hashes
}
