//! Lists of numbers that must wait for a later part of the input, in a byte or two each.

use profdata_core::raw::Held;

/// Run-length encoded differences, as variable-length integers.
#[derive(Default)]
pub struct Series {
    bytes: Vec<u8>,
    count: usize,
    last: i128,
    /// The run that is not yet in `bytes`: its difference, and its length.
    open: (i128, usize),
    held: Held,
}

impl Series {
    pub fn len(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn push(&mut self, value: impl Into<i128>) {
        let value = value.into();
        let step = value.wrapping_sub(std::mem::replace(&mut self.last, value));
        if step != self.open.0 {
            self.close_run();
        }
        self.open = (step, self.open.1 + 1);
        self.count += 1;
    }

    #[inline]
    fn close_run(&mut self) {
        let (step, length) = std::mem::take(&mut self.open);
        if length > 0 {
            put(&mut self.bytes, (step << 1 ^ step >> 127).cast_unsigned(), length > 1);
        }
        if length > 1 {
            put(&mut self.bytes, length as u128, false);
        }
        self.held.set(self.bytes.len());
    }

    pub fn iter(&self) -> impl Iterator<Item = i128> {
        let (mut bytes, mut open) = (self.bytes.iter(), Some(self.open).filter(|run| run.1 > 0));
        let (mut value, mut step, mut left) = (0i128, 0, 0);
        std::iter::from_fn(move || {
            if left == 0 {
                (step, left) = next_run(&mut bytes).or_else(|| open.take())?;
            }
            (value, left) = (value.wrapping_add(step), left - 1);
            Some(value)
        })
    }
}

#[inline]
fn next_run(bytes: &mut std::slice::Iter<u8>) -> Option<(i128, usize)> {
    let (zigzag, has_length) = take(bytes)?;
    let step = (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed();
    Some((step, if has_length { take(bytes)?.0 as usize } else { 1 }))
}

/// LEB128, with a flag in the lowest bit of the first byte.
#[inline]
fn put(bytes: &mut Vec<u8>, number: u128, flag: bool) {
    let (mut byte, mut rest) = ((number as u8 & 0x3f) << 1 | u8::from(flag), number >> 6);
    while rest != 0 {
        bytes.push(byte | 0x80);
        (byte, rest) = (rest as u8 & 0x7f, rest >> 7);
    }
    bytes.push(byte);
}

#[inline]
fn take(bytes: &mut std::slice::Iter<u8>) -> Option<(u128, bool)> {
    let first = *bytes.next()?;
    let (mut number, mut byte, mut shift) = (u128::from(first >> 1 & 0x3f), first, 6);
    while byte >= 0x80 {
        byte = *bytes.next()?;
        (number, shift) = (number | u128::from(byte & 0x7f) << shift, shift + 7);
    }
    Some((number, first & 1 == 1))
}
