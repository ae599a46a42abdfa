//! Bit-packed lists of integers, for values that must be buffered until more input is read.

use profdata_core::raw::Held;

/// How many numbers are packed together.
const BLOCK: usize = 256;
/// Room for a packed block, and for a whole word at its last byte.
const SCRATCH: usize = 8 * BLOCK + 8;
/// Packed bytes are kept in pages, since one growing vector would be copied and fragment the heap.
const PAGE: usize = 32 << 10;

/// Consecutive blocks that hold their numbers as offsets from `least`, of `width` bits each.
struct Group {
    least: i64,
    blocks: u32,
    width: u32,
}

/// Frame-of-reference bit packing. A number that only repeats takes no room.
#[derive(Default)]
pub struct Series {
    groups: Vec<Group>,
    pages: Vec<Vec<u8>>,
    packed: usize,
    /// The numbers after the last whole block.
    open: Vec<i64>,
    held: Held,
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
        let packed = size_of_val(&self.groups[..]) + PAGE * self.pages.len().saturating_sub(1);
        let last = self.pages.last().map_or(0, Vec::len);
        self.held.set(packed + last + size_of::<i64>() * self.open.capacity());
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
        let (least, most) = block
            .iter()
            .fold((i64::MAX, i64::MIN), |(least, most), &each| (least.min(each), most.max(each)));
        // An offset must lie within the word that begins at its first byte.
        let width = match u64::BITS - most.abs_diff(least).leading_zeros() {
            57.. => 64,
            width => width,
        };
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
        let (mut bytes, mut length, mut word, mut used) = ([0; SCRATCH], 0, 0u64, 0);
        for value in block {
            word |= value.wrapping_sub(least).cast_unsigned() << used;
            bytes[length % (8 * BLOCK)..][..8].copy_from_slice(&word.to_le_bytes());
            used += width;
            (length, word, used) =
                (length + used as usize / 8, word.unbounded_shr(used & !7), used % 8);
        }
        match self.pages.last_mut() {
            Some(page) if page.len() + length <= PAGE => page.extend_from_slice(&bytes[..length]),
            last => {
                let mut page = Vec::with_capacity(if last.is_some() { PAGE } else { length });
                page.extend_from_slice(&bytes[..length]);
                self.pages.push(page);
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
    page: &'a [u8],
    pages: std::slice::Iter<'a, Vec<u8>>,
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
            self.page = self.pages.next().map_or(&[], Vec::as_slice);
        }
        let (width, mask, mut bytes) = (width as usize, u64::MAX >> (64 - width), [0; SCRATCH]);
        let (packed, later) = self.page.split_at(BLOCK * width / 8);
        bytes[..packed.len()].copy_from_slice(packed);
        self.page = later;
        for (index, value) in self.block.iter_mut().enumerate() {
            let word = bytes[index * width / 8 % (8 * BLOCK)..].first_chunk();
            let word = word.map_or(0, |&word| u64::from_le_bytes(word));
            *value = least.wrapping_add_unsigned(word >> (index * width % 8) & mask);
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
