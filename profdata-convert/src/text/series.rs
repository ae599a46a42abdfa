//! Bit-packed lists of integers, for values that must be buffered until more input is read.

use std::array::from_fn;

use crate::reader::{Counted, Reservation};

/// Numbers are dealt out to this many words in turn. Each step shifts all of them alike, so the
/// compiler vectorises it.
const LANES: usize = 4;
type Words = [u64; LANES];
/// How many numbers are packed together. At a width of `n` bits they take `n` words in each lane.
const BLOCK: usize = 64 * LANES;
/// Words are kept in pages, since one growing vector would be copied and fragment the heap.
const PAGE: usize = 1 << 10;

/// Consecutive blocks that hold their numbers as offsets from `least`, of `width` bits each.
struct Group {
    least: i64,
    blocks: u32,
    width: u32,
}

/// Frame-of-reference bit packing. A number that only repeats takes no room.
#[derive(Default)]
pub struct Series {
    groups: Counted<Vec<Group>>,
    pages: Vec<Counted<Vec<Words>>>,
    packed: usize,
    /// The numbers after the last whole block.
    open: Vec<i64>,
    /// That of `open`, which is too hot to be a `Counted` list.
    open_memory: Reservation,
}

impl Series {
    pub fn len(&self) -> usize {
        self.packed + self.open.len()
    }

    #[inline(always)]
    pub fn push(&mut self, value: impl Into<i64>) {
        if self.open.len() == self.open.capacity() {
            self.make_room();
        }
        self.open.push(value.into());
    }

    fn make_room(&mut self) {
        let mut open = std::mem::take(&mut self.open);
        match open.first_chunk() {
            Some(block) => {
                self.pack(block);
                open.drain(..BLOCK);
            }
            None => open.reserve(1),
        }
        self.open = open;
        self.open_memory.set(size_of::<i64>() * self.open.capacity());
    }

    pub fn extend(&mut self, mut values: &[i64]) {
        while !values.is_empty() {
            if self.open.len() == self.open.capacity() {
                self.make_room();
            }
            let room = self.open.capacity() - self.open.len();
            let (now, later) = values.split_at(room.min(values.len()));
            self.open.extend_from_slice(now);
            values = later;
        }
    }

    fn pack(&mut self, block: &[i64; BLOCK]) {
        let rows = block.as_chunks::<LANES>().0;
        let (mut least, mut most) = (rows[0], rows[0]);
        for row in rows {
            least = from_fn(|lane| least[lane].min(row[lane]));
            most = from_fn(|lane| most[lane].max(row[lane]));
        }
        let least = least.into_iter().fold(i64::MAX, i64::min);
        let most = most.into_iter().fold(i64::MIN, i64::max);
        let width = u64::BITS - most.abs_diff(least).leading_zeros();
        match self.groups.last_mut() {
            Some(group)
                if (group.least, group.width) == (least, width) && group.blocks < u32::MAX =>
            {
                group.blocks += 1;
            }
            _ => self.groups.push(Group { least, blocks: 1, width }),
        }
        self.packed += BLOCK;
        if width == 0 {
            return;
        }
        if self.pages.last().is_none_or(|page| page.len() + width as usize > PAGE) {
            self.pages
                .push(Vec::with_capacity(if self.pages.is_empty() { 0 } else { PAGE }).into());
        }
        let Some(page) = self.pages.last_mut() else { return };
        let (mut words, mut used) = ([0; LANES], 0);
        for row in rows {
            let offsets = row.map(|value| value.wrapping_sub(least).cast_unsigned());
            words = from_fn(|lane| words[lane] | offsets[lane] << used);
            used += width;
            if used >= 64 {
                page.push(words);
                used -= 64;
                // Two shifts, since one of 64 bits is not defined.
                words = offsets.map(|offset| offset >> 1 >> (width - used - 1));
            }
        }
    }

    pub fn iter(&self) -> Values<'_> {
        let (groups, pages, open) = (&self.groups[..], self.pages.iter(), &self.open[..]);
        Values { groups, blocks_done: 0, page: &[], pages, open, block: [0; BLOCK], at: BLOCK }
    }
}

/// The numbers of a [`Series`].
pub struct Values<'a> {
    groups: &'a [Group],
    /// Of the first group.
    blocks_done: u32,
    page: &'a [Words],
    pages: std::slice::Iter<'a, Counted<Vec<Words>>>,
    open: &'a [i64],
    /// `block[at..]` is unpacked and not yet handed out.
    block: [i64; BLOCK],
    at: usize,
}

impl Values<'_> {
    /// Appends the next `count` numbers, or as many as are left.
    pub fn append_to(&mut self, values: &mut Vec<i64>, mut count: usize) {
        while count > 0 && (self.at < BLOCK || self.unpack()) {
            let taken = count.min(BLOCK - self.at);
            values.extend_from_slice(&self.block[self.at..][..taken]);
            (self.at, count) = (self.at + taken, count - taken);
        }
    }

    /// False if no number is left.
    fn unpack(&mut self) -> bool {
        let Some(&Group { least, blocks, width }) = self.groups.first() else {
            let (now, later) = self.open.split_at(self.open.len().min(BLOCK));
            (self.at, self.open) = (BLOCK - now.len(), later);
            self.block[self.at..].copy_from_slice(now);
            return !now.is_empty();
        };
        (self.at, self.blocks_done) = (0, self.blocks_done + 1);
        if self.blocks_done == blocks {
            (self.groups, self.blocks_done) = (&self.groups[1..], 0);
        }
        if width == 0 {
            self.block.fill(least);
            return true;
        }
        if self.page.is_empty() {
            self.page = self.pages.next().map_or(&[], |page| page);
        }
        let (packed, later) = self.page.split_at(width as usize);
        self.page = later;
        let (mask, mut bit) = (u64::MAX >> (64 - width), 0);
        for row in self.block.as_chunks_mut::<LANES>().0 {
            let (at, shift) = (bit / 64, bit % 64);
            let (low, high) = (packed[at], packed[(at + 1).min(packed.len() - 1)]);
            let offsets: Words =
                from_fn(|lane| low[lane] >> shift | high[lane] << 1 << (63 - shift));
            *row = offsets.map(|offset| least.wrapping_add_unsigned(offset & mask));
            bit += packed.len();
        }
        true
    }
}

impl Iterator for Values<'_> {
    type Item = i64;

    #[inline(always)]
    fn next(&mut self) -> Option<i64> {
        if self.at >= BLOCK && !self.unpack() {
            return None;
        }
        self.at += 1;
        Some(self.block[(self.at - 1) % BLOCK])
    }
}
