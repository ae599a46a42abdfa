//! Lists of numbers that must wait for a later part of the input, in a few bits each.

use profdata_core::raw::Held;

/// How many numbers are packed together. They fill a word for each bit of their width.
const BLOCK: usize = 64;

/// Blocks in a row that hold their numbers as offsets from `least`, of `width` bits each.
struct Run {
    least: i64,
    blocks: u32,
    width: u32,
}

/// Frame-of-reference bit packing. A number that only repeats takes no room.
#[derive(Default)]
pub struct Series {
    runs: Vec<Run>,
    words: Vec<u64>,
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
        match self.open.first_chunk().copied() {
            Some(block) => {
                self.pack(&block);
                self.open.drain(..BLOCK);
            }
            None => self.open.reserve(1),
        }
        let packed = size_of_val(&self.runs[..]) + size_of_val(&self.words[..]);
        self.held.set(packed + size_of::<i64>() * self.open.capacity());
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
        let width = u64::BITS - most.abs_diff(least).leading_zeros();
        match self.runs.last_mut() {
            Some(run) if (run.least, run.width) == (least, width) && run.blocks < u32::MAX => {
                run.blocks += 1;
            }
            _ => self.runs.push(Run { least, blocks: 1, width }),
        }
        self.packed += BLOCK;
        if width == 0 {
            return;
        }
        let (mut word, mut used) = (0, 0);
        for value in block {
            let offset = value.wrapping_sub(least).cast_unsigned();
            word |= offset << used;
            used += width;
            if used >= 64 {
                self.words.push(word);
                used -= 64;
                word = offset >> 1 >> (width - used - 1);
            }
        }
    }

    pub fn iter(&self) -> Values<'_> {
        let (runs, words, open) = (&self.runs[..], &self.words[..], &self.open[..]);
        Values { runs, blocks_done: 0, words, open, block: [0; BLOCK], at: BLOCK }
    }
}

/// The numbers of a [`Series`].
pub struct Values<'a> {
    runs: &'a [Run],
    /// Of the first run.
    blocks_done: u32,
    words: &'a [u64],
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
        let Some(&Run { least, blocks, width }) = self.runs.first() else {
            let (now, later) = self.open.split_at(self.open.len().min(BLOCK));
            (self.at, self.open) = (BLOCK - now.len(), later);
            self.block[self.at..].copy_from_slice(now);
            return !now.is_empty();
        };
        (self.at, self.blocks_done) = (0, self.blocks_done + 1);
        if self.blocks_done == blocks {
            (self.runs, self.blocks_done) = (&self.runs[1..], 0);
        }
        if width == 0 {
            self.block.fill(least);
            return true;
        }
        let (width, mask, mut words) = (width as usize, u64::MAX >> (64 - width), [0; BLOCK + 1]);
        words[..width].copy_from_slice(&self.words[..width]);
        self.words = &self.words[width..];
        for (index, value) in self.block.iter_mut().enumerate() {
            let (word, bit) = (index * width / 64 % BLOCK, index * width % 64);
            let pair = u128::from(words[word + 1]) << 64 | u128::from(words[word]);
            *value = least.wrapping_add_unsigned((pair >> bit) as u64 & mask);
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
